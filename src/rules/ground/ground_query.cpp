// Grounds FROM and WHERE, and patterns.
#include "rules/ground/ground_query.h"

#include "expr/time_units.h"
#include "lowered/markers.h"
#include "pg/internals/compat.h"
#include "pg/trees/query_tree.h"
#include "rules/keys/sites.h"
#include "rules/run/groundability.h"
#include "rules/run/spellings.h"

extern "C" {
#include "catalog/pg_operator.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
}

namespace acer {
namespace {

// For a subquery that has gained its lineage.
void MarkGrounded(RangeTblEntry* entry) {
    entry->eref = SubqueryEntry(entry->subquery)->eref;
    SetUncertaintyMark(entry, UncertaintyMark::kUncertain);
}

// SELECT * FROM entry WHERE condition, as a lateral subquery of the query that has both.
Query* MatchingRows(const Query* query, int entry, const Node* condition) {
    Query* rows = SelectFromCopy(rt_fetch(entry, query->rtable), 1);
    for (Node* column : Each(pg::ColumnsOfEntry(rt_fetch(1, rows->rtable), 1))) {
        AddOutput(rows, column);
    }
    if (condition != nullptr) {
        AddCondition(rows, MovedToCopy(condition, entry));
    }
    return rows;
}

// Whether the value is the number 1 in every row, as far as casts and subqueries show.
bool IsOne(const Query* query, const void* expression) {
    check_stack_depth();
    Node* value = eval_const_expressions(nullptr, As(pg::Copy(As(expression))));
    const Oid type = pg::BaseTypeOf(value);
    if (IsA(value, Const)) {
        return IsNumber(type) && !As<Const>(value)->constisnull &&
               ToDouble(type, As<Const>(value)->constvalue) == 1;
    }
    if (const auto* call = As<FuncExpr>(value); IsA(value, FuncExpr)) {
        const bool is_cast = call->funcformat != COERCE_EXPLICIT_CALL && call->funcid < FirstGenbkiObjectId;
        return (is_cast || MarkerOf(value) == Marker::kOutput) && list_length(call->args) == 1 &&
               IsOne(query, linitial(call->args));
    }
    const auto* column = As<Var>(value);
    const bool is_own = IsA(value, Var) && column->varlevelsup == 0 && column->varattno > 0;
    const Query* below = is_own ? rt_fetch(column->varno, query->rtable)->subquery : nullptr;
    return below != nullptr && below->setOperations == nullptr && below->groupingSets == NIL &&
           IsOne(below, OutputAt(below, column->varattno)->expr);
}

}  // namespace

Repeats RepeatsOf(const Query* statement) {
    return IsOne(statement, LastOutput(statement)->expr) ? Repeats::kIgnored : Repeats::kCount;
}

Const* LineageConstant(Literal literal) {
    return pg::MakeInteger(static_cast<int32>(literal));
}

Expr* AllOf(List* lineages) {
    if (list_length(lineages) <= 1) {
        return As<Expr>(lineages == NIL ? LineageConstant(kAlways) : linitial(lineages));
    }
    return CallInternal("_all", INT4OID, list_make1(pg::MakeArray(INT4OID, lineages)));
}

Expr* AnyOf(List* lineages) {
    return CallInternal("_any", INT4OID, list_make1(pg::MakeArray(INT4OID, lineages)));
}

Expr* AnyInGroup(const void* lineage) {
    return CallInternal("_any", INT4OID, list_make1(ArrayAggregate(lineage)));
}

Expr* Negation(const void* lineage) {
    return As<Expr>(makeFuncExpr(F_INT4XOR, INT4OID, list_make2(As(lineage), LineageConstant(Not(kNever))),
                                 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
}

Expr* IsPossible(Expr* lineage) {
    return make_opclause(get_negator(Int4EqualOperator), BOOLOID, false, pg::Copy(lineage),
                         As<Expr>(LineageConstant(kNever)), InvalidOid, InvalidOid);
}

Query* Grounder::Ground(Query* query, Repeats repeats) {
    check_stack_depth();
    if (!IsUncertain(query)) {
        Query* outer = Wrap(query);
        AddOutput(outer, LineageConstant(kAlways));
        return outer;
    }
    ACER_ASSERT(!query->hasWindowFuncs && !query->hasDistinctOn && query->limitCount == nullptr);
    if (query->setOperations != nullptr) {
        return GroundSetOperation(query, repeats);
    }
    if (query->distinctClause != NIL) {
        return GroundDistinct(query);
    }
    if (IsGrouped(query)) {
        return PatternOf(query) != nullptr ? GroundPattern(query, repeats) : GroundGroups(query);
    }
    AddOutput(query, GroundRows(query, NIL, repeats));
    return query;
}

// Grounds FROM, WHERE and the subqueries of the select list, and returns the lineage of a joined row.
Expr* Grounder::GroundRows(Query* query, List* lineages, Repeats repeats) {
    if (repeats == Repeats::kIgnored && !IsGrouped(query)) {
        NestJoinedStarts(query);
    }
    for (Node* item : Each(query->jointree->fromlist)) {
        GroundFrom(query, item, &lineages, repeats);
    }
    const bool reads_one_stored_lineage = list_length(lineages) == 1 && IsA(linitial(lineages), Var) &&
                                          !IsUncertain(list_make2(query->jointree->quals, query->targetList));
    for (Node* term : Each(TermsOf(std::exchange(query->jointree->quals, nullptr)))) {
        if (IsUncertain(term)) {
            Expr* holds = GroundCondition(query, term, true, &lineages);
            lineages = lappend(lineages, holds);
        } else {
            AddCondition(query, term);
        }
    }
    for (TargetEntry* target : Each<TargetEntry>(query->targetList)) {
        target->expr = As<Expr>(SplitOnSubLinks(query, As(target->expr), &lineages));
    }
    Expr* lineage = AllOf(lineages);
    // A row that no world has must not reach the select list, where it might raise an error.
    if (!reads_one_stored_lineage) {
        AddCondition(query, IsPossible(lineage));
    }
    return lineage;
}

void Grounder::GroundFrom(Query* query, Node* item, List** lineages, Repeats repeats) {
    check_stack_depth();
    if (IsA(item, JoinExpr)) {
        auto* join = As<JoinExpr>(item);
        if (join->jointype == JOIN_INNER && IsUncertain(join->quals)) {
            AddCondition(query, std::exchange(join->quals, nullptr));
        } else if (join->jointype != JOIN_INNER) {
            GroundOuterJoin(query, join);
        }
        GroundFrom(query, join->larg, lineages, repeats);
        GroundFrom(query, join->rarg, lineages, repeats);
        return;
    }
    const int number = castNode(RangeTblRef, item)->rtindex;
    RangeTblEntry* entry = rt_fetch(number, query->rtable);
    if (UncertaintyMarkOf(entry) == UncertaintyMark::kUnmarked && entry->rtekind == RTE_SUBQUERY &&
        IsUncertain(entry->subquery)) {
        entry->subquery = Ground(entry->subquery, repeats);
        MarkGrounded(entry);
    }
    if (UncertaintyMarkOf(entry) == UncertaintyMark::kUncertain) {
        *lineages = lappend(*lineages, sources_.TakeLineage(query, number));
    }
}

// a LEFT JOIN b ON c  becomes  a JOIN LATERAL (b WHERE c  UNION ALL  nulls WHERE NOT EXISTS (b WHERE c))
void Grounder::GroundOuterJoin(Query* query, JoinExpr* join) {
    const Node* nullable = join->jointype == JOIN_LEFT ? join->rarg : join->larg;
    const int number = IsA(nullable, RangeTblRef) ? As<RangeTblRef>(nullable)->rtindex : 0;
    if (number == 0 || !IsUncertain(EntryTree(query, number))) {
        return;
    }
    ACER_ASSERT(join->jointype == JOIN_LEFT || join->jointype == JOIN_RIGHT);
    Query* matched = MatchingRows(query, number, std::exchange(join->quals, nullptr));
    Query* unmatched = MakeSelect();
    for (const Node* model : Each(get_tlist_exprs(matched->targetList, false))) {
        AddOutput(unmatched, makeNullConst(exprType(model), exprTypmod(model), exprCollation(model)));
    }
    Query* sought = pg::Copy(matched);
    IncrementVarSublevelsUp(As(sought), 1, 1);
    Expr* none = Negation(JoinExistence(unmatched, sought));
    AddOutput(unmatched, none);
    AddCondition(unmatched, IsPossible(none));

    RangeTblEntry* entry = rt_fetch(number, query->rtable);
    List* columns = get_tlist_exprs(unmatched->targetList, false);
    *entry = *SubqueryEntry(UnionAll(list_make2(Ground(matched), unmatched), columns), true);
    MarkGrounded(entry);
    if (join->jointype == JOIN_RIGHT) {
        std::swap(join->larg, join->rarg);
    }
    pg::MakeInnerJoin(query, join);
}

Query* Grounder::GroundPattern(Query* query, Repeats repeats) {
    FuncExpr* recognize = PatternOf(query);
    Expr* site = Sites::TakeTag(query);
    Expr* of_row = MakePick({GroundRows(query, NIL)});
    List* parts = lappend(ReadParts(recognize), MakeMarker(Marker::kLineage, INT4OID, list_make1(of_row)));
    // A match shows its own first row's spelling of a key.
    for (const FuncExpr* part : Each<FuncExpr>(parts)) {
        if (MarkerOf(part) == Marker::kPartitionBy && HasSpellings(ReadPick(linitial(part->args)).value)) {
            repeats = Repeats::kCount;
        }
    }
    if (repeats == Repeats::kIgnored) {
        parts = lappend(parts, MakeMarker(Marker::kAsSet, BOOLOID, NIL));
    }
    lsecond(recognize->args) = MakeParts(parts);
    FuncExpr* of_match = MakeMarker(Marker::kLineage, INT4OID, list_make1(site));
    AddOutput(query, MakeMarker(Marker::kOutput, INT4OID, list_make1(of_match)));
    return query;
}

}  // namespace acer
