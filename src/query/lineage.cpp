#include "query/lineage.h"

#include <utility>

#include "pg/guard.h"
#include "query/markers.h"

namespace acer {
namespace {
Grounding* active = nullptr;
}

GroundingScope::GroundingScope(Grounding& grounding) : outer_(std::exchange(active, &grounding)) {}

GroundingScope::~GroundingScope() {
    active = outer_;
}

Grounding& ActiveGrounding() {
    if (active == nullptr) {
        pg::Call(RaiseMalformed);
    }
    return *active;
}

Literal ReadLineage(NullableDatum value) {
    const Literal literal = value.isnull ? kAlways : DatumGetUInt32(value.value);
    if (NodeOf(literal) >= ActiveGrounding().circuit.size()) {
        pg::Call(RaiseMalformed);
    }
    return literal;
}

}  // namespace acer
