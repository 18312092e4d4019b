#include "query/analysis/safe_columns.h"

#include "expr/operators.h"
#include "pg/internals/compat.h"
#include "pg/trees/query_tree.h"

extern "C" {
#include "parser/parsetree.h"
}

namespace acer {
namespace {

bool IsSafeExpression(const Query* query, const void* expression, bool is_planned);

bool IsSafeOutput(const Query* query, AttrNumber column) {
    check_stack_depth();
    // Nothing is pushed beneath these.
    if (query->limitOffset != nullptr || query->limitCount != nullptr) {
        return true;
    }
    if (query->setOperations == nullptr) {
        return IsSafeExpression(query, OutputAt(query, column)->expr, false);
    }
    bool is_safe = true;
    pg::Walk(query->setOperations, [&](Node* node) {
        if (IsA(node, RangeTblRef)) {
            is_safe = is_safe &&
                      IsSafeOutput(rt_fetch(As<RangeTblRef>(node)->rtindex, query->rtable)->subquery, column);
        }
        return is_safe;
    });
    return is_safe;
}

// The planner may yet inline a WITH query, unless it has been through this query.
bool IsSafeColumn(const Query* query, const Var* column, bool is_planned) {
    const RangeTblEntry* entry = rt_fetch(column->varno, query->rtable);
    if (const Expr* behind =
            column->varattno > 0 ? pg::ExpressionBehindColumn(entry, column->varattno) : nullptr) {
        return IsSafeExpression(query, behind, is_planned);
    }
    if (entry->rtekind == RTE_SUBQUERY) {
        return entry->subquery != nullptr && column->varattno > 0 &&
               IsSafeOutput(entry->subquery, column->varattno);
    }
    return entry->rtekind != RTE_CTE || is_planned;
}

bool IsSafeExpression(const Query* query, const void* expression, bool is_planned) {
    bool is_safe = CannotFail(As<Expr>(expression));
    pg::Walk(expression, [&](Node* node) {
        if (IsA(node, Var)) {
            is_safe =
                is_safe && As<Var>(node)->varlevelsup == 0 && IsSafeColumn(query, As<Var>(node), is_planned);
        }
        return is_safe;
    });
    return is_safe;
}

}  // namespace

bool CannotFailAnywhere(const Query* query, const void* expression) {
    return IsSafeExpression(query, expression, true);
}

}  // namespace acer
