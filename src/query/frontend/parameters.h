// The values of $1, $2, ...: a function's trailing VARIADIC "any" arguments.
#pragma once

#include <cstdint>

#include "pg/runtime/server.h"

namespace acer {

// The methods may raise a server error.
class Parameters {
public:
    Parameters() = default;
    Parameters(FunctionCallInfo fcinfo, int first_argument);

    // The value as a constant. A bare literal keeps the type "unknown", and so takes one from its use.
    Const* Get(int64_t number, int location) const;
    // The value as a quantifier's bound; negative if it is null.
    int64_t GetInteger(int64_t number, int location) const;

private:
    int count_ = 0;
    Datum* values_ = nullptr;
    Oid* types_ = nullptr;
    bool* nulls_ = nullptr;
};

}  // namespace acer
