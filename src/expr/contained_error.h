// Lets a run go on after an error that a row's values caused, for what is evaluated ahead of its guard.
#pragma once

#include <functional>

#include "pg/runtime/guard.h"

namespace acer {

// Its subtransaction has been rolled back, so unlike other server errors it may be swallowed. Whoever does
// that must restore CurrentMemoryContext.
class ContainedError : public pg::ServerError {
public:
    using ServerError::ServerError;
};

// Runs `body`, which may raise a server error, in a subtransaction. It must start no plan and open no file,
// since those would end with the subtransaction. An error that can come of the values in hand is thrown as a
// ContainedError, whose data is in `memory`; any other as it is.
void Contain(MemoryContext memory, const std::function<void()>& body);

}  // namespace acer
