// Runs code that the current user did not choose to run, and yet needs that user's identity.
#pragma once

#include <functional>

namespace acer::pg {

// Runs `body` as pg::Call() does: read-only, as a security-restricted operation, and in a subtransaction that
// is rolled back. So it leaves no write, setting, notification or lock behind. Returns false if it raised an
// error that would come again. One that may pass, such as a deadlock or a cancel, is thrown.
bool RunConfined(const std::function<void()>& body);

}  // namespace acer::pg
