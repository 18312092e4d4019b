#include "query/citus/sent_form.h"

#include "lowered/markers.h"
#include "pg/internals/compat.h"
#include "pg/internals/range_tables.h"
#include "pg/internals/session_settings.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/query_tree.h"
#include "query/citus/fences.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "nodes/supportnodes.h"
#include "pgtime.h"
}

namespace acer::citus {
namespace {

// The call, made to the function that `model` calls.
FuncExpr* Renamed(const FuncExpr* call, const void* model) {
    FuncExpr* renamed = pg::Copy(call);
    renamed->funcid = As<FuncExpr>(model)->funcid;
    return renamed;
}

// The call may stand inside a cast to the column's type modifier. Null if there is none.
FuncExpr* SentCallIn(const void* output) {
    FuncExpr* call = nullptr;
    pg::Walk(output, [&](Node* node) {
        call = IsInternalCall(node, "_sent") ? As<FuncExpr>(node) : call;
        return call == nullptr && MarkerOf(node) == Marker::kNone;
    });
    return call;
}

// Citus does not pass the session's settings on.
void AddTimeZone(FuncExpr* recognize) {
    pg::ReplanWhenTimeZoneChanges();
    Expr* zone = MakeText(pg_get_timezone_name(session_timezone));
    lsecond(recognize->args) = MakeParts(
        lappend(list_copy(ReadParts(recognize)), MakeMarker(Marker::kTimeZone, BOOLOID, list_make1(zone))));
}

void GroupBy(Query* pattern, const List* keys) {
    pattern->targetList = list_truncate(pattern->targetList, OutputCount(pattern));
    pattern->groupClause = NIL;
    for (const Expr* key : Each<Expr>(keys)) {
        const auto number = static_cast<AttrNumber>(list_length(pattern->targetList) + 1);
        TargetEntry* target = makeTargetEntry(pg::Copy(key), number, nullptr, true);
        SortGroupClause* clause = pg::MakeSortClause(key, false, false);
        clause->tleSortGroupRef = target->ressortgroupref = number;
        pattern->targetList = lappend(pattern->targetList, target);
        pattern->groupClause = lappend(pattern->groupClause, clause);
    }
    pattern->limitOffset = nullptr;
}

}  // namespace

void ToSentForm(Query* pattern, const List* keys) {
    pg::DropGroupEntry(pattern);
    auto* recognize = As<FuncExpr>(pattern->havingQual);
    if (keys != NIL) {
        GroupBy(pattern, keys);
    }
    if (MayReadTimeZone(pattern)) {
        AddTimeZone(recognize);
    }
    const Expr* sent = CallInternal("_sent", InvalidOid, NIL);
    pattern->targetList = pg::Rebuild(pattern->targetList, [&](Node* node) {
        return MarkerOf(node) == Marker::kOutput ? Renamed(As<FuncExpr>(node), sent) : nullptr;
    });
    FenceSubqueries(pattern);
}

bool IsInSentForm(const Query* query) {
    return MarkerOf(query->havingQual) == Marker::kRecognize && SentCallIn(query->targetList) != nullptr;
}

List* SentOutputsOf(const Query* query) {
    List* values = NIL;
    for (int column = 1; column <= OutputCount(query); ++column) {
        Expr* output = OutputAt(query, column)->expr;
        const FuncExpr* call = SentCallIn(output);
        values = lappend(values, call != nullptr ? linitial(call->args) : output);
    }
    return values;
}

bool MayReadTimeZone(const Query* pattern) {
    return ContainsDeep(pattern, [](const Node* node, int) {
        const bool is_value = IsA(node, Var) || IsA(node, Const) || IsA(node, Param) || IsA(node, FuncExpr) ||
                              IsA(node, CoerceViaIO);
        const Oid type = is_value ? pg::BaseTypeOf(node) : InvalidOid;
        return IsA(node, SQLValueFunction) || type == TIMESTAMPTZOID || type == TIMETZOID;
    });
}

void ForgetGroupKeys(Query* pattern) {
    for (TargetEntry* target : Each<TargetEntry>(pattern->targetList)) {
        const Node* key = As(target->expr);
        if (target->resjunk && target->ressortgroupref != 0 && !IsA(key, Const) &&
            pattern->sortClause == NIL) {
            target->expr = As<Expr>(makeNullConst(exprType(key), exprTypmod(key), exprCollation(key)));
        }
    }
}

ACER_FUNCTION(acer_sent_support) {
    const auto* request = As<SupportRequestSimplify>(PG_GETARG_POINTER(0));
    const bool is_planning = IsA(request, SupportRequestSimplify) && request->root != nullptr;
    PG_RETURN_POINTER(is_planning ? Renamed(request->fcall, MakeMarker(Marker::kOutput, InvalidOid, NIL))
                                  : nullptr);
}

}  // namespace acer::citus
