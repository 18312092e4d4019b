// Keeps refreshes out of deadlocks. The server breaks a cycle by failing whichever process looks for it
// first, and each looks once, after deadlock_timeout. A refresh looks at once and again and again, so it is
// the one. It runs in a subtransaction, so that costs it only its own locks and work.
#pragma once

#include <functional>

#include "pg/runtime/server.h"

namespace acer {

// Runs `body` under LockWatch(), and again if it had to give way, or met a concurrent change that a newer
// snapshot would see. Returns false if its transaction's earlier locks make it give way each time. Throws any
// other error, once that has been rolled back.
bool RunGivingWay(Oid type, const std::function<void()>& body);

}  // namespace acer
