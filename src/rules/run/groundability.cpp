#include "rules/run/groundability.h"

#include "lowered/markers.h"
#include "pattern/language/clause_parser.h"
#include "pattern/uncertain/possible_matcher.h"
#include "pg/trees/query_tree.h"
#include "rules/run/uncertainty_mark.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

// The value of a LIMIT or OFFSET, or -1 if that is not a plain number.
int64_t RowCount(Node* clause) {
    const auto* count = As<Const>(eval_const_expressions(nullptr, clause));
    return IsA(count, Const) && !count->constisnull ? DatumGetInt64(count->constvalue) : -1;
}

bool HasUncertainSubLink(const void* expression) {
    bool found = false;
    pg::Walk(expression,
             [&](Node* node) { return !(found = found || (IsA(node, SubLink) && IsUncertain(node))); });
    return found;
}

const char* InAggregate(const Aggref* call, const Aggref* first) {
    if (call->aggorder != NIL || call->aggkind != AGGKIND_NORMAL) {
        return "an aggregate with ORDER BY";
    }
    // Rows of one value can be merged beforehand only if that suits every aggregate.
    if ((call->aggdistinct != NIL || first->aggdistinct != NIL) &&
        !(list_length(call->aggdistinct) == 1 && equal(call->aggdistinct, first->aggdistinct) &&
          equal(call->args, first->args) && equal(call->aggfilter, first->aggfilter))) {
        return "an aggregate with DISTINCT beside one over other values";
    }
    HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(call->aggfnoid));
    if (!HeapTupleIsValid(tuple)) {
        elog(ERROR, "cache lookup failed for aggregate %u", call->aggfnoid);
    }
    // An aggregate that can run in parallel ignores the order of its rows, and its state can be copied.
    const auto* form = reinterpret_cast<Form_pg_aggregate>(GETSTRUCT(tuple));
    const bool chains = OidIsValid(form->aggcombinefn) &&
                        (form->aggtranstype != INTERNALOID || OidIsValid(form->aggserialfn));
    ReleaseSysCache(tuple);
    return chains ? nullptr : psprintf("the aggregate %s", get_func_name(call->aggfnoid));
}

const char* InPattern(const Query* query, const FuncExpr* recognize) {
    List* expressions = list_make2(query->targetList, query->havingQual);
    if (HasUncertainSubLink(expressions)) {
        return "a subquery in MATCH_RECOGNIZE";
    }
    bool numbered = false;
    bool reads_neighbours = false;
    pg::Walk(expressions, [&](Node* node) {
        numbered |= MarkerOf(node) == Marker::kMatchNumber;
        reads_neighbours |= MarkerOf(node) == Marker::kPick && ReadPick(node).shift != 0;
        return true;
    });
    const char* text = ReadText(linitial(recognize->args));
    return WhyNotPossibleMatches(ParsePatternOnly(text), numbered, reads_neighbours);
}

const char* InGroups(const Query* query) {
    if (query->groupingSets != NIL || query->hasTargetSRFs) {
        return query->groupingSets != NIL ? "grouping sets" : "a set-returning function beside aggregates";
    }
    if (HasUncertainSubLink(get_sortgrouplist_exprs(query->groupClause, query->targetList))) {
        return "a subquery in GROUP BY";
    }
    const char* obstacle = nullptr;
    const Aggref* first = nullptr;
    pg::Walk(list_make2(query->targetList, query->havingQual), [&](Node* node) {
        first = first == nullptr && IsA(node, Aggref) ? As<Aggref>(node) : first;
        if (obstacle == nullptr && (IsA(node, Aggref) || IsA(node, GroupingFunc))) {
            obstacle = IsA(node, Aggref) ? InAggregate(As<Aggref>(node), first) : "grouping sets";
        }
        return true;
    });
    return obstacle;
}

bool FromIsUncertain(const Query* query, const void* item) {
    return ContainsDeep(item, [&](Node* node, int level) {
        return (level == 0 && IsA(node, RangeTblRef) &&
                IsUncertain(EntryTree(query, As<RangeTblRef>(node)->rtindex))) ||
               (IsA(node, SubLink) && IsUncertain(node));
    });
}

const char* InJoin(const Query* query, const JoinExpr* join) {
    if (join->jointype == JOIN_INNER) {
        return nullptr;
    }
    if (join->jointype == JOIN_FULL) {
        return FromIsUncertain(query, join) ? "FULL JOIN" : nullptr;
    }
    if (HasUncertainSubLink(join->quals)) {
        return "a subquery in the condition of an outer join";
    }
    const Node* nullable = join->jointype == JOIN_LEFT ? join->rarg : join->larg;
    return !IsA(nullable, RangeTblRef) && FromIsUncertain(query, nullable) ? "an outer join to a join"
                                                                           : nullptr;
}

// Grounding adds a column to a subquery, and turns the nullable side of an outer join into a subquery. Both
// would change whole-row references and lose system columns.
const char* InColumns(const Query* query) {
    bool has_outer_join = false;
    for (const RangeTblEntry* entry : Each<RangeTblEntry>(query->rtable)) {
        has_outer_join |= entry->rtekind == RTE_JOIN && entry->jointype != JOIN_INNER;
    }
    const bool found = ContainsDeep(query, [&](Node* node, int level) {
        const auto* column = As<Var>(node);
        if (!IsA(node, Var) || column->varattno > 0 || static_cast<int>(column->varlevelsup) != level - 1) {
            return false;
        }
        return IsUncertain(EntryTree(query, column->varno)) &&
               (has_outer_join || rt_fetch(column->varno, query->rtable)->rtekind != RTE_RELATION);
    });
    return found ? "a whole row or a system column of a subquery or an outer join" : nullptr;
}

const char* InQuery(const Query* query) {
    if (IsUncertain(query->cteList)) {
        return "WITH RECURSIVE";
    }
    if (query->hasWindowFuncs || query->hasDistinctOn) {
        return query->hasWindowFuncs ? "a window function" : "DISTINCT ON";
    }
    if (query->limitCount != nullptr ||
        (query->limitOffset != nullptr && RowCount(query->limitOffset) != 0)) {
        return "LIMIT or OFFSET";
    }
    for (const RangeTblEntry* entry : Each<RangeTblEntry>(query->rtable)) {
        if (HasUncertainSubLink(
                list_make4(entry->functions, entry->values_lists, entry->tablefunc, entry->tablesample))) {
            return "a subquery in VALUES or in a function in FROM";
        }
    }
    const char* obstacle = InColumns(query);
    pg::Walk(list_make2(query->jointree, query->setOperations), [&](Node* node) {
        const auto* operation = As<SetOperationStmt>(node);
        if (obstacle == nullptr && IsA(node, JoinExpr)) {
            obstacle = InJoin(query, As<JoinExpr>(node));
        } else if (IsA(node, SetOperationStmt) && operation->all && operation->op != SETOP_UNION) {
            obstacle = "INTERSECT ALL or EXCEPT ALL";
        }
        return true;
    });
    if (obstacle != nullptr || !IsGrouped(query)) {
        return obstacle;
    }
    const FuncExpr* recognize = PatternOf(query);
    return recognize != nullptr ? InPattern(query, recognize) : InGroups(query);
}

const char* InSubLink(const SubLink* link) {
    auto* query = As<Query>(link->subselect);
    if (link->subLinkType == EXISTS_SUBLINK && query->limitCount != nullptr &&
        RowCount(query->limitCount) > 0) {
        query->limitCount = nullptr;
    }
    if (!IsUncertain(query) || link->subLinkType == EXISTS_SUBLINK || link->subLinkType == ANY_SUBLINK ||
        link->subLinkType == ALL_SUBLINK) {
        return nullptr;
    }
    const bool has_one_row = query->hasAggs && query->groupClause == NIL && query->havingQual == nullptr;
    if (link->subLinkType == EXPR_SUBLINK) {
        return has_one_row ? nullptr : "a scalar subquery that is not one aggregate";
    }
    return "an ARRAY or row subquery";
}

}  // namespace

FuncExpr* PatternOf(const Query* query) {
    return MarkerOf(query->havingQual) == Marker::kRecognize ? As<FuncExpr>(query->havingQual) : nullptr;
}

const char* WhyNotGrounded(Query* bound) {
    const char* obstacle = nullptr;
    WalkDeep(bound, [&](Node* node, int) {
        if (obstacle != nullptr) {
            return false;
        }
        if (IsA(node, Query) && IsUncertain(node)) {
            obstacle = InQuery(As<Query>(node));
        } else if (IsA(node, SubLink)) {
            obstacle = InSubLink(As<SubLink>(node));
        } else if (IsA(node, Aggref) && As<Aggref>(node)->agglevelsup > 0 && IsUncertain(bound)) {
            obstacle = "an aggregate of an outer query";
        }
        return true;
    });
    return obstacle;
}

}  // namespace acer
