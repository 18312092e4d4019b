#include "watch/locality/waits.h"

#include <cmath>

#include "expr/time_units.h"
#include "inference/circuit/circuit.h"
#include "lowered/markers.h"
#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"
#include "rules/run/groundability.h"
#include "watch/locality/now_comparisons.h"
#include "watch/locality/open_gaps.h"

extern "C" {
#include "utils/timestamp.h"
}

namespace acer {
namespace {

bool HasOuterColumns(const void* tree, int levels) {
    return ContainsDeep(tree, [&](Node* node, int level) {
        return IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) >= level + levels;
    });
}

// Drops each WHERE that refers to an outer query, so that the source gives its rows for all outer rows.
void DropOuterConditions(Query* tree) {
    WalkDeep(tree, [&](Node* node, int level) {
        if (IsA(node, Query) && HasOuterColumns(As<Query>(node)->jointree->quals, level + 1)) {
            As<Query>(node)->jointree->quals = nullptr;
        }
        return true;
    });
}

List* NoteArguments(const Wait& wait, int number, Expr* time, std::span<const AttrNumber> marks) {
    List* arguments = list_make2(time, pg::MakeInteger(number));
    for (const AttrNumber mark : marks) {
        arguments = lappend(arguments, pg::Copy(As<Mark>(list_nth(wait.marks, mark - 1))->value));
    }
    return arguments;
}

void ReplaceInComparison(Wait& wait, const Expr* now, Expr* moment) {
    wait.comparison->args = pg::Rebuild(wait.comparison->args, [&](Node* node) {
        return node == As(wait.moment) ? moment : WithNowAs(node, now);
    });
    wait.moment = moment;
}

}  // namespace

List* FindWaits(Query* statement) {
    List* waits = NIL;
    List* levels = NIL;  // Waits that have only a query
    pg::Call([&] {
        List* around = NIL;
        WalkDeep(statement, [&](Node* node, int level) {
            if (IsA(node, Query)) {
                around = list_truncate(list_copy(around), level);
                levels = lappend(levels, pg::New(Wait{As<Query>(node), list_copy(around), InvalidOid}));
                around = lappend(around, node);
            }
            return true;
        });
    });
    for (const Wait* level : Each<Wait>(levels)) {
        Wait* window = FindOpenGaps(*level);
        pg::Call([&] {
            waits =
                list_concat(window != nullptr ? lappend(waits, window) : waits, FindNowComparisons(*level));
        });
    }
    return waits;
}

uint64_t IdentityOf(const Wait& wait) {
    uint64_t identity = wait.type;
    if (!wait.is_window()) {
        return identity;
    }
    pg::Walk(wait.time, [&](Node* node) {
        identity = MixKey(identity, IsA(node, Var) ? As<Var>(node)->varattno : int{nodeTag(node)});
        return true;
    });
    WalkDeep(EntryTree(wait.query, 1), [&](Node* node, int) {
        identity = IsA(node, RangeTblEntry) ? MixKey(identity, As<RangeTblEntry>(node)->relid) : identity;
        return true;
    });
    return identity;
}

Query* TimesOfSource(const Wait& wait, double least, Expr* condition) {
    Query* times = pg::Copy(wait.query);
    times->targetList = pg::MakeTargets(list_make1(wait.time));
    times->hasAggs = false;
    times->groupClause = times->sortClause = NIL;
    times->havingQual = times->limitOffset = nullptr;
    DropOuterConditions(times);
    if (HasOuterColumns(times, 0)) {
        return nullptr;
    }
    if (IsOnAxis(wait.type) && std::isfinite(least)) {
        AddCondition(times,
                     CompareWith(wait.time, BTGreaterEqualStrategyNumber, ValueUpTo(wait.type, least)));
    }
    if (condition != nullptr) {
        AddCondition(times, condition);
    }
    // Of the enclosing queries, only the WITH clauses are needed.
    for (int level = list_length(wait.around) - 1; level >= 0; --level) {
        const Query* original = list_nth_node(Query, wait.around, level);
        Query* outer = MakeSelect();
        if (HasOuterColumns(original->cteList, 0)) {
            return nullptr;
        }
        outer->cteList = pg::Copy(original->cteList);
        outer->hasRecursive = original->hasRecursive;
        AddOutput(outer, ColumnOf(outer, AddToFrom(outer, SubqueryEntry(times)), 1));
        times = outer;
    }
    return times;
}

void HideNow(Wait& wait) {
    if (!wait.is_window()) {
        ReplaceInComparison(wait, NowParameter(), wait.moment);
    }
}

void PutOnClock(Wait& wait, int number, std::span<const AttrNumber> marks, TimestampTz now) {
    if (wait.is_window()) {
        FuncExpr* recognize = PatternOf(wait.query);
        List* parts = ReadParts(recognize);
        for (const OpenGap* gap : Each<OpenGap>(wait.gaps)) {
            Expr* is_past =
                CallInternal("_is_past", BOOLOID, NoteArguments(wait, number, gap->last_time, marks));
            parts = lappend(
                parts, MakeMarker(Marker::kClosed, BOOLOID, list_make2(MakeText(gap->variable), is_past)));
        }
        lsecond(recognize->args) = MakeParts(parts);
        return;
    }
    const auto* present = As<Expr>(makeConst(TIMESTAMPTZOID, -1, InvalidOid, sizeof(TimestampTz),
                                             TimestampTzGetDatum(now), false, FLOAT8PASSBYVAL));
    ReplaceInComparison(wait, present, wait.moment);
    // Add a plain copy of the comparison: the rows that fail it need no note, and an index can skip them.
    if (wait.expires) {
        AddCondition(wait.query, pg::Copy(wait.comparison));
    }
    List* arguments = NoteArguments(wait, number, wait.moment, marks);
    if (wait.moving_side != nullptr) {
        arguments = lappend(
            arguments, pg::Rebuild(wait.moving_side, [&](Node* node) { return WithNowAs(node, present); }));
        arguments = lappend(arguments, wait.lag != nullptr ? As(pg::Copy(wait.lag))
                                                           : As(makeNullConst(INTERVALOID, -1, InvalidOid)));
    }
    ReplaceInComparison(wait, nullptr, CallInternal("_await", pg::TypeOf(wait.moment), arguments));
}

}  // namespace acer
