#include "query/exec/clause_run.h"

#include <cfloat>
#include <cmath>

#include "expr/contained_error.h"
#include "expr/time_units.h"
#include "lowered/lineage.h"
#include "pattern/search/create_matcher.h"
#include "pattern/uncertain/create_possible_matcher.h"
#include "pg/runtime/guard.h"
#include "query/analysis/settings.h"
#include "query/exec/aggregate.h"

extern "C" {
#include "access/xact.h"
#include "executor/executor.h"
}

namespace acer {
namespace {

size_t TableBytes() {
    return std::min(get_hash_memory_limit(), query_settings.memory_limit() / 8);
}

bool IsNative(const CompiledClause::Output& output) {
    return output.value != nullptr && output.value->is_native();
}

}  // namespace

ClauseRun::ClauseRun(const Analysis& analysis, const CompiledClause& clause, SourcePlans& plans, Slice* slice,
                     ExprContext* context, RunStatistics& statistics, bool timed)
    : analysis_(analysis),
      clause_(clause),
      output_(analysis.pattern().output),
      outputs_are_native_(std::ranges::all_of(clause.outputs, IsNative)),
      slice_(slice),
      context_(context),
      statistics_(statistics),
      // An equality makes a hash table of the rows, and reads them at random.
      pager_(static_cast<size_t>(work_mem) * 1024 + (clause.equalities.empty() ? 0 : TableBytes())),
      table_pager_(TableBytes()),
      source_(analysis, plans, slice),
      partition_(pager_, analysis, plans.layout(), clause.time_columns, source_,
                 timed ? &statistics.reading_time : nullptr),
      match_(pager_, analysis.plan.conditions.sets, analysis.pattern().variable_count()),
      budget_(partition_, pager_, query_settings.max_steps) {
    statistics.reached.resize(analysis.pattern().variables.size());
    statistics.out_of_order |=
        plans.indexes().order() == IndexOrder::kPerhapsByTime && !source_.time_is_ordered();
    for (const std::unique_ptr<Aggregate>& aggregate : clause.compiler.aggregates()) {
        aggregate->Attach(match_, table_pager_, TableBytes());
    }
    const MatchContext matching{analysis.plan, pager_,  table_pager_, partition_,        match_,
                                *this,         budget_, TableBytes(), statistics.reached};
    if (analysis.lineage == nullptr) {
        matcher_ = CreateMatcher(matching);
        if (clause.drops_duplicates) {
            pg::Call([&] { recent_.emplace(clause.output_expressions); });
        }
        return;
    }
    std::unique_ptr<PossibleMatcher> possible = CreatePossibleMatcher(
        matching, ActiveGrounding(),
        [this](Row row) { return ReadLineage(partition_.rows().Get(row, clause_.lineage_column)); });
    possible_ = possible.get();
    neighbours_ = possible->neighbours();
    matcher_ = std::move(possible);
}

void ClauseRun::Close() {
    source_.Close();
    if (const CandidateStatistics* index = source_.index_statistics()) {
        statistics_.index.Add(*index);
    }
    statistics_.mixed_sources |= source_.mixes_sources();
    statistics_.steps += budget_.spent();
    statistics_.rows_read += source_.rows_read();
    statistics_.rows_matched_on += partition_.loaded();
    if (batches_) {
        statistics_.rows_matched_on += batches_->rows_searched();
        statistics_.rows_batched += batches_->rows_searched();
        statistics_.matches += batches_->matches();
    }
    statistics_.spilled_bytes =
        std::max(statistics_.spilled_bytes,
                 source_.spilled_bytes() + pager_.spilled_bytes() + table_pager_.spilled_bytes());
    pager_.Close();
    table_pager_.Close();
}

void ClauseRun::Start() {
    if (PackedRows* packed = partition_.Start(clause_.searched_columns)) {
        outputs_are_native_ &= std::ranges::count(packed->format().columns, PackedColumn::Form::kInHeap,
                                                  &PackedColumn::form) == 0;
        batches_ = BatchRun::Create({analysis_, clause_, *packed, slice_, context_, statistics_.reached});
    }
}

bool ClauseRun::Next(Datum* values, bool* nulls) {
    if (!std::exchange(is_started_, true)) {
        Start();
    }
    for (;;) {
        while (rows_to_emit_ > 0) {
            budget_.Spend();
            const int64_t index = match_.size() - rows_to_emit_--;
            if (!match_[index].excluded) {
                EmitRow(match_[index].row, index + 1, true, values, nulls);
                return true;
            }
        }
        const Matcher::Found found = in_partition_ ? matcher_->Next() : Matcher::Found::kNothing;
        if (found == Matcher::Found::kNothing) {
            if (in_partition_ && possible_ != nullptr && possible_->gave_up()) {
                ReportGivenUp(clause_.site, pg::Call([&] { return partition_.Keys(); }));
            }
            in_partition_ = false;
            if (batches_ && batches_->Next(values, nulls)) {
                return true;
            }
            in_partition_ = !(batches_ && batches_->has_ended()) && partition_.Advance();
            if (!in_partition_) {
                return false;
            }
            matcher_->StartPartition();
            continue;
        }
        // Matches come in the order of their starts.
        if (slice_ != nullptr && slice_->by_time() &&
            !slice_->Owns(
                DatumGetInt64(partition_.rows().GetPacked(match_.start, clause_.time_columns[0]).value))) {
            return false;
        }
        if (!std::ranges::all_of(clause_.start_limits, [&](const Expression* limit) {
                return Holds(*limit, At(match_.start, 0));
            })) {
            continue;
        }
        const bool matched = found == Matcher::Found::kMatch;
        if (matched && error_was_suppressed_) {
            RecheckTentativeTerms();
        }
        statistics_.matches += matched ? 1 : 0;
        if (output_ != Output::kOneRow && match_.size() > 0) {
            rows_to_emit_ = match_.size();
        } else if (output_ != Output::kOmitEmpty) {
            EmitRow(match_.start, match_.size(), matched, values, nulls);
            if (!recent_ || !recent_->Has(values, nulls)) {
                return true;
            }
        }
    }
}

void ClauseRun::EmitRow(Row row, int64_t running, bool matched, Datum* values, bool* nulls) {
    budget_.Renew(match_.start);
    if (clause_.outputs.empty()) {
        return;
    }
    const Position position = At(row, running);
    if (outputs_are_native_ && matched) {
        for (const CompiledClause::Output& output : clause_.outputs) {
            const NullableDatum value = output.value->EvaluateNatively(position);
            *values++ = value.value;
            *nulls++ = value.isnull;
        }
        return;
    }
    pg::Call([&] {
        ResetExprContext(context_);
        for (const CompiledClause::Output& output : clause_.outputs) {
            NullableDatum value{0, true};
            if (output.value == nullptr) {
                ACER_ASSERT(possible_ != nullptr);
                value = {UInt32GetDatum(possible_->condition()), false};
            } else if (matched || !output.is_measure) {
                value = output.value->Evaluate(position, context_);
            }
            *values++ = value.value;
            *nulls++ = value.isnull;
        }
    });
}

bool ClauseRun::Test(TermId term, Row row) {
    return Holds(*clause_.terms[term], At(row, match_.size()));
}

Row ClauseRun::SkipRowsMeeting(TermId term, Row from, Row until) {
    return clause_.terms[term]->SkipRowsMeeting(At(from, match_.size()), until);
}

inline bool ClauseRun::Holds(const Expression& condition, const Position& position) {
    if (const std::optional<bool> truth = condition.TestFastQual(position)) {
        return *truth;
    }
    return pg::Call([&] {
        ResetExprContext(context_);
        const NullableDatum truth = condition.Evaluate(position, context_);
        return !truth.isnull && DatumGetBool(truth.value);
    });
}

std::optional<bool> ClauseRun::Attempt(TermId term, Row row) {
    MemoryContext caller = CurrentMemoryContext;
    try {
        return Test(term, row);
    } catch (const ContainedError&) {
        MemoryContextSwitchTo(caller);
    }
    error_was_suppressed_ = true;
    return std::nullopt;
}

// Every guard holds in a complete match, so an error of a tentative term on its rows is a real one. This
// evaluates each such term again, as it was during the search, and lets the error through.
void ClauseRun::RecheckTentativeTerms() {
    for (const CompiledClause::Tentative& tentative : clause_.tentative_terms) {
        VariableSet missing = tentative.awaited;
        for (int64_t index = 0; index < match_.size(); ++index) {
            budget_.Spend();
            const Match::Entry entry = match_[index];
            const bool due = tentative.awaited.none()
                                 ? entry.variable == tentative.owner
                                 : missing[entry.variable] && missing.reset(entry.variable).none();
            if (due && !Holds(*clause_.terms[tentative.term], At(entry.row, index + 1))) {
                throw Error(sqlstate::kDataException,
                            "condition raised an error on some tries but not on others")
                    .Hint("Avoid volatile functions in DEFINE.");
            }
        }
    }
}

std::optional<uint32_t> ClauseRun::HashRow(EqualityId equality, Row row) {
    Position position = At(row, 0);
    position.only_current = true;
    return Hash(clause_.equalities[equality].row, clause_.equalities[equality].collation, position);
}

std::optional<uint32_t> ClauseRun::HashHistory(EqualityId equality) {
    return Hash(clause_.equalities[equality].history, clause_.equalities[equality].collation,
                At(kNoRow, match_.size()));
}

std::optional<uint32_t> ClauseRun::Hash(const CompiledClause::Equality::Side& side, Oid collation,
                                        const Position& position) {
    return pg::Call([&]() -> std::optional<uint32_t> {
        ResetExprContext(context_);
        const NullableDatum key = side.value->Evaluate(position, context_);
        if (key.isnull) {
            return side.nulls_match ? std::optional(0U) : std::nullopt;
        }
        MemoryContext caller = MemoryContextSwitchTo(context_->ecxt_per_tuple_memory);
        const uint32_t hash = DatumGetUInt32(FunctionCall1Coll(side.hash, collation, key.value));
        MemoryContextSwitchTo(caller);
        return hash;
    });
}

bool ClauseRun::DescribeAggregate(int aggregate, Vector<uint64_t>& words) {
    return pg::Call(
        [&] { return clause_.compiler.aggregates()[aggregate]->Describe(At(kNoRow, match_.size()), words); });
}

bool ClauseRun::DescribeRow(Row row, std::span<const int> columns, Vector<uint64_t>& words) {
    return std::ranges::all_of(columns,
                               [&](int column) { return partition_.rows().Describe(row, column, words); });
}

bool ClauseRun::OnlyHelps(int aggregate, Row row) {
    return pg::Call(
        [&] { return clause_.compiler.aggregates()[aggregate]->CannotFallBy(At(row, match_.size())); });
}

bool ClauseRun::LacksTime(Row row) {
    return clause_.favoured_column >= 0 && partition_.rows().Get(row, clause_.favoured_column).isnull;
}

// On the axis; not finite if there is none. It is moved outward by more than rounding can have cost it, since
// its term is still tested. May raise a server error.
double ClauseRun::PointOf(const CompiledClause::Limit& limit, Row on_trial) {
    bool is_null = false;
    const auto point_of = [&](const Expression* expression, Oid type) {
        const NullableDatum value = expression->Evaluate(At(on_trial, match_.size()), context_);
        is_null |= value.isnull;
        return value.isnull ? 0 : ToAxis(type, value.value);
    };
    // Containing an error takes a subtransaction.
    if (limit.may_fail && IsInParallelMode()) {
        return NAN;
    }
    try {
        const double base = point_of(limit.base, limit.base_type);
        const double amount =
            limit.amount != nullptr ? point_of(limit.amount, limit.amount_type) * limit.scale : 0;
        const double margin = std::abs(base) * (limit.is_coarse ? 0x1p-16 : 0x1p-45) +
                              (std::abs(amount) + std::abs(limit.shift)) * 0x1p-16;
        const double point = base + amount + limit.shift + (limit.is_upper ? margin : -margin);
        // No row passes a null.
        return is_null ? (limit.is_upper ? -DBL_MAX : DBL_MAX) : point;
    } catch (const ContainedError&) {
        return NAN;
    }
}

Row ClauseRun::FindLimit(LimitId limit, Row from, Row end) {
    const CompiledClause::Limit& own = clause_.limits[limit];
    return pg::Call([&] {
        ResetExprContext(context_);
        MemoryContext caller = MemoryContextSwitchTo(context_->ecxt_per_tuple_memory);
        const double point = PointOf(own, analysis_.plan.skips_rows() ? kNoRow : from);
        const Row found = std::isfinite(point)
                              ? partition_.FirstFrom(clause_.limited_column, point, own.ends_rows, from, end)
                          : own.ends_rows ? end
                                          : from;
        MemoryContextSwitchTo(caller);
        return found;
    });
}

}  // namespace acer
