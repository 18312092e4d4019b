// Catches an error that a row's values cause, for a term that is evaluated before its possible guards.
#pragma once

#include <functional>

#include "pg/runtime/guard.h"

namespace acer {

// An error whose subtransaction has been rolled back, so that, unlike other server errors, it may be
// swallowed. Whoever does that must restore CurrentMemoryContext.
class ContainedError : public pg::ServerError {
public:
    using ServerError::ServerError;
};

// Runs `body`, which may raise a server error, in a subtransaction. `body` must start no plan and open no
// file, since those would end with the subtransaction. An error that the input values can cause is thrown as
// a ContainedError, whose data is in `memory`; any other is rethrown unchanged.
void Contain(MemoryContext memory, const std::function<void()>& body);

}  // namespace acer
