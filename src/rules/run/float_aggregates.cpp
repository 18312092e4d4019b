#include "rules/run/float_aggregates.h"

#include "lowered/markers.h"
#include "pg/internals/compat.h"
#include "pg/trees/deep_walk.h"
#include "rules/storage/hypertables.h"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

// Only min() and max() have a sort operator, and they do not round.
bool MayRoundByOrder(const Aggref* call) {
    return call->aggfnoid < FirstGenbkiObjectId &&
           (call->aggtype == FLOAT4OID || call->aggtype == FLOAT8OID) && call->aggkind == AGGKIND_NORMAL &&
           call->aggorder == NIL && call->aggdistinct == NIL &&
           !OidIsValid(
               GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, ObjectIdGetDatum(call->aggfnoid)));
}

void SortByArguments(Aggref* call) {
    for (TargetEntry* argument : Each<TargetEntry>(call->args)) {
        SortGroupClause* key = pg::MakeSortClause(argument->expr, false, false);
        key->tleSortGroupRef = argument->ressortgroupref = argument->resno;
        call->aggorder = lappend(call->aggorder, key);
    }
}

}  // namespace

void SortFloatAggregates(Query* query) {
    List* calls = NIL;
    List* tables = NIL;
    WalkDeep(query, [&](Node* node, int) {
        if (IsA(node, Aggref) && MayRoundByOrder(As<Aggref>(node))) {
            calls = lappend(calls, node);
        } else if (IsA(node, RangeTblEntry) && As<RangeTblEntry>(node)->rtekind == RTE_RELATION) {
            tables = lappend(tables, node);
        }
        // A match's rows have their own order.
        return MarkerOf(node) != Marker::kOver;
    });
    bool reads_hypertable = false;
    for (const RangeTblEntry* table : Each<RangeTblEntry>(calls != NIL ? tables : NIL)) {
        reads_hypertable |= IsHypertable(table->relid);
    }
    for (Aggref* call : Each<Aggref>(reads_hypertable ? calls : NIL)) {
        SortByArguments(call);
    }
}

}  // namespace acer
