// How a running query reaches the circuit of the rule that it grounds. In such a query each row has one
// more column, its lineage: the literal under which it exists, as an integer.
#pragma once

#include "inference/grounding.h"
#include "pg/server.h"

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
// A null, which an outer join makes for a missing row, is always true.
Literal ReadLineage(NullableDatum value);

}  // namespace acer
