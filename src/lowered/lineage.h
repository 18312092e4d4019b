// How a running query reaches the circuit of the rule that it grounds. In such a query each row has one
// more column, its lineage: the literal under which it exists, as an integer.
#pragma once

#include <functional>

#include "inference/circuit/grounding.h"
#include "pg/runtime/server.h"

extern "C" {
#include "nodes/primnodes.h"
#include "utils/array.h"
}

namespace acer {

// While one is alive, queries ground into its circuit.
class GroundingScope {
public:
    // Is told of a part that was given up: the number of its grouping or pattern, and a Const for each of its
    // keys, in short-lived memory.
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

// Anybody can write calls that lead here, so these throw where there is no such scope or literal.
Grounding& ActiveGrounding();
void ReportGivenUp(int site, List* keys);
void ReportGivenUp(NullableDatum part);  // a record of the site and the keys
Literal ReadLineage(NullableDatum value);
std::span<const Literal> ReadLineages(ArrayType* array);

// It shares the value's memory. May raise a server error.
Const* ConstantOf(const FormData_pg_attribute& column, NullableDatum value);

// Returns from a function the rows (truth, lineage) of a condition that has `value` where `has_value` holds,
// is otherwise null where `is_null` does, and else has the opposite value. May raise a server error.
void ReturnTruths(FunctionCallInfo fcinfo, bool value, Literal has_value, Literal is_null);

}  // namespace acer
