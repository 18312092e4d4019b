// What grounded queries call to compute lineage. Aggregates over groups are in outcomes.cpp.
#include "lowered/lineage.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "rules/catalog/settings.h"
#include "rules/ground/worlds.h"

extern "C" {
#include "utils/fmgrprotos.h"
}

namespace acer {

ACER_FUNCTION(acer_event) {
    auto* events = As<ExplicitEvents>(RuleRunner::ObjectOf(fcinfo));
    return UInt32GetDatum(pg::Enter(
        [&] { return events->OfTableRow(PG_GETARG_OID(1), As<ItemPointerData>(PG_GETARG_POINTER(2))); }));
}

ACER_FUNCTION(acer_view_event) {
    auto* events = As<ExplicitEvents>(RuleRunner::ObjectOf(fcinfo));
    return UInt32GetDatum(pg::Enter([&] {
        return events->OfViewRow(PG_GETARG_OID(1), As<ItemPointerData>(PG_GETARG_POINTER(2)),
                                 PG_GETARG_DATUM(3));
    }));
}

ACER_FUNCTION(acer_present) {
    auto* worlds = As<WorldByWorld>(RuleRunner::ObjectOf(fcinfo));
    return BoolGetDatum(pg::Enter([&] { return worlds->Holds(PG_GETARG_UINT32(2), fcinfo->args + 3); }));
}

// Once a rule is abandoned its rows are wrong, so none is let through.
ACER_FUNCTION(acer_all) {
    ArrayType* lineages = PG_GETARG_ARRAYTYPE_P(0);
    return UInt32GetDatum(pg::Enter([&] {
        Grounding& grounding = ActiveGrounding();
        return grounding.abandoned() ? kNever : grounding.circuit.And(ReadLineages(lineages));
    }));
}

// The array is null for a group of no rows.
ACER_FUNCTION(acer_any) {
    if (PG_ARGISNULL(0)) {
        PG_RETURN_UINT32(kNever);
    }
    ArrayType* lineages = PG_GETARG_ARRAYTYPE_P(0);
    return UInt32GetDatum(pg::Enter([&] { return ActiveGrounding().circuit.Or(ReadLineages(lineages)); }));
}

// The values of EXISTS, ANY or ALL, from the lineage of a row that decides it and of one that makes it null.
ACER_FUNCTION(acer_truths) {
    const Literal decided = pg::Enter([&] { return ReadLineage(fcinfo->args[1]); });
    const Literal unknown = pg::Enter([&] { return ReadLineage(fcinfo->args[2]); });
    ReturnTruths(fcinfo, PG_GETARG_BOOL(0), decided, unknown);
    return 0;
}

// array_agg()'s transition, limited to a third of acer.max_inference_memory, as the array is copied twice.
ACER_FUNCTION(acer_collect_step) {
    MemoryContext groups = nullptr;
    const size_t most =
        std::min<size_t>(inference_settings.memory_limit() / 3, MaxAllocSize / 2) + get_hash_memory_limit();
    if (AggCheckCallContext(fcinfo, &groups) != 0 && MemoryContextMemAllocated(groups, false) > most) {
        pg::Enter([] { throw PastInferenceMemory(); });
    }
    return array_agg_transfn(fcinfo);
}

}  // namespace acer
