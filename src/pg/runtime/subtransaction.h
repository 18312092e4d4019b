// The one way to go on after a server error.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string>

namespace acer::pg {

enum class OnSuccess : uint8_t { kCommit, kRollBack };

// Runs `body` in a subtransaction. If it throws, that is rolled back and the exception is returned.
// Whatever is to outlast it must be acquired under the caller's resource owner.
std::exception_ptr TryInSubtransaction(OnSuccess on_success, const std::function<void()>& body);

// The message of what it returned. A cancel or a timeout is thrown again instead.
std::string MessageOf(const std::exception_ptr& failure);

// Of what it returned; ERRCODE_INTERNAL_ERROR if that has none.
int ErrorCodeOf(const std::exception_ptr& failure);
// Whether other values could have succeeded: see IsOfCircumstances().
bool MayComeOfData(const std::exception_ptr& failure);

}  // namespace acer::pg
