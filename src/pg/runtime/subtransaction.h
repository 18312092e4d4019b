// Runs code in a subtransaction, which is the only safe way to continue after a server error.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string>

namespace acer::pg {

enum class OnSuccess : uint8_t { kCommit, kRollBack };

// Runs `body` in a subtransaction. If `body` throws, rolls back and returns the exception; otherwise returns
// null. Whatever must outlast the subtransaction must be acquired under the caller's resource owner.
std::exception_ptr TryInSubtransaction(OnSuccess on_success, const std::function<void()>& body);

// The message of a failure that TryInSubtransaction() returned. Rethrows a cancel or a timeout instead.
std::string MessageOf(const std::exception_ptr& failure);

// The SQLSTATE of such a failure; ERRCODE_INTERNAL_ERROR if it has none.
int ErrorCodeOf(const std::exception_ptr& failure);
// Whether other values could have succeeded: see IsCausedByServerState().
bool MayBeCausedByData(const std::exception_ptr& failure);

}  // namespace acer::pg
