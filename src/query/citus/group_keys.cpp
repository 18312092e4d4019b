#include "query/citus/group_keys.h"

#include "lowered/markers.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/query_tree.h"

extern "C" {
#include "parser/parsetree.h"
}

namespace acer::citus {
namespace {

bool IsOuterJoin(const Node* node, int) {
    return IsA(node, JoinExpr) && IS_OUTER_JOIN(As<JoinExpr>(node)->jointype);
}

bool IsOnNullableSide(const Query* query, int entry) {
    const auto holds = [&](const Node* side) {
        bool found = false;
        pg::Walk(side, [&](const Node* node) {
            found |= IsA(node, RangeTblRef) && As<RangeTblRef>(node)->rtindex == entry;
            return !found;
        });
        return found;
    };
    bool is_nullable = false;
    pg::Walk(query->jointree, [&](const Node* node) {
        if (const auto* join = As<JoinExpr>(node); IsOuterJoin(node, 0)) {
            is_nullable |= (join->jointype != JOIN_LEFT && holds(join->larg)) ||
                           (join->jointype != JOIN_RIGHT && holds(join->rarg));
        }
        return true;
    });
    return is_nullable;
}

// Whether the value can be traced to a table's column, past no nullable side of a join.
bool IsNeverPadded(const Query* query, const void* value) {
    check_stack_depth();
    const auto* column = As<Var>(value);
    if (!IsA(value, Var) || column->varlevelsup != 0 || column->varattno <= 0 ||
        IsOnNullableSide(query, column->varno)) {
        return false;
    }
    const RangeTblEntry* entry = rt_fetch(column->varno, query->rtable);
    if (entry->rtekind == RTE_JOIN) {
        return IsNeverPadded(query, list_nth(entry->joinaliasvars, column->varattno - 1));
    }
    if (entry->rtekind == RTE_SUBQUERY && entry->subquery->setOperations == nullptr) {
        return IsNeverPadded(entry->subquery, OutputAt(entry->subquery, column->varattno)->expr);
    }
    return entry->rtekind == RTE_RELATION;
}

}  // namespace

List* GroupKeysOf(const Query* pattern, const Query* statement) {
    const bool has_outer_join = ContainsDeep(statement, IsOuterJoin);
    List* keys = NIL;
    for (const Expr* pick : Each<Expr>(PartitionPicksOf(As<FuncExpr>(pattern->havingQual)))) {
        Expr* key = ReadPick(pick).value;
        if (IsA(key, Var) && As<Var>(key)->varlevelsup == 0 &&
            (!has_outer_join || IsNeverPadded(pattern, key))) {
            keys = list_append_unique(keys, key);
        }
    }
    return keys;
}

}  // namespace acer::citus
