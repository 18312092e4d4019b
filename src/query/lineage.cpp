#include "query/lineage.h"

#include <array>
#include <utility>

#include "pg/guard.h"
#include "query/markers.h"

extern "C" {
#include "funcapi.h"
}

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
    const Literal literal = value.isnull ? kNever : DatumGetUInt32(value.value);
    if (NodeOf(literal) >= ActiveGrounding().circuit.size()) {
        pg::Call(RaiseMalformed);
    }
    return literal;
}

std::span<const Literal> ReadLineages(ArrayType* array) {
    if (ARR_HASNULL(array) || ARR_NDIM(array) > 1) {
        pg::Call(RaiseMalformed);
    }
    const std::span<const Literal> literals(reinterpret_cast<const Literal*>(ARR_DATA_PTR(array)),
                                            ARR_NDIM(array) == 0 ? 0 : ARR_DIMS(array)[0]);
    if (!literals.empty()) {
        ReadLineage({UInt32GetDatum(std::ranges::max(literals)), false});
    }
    return literals;
}

void ReturnTruths(FunctionCallInfo fcinfo, bool value, Literal has_value, Literal is_null) {
    const std::array<Literal, 3> lineages = pg::Enter([&] {
        Circuit& circuit = ActiveGrounding().circuit;
        return std::array{has_value, circuit.And(Not(has_value), Not(is_null)),
                          circuit.And(Not(has_value), is_null)};
    });
    InitMaterializedSRF(fcinfo, 0);
    const auto* result = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
    for (size_t i = 0; i < lineages.size(); ++i) {
        std::array values = {BoolGetDatum(value == (i == 0)), UInt32GetDatum(lineages[i])};
        std::array nulls = {i == 2, false};
        if (lineages[i] != kNever) {
            tuplestore_putvalues(result->setResult, result->setDesc, values.data(), nulls.data());
        }
    }
}

}  // namespace acer
