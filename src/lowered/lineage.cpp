#include "lowered/lineage.h"

#include <array>
#include <utility>

#include "lowered/markers.h"
#include "pg/runtime/guard.h"

extern "C" {
#include "executor/executor.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {
GroundingScope* active = nullptr;
}

GroundingScope::GroundingScope(Grounding& grounding, Listener listener)
    : grounding_(grounding), listener_(std::move(listener)), outer_(std::exchange(active, this)) {}

GroundingScope::~GroundingScope() {
    active = outer_;
}

Grounding& ActiveGrounding() {
    if (active == nullptr) {
        pg::Call(RaiseMalformed);
    }
    return active->grounding_;
}

void ReportGivenUp(int site, List* keys) {
    if (!ActiveGrounding().abandoned()) {
        active->listener_(site, keys);
    }
}

void ReportGivenUp(NullableDatum part) {
    List* keys = NIL;
    const int site = pg::Call([&] {
        if (part.isnull) {
            RaiseMalformed();
        }
        HeapTupleHeader header = DatumGetHeapTupleHeader(part.value);
        const TupleDesc shape =
            lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(header), HeapTupleHeaderGetTypMod(header));
        if (shape->natts == 0 || TupleDescAttr(shape, 0)->atttypid != INT4OID) {
            RaiseMalformed();
        }
        bool is_null = false;
        for (int column = 2; column <= shape->natts; ++column) {
            const Datum value = GetAttributeByNum(header, static_cast<AttrNumber>(column), &is_null);
            keys = lappend(keys, ConstantOf(*TupleDescAttr(shape, column - 1), {value, is_null}));
        }
        return DatumGetInt32(GetAttributeByNum(header, 1, &is_null));
    });
    ReportGivenUp(site, keys);
}

Const* ConstantOf(const FormData_pg_attribute& column, NullableDatum value) {
    return makeConst(column.atttypid, -1, column.attcollation, column.attlen, value.value, value.isnull,
                     column.attbyval);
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
