// Makes a refresh the victim of any deadlock that it is in, and retries it. The server fails whichever
// process first checks for the cycle, and each checks once, after deadlock_timeout. A refresh checks at once
// and then repeatedly, so it is first. It runs in a subtransaction, and loses only its own locks and work.
#pragma once

#include <functional>

#include "pg/runtime/server.h"

namespace acer {

// Runs `body` under LockWatch(), and again if it met a deadlock, or a concurrent change that a newer snapshot
// would see. Returns false if it deadlocks every time, because of locks that its transaction took earlier.
// Throws any other error, once that has been rolled back.
bool RunAvoidingDeadlock(Oid type, const std::function<void()>& body);

}  // namespace acer
