// How a running query reaches the circuit of the rule that it grounds. In such a query each row has one
// more column, its lineage: the literal under which it exists, as an integer.
#pragma once

#include "inference/grounding.h"
#include "pg/server.h"

extern "C" {
#include "utils/array.h"
}

namespace acer {

// While one is alive, queries ground into its circuit.
class GroundingScope {
public:
    explicit GroundingScope(Grounding& grounding);
    GroundingScope(const GroundingScope&) = delete;
    GroundingScope& operator=(const GroundingScope&) = delete;
    ~GroundingScope();

private:
    Grounding* outer_;
};

// Anybody can write calls that lead here, so these throw where there is no such scope or literal.
Grounding& ActiveGrounding();
Literal ReadLineage(NullableDatum value);
std::span<const Literal> ReadLineages(ArrayType* array);

// Returns from a function the rows (truth, lineage) of a condition that has `value` where `has_value` holds,
// is otherwise null where `is_null` does, and else has the opposite value. May raise a server error.
void ReturnTruths(FunctionCallInfo fcinfo, bool value, Literal has_value, Literal is_null);

}  // namespace acer
