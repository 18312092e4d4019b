// What grounded queries call to compute lineage. Aggregates over groups are in outcomes.cpp.
#include <array>

#include "pg/guard.h"
#include "pg/nodes.h"
#include "query/lineage.h"
#include "query/markers.h"
#include "rules/worlds.h"

extern "C" {
#include "funcapi.h"
#include "utils/array.h"
}

namespace acer {
namespace {

using pg::As;

// Read in place, and checked.
std::span<const Literal> LineageArray(ArrayType* array) {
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

}  // namespace

ACER_FUNCTION(acer_event) {
    return UInt32GetDatum(pg::Enter([&] {
        return As<ExplicitEvents>(PG_GETARG_POINTER(0))
            ->OfTableRow(PG_GETARG_OID(1), As<ItemPointerData>(PG_GETARG_POINTER(2)));
    }));
}

ACER_FUNCTION(acer_view_event) {
    return UInt32GetDatum(pg::Enter([&] {
        return As<ExplicitEvents>(PG_GETARG_POINTER(0))
            ->OfViewRow(PG_GETARG_OID(1), As<ItemPointerData>(PG_GETARG_POINTER(2)), PG_GETARG_DATUM(3));
    }));
}

ACER_FUNCTION(acer_present) {
    return BoolGetDatum(
        pg::Enter([&] { return As<WorldByWorld>(PG_GETARG_POINTER(0))->Holds(PG_GETARG_UINT32(2)); }));
}

// Once a rule is abandoned its rows are wrong, so none is let through.
ACER_FUNCTION(acer_all) {
    ArrayType* lineages = PG_GETARG_ARRAYTYPE_P(0);
    return UInt32GetDatum(pg::Enter([&] {
        Grounding& grounding = ActiveGrounding();
        return grounding.abandoned ? kNever : grounding.circuit.And(LineageArray(lineages));
    }));
}

// The array is null for a group of no rows.
ACER_FUNCTION(acer_any) {
    if (PG_ARGISNULL(0)) {
        PG_RETURN_UINT32(kNever);
    }
    ArrayType* lineages = PG_GETARG_ARRAYTYPE_P(0);
    return UInt32GetDatum(pg::Enter([&] { return ActiveGrounding().circuit.Or(LineageArray(lineages)); }));
}

// The values of EXISTS, ANY or ALL, from the lineage of a row that decides it and of one that makes it null.
ACER_FUNCTION(acer_truths) {
    const bool if_decided = PG_GETARG_BOOL(0);
    const std::array<Literal, 3> lineages = pg::Enter([&] {
        Circuit& circuit = ActiveGrounding().circuit;
        const Literal decided = ReadLineage(fcinfo->args[1]);
        const Literal unknown = ReadLineage(fcinfo->args[2]);
        return std::array{decided, circuit.And(Not(decided), Not(unknown)),
                          circuit.And(Not(decided), unknown)};
    });
    InitMaterializedSRF(fcinfo, 0);
    const auto* result = As<ReturnSetInfo>(fcinfo->resultinfo);
    for (size_t i = 0; i < lineages.size(); ++i) {
        std::array values = {BoolGetDatum(if_decided == (i == 0)), UInt32GetDatum(lineages[i])};
        std::array nulls = {i == 2, false};
        if (lineages[i] != kNever) {
            tuplestore_putvalues(result->setResult, result->setDesc, values.data(), nulls.data());
        }
    }
    return 0;
}

}  // namespace acer
