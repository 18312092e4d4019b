// The values of $1, $2, ...: a function's trailing VARIADIC arguments. One of type acer.untyped counts as a
// bare literal.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/params.h"
}

namespace acer {

// The methods may raise a server error.
class Parameters {
public:
    Parameters() = default;
    Parameters(FunctionCallInfo fcinfo, int first_argument);

    int count() const { return count_; }
    Oid type(int number) const { return types_[number - 1]; }

    // A copy for a query that serves many calls, in which only the parameters with these numbers are
    // constants.
    Parameters WithConstantsOnly(std::span<const int> numbers) const;
    // The values for such a query's Params.
    ParamListInfo AsList() const;

    // What stands for $number in a query: its value, or a Param.
    Node* Reference(int number, int location) const;
    // The value as a constant. A bare literal keeps the type "unknown", and so takes one from its use.
    Const* Get(int64_t number, int location) const;
    // The value as a quantifier's bound; negative if it is null.
    int64_t GetInteger(int64_t number, int location) const;

private:
    int count_ = 0;
    Datum* values_ = nullptr;
    Oid* types_ = nullptr;
    bool* nulls_ = nullptr;
    std::optional<std::span<const int>> constants_;  // without it, all are
};

}  // namespace acer
