// A row that can change passes the query's conditions before the change or after it. So the conditions add to
// what is known of it, or show that there is no such row. Each step that combines rows keeps only its keys.
#include "rules/keys/influence.h"

#include <algorithm>

#include "pg/internals/compat.h"
#include "pg/runtime/guard.h"
#include "pg/runtime/subtransaction.h"
#include "pg/trees/query_tree.h"
#include "rules/keys/join_facts.h"
#include "rules/keys/lookups.h"
#include "rules/run/pattern_extent.h"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "optimizer/optimizer.h"
#include "parser/parse_agg.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

using Basis = Facts::Basis;

constexpr int kMostGroupingSets = 64;

// One of the queries around the origin, and where in it the changing rows lie, if that is understood.
struct Step {
    const Query* query;
    const PatternExtent* pattern;
    const List* tables;
    int entry = 0;
    const SubLink* link = nullptr;
};

// Some of the changing rows that a step gives.
struct Case {
    const Facts* facts;
    const List* outputs;
    Bitmapset* verbatim;  // of the outputs, by their numbers from 0
};

void AddEach(Facts& facts, const List* subjects, const Case& values) {
    for (int i = 0; i < std::min(list_length(subjects), list_length(values.outputs)); ++i) {
        facts.Add(As<Expr>(list_nth(subjects, i)), As<Expr>(list_nth(values.outputs, i)),
                  bms_is_member(i, values.verbatim) ? Basis::kVerbatim : Basis::kMatched);
    }
}

// Only the subquery's rows that equal x can decide that x IN (SELECT ...) is true.
void AssumeMembership(const Step& step, const List* outputs, Facts& facts) {
    if (step.link->subLinkType != ANY_SUBLINK ||
        !list_member_ptr(TermsOf(step.query->jointree->quals), step.link)) {
        return;
    }
    pg::Walk(step.link->testexpr, [&](Node* node) {
        if (IsA(node, Param) && As<Param>(node)->paramkind == PARAM_SUBLINK) {
            facts.Add(As<Expr>(node), As<Expr>(list_nth(outputs, As<Param>(node)->paramid - 1)));
        }
        return !IsA(node, SubLink);
    });
    facts.Assume(TermsOf(step.link->testexpr));
}

// Whether it can give a row although none passes WHERE.
bool HasGrandTotal(const Query* query) {
    return IsGrouped(query) && (query->groupClause == NIL || query->groupingSets != NIL);
}

bool Contains(const void* tree, const void* part) {
    return ContainsDeep(tree, [&](Node* node, int) { return equal(node, part); });
}

// Whether a grouping set can make each of the keys null without a doubt about the others.
bool AreSeparate(const List* keys, const Facts& facts) {
    keys = As<List>(facts.WithoutAliases(As<Expr>(keys)));
    for (const Node* key : Each(keys)) {
        if (IsA(key, RelabelType) || !contain_var_clause(As(key)) || checkExprHasSubLink(As(key))) {
            return false;
        }
        for (const Node* other : Each(keys)) {
            if (other != key && Contains(other, key)) {
                return false;
            }
        }
    }
    return true;
}

// A row is in a group of each set, with nulls for the keys that are not in that.
List* CrossGroupingSets(const Query* query, Facts* facts) {
    const List* sets = expand_grouping_sets(query->groupingSets, false, kMostGroupingSets);
    if (sets == NIL || !AreSeparate(get_sortgrouplist_exprs(query->groupClause, query->targetList), *facts)) {
        facts->KeepOnly(NIL);
        return list_make1(facts);
    }
    List* cases = NIL;
    for (const List* set : Each<List>(sets)) {
        Facts* group = facts->Branch();
        group->KeepOnly(NIL);
        for (SortGroupClause* clause : Each<SortGroupClause>(query->groupClause)) {
            const auto* key = As<Expr>(get_sortgroupclause_expr(clause, query->targetList));
            group->Add(key, list_member_int(set, static_cast<int>(clause->tleSortGroupRef))
                                ? facts->ValueOf(key)
                                : As<Expr>(makeNullConst(pg::TypeOf(key), -1, exprCollation(As(key)))));
        }
        cases = lappend(cases, group);
    }
    return cases;
}

// The calls in a grouped query that give one of their argument's values, as min() does.
List* ExtremesOf(const Query* query) {
    List* calls = NIL;
    pg::Walk(list_make2(query->targetList, query->havingQual), [&](Node* node) {
        const auto* call = As<Aggref>(node);
        if (IsA(node, Aggref) && call->agglevelsup == 0 && call->aggfilter == nullptr &&
            OidIsValid(
                GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, ObjectIdGetDatum(call->aggfnoid))) &&
            pg::BaseTypeOf(linitial_node(TargetEntry, call->args)->expr) == getBaseType(call->aggtype)) {
            calls = lappend(calls, node);
        }
        return !IsA(node, Aggref);
    });
    return calls;
}

// If all rows of a group have the same value, that is also their min() and max().
void AddExtremes(const Step& step, Lookups* lookups, Facts& groups) {
    const List* calls = ExtremesOf(step.query);
    const Node* from = As(step.query->jointree);
    const List* cases = calls != NIL ? JoinFacts{step.tables, lookups}.Complete(from, SureConditions(from),
                                                                                list_make1(groups.Branch()))
                                     : NIL;
    const Facts rows = list_length(cases) == 1 ? *As<Facts>(linitial(cases)) : *groups.Branch();
    for (const Aggref* call : Each<Aggref>(calls)) {
        groups.Add(As<Expr>(call), rows.ValueOf(linitial_node(TargetEntry, call->args)->expr));
    }
}

// From what is known of the keys of a plain GROUP BY to all that is known of its groups.
List* CompleteGroups(const Step& step, Lookups* lookups, Facts* facts) {
    const Query* query = step.query;
    if (step.pattern != nullptr || query->groupClause == NIL) {
        return list_make1(facts);
    }
    AddExtremes(step, lookups, *facts);
    // A table's other columns may be shown where its primary key is grouped by.
    return JoinFacts{query->constraintDeps != NIL ? step.tables : NIL, lookups}.Complete(
        As(query->jointree), NIL, list_make1(facts));
}

// From the rows that have been joined and filtered to those of their groups.
List* CrossGroups(const Step& step, Lookups* lookups, Facts* facts) {
    const Query* query = step.query;
    if (query->groupingSets != NIL) {
        return CrossGroupingSets(query, facts);
    }
    if (step.pattern != nullptr) {
        facts->KeepOnly(step.pattern->keys);
    } else if (IsGrouped(query)) {
        facts->KeepOnly(get_sortgrouplist_exprs(query->groupClause, query->targetList));
    }
    return CompleteGroups(step, lookups, facts);
}

// From a case of the step before to the Facts of this one's rows, as HAVING sees them.
List* CrossRows(const Step& step, const Case& inner, Lookups* lookups) {
    const Query* query = step.query;
    Facts* facts = step.entry != 0 || step.link != nullptr ? inner.facts->Outward(query)
                                                           : pg::New(Facts(query, lookups));
    if (query->setOperations != nullptr) {
        return list_make1(facts);
    }
    bool passes_where = true;
    if (step.entry != 0) {
        AddEach(*facts, pg::ColumnsOfEntry(rt_fetch(step.entry, query->rtable), step.entry), inner);
    } else if (step.link != nullptr) {
        AssumeMembership(step, inner.outputs, *facts);
    }
    if (step.entry == 0 && HasGrandTotal(query)) {
        passes_where = ContainsDeep(query->jointree, [&](Node* node, int) { return node == As(step.link); });
    }
    List* cases = NIL;
    for (Facts* joined : Each<Facts>(
             passes_where ? JoinFacts{step.tables, lookups}.Cross(As(query->jointree), step.entry, facts)
                          : list_make1(facts))) {
        cases = list_concat(cases, CrossGroups(step, lookups, joined));
    }
    return cases;
}

bool HasLimit(const Query* query) {
    const auto* offset = As<Const>(eval_const_expressions(nullptr, query->limitOffset));
    return query->limitCount != nullptr ||
           (offset != nullptr &&
            (!IsA(offset, Const) || (!offset->constisnull && DatumGetInt64(offset->constvalue) != 0)));
}

Expr* ValueOfMeasure(const PatternExtent& pattern, int column, const Facts& facts) {
    const Expr* output = pg::WithoutRelabel(list_nth(pattern.outputs, column));
    if (MarkerOf(output) != Marker::kOutput ||
        MarkerOf(linitial(As<FuncExpr>(output)->args)) != Marker::kPick) {
        return nullptr;
    }
    const Pick pick = ReadPick(linitial(As<FuncExpr>(output)->args));
    return pattern.AlwaysHasRow(pick) ? facts.ValueOf(pick.value) : nullptr;
}

// Of the column with this number from 0.
Expr* ValueOfOutput(const Query* query, const PatternExtent* pattern, int column, const Facts& facts) {
    const Expr* output = OutputAt(query, column + 1)->expr;
    return !ComparesBytes(exprCollation(As(output))) ? nullptr
           : pattern != nullptr                      ? ValueOfMeasure(*pattern, column, facts)
                                                     : facts.ValueOf(output);
}

// The values that all rows of the query have, whatever it reads.
List* FixedOutputs(const Query* query) {
    check_stack_depth();
    if (query->setOperations != nullptr || HasGrandTotal(query)) {
        return NIL;
    }
    Facts facts(query);
    const List* entries = SureEntries(As(query->jointree));
    for (int i = 0; i < list_length(entries); ++i) {
        const int number = list_nth_int(entries, i);
        RangeTblEntry* entry = rt_fetch(number, query->rtable);
        if (entry->rtekind == RTE_SUBQUERY) {
            AddEach(facts, pg::ColumnsOfEntry(entry, number),
                    {nullptr, FixedOutputs(entry->subquery), nullptr});
        }
    }
    facts.Assume(SureConditions(As(query->jointree)));
    List* outputs = NIL;
    for (int column = 0; column < OutputCount(query); ++column) {
        outputs = lappend(outputs, ValueOfOutput(query, nullptr, column, facts));
    }
    return outputs;
}

// A set operation passes on the values of its changing operand, where the types agree.
Case* OutputsOfOperation(const Step& step, const Facts* facts, const List* operand) {
    const Query* query = step.query;
    const Query* inner =
        step.entry != 0 && !HasLimit(query) ? rt_fetch(step.entry, query->rtable)->subquery : nullptr;
    List* outputs = NIL;
    for (int column = 0; column < OutputCount(query); ++column) {
        const Expr* output = OutputAt(query, column + 1)->expr;
        const bool fits = inner != nullptr && ComparesBytes(exprCollation(As(output))) &&
                          pg::TypeOf(OutputAt(inner, column + 1)->expr) == pg::TypeOf(output);
        outputs = lappend(outputs, fits ? list_nth(operand, column) : nullptr);
    }
    return pg::New(Case{facts, outputs, nullptr});
}

// From the rows that HAVING sees to the query's own; null if there are none.
Case* OutputsOf(const Step& step, Facts* facts) {
    const Query* query = step.query;
    if (step.pattern == nullptr && query->groupingSets == NIL) {
        facts->Assume(TermsOf(query->havingQual));
    }
    if (facts->refuted()) {
        return nullptr;
    }
    for (const WindowClause* window : Each<WindowClause>(query->windowClause)) {
        facts->KeepOnly(get_sortgrouplist_exprs(window->partitionClause, query->targetList));
    }
    if (query->hasDistinctOn) {
        facts->KeepOnly(get_sortgrouplist_exprs(query->distinctClause, query->targetList));
    }
    const bool has_limit = HasLimit(query);
    const List* fixed =
        has_limit || query->windowClause != NIL || query->hasDistinctOn ? FixedOutputs(query) : NIL;
    List* outputs = NIL;
    Bitmapset* verbatim = nullptr;
    for (int column = 0; column < OutputCount(query); ++column) {
        Expr* value = has_limit ? nullptr : ValueOfOutput(query, step.pattern, column, *facts);
        if (value != nullptr && query->distinctClause == NIL &&
            facts->IsKnownAs(OutputAt(query, column + 1)->expr, Basis::kVerbatim)) {
            verbatim = bms_add_member(verbatim, column);
        }
        outputs = lappend(outputs, value == nullptr && fixed != NIL ? list_nth(fixed, column) : value);
    }
    return pg::New(Case{facts, outputs, verbatim});
}

// For the last query of `nesting`. `inner` is the range table entry or the query that it holds.
Step* StepFor(const List* nesting, const void* inner) {
    const Query* query = llast_node(Query, nesting);
    Step* step = pg::New(Step{query, PatternExtent::Of(query), Lookups::TablesOf(nesting)});
    for (int number = 1; number <= list_length(query->rtable); ++number) {
        const RangeTblEntry* entry = rt_fetch(number, query->rtable);
        step->entry = entry == inner || (inner != nullptr && entry->subquery == inner) ? number : step->entry;
    }
    if (step->pattern == nullptr && query->groupingSets == NIL) {
        pg::Walk(list_make3(query->jointree->quals, query->targetList, query->havingQual), [&](Node* node) {
            step->link =
                IsA(node, SubLink) && As<SubLink>(node)->subselect == inner ? As<SubLink>(node) : step->link;
            return true;
        });
    }
    return step;
}

// A Step for the query that is the origin or has it as an entry, and one for each query around that.
List* StepsFrom(const Query* bound, const void* origin) {
    List* around = NIL;
    List* steps = NIL;
    WalkDeep(bound, [&](Node* node, int level) {
        if (IsA(node, Query)) {
            around = lappend(list_truncate(around, level), node);
        }
        if (node == origin) {
            const void* inner = IsA(node, Query) ? nullptr : node;
            for (int i = IsA(node, Query) ? level : level - 1; i >= 0; inner = list_nth(around, i--)) {
                steps = lappend(steps, StepFor(list_truncate(list_copy(around), i + 1), inner));
            }
        }
        return steps == NIL;
    });
    return steps;
}

}  // namespace

List* UncertainEntries(const Query* bound) {
    List* entries = NIL;
    WalkDeep(bound, [&](Node* node, int) {
        if (IsA(node, RangeTblEntry) &&
            UncertaintyMarkOf(As<RangeTblEntry>(node)) == UncertaintyMark::kUncertain) {
            entries = lappend(entries, node);
        }
        return true;
    });
    return entries;
}

Influence Influence::OfEntry(const Query* bound, const RangeTblEntry* entry, Values values) {
    Influence influence;
    influence.steps_ = StepsFrom(bound, entry);
    ACER_ASSERT(influence.steps_ != NIL);
    influence.values_ = values;
    return influence;
}

Influence Influence::OfGroups(const Query* bound, const Query* grouped, const List* keys) {
    Influence influence;
    influence.steps_ = StepsFrom(bound, grouped);
    ACER_ASSERT(influence.steps_ != NIL);
    influence.subjects_ = keys;
    influence.starts_above_groups_ = true;
    return influence;
}

// The Cases of the bound query's rows.
List* Influence::OutputsFor(const List* values, Lookups* lookups) const {
    const int verbatim = values_ == Values::kVerbatim ? list_length(values) : 0;
    List* cases = list_make1(
        pg::New(Case{pg::New(Facts(nullptr, lookups)), values, bms_add_range(nullptr, 0, verbatim - 1)}));
    for (const Step* step : Each<Step>(steps_)) {
        for (const Case* inner : Each<Case>(std::exchange(cases, NIL))) {
            // Each lookup can multiply the cases.
            Lookups* affordable = list_length(cases) <= Lookups::kMostRows ? lookups : nullptr;
            List* rows = NIL;
            if (starts_above_groups_ && step == linitial(steps_)) {
                Facts* groups = pg::New(Facts(step->query, lookups));
                AddEach(*groups, subjects_, *inner);
                rows = CompleteGroups(*step, affordable, groups);
            } else {
                rows = CrossRows(*step, *inner, affordable);
            }
            for (Facts* facts : Each<Facts>(rows)) {
                Case* outer = step->query->setOperations != nullptr
                                  ? OutputsOfOperation(*step, facts, inner->outputs)
                                  : OutputsOf(*step, facts);
                cases = outer != nullptr ? lappend(cases, outer) : cases;
            }
        }
    }
    return cases;
}

void Influence::Follow(const List* keys, Lookups* lookups,
                       const std::function<void(const List*)>& consume) const {
    MemoryContext scratch = pg::Call(
        [] { return AllocSetContextCreate(CurrentMemoryContext, "acer influence", ALLOCSET_DEFAULT_SIZES); });
    bool consuming = false;
    const std::exception_ptr failure = pg::TryInSubtransaction(pg::OnSuccess::kCommit, [&] {
        for (const List* key : Each<List>(keys)) {
            MemoryContextReset(scratch);
            const List* cases = pg::Call([&] {
                MemoryContext caller = MemoryContextSwitchTo(scratch);
                const List* found = OutputsFor(key, lookups);
                MemoryContextSwitchTo(caller);
                return found;
            });
            consuming = true;
            for (const Case* rows : Each<Case>(cases)) {
                consume(rows->outputs);
            }
            consuming = false;
        }
    });
    if (consuming) {
        std::rethrow_exception(failure);
    }
    if (failure != nullptr) {
        pg::MessageOf(failure);  // rethrows a cancel or a timeout
    }
    MemoryContextDelete(scratch);
    if (failure != nullptr && lookups != nullptr) {
        Follow(keys, nullptr, consume);
    } else if (failure != nullptr) {
        consume(NIL);
    }
}

}  // namespace acer
