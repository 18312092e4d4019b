#include "query/plan/output_order.h"

#include "pg/internals/compat.h"
#include "pg/trees/query_tree.h"
#include "query/plan/outer_filters.h"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

// Whether the clause sorts by this key of the pattern, which is the outer query's relation `rel`, in
// ascending order.
bool SortsByKey(SortGroupClause* clause, const Query* outer, const RelOptInfo* rel,
                const PatternSource& source, Expr* key) {
    const auto* column = As<Var>(get_sortgroupclause_expr(clause, outer->targetList));
    return IsA(column, Var) && static_cast<Index>(column->varno) == rel->relid && column->varattno > 0 &&
           KeyBehind(OutputAt(source.root->parse, column->varattno)->expr, list_make1(key)) != nullptr &&
           !clause->nulls_first && clause->sortop == pg::MakeSortClause(key, false, false)->sortop;
}

// As min(), max() and bool_or() do. Only such an aggregate has a sort operator.
bool PicksAnExtreme(Oid aggregate) {
    return OidIsValid(GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, ObjectIdGetDatum(aggregate)));
}

}  // namespace

List* PathkeysOfMatches(const PatternSource& source) {
    List* targets = NIL;
    List* clauses = NIL;
    for (Expr* key : Each<Expr>(source.facts.keys)) {
        Expr* output = nullptr;
        for (const TargetEntry* target : Each<TargetEntry>(source.root->processed_tlist)) {
            output = output == nullptr && KeyBehind(target->expr, list_make1(key)) != nullptr ? target->expr
                                                                                              : output;
        }
        if (output == nullptr || exprCollation(As(output)) != exprCollation(As(key))) {
            break;
        }
        TargetEntry* target =
            makeTargetEntry(output, static_cast<AttrNumber>(list_length(targets) + 1), nullptr, false);
        SortGroupClause* clause = pg::MakeSortClause(output, false, false);
        clause->tleSortGroupRef = target->ressortgroupref = target->resno;
        targets = lappend(targets, target);
        clauses = lappend(clauses, clause);
    }
    return make_pathkeys_for_sortclauses(source.root, clauses, targets);
}

double WantedFraction(const PatternSource& source) {
    const PlannerInfo* above = source.root->parent_root;
    const RelOptInfo* rel = above != nullptr && above->tuple_fraction > 0 ? OuterRelOf(source.root) : nullptr;
    if (rel == nullptr || source.facts.keys == NIL || above->parse->sortClause == NIL ||
        IsGrouped(above->parse) || above->parse->hasWindowFuncs ||
        bms_membership(above->all_baserels) != BMS_SINGLETON) {
        return source.root->tuple_fraction;
    }
    return SortsByKey(linitial_node(SortGroupClause, above->parse->sortClause), above->parse, rel, source,
                      As<Expr>(linitial(source.facts.keys)))
               ? above->tuple_fraction
               : 0;
}

bool IgnoresDuplicates(const PatternSource& source) {
    const PlannerInfo* above = source.root->parent_root;
    if (above == nullptr || OuterRelOf(source.root) == nullptr) {
        return false;
    }
    const Query* query = above->parse;
    bool ignores = IsGrouped(query) || (query->distinctClause != NIL && !query->hasWindowFuncs);
    pg::Walk(list_make2(above->processed_tlist, query->havingQual), [&](Node* node) {
        return ignores &= !IsA(node, Aggref) || As<Aggref>(node)->aggdistinct != NIL ||
                          PicksAnExtreme(As<Aggref>(node)->aggfnoid);
    });
    // A lateral subquery runs for each row, and a SubPlan does not show whether it is volatile.
    return ignores && !above->hasLateralRTEs && !query->hasSubLinks &&
           !contain_volatile_functions(
               As(list_make3(above->processed_tlist, query->jointree, query->havingQual)));
}

}  // namespace acer
