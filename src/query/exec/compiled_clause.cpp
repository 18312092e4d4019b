#include "query/exec/compiled_clause.h"

#include <array>

#include "expr/hashing.h"
#include "pg/trees/nodes.h"
#include "query/exec/aggregate.h"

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

// The count from which the term cannot tell larger ones apart: 4 for count(*) >= 3. Else INT64_MAX.
int64_t CountsToTellApart(const Expr* term, const Aggref* count) {
    int64_t counts = INT64_MAX;
    pg::Call([&] {
        pg::Walk(term, [&](Node* node) {
            const int side = pg::ComparedWithConstant(node);
            const void* own = side >= 0 ? list_nth(As<OpExpr>(node)->args, side) : nullptr;
            if (MarkerOf(own) == Marker::kOver && ReadOver(own).aggregate == count) {
                const Const* bound = list_nth_node(Const, As<OpExpr>(node)->args, 1 - side);
                counts = std::max<int64_t>(0, DatumGetInt32(bound->constvalue)) + 1;
            }
            return true;
        });
    });
    return counts;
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
      followers_(analysis.followers) {
    for (const Term& term : analysis.terms) {
        if (!term.single_row) {
            AddTerm(term);
        }
    }
    for (const Term& term : analysis.closing_terms) {
        const size_t first_aggregate = compiler.aggregates().size();
        plan_.conditions.closing_checks.push_back(
            {static_cast<TermId>(terms.size()), term.evaluation.variable});
        terms.push_back(&compiler.Compile(term.expression, term.evaluation));
        AddReads(term, {}, true, first_aggregate);
    }
    for (const Expr* limit : Each<Expr>(planned.start_limits)) {
        start_limits.push_back(&compiler.Compile(limit, {&plan_.pattern}));
    }
    for (const MatchWindow& window : analysis.windows) {
        time_columns.push_back(compiler.Store(window.time()));
    }
    searched_columns = list_length(compiler.stored());
    for (Expr* output : Each<Expr>(planned.outputs)) {
        AddOutput(output, analysis.lineage != nullptr);
    }
    if (analysis.lineage != nullptr) {
        lineage_column = compiler.Store(analysis.lineage);
        AddResumeReads();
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
    const size_t first_aggregate = compiler.aggregates().size();
    outputs.push_back({&compiler.Compile(output, context), !is_column});
    if (uncertain) {
        AddReads({output, context, References::Of(output, context)}, {}, true, first_aggregate);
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
    const size_t first_aggregate = compiler.aggregates().size();
    terms.push_back(&compiler.Compile(term.expression, term.evaluation, term.tentative));
    if (term.tentative) {
        tentative_terms.push_back({id, owner, term.evaluation.deferred ? term.awaited : VariableSet()});
    }
    if (!term.evaluation.deferred) {
        conditions.checks[owner].push_back(
            {id, !term.references.IgnoreHistory(), {}, AddEqualities(term, owner), term.tentative});
        AddReads(term, VariableSet().set(owner), plan_.pattern.variables[owner].negated, first_aggregate);
        return;
    }

    std::vector<SetId> sets(plan_.pattern.variables.size());
    for (const VariableId variable : Members(VariableSet(term.awaited).set(owner))) {
        sets[variable] = conditions.AddSet(VariableSet().set(variable));
    }
    FinalCheck at_end{id, sets[owner], {}};
    VariableSet readers;
    for (const VariableId variable : Members(term.awaited)) {
        Check check{.term = id, .on_history = true, .tentative = term.tentative};
        bool can_be_last = true;
        for (const VariableId other : Members(VariableSet(term.awaited).reset(variable))) {
            check.awaits.push_back(sets[other]);
            can_be_last &= followers_[other][variable];
        }
        if (can_be_last && !plan_.pattern.variables[variable].negated) {
            check.equalities = AddEqualities(term, variable);
            conditions.checks[variable].push_back(std::move(check));
            readers.set(variable);
        }
        if (variable != owner && !plan_.shape.required[variable]) {
            at_end.others.push_back(sets[variable]);
        }
    }
    const bool may_wait_to_end = !at_end.others.empty();
    if (may_wait_to_end) {
        conditions.final_checks.push_back(std::move(at_end));
    }
    AddReads(term, readers, may_wait_to_end, first_aggregate);
    // Whether each is bound matters, even if the planner has folded its columns away.
    for (const VariableId variable : Members(term.awaited)) {
        conditions.reads.push_back({HistoryRead::Kind::kLatest, sets[variable], 1, readers, may_wait_to_end});
    }
}

void CompiledClause::AddReads(const Term& term, const VariableSet& readers, bool at_end,
                              size_t first_aggregate) {
    using Kind = HistoryRead::Kind;
    auto add = [&](Kind kind, SetId set = kAllRows, int64_t count = 0) {
        plan_.conditions.reads.push_back({kind, set, count, readers, at_end});
    };
    for (const RowReference& row : term.references.rows) {
        if (row.anchor == Anchor::kFirst) {
            add(Kind::kNth, compiler.SetOf(row.variables), row.skip);
        } else if (row.anchor == Anchor::kLast) {
            // The row being tested is its variable's last, but is not yet part of the history.
            const bool includes_tested_row = !at_end && (readers & ~row.variables).none();
            add(Kind::kLatest, compiler.SetOf(row.variables), row.skip + (includes_tested_row ? 0 : 1));
        }
    }
    for (const RowReference& row : term.references.labels) {
        if (row.anchor == Anchor::kCurrent && row.shift <= 0 && !at_end) {
            add(Kind::kLatest, kAllRows, -row.shift);
        } else if (row.shift != 0 || row.anchor == Anchor::kCurrent) {
            add(Kind::kEverything);
        }
    }
    for (size_t i = first_aggregate; i < compiler.aggregates().size(); ++i) {
        const Aggregate& aggregate = *compiler.aggregates()[i];
        if (aggregate.counts_rows()) {
            add(Kind::kCount, aggregate.set(), CountsToTellApart(term.expression, aggregate.call()));
        } else {
            add(Kind::kAggregate, aggregate.set(), static_cast<int64_t>(i));
        }
    }
    if (term.references.match_number) {
        add(Kind::kMatchNumber);
    }
    if (term.references.is_volatile || term.references.row_number) {
        add(Kind::kEverything);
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
