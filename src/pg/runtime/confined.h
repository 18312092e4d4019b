// Runs code under the current user's identity although that user did not choose to run it.
#pragma once

#include <functional>

namespace acer::pg {

// Runs `body` inside pg::Call(), read-only, as a security-restricted operation, and in a subtransaction that
// is rolled back. So it leaves no write, setting, notification or lock behind. Returns false if `body` raised
// an error that would recur. An error that may be transient, such as a deadlock or a cancel, is thrown.
bool RunConfined(const std::function<void()>& body);

}  // namespace acer::pg
