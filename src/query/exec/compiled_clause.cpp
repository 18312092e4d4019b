#include "query/exec/compiled_clause.h"

#include <array>

#include "expr/hashing.h"
#include "expr/operators.h"
#include "expr/time_units.h"
#include "pattern/uncertain/merging_matcher.h"
#include "pg/trees/nodes.h"
#include "query/analysis/time_limits.h"
#include "query/exec/history_reads.h"

extern "C" {
#include "nodes/makefuncs.h"
}

namespace acer {
namespace {

using Anchor = RowReference::Anchor;

FmgrInfo* LookUpFunction(Oid function) {
    auto* info = static_cast<FmgrInfo*>(palloc(sizeof(FmgrInfo)));
    fmgr_info(function, info);
    return info;
}

// With `own_row`, whether the expression reads only the row being tested for `variable`, or rows after it.
// Without, whether it reads only rows of other variables.
bool ReadsOnly(const References& references, VariableId variable, bool own_row) {
    auto fits = [&](const RowReference& row) {
        const bool involved = row.anchor == Anchor::kCurrent || row.variables[variable];
        // Hashing can begin at the first row that is kept, whose predecessors are gone.
        return own_row ? involved && row.anchor != Anchor::kFirst && row.skip == 0 && row.shift >= 0
                       : !involved;
    };
    return references.labels.empty() && references.aggregates.empty() && !references.is_volatile &&
           !references.match_number && !references.row_number && !references.rows.empty() &&
           std::ranges::all_of(references.rows, fits);
}

}  // namespace

CompiledClause::CompiledClause(Analysis& analysis, const PlannedClause& planned, PlanState* parent)
    : compiler(parent, analysis.pattern(), analysis.plan.conditions),
      output_expressions(planned.outputs),
      drops_duplicates(planned.ignores_duplicates && analysis.has_repeatable_outputs),
      plan_(analysis.plan),
      analysis_(analysis) {
    for (const Term& term : analysis.terms) {
        if (!term.single_row) {
            AddTerm(term);
        }
    }
    for (const Term& term : analysis.closing_terms) {
        plan_.conditions.closing_checks.push_back(
            {static_cast<TermId>(terms.size()), term.evaluation.variable});
        terms.push_back(&compiler.Compile(term.expression, term.evaluation));
        AddReads(analysis_, compiler, {term, *terms.back(), {}, true}, plan_.conditions);
    }
    plan_.PlanNegations();
    if (std::ranges::count(plan_.conditions.reads, HistoryRead::Favours::kEarlierRow, &HistoryRead::favours) >
            0 &&
        analysis.order_by[0].nulls_first) {
        favoured_column = compiler.Store(pg::WithoutRelabel(analysis.order_by[0].value));
    }
    for (const Expr* limit : Each<Expr>(planned.start_limits)) {
        start_limits.push_back(&compiler.Compile(limit, {&plan_.pattern}));
    }
    for (const MatchWindow& window : analysis.windows) {
        time_columns.push_back(compiler.Store(window.time()));
    }
    searched_columns = list_length(compiler.stored());
    const size_t reads_of_terms = plan_.conditions.reads.size();
    for (Expr* output : Each<Expr>(planned.outputs)) {
        AddOutput(output, analysis.lineage != nullptr);
    }
    if (analysis.lineage != nullptr) {
        lineage_column = compiler.Store(analysis.lineage);
        const bool outputs_read_rows = plan_.conditions.reads.size() > reads_of_terms;
        if (analysis.is_read_as_set && (outputs_read_rows || start_limits.empty()) &&
            CanMergeMatches(plan_, outputs_read_rows)) {
            plan_.merging = outputs_read_rows ? MatchPlan::Merging::kEqualOutputs : MatchPlan::Merging::kAll;
        } else {
            AddResumeReads();
        }
    }
}

// Matches over uncertain rows are merged if nothing tells them apart, so what outputs read is recorded too.
void CompiledClause::AddOutput(Expr* output, bool uncertain) {
    const Marker marker = pg::Call([&] { return MarkerOf(output); });
    if (uncertain && marker == Marker::kLineage) {
        const auto* number = As<Const>(linitial(As<FuncExpr>(output)->args));
        site = IsA(number, Const) ? DatumGetInt32(number->constvalue) : -1;
        outputs.push_back({nullptr, true});
        return;
    }
    const bool is_column =
        marker == Marker::kPick && pg::Call([&] { return ReadPick(output).anchor == Pick::Anchor::kRow; });
    const EvaluationContext context{&plan_.pattern};
    outputs.push_back({&compiler.Compile(output, context), !is_column});
    if (uncertain) {
        const Term term{output, context, References::Of(output, context)};
        AddReads(analysis_, compiler, {term, *outputs.back().value, {}, true}, plan_.conditions);
    }
}

void CompiledClause::AddResumeReads() {
    using Kind = HistoryRead::Kind;
    auto add = [&](Kind kind, int64_t count) {
        plan_.conditions.reads.push_back({kind, plan_.resume_set, count, {}, true});
    };
    if (plan_.pattern.output != acer::Output::kOneRow) {
        add(Kind::kEverything, 0);
    } else if (plan_.pattern.resume == Resume::kFirstOf) {
        add(Kind::kNth, 0);
    } else if (plan_.pattern.resume != Resume::kNextRow) {
        add(Kind::kLatest, 1);
    }
}

void CompiledClause::AddTerm(const Term& term) {
    Conditions& conditions = plan_.conditions;
    const VariableId owner = term.evaluation.variable;
    const auto id = static_cast<TermId>(terms.size());
    terms.push_back(&compiler.Compile(term.expression, term.evaluation, term.tentative));
    if (term.tentative) {
        tentative_terms.push_back({id, owner, term.evaluation.deferred ? term.awaited : VariableSet()});
    }
    if (!term.evaluation.deferred) {
        Check& check = conditions.checks[owner].emplace_back(MakeCheck(term, id, owner));
        check.on_history = !term.references.IgnoreHistory();
        check.ignores_row = check.on_history && IgnoresRow(term, *terms[id], conditions);
        AddReads(analysis_, compiler, {term, *terms[id], VariableSet().set(owner), false}, conditions);
        return;
    }

    std::vector<SetId> sets(plan_.pattern.variables.size());
    for (const VariableId variable : Members(VariableSet(term.awaited).set(owner))) {
        sets[variable] = conditions.AddSet(VariableSet().set(variable));
    }
    FinalCheck at_end{id, sets[owner], {}};
    VariableSet readers;
    for (const VariableId variable : Members(term.awaited)) {
        std::vector<SetId> awaits;
        bool can_be_last = true;
        for (const VariableId other : Members(VariableSet(term.awaited).reset(variable))) {
            awaits.push_back(sets[other]);
            can_be_last &= analysis_.followers[other][variable];
        }
        if (can_be_last && !plan_.pattern.variables[variable].negated) {
            conditions.checks[variable].emplace_back(MakeCheck(term, id, variable)).awaits =
                std::move(awaits);
            readers.set(variable);
        }
        if (variable != owner && !plan_.shape.required[variable] &&
            !AlwaysPrecedes(plan_.nfa, variable, owner)) {
            at_end.others.push_back(sets[variable]);
        }
    }
    const bool may_wait_to_end = !at_end.others.empty();
    if (may_wait_to_end) {
        conditions.final_checks.push_back(std::move(at_end));
    }
    AddReads(analysis_, compiler, {term, *terms[id], readers, may_wait_to_end}, conditions);
    // Whether each is bound matters, even if the planner has folded its columns away.
    for (const VariableId variable : Members(term.awaited)) {
        conditions.reads.push_back({HistoryRead::Kind::kCount, sets[variable], 1, readers, may_wait_to_end});
    }
}

Check CompiledClause::MakeCheck(const Term& term, TermId id, VariableId variable) {
    Check check{.term = id,
                .on_history = true,
                .equalities = AddEqualities(term, variable),
                .tentative = term.tentative};
    if ((plan_.skips_rows() || analysis_.is_read_as_set) && !analysis_.order_by.empty()) {
        AddLimits(term, variable, check);
    }
    return check;
}

// A limit is computed ahead of the terms that might guard its own, so its errors are contained.
void CompiledClause::AddLimits(const Term& term, VariableId variable, Check& check) {
    const SortKey& time = analysis_.order_by[0];
    const List* found = pg::Call([&] {
        List* usable = NIL;
        for (const TimeLimit* written :
             Each<TimeLimit>(TimeLimitsOf(term.expression, term.evaluation, variable, time.value,
                                          plan_.skips_rows() ? LimitUse::kAhead : LimitUse::kAtNextRow))) {
            const TimeLimit limit = written->Folded();
            // The rows after a match are no earlier than its own.
            const bool is_implied = limit.is_upper == time.descending && limit.IsFromMatchedRow(time.value) &&
                                    (limit.is_upper ? limit.shift >= 0 : limit.shift <= 0) &&
                                    !plan_.pattern.variables[variable].negated;
            if (HasTimeUnit(pg::BaseTypeOf(time.value)) && std::isfinite(limit.shift) && !is_implied) {
                usable = lappend(usable, pg::New(limit));
            }
            // Days and months differ in length, so folding them leaves rows that only computing them rules
            // out.
            if (written->is_exact && !limit.is_exact) {
                usable = lappend(usable, pg::New(*written));
            }
        }
        return usable;
    });
    for (const TimeLimit* limit : Each<TimeLimit>(found)) {
        const bool ends_rows = limit->is_upper != time.descending;
        const auto type_of = [](const Expr* value) {
            return value != nullptr ? pg::Call([&] { return pg::BaseTypeOf(value); }) : InvalidOid;
        };
        (ends_rows ? check.upper_limits : check.lower_limits).push_back(static_cast<LimitId>(limits.size()));
        const bool may_fail = term.needs_guard && !pg::Call([&] {
                                  return CannotFail(As<Expr>(list_make2(limit->base, limit->amount)));
                              });
        const auto compile = [&](const Expr* value) {
            return value != nullptr ? &compiler.Compile(value, term.evaluation, may_fail) : nullptr;
        };
        limits.push_back({.base = compile(limit->base),
                          .amount = compile(limit->amount),
                          .base_type = type_of(limit->base),
                          .amount_type = type_of(limit->amount),
                          .scale = limit->scale,
                          .shift = limit->shift,
                          .is_coarse = type_of(limit->base) == FLOAT4OID || type_of(time.value) == FLOAT4OID,
                          .is_upper = limit->is_upper,
                          .ends_rows = ends_rows,
                          .may_fail = may_fail});
        limited_column = compiler.Store(pg::WithoutRelabel(time.value));
    }
}

// Hashing evaluates each side ahead of the terms that might guard it, so both must be safe on any row.
std::vector<EqualityId> CompiledClause::AddEqualities(const Term& term, VariableId variable) {
    std::vector<EqualityId> added;
    if (!plan_.skips_rows() || term.needs_guard) {
        return added;
    }
    // A comparison of rows has become an AND of their columns.
    for (const Expr* part : Each<Expr>(pg::Call([&] { return make_ands_implicit(term.expression); }))) {
        if (const std::optional<EqualityId> equality = AddEquality(part, term.evaluation, variable)) {
            added.push_back(*equality);
        }
    }
    return added;
}

std::optional<EqualityId> CompiledClause::AddEquality(const Expr* condition, const EvaluationContext& context,
                                                      VariableId variable) {
    const bool nulls_match = is_notclause(condition) && IsA(get_notclausearg(condition), DistinctExpr);
    const auto* call = As<OpExpr>(nulls_match ? get_notclausearg(condition) : condition);
    if (!(nulls_match || IsA(call, OpExpr)) || list_length(call->args) != 2) {
        return std::nullopt;
    }
    const std::array sides = {As<Expr>(linitial(call->args)), As<Expr>(lsecond(call->args))};
    std::array<Oid, 2> hashes = {InvalidOid, InvalidOid};
    const bool hashable = pg::Call([&] {
        return op_hashjoinable(call->opno, pg::TypeOf(sides[0])) && op_strict(call->opno) &&
               !pg::HashIgnoresCollation(pg::TypeOf(sides[0]), call->inputcollid) &&
               !pg::HashIgnoresCollation(pg::TypeOf(sides[1]), call->inputcollid) &&
               get_op_hash_functions(call->opno, hashes.data(), &hashes[1]);
    });
    for (int row = 0; hashable && row < 2; ++row) {
        if (ReadsOnly(References::Of(sides[row], context), variable, true) &&
            ReadsOnly(References::Of(sides[1 - row], context), variable, false)) {
            auto side = [&](int which) {
                return Equality::Side{&compiler.Compile(sides[which], context),
                                      pg::Call([&] { return LookUpFunction(hashes[which]); }), nulls_match};
            };
            equalities.push_back({side(row), side(1 - row), call->inputcollid});
            return static_cast<EqualityId>(equalities.size()) - 1;
        }
    }
    return std::nullopt;
}

}  // namespace acer
