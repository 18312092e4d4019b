#include "query/analysis/analysis.h"

#include <cmath>

#include "expr/operators.h"
#include "expr/time_units.h"
#include "pattern/language/clause_parser.h"
#include "pattern/uncertain/possible_matcher.h"
#include "pg/trees/nodes.h"
#include "query/analysis/implied_equalities.h"
#include "query/analysis/time_bounds.h"
#include "query/analysis/time_limits.h"

extern "C" {
#include "nodes/makefuncs.h"
}

namespace acer {
namespace {

Pattern ReadPattern(const FuncExpr* recognize) {
    return ParsePatternOnly(pg::Call([&] { return ReadText(linitial(recognize->args)); }));
}

// Whether the references could tell that rows of a gap variable were left out.
bool Observes(const References& references, const VariableSet& gaps, const Pattern& pattern) {
    auto sees = [&](const RowReference& row) {
        const bool edge_of_match = row.skip == 0 && row.variables == pattern.Resolve("");
        return row.anchor != RowReference::Anchor::kCurrent && !edge_of_match && (row.variables & gaps).any();
    };
    return references.row_number || std::ranges::any_of(references.rows, sees) ||
           std::ranges::any_of(references.labels, [](const RowReference& row) { return row.shift != 0; }) ||
           std::ranges::any_of(references.aggregates,
                               [&](const VariableSet& set) { return (set & gaps).any(); });
}

// The variables that all have their rows when the term is checked.
VariableSet BoundAtCheck(const Term& term) {
    return term.evaluation.deferred ? term.awaited : VariableSet().set(term.evaluation.variable);
}

}  // namespace

const char* Analysis::WhyMatchesInteract() const {
    const Resume resume = pattern().resume;
    if (resume != Resume::kEveryMatch && resume != Resume::kNextRow) {
        return "in its pattern each match decides where the next may start, which AFTER MATCH SKIP TO NEXT "
               "ROW would avoid";
    }
    return plan.numbered         ? "its pattern uses MATCH_NUMBER()"
           : plan.shape.anchored ? "its pattern has an anchor"
                                 : nullptr;
}

const char* Analysis::WhyPartitionsStayWhole() const {
    if (reads_neighbours) {
        return "PREV and NEXT can reach any row";
    }
    if (pattern().variable_count() > kMaskBits) {
        return "the pattern has more than 64 variables";
    }
    if (candidate_variables) {
        return nullptr;
    }
    if (plan.shape.anchored || pattern().output == Output::kWithUnmatched) {
        return "anchors and WITH UNMATCHED ROWS need every row";
    }
    if (windows.empty() || order_by.empty()) {
        return "the pattern needs adjacent rows, and has no window on its ORDER BY key";
    }
    const Requirement required = RequirementOf(pattern(), plan.shape, single_row_variables, false);
    return required.kind == Requirement::Kind::kAll && required.parts.empty()
               ? "the pattern needs adjacent rows, and no required variable has a condition on its own row"
               : nullptr;
}

Analysis::Analysis(const FuncExpr* recognize, const List* output_expressions) : plan(ReadPattern(recognize)) {
    Expr* width = nullptr;
    for (FuncExpr* part : Each<FuncExpr>(ReadParts(recognize))) {
        if (pg::Call([&] { return MarkerOf(part); }) == Marker::kClosed) {
            AddClosingTerm(part);
        } else {
            ReadPart(part, &width);
        }
    }
    std::vector<References> outputs;
    for (Expr* output : Each<Expr>(output_expressions)) {
        outputs.push_back(References::Of(output, {&pattern()}));
        plan.numbered |= outputs.back().match_number;
        has_repeatable_outputs &= !outputs.back().is_volatile && !outputs.back().has_subplan;
        NoteNeighbours(outputs.back(), -1);
    }
    for (const Term& term : terms) {
        plan.numbered |= term.references.match_number;
        NoteNeighbours(term.references, term.evaluation.variable);
    }
    if (lineage != nullptr && WhyNotPossibleMatches(pattern(), plan.numbered, reads_neighbours) != nullptr) {
        pg::Call(RaiseMalformed);
    }
    looks_before_match = plan.shape.leading_nots.any();
    looks_after_match = plan.shape.trailing_nots.any();
    ChooseWindows(width);

    const VariableSet gaps = plan.skips_rows() || plan.seeks_longest ? VariableSet() : InvisibleGaps(outputs);
    if (gaps.any()) {
        plan.JumpOverGaps();
        std::erase_if(terms, [&](const Term& term) { return gaps[term.evaluation.variable]; });
    }
    FindFollowers();
    if (pattern().strategy == Strategy::kAnyMatch) {
        for (const ImpliedEquality& equality : FindImpliedEqualities(plan, terms, followers)) {
            AddTerm(equality.term, equality.later, VariableSet().set(equality.earlier).set(equality.later));
        }
    }
    ChooseSingleRowTerms(plan.skips_rows());
    FindTentativeTerms();
    if (plan.skips_rows() && !reads_neighbours && pattern().variable_count() <= kMaskBits) {
        candidate_variables = ~(VariableSet().set() << pattern().variable_count()) & ~gaps;
    }
}

void Analysis::ReadPart(const FuncExpr* part, Expr** width) {
    Expr* term = nullptr;
    const char* variable = nullptr;
    VariableSet named;
    pg::Call([&] {
        auto value = [&](int argument) { return ReadPick(list_nth(part->args, argument)).value; };
        switch (MarkerOf(part)) {
            case Marker::kPartitionBy:
                partition_by.push_back({value(0)});
                break;
            case Marker::kOrderBy:
                order_by.push_back({value(0), ReadBool(lsecond(part->args)), ReadBool(lthird(part->args))});
                break;
            case Marker::kWithin:
                *width = As<Expr>(linitial(part->args));
                break;
            case Marker::kPosition:
                child_table = IsA(linitial(part->args), Const) ? nullptr : value(0);
                ctid = IsA(lsecond(part->args), Const) ? nullptr : value(1);
                break;
            case Marker::kLineage:
                lineage = value(0);
                break;
            case Marker::kAsSet:
                is_read_as_set = true;
                break;
            case Marker::kTimeZone:
                break;
            case Marker::kDefine:
                variable = ReadText(linitial(part->args));
                term = As<Expr>(lsecond(part->args));
                for (const char* name : Each<char>(ReadNames(lthird(part->args)))) {
                    if (pattern().FindVariable(name, false) || pattern().FindVariable(name, true)) {
                        named |= ResolveVariables(name, pattern());
                    }
                }
                break;
            default:
                RaiseMalformed();
        }
    });
    for (const bool negated : {false, true}) {
        if (const auto id = term != nullptr ? pattern().FindVariable(variable, negated) : std::nullopt) {
            AddTerm(term, *id, named);
        }
    }
}

void Analysis::AddTerm(Expr* expression, VariableId variable, const VariableSet& named) {
    Term term{.expression = expression, .evaluation = {&pattern(), variable}};
    term.references = References::Of(expression, term.evaluation);
    if (pattern().strategy != Strategy::kContiguous && !pattern().variables[variable].negated &&
        named.count() > 1) {
        const bool reads_own_row = std::ranges::count(term.references.rows, RowReference::Anchor::kCurrent,
                                                      &RowReference::anchor) > 0;
        term.awaited = named;
        term.awaited[variable] = named[variable] || reads_own_row;
        term.evaluation.deferred = (term.awaited & plan.shape.repeating).none();
        // The term must not reject a match in which its own variable is unbound, so wait for that too.
        term.awaited[variable] = term.awaited[variable] || !plan.shape.required[variable];
    }
    if (term.evaluation.deferred) {
        term.references = References::Of(expression, term.evaluation);
    }
    terms.push_back(std::move(term));
}

void Analysis::AddClosingTerm(const FuncExpr* part) {
    const std::optional<VariableId> variable =
        pattern().FindVariable(pg::Call([&] { return ReadText(linitial(part->args)); }), true);
    if (!variable) {
        pg::Call(RaiseMalformed);
        return;
    }
    Term term{.expression = As<Expr>(lsecond(part->args)), .evaluation = {&pattern(), *variable}};
    term.references = References::Of(term.expression, term.evaluation);
    NoteNeighbours(term.references, *variable);
    closing_terms.push_back(std::move(term));
}

void Analysis::NoteNeighbours(const References& references, VariableId defined_variable) {
    for (const RowReference& row : references.rows) {
        if (row.shift != 0) {
            const bool own = row.anchor == RowReference::Anchor::kCurrent && defined_variable >= 0;
            plan.neighbour_reads.push_back(
                {own ? VariableSet().set(defined_variable) : row.variables, row.shift, own});
            reads_neighbours = true;
            // Any number of uncertain rows may be absent in between.
            rows_behind = lineage != nullptr ? kMaxPickDistance : std::max(rows_behind, -row.shift);
        }
    }
}

// How far outside a match its first and last NOTs can find a row, by their own terms. Infinite if that is
// unknown.
double Analysis::ReachOfEdgeNegations() const {
    double furthest = 0;
    for (const bool is_last : {false, true}) {
        const bool needs_upper = is_last != order_by[0].descending;
        for (const VariableId variable :
             Members(is_last ? plan.shape.trailing_nots : plan.shape.leading_nots)) {
            double reach = INFINITY;
            for (const Term& term : terms) {
                List* limits =
                    term.evaluation.variable == variable
                        ? TimeLimitsOf(term.expression, term.evaluation, variable, order_by[0].value)
                        : NIL;
                for (const TimeLimit* found : Each<TimeLimit>(limits)) {
                    const TimeLimit limit = found->Folded();
                    if (limit.is_upper == needs_upper && limit.IsFromMatchedRow(order_by[0].value)) {
                        reach = std::min(reach, needs_upper ? limit.shift : -limit.shift);
                    }
                }
            }
            furthest = std::max(furthest, reach);
        }
    }
    const Oid type = pg::BaseTypeOf(order_by[0].value);
    // Arithmetic on the other types can round.
    return HasTimeUnit(type) ? furthest / AxisUnit(type) * (HasIntegerUnits(type) ? 1 : 1 + 0x1p-18)
                             : INFINITY;
}

void Analysis::ChooseWindows(Expr* width) {
    const bool descending = !order_by.empty() && order_by[0].descending;
    Expr* key = order_by.empty() ? nullptr : pg::WithoutRelabel(order_by[0].value);
    std::vector<FoundBound> found;
    // A NOT at the edge looks as far as WITHIN says, however close the match's own rows are.
    const bool looks_outside = looks_before_match || looks_after_match;
    const double outside = !looks_outside ? 0
                           : width != nullptr || key == nullptr
                               ? INFINITY
                               : pg::Call([&] { return ReachOfEdgeNegations(); });
    for (const Term& term : terms) {
        if (std::isfinite(outside) && !pattern().variables[term.evaluation.variable].negated) {
            std::ranges::copy(FindTimeBounds(term.expression, term.evaluation, descending).bounds,
                              std::back_inserter(found));
        }
    }
    List* times = NIL;
    std::vector<std::vector<TimeBound>> bounds(found.size() + 1);  // by time
    pg::Call([&] {
        times = key != nullptr ? list_make1(key) : NIL;
        for (const FoundBound& bound : found) {
            bounds[pg::Intern(&times, bound.time)].push_back(bound.bound);
        }
        if (width != nullptr && key == nullptr) {
            RaiseMalformed();
        }
    });
    for (int i = 0; i < (key != nullptr ? 1 : list_length(times)); ++i) {
        std::optional<double> inferred =
            looks_outside && MostRows(pattern().root) == 1 ? 0 : InferWindow(plan.shape, bounds[i]);
        inferred = inferred && std::isfinite(outside) ? std::optional(*inferred + outside) : std::nullopt;
        if (inferred || width != nullptr) {
            pg::Call([&] {
                windows.push_back(MatchWindow(As<Expr>(list_nth(times, i)), descending, width, inferred));
            });
        }
    }
    plan.windowed = !windows.empty();
    ACER_ASSERT(order_by.empty() || windows.size() <= 1);
}

// The gap variables, if no result depends on the rows that they take, or on their conditions.
VariableSet Analysis::InvisibleGaps(const std::vector<References>& outputs) const {
    const VariableSet gaps = GapVariables(pattern());
    const bool resumes_in_gap =
        plan.resume_set != kAllRows && (plan.conditions.sets[plan.resume_set] & gaps).any();
    if (gaps.none() || pattern().output != Output::kOneRow || resumes_in_gap) {
        return {};
    }
    auto observes = [&](const References& references) { return Observes(references, gaps, pattern()); };
    auto matters = [&](const Term& term) {
        return gaps[term.evaluation.variable] ? !IsImpliedByWindow(term) : observes(term.references);
    };
    return std::ranges::any_of(outputs, observes) || std::ranges::any_of(terms, matters) ? VariableSet()
                                                                                         : gaps;
}

// Whether every row in the window meets the term. This is not circular: a window is never inferred from a
// gap's own bounds, since a gap neither ends a match nor is required.
bool Analysis::IsImpliedByWindow(const Term& gap_term) const {
    const auto* constant = As<Const>(gap_term.expression);
    if (IsA(constant, Const)) {
        return !constant->constisnull && DatumGetBool(constant->constvalue);
    }
    if (windows.empty() || order_by.empty()) {
        return false;
    }
    const FoundBounds found =
        FindTimeBounds(gap_term.expression, gap_term.evaluation, order_by[0].descending);
    if (!found.whole) {
        return false;
    }
    const TimeBound& bound = found.bounds[0].bound;
    const bool anchored =
        bound.earlier == TimeBound::kFirstRow || BoundBeforeGap(pattern(), bound.owner)[bound.earlier];
    return bound.later == bound.owner && anchored && pg::Call([&] {
               return equal(found.bounds[0].time, windows[0].time()) &&
                      windows[0].span().value_or(INFINITY) <= found.bounds[0].implied_within;
           });
}

// A single-row term is tested on every row, ahead of the variable's other terms. So a term that could raise
// an error qualifies only if the matcher might test any row anyway, and no term written before it is left to
// the matcher, since that one might be its guard.
void Analysis::ChooseSingleRowTerms(bool tests_any_row) {
    VariableSet guarded;
    for (Term& term : terms) {
        const VariableId variable = term.evaluation.variable;
        term.needs_guard =
            (!tests_any_row || guarded[variable]) && !pg::Call([&] { return CannotFail(term.expression); });
        term.single_row = variable < kMaskBits && !term.evaluation.deferred && term.references.AreLocal() &&
                          !term.needs_guard;
        if (term.single_row) {
            single_row_variables |= uint64_t{1} << variable;
        } else {
            guarded.set(variable);
        }
    }
}

void Analysis::FindFollowers() {
    followers.resize(pattern().variables.size());
    const Nfa& nfa = plan.nfa;
    for (size_t pc = 0; pc < nfa.code.size(); ++pc) {
        if (nfa.code[pc].op == Instruction::Op::kRows) {
            followers[nfa.code[pc].variable] |= nfa.may_take[pc];
        }
    }
}

// Marks the terms that can raise an error and may be checked before their guards. A term between variables is
// checked when the last of them is bound, so one definition's terms need not run in the order written, and a
// term that does not read its own variable's row can run before other variables' terms too. Delaying such a
// term would change which row is next, and so the matches.
void Analysis::FindTentativeTerms() {
    // For each variable, the variables that its earlier terms wait for.
    std::vector<VariableSet> guards_await(pattern().variables.size());
    for (Term& term : terms) {
        const VariableSet bound = BoundAtCheck(term);
        VariableSet may_be_later = plan.shape.all & ~bound;
        for (const VariableId variable : Members(bound)) {
            may_be_later &= followers[variable] | ~plan.shape.required;
        }
        VariableSet& awaited = guards_await[term.evaluation.variable];
        const bool early = !bound[term.evaluation.variable] || (awaited & may_be_later).any();
        term.tentative = early && !pg::Call([&] { return CannotFail(term.expression); });
        term.needs_guard |= term.tentative;
        ACER_ASSERT(!(term.tentative && term.single_row));
        awaited |= bound;
    }
}

List* Analysis::SingleRowTerms(VariableId variable) const {
    List* list = NIL;
    for (const Term& term : terms) {
        if (term.single_row && term.evaluation.variable == variable) {
            list = list_concat(list, make_ands_implicit(WithoutPicks(term.expression)));
        }
    }
    return list;
}

}  // namespace acer
