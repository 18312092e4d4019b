#include "query/analysis/pattern_facts.h"

#include "pattern/search/chain.h"
#include "pg/runtime/memory.h"
#include "pg/trees/nodes.h"
#include "query/analysis/planned_clause.h"
#include "query/analysis/safe_columns.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

// The functions from here on may raise a server error.

void DescribeAnchor(const Analysis& analysis, std::span<VariableFacts> variables, VariableFacts& anchor) {
    VariableSet alike;
    for (size_t other = 0; other < variables.size(); ++other) {
        alike[other] = list_difference(anchor.safe_terms, variables[other].safe_terms) == NIL;
    }
    anchor.fewest_rows =
        static_cast<int>(std::min<int64_t>(FewestRows(analysis.pattern().root, alike), kMostAnchorRows));
    anchor.opens = (analysis.plan.shape.first & ~alike).none();
    anchor.closes = (analysis.plan.shape.last & ~alike).none();
}

void DescribeVariables(const Query* query, const Analysis& analysis, PatternFacts& facts) {
    const int count = analysis.pattern().variable_count();
    if (count > kMaskBits) {
        return;
    }
    facts.variables = {palloc0_array(VariableFacts, count), static_cast<size_t>(count)};
    for (VariableId id = 0; id < count; ++id) {
        VariableFacts& variable = facts.variables[id];
        variable.label = pstrdup(analysis.pattern().variables[id].label.c_str());
        variable.terms = analysis.SingleRowTerms(id);
        for (Expr* term : Each<Expr>(variable.terms)) {
            variable.safe_terms =
                CannotFailAnywhere(query, term) ? lappend(variable.safe_terms, term) : variable.safe_terms;
        }
        variable.is_required = analysis.plan.shape.required[id];
        variable.is_candidate = analysis.candidate_variables && (*analysis.candidate_variables)[id];
    }
    for (const Term& term : analysis.terms) {
        facts.variables[term.evaluation.variable].other_terms += term.single_row ? 0 : 1;
    }
    for (VariableFacts& variable : facts.variables) {
        if (variable.is_anchor()) {
            DescribeAnchor(analysis, facts.variables, variable);
        }
    }
}

void ListValues(const Analysis& analysis, List* outputs, PatternFacts& facts) {
    facts.is_ascending = true;
    for (const SortKey& key : analysis.partition_by) {
        facts.keys = lappend(facts.keys, key.value);
    }
    for (const SortKey& key : analysis.order_by) {
        facts.order_keys = lappend(facts.order_keys, key.value);
        facts.is_ascending &= !key.descending && !key.nulls_first;
    }
    for (const MatchWindow& window : analysis.windows) {
        facts.window_times = lappend(facts.window_times, window.time());
    }
    List* searched = list_concat(list_concat_copy(facts.keys, facts.window_times),
                                 list_truncate(list_copy(facts.order_keys), 1));
    for (const std::vector<Term>* terms : {&analysis.terms, &analysis.closing_terms}) {
        for (const Term& term : *terms) {
            searched = term.single_row ? searched : lappend(searched, term.expression);
        }
    }
    facts.searched_values = searched;
    facts.matched_values = list_concat(list_concat_copy(outputs, facts.order_keys), searched);
}

void NoteWhatMayChange(const Analysis& analysis, const FuncExpr* recognize, PatternFacts& facts) {
    const bool has_zone = facts.time.value != nullptr && pg::BaseTypeOf(facts.time.value) == TIMESTAMPTZOID;
    int conditions = 0;
    pg::Walk(recognize, [&](Node* node) {
        const Marker marker = MarkerOf(node);
        conditions += marker == Marker::kDefine ? 1 : 0;
        if (const auto* constant = As<Const>(node);
            IsA(node, Const) && constant->consttype == INTERVALOID && !constant->constisnull) {
            const ::Interval* span = DatumGetIntervalP(constant->constvalue);
            facts.span_has_days |= has_zone && (span->day != 0 || span->month != 0);
        }
        if (marker == Marker::kNone && (IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, CoerceViaIO) ||
                                        IsA(node, SQLValueFunction))) {
            facts.span_may_change |= !contain_var_clause(node);
        }
        return true;
    });
    facts.gaps_may_come_back = (facts.span_has_days || facts.span_may_change) &&
                               conditions > std::ssize(analysis.terms) &&
                               facts.strategy == Strategy::kContiguous;
}

void DescribeOpener(const Analysis& analysis, PatternFacts& facts) {
    const Shape& shape = analysis.plan.shape;
    if (shape.first.count() == 1) {
        const VariableId opener = *Members(shape.first).begin();
        facts.sole_opener = pstrdup(analysis.pattern().variables[opener].name.c_str());
        facts.opener_repeats = shape.repeating[opener];
    }
}

}  // namespace

const PatternFacts* PatternFacts::Of(const Query* query, FuncExpr* recognize, List* outputs) {
    const pg::MemoryScope scope(CurrentMemoryContext);
    const Analysis analysis(recognize, outputs);
    const Pattern& pattern = analysis.pattern();
    PatternFacts facts{};
    facts.strategy = pattern.strategy;
    facts.output = pattern.output;
    facts.resume = pattern.resume;
    facts.prefers_longest = pattern.prefers_longest;
    facts.is_chain = !std::ranges::all_of(analysis.terms, &Term::single_row) && Chain::Of(analysis.plan);
    facts.is_uncertain = analysis.lineage != nullptr;
    facts.is_numbered = analysis.plan.numbered;
    facts.has_edges = analysis.plan.shape.anchored;
    facts.matches_are_independent = analysis.WhyMatchesInteract() == nullptr;
    facts.needs_only_candidates = analysis.candidate_variables.has_value();
    facts.why_partitions_stay_whole = analysis.WhyPartitionsStayWhole();
    facts.span = INFINITY;
    if (!analysis.order_by.empty()) {
        facts.time = analysis.order_by[0];
        facts.span = analysis.windows.empty() ? INFINITY : analysis.windows[0].span().value_or(INFINITY);
        facts.has_width = !analysis.windows.empty() && analysis.windows[0].has_width();
    }
    facts.longest = MostRows(pattern.root);
    facts.looks_before_match = analysis.looks_before_match;
    facts.looks_after_match = analysis.looks_after_match;
    for (const NeighbourRead& read : analysis.plan.neighbour_reads) {
        facts.rows_behind = std::max(facts.rows_behind, -read.shift);
        facts.rows_ahead = std::max(facts.rows_ahead, read.shift);
    }
    return pg::Call([&] {
        DescribeVariables(query, analysis, facts);
        DescribeOpener(analysis, facts);
        ListValues(analysis, outputs, facts);
        facts.has_safe_keys =
            CannotFailAnywhere(query, facts.keys) && CannotFailAnywhere(query, facts.time.value);
        NoteWhatMayChange(analysis, recognize, facts);
        return pg::New(facts);
    });
}

bool PatternFacts::IsFirstRow(const Pick& pick) const {
    const bool takes_first = pick.anchor == Pick::Anchor::kFirst || pick.anchor == Pick::Anchor::kFinalFirst;
    if (pick.anchor == Pick::Anchor::kRow || pick.skip != 0 || pick.shift != 0) {
        return false;
    }
    return *pick.variable == '\0' ? takes_first
                                  : sole_opener != nullptr && strcmp(pick.variable, sole_opener) == 0 &&
                                        (takes_first || !opener_repeats);
}

}  // namespace acer
