// Gives the SQL functions in a grounded query access to its rule's circuit. Each row of such a query has one
// more column, its lineage: the Literal under which the row exists, as an integer.
#pragma once

#include <functional>

#include "inference/circuit/grounding.h"
#include "pg/runtime/server.h"

extern "C" {
#include "utils/array.h"
}

namespace acer {

// While a GroundingScope is alive, ActiveGrounding() returns its Grounding. Scopes nest.
class GroundingScope {
public:
    // Called for each group or partition that was given up as too costly. `site` numbers the grouping or
    // pattern, and `keys` has a Const for each key, in short-lived memory.
    using Listener = std::function<void(int site, List* keys)>;

    GroundingScope(Grounding& grounding, Listener listener);
    GroundingScope(const GroundingScope&) = delete;
    GroundingScope& operator=(const GroundingScope&) = delete;
    ~GroundingScope();

private:
    friend Grounding& ActiveGrounding();
    friend void ReportGivenUp(int site, List* keys);

    Grounding& grounding_;
    Listener listener_;
    GroundingScope* outer_;
};

// Any user can call the SQL functions that lead here, so these throw if no scope is active or a literal is
// not in the circuit.
Grounding& ActiveGrounding();
void ReportGivenUp(int site, List* keys);
void ReportGivenUp(NullableDatum part);  // a record of the site and the keys
Literal ReadLineage(NullableDatum value);
std::span<const Literal> ReadLineages(ArrayType* array);

// The Const points to the value's memory, without copying it. May raise a server error.
Const* ConstantOf(const FormData_pg_attribute& column, NullableDatum value);

// Makes a set-returning function return a row (truth, lineage) for each truth value that a condition can
// have: `value` where `has_value` holds, otherwise null where `is_null` holds, and otherwise the opposite of
// `value`. May raise a server error.
void ReturnTruths(FunctionCallInfo fcinfo, bool value, Literal has_value, Literal is_null);

}  // namespace acer
