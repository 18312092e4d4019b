#include "query/exec/batch_output.h"

#include <numeric>

#include "pg/runtime/guard.h"
#include "query/exec/aggregate.h"

extern "C" {
#include "executor/executor.h"
}

namespace acer {
namespace {

using Anchor = RowReference::Anchor;

constexpr size_t kMatchesAtOnce = 1024;

// What Operand::steps holds.
std::vector<int> StepsFor(const Expression::RowAddress& address, bool counts, const Conditions& conditions,
                          const BatchMatcher& matcher) {
    const std::span<const VariableId> variables = matcher.variables();
    if (matcher.takes_runs()) {
        return StepsIn(address.set, variables, conditions);
    }
    std::vector<int> steps;
    for (size_t length = 0; length <= variables.size(); ++length) {
        steps.push_back(
            counts ? static_cast<int>(StepsIn(address.set, variables.first(length), conditions).size())
                   : StepOf(address, variables.first(length), conditions).value_or(-1));
    }
    return steps;
}

}  // namespace

BatchOutput::BatchOutput(const PackedBatch& batch, ExprContext* context, bool drops_duplicates)
    : batch_(batch), context_(context), drops_duplicates_(drops_duplicates) {}

bool BatchOutput::Prepare(const CompiledClause& clause, const Conditions& conditions,
                          const BatchMatcher& matcher) {
    takes_runs_ = matcher.takes_runs();
    is_native_ = clause.start_limits.empty();
    drops_duplicates_ &= clause.start_limits.empty();
    return std::ranges::all_of(clause.outputs,
                               [&](const CompiledClause::Output& output) {
                                   return Add(output.value, conditions, matcher, outputs_);
                               }) &&
           std::ranges::all_of(clause.start_limits, [&](const Expression* limit) {
               return Add(limit, conditions, matcher, start_limits_);
           });
}

bool BatchOutput::Add(const Expression* expression, const Conditions& conditions, const BatchMatcher& matcher,
                      std::vector<Computed>& list) {
    Computed& computed = list.emplace_back(Computed{expression, {}});
    is_native_ &= expression->is_native();
    for (const Expression::Input& input : expression->inputs()) {
        const bool counts = input.kind == Kind::kAggregate && input.aggregate->counts_rows();
        if (!counts && input.kind != Kind::kColumn && input.kind != Kind::kExists) {
            return false;
        }
        Expression::RowAddress address{Anchor::kFirst, counts ? input.aggregate->set() : kAllRows, false, 0,
                                       0};
        if (!counts && expression->AddressOf(input).shift != 0) {
            return false;
        }
        // The current row of a match that gives one row is its first.
        address = counts || expression->AddressOf(input).anchor == Anchor::kCurrent
                      ? address
                      : expression->AddressOf(input);
        const PackedColumn* column =
            input.kind == Kind::kColumn ? &batch_.format.columns[input.column] : nullptr;
        is_native_ &= column == nullptr || column->form == PackedColumn::Form::kValue;
        const auto known = std::ranges::find_if(operands_, [&](const Operand& operand) {
            return operand.kind == input.kind && operand.address == address && operand.column == column;
        });
        computed.operands.push_back(known - operands_.begin());
        if (known == operands_.end()) {
            operands_.push_back(
                {input.kind, address, column, StepsFor(address, counts, conditions, matcher)});
        }
    }
    return true;
}

bool BatchOutput::Next(Datum* values, bool* nulls) {
    while (!NextIfReady(values, nulls)) {
        if (next_row_ == rows_.size()) {
            if (next_match_ == batch_.matches.size()) {
                return false;
            }
            TakeMatches();
            continue;
        }
        const uint32_t row = rows_[next_row_++];
        const bool is_put_out = pg::Call([&] {
            ResetExprContext(context_);
            MemoryContext caller = MemoryContextSwitchTo(context_->ecxt_per_tuple_memory);
            const bool meets_limits = std::ranges::all_of(start_limits_, [&](const Computed& limit) {
                const NullableDatum truth = Compute(limit, row);
                return !truth.isnull && DatumGetBool(truth.value);
            });
            for (size_t i = 0; i < outputs_.size() && meets_limits; ++i) {
                const NullableDatum value = Compute(outputs_[i], row);
                values[i] = value.value;
                nulls[i] = value.isnull;
            }
            MemoryContextSwitchTo(caller);
            return meets_limits;
        });
        if (is_put_out) {
            break;
        }
        --matches_;
    }
    return true;
}

NullableDatum BatchOutput::Compute(const Computed& computed, uint32_t row) {
    inputs_.resize(std::max(inputs_.size(), computed.operands.size()));
    for (NullableDatum* input = inputs_.data(); const size_t number : computed.operands) {
        const Operand& operand = operands_[number];
        const bool is_packed =
            operand.column != nullptr && operand.column->form != PackedColumn::Form::kValue;
        *input++ = is_packed && operand.nulls[row] == 0
                       ? operand.column->Unpack(operand.values[row])
                       : NullableDatum{operand.values[row], operand.nulls[row] != 0};
    }
    return computed.expression->Compute(inputs_.data(), context_);
}

void BatchOutput::TakeMatches() {
    host::PollInterrupts();
    const MatchBatch& matches = batch_.matches;
    const size_t count = std::min(kMatchesAtOnce, matches.size() - next_match_);
    const uint8_t* lengths = &matches.lengths[next_match_];
    for (Operand& operand : operands_) {
        Gather(operand, std::span(matches.paths).subspan(next_match_, count), lengths);
    }
    if (drops_duplicates_) {
        ListChangedRows(count, lengths);
    } else {
        rows_.resize(count);
        std::iota(rows_.begin(), rows_.end(), 0);
    }
    next_row_ = 0;
    next_match_ += count;
    matches_ += static_cast<int64_t>(count);
}

// A null gets the value zero.
void BatchOutput::Gather(Operand& operand, std::span<const uint32_t> paths, const uint8_t* lengths) {
    const size_t count = paths.size();
    operand.values.resize(count);
    operand.nulls.assign(count, 0);
    takes_runs_ ? FindInRuns(operand, paths) : FindInSteps(operand, paths, lengths);
    uint64_t* __restrict values = operand.values.data();
    uint8_t* __restrict nulls = operand.nulls.data();
    for (size_t i = 0; i < count && operand.kind == Kind::kExists; ++i) {
        values[i] = BoolGetDatum(std::exchange(nulls[i], 0) == 0);
    }
    if (operand.column == nullptr) {
        return;
    }
    const uint64_t* words = batch_.words;
    const size_t row_words = batch_.format.words;
    const PackedField value = operand.column->value;
    const PackedField is_null = operand.column->is_null;
    for (size_t i = 0; i < count && is_null.mask != 0; ++i) {
        nulls[i] |= is_null.Read(words + values[i] * row_words);
    }
    for (size_t i = 0; i < count; ++i) {
        values[i] = value.Read(words + values[i] * row_words) & (uint64_t{nulls[i]} - 1);
    }
}

// These two set the operand's values to its counts, or else to its rows. A row that is missing is marked
// null, and the match's first stands in for it.
void BatchOutput::FindInSteps(Operand& operand, std::span<const uint32_t> paths,
                              const uint8_t* lengths) const {
    uint64_t* __restrict values = operand.values.data();
    uint8_t* __restrict nulls = operand.nulls.data();
    const int* steps = operand.steps.data();
    if (operand.kind == Kind::kAggregate) {
        std::transform(lengths, lengths + paths.size(), values,
                       [=](uint8_t length) { return steps[length]; });
        return;
    }
    const RawVector<BatchRow>* rows = batch_.matches.rows.data();
    for (size_t i = 0; i < paths.size(); ++i) {
        const int step = steps[lengths[i]];
        nulls[i] = step < 0 ? 1 : 0;
        values[i] = rows[std::max(step, 0)][paths[i]];
    }
}

void BatchOutput::FindInRuns(Operand& operand, std::span<const uint32_t> paths) const {
    const std::vector<RawVector<BatchRow>>& rows = batch_.matches.rows;
    const bool from_first = operand.address.anchor == Anchor::kFirst;
    for (size_t i = 0; i < paths.size(); ++i) {
        const auto length_of = [&](int step) { return rows[step + 1][paths[i]] - rows[step][paths[i]]; };
        int64_t count = 0;
        for (const int step : operand.steps) {
            count += length_of(step);
        }
        if (operand.kind == Kind::kAggregate) {
            operand.values[i] = count;
            continue;
        }
        operand.nulls[i] = operand.address.skip >= count ? 1 : 0;
        uint64_t row = rows[0][paths[i]];
        int64_t rows_to_pass = from_first ? operand.address.skip : count - 1 - operand.address.skip;
        for (const int step : operand.steps) {
            row = static_cast<uint64_t>(rows_to_pass) < length_of(step) ? rows[step][paths[i]] + rows_to_pass
                                                                        : row;
            rows_to_pass -= length_of(step);
        }
        operand.values[i] = row;
    }
}

// Compares each match with the last one of its length. Matches come by partition, so that finds most of the
// duplicates among the outputs of a funnel: keys, and how far each match got.
void BatchOutput::ListChangedRows(size_t count, const uint8_t* lengths) {
    previous_.resize(count);
    differences_.resize(count);
    uint32_t* __restrict previous = previous_.data();
    uint64_t* __restrict differences = differences_.data();
    std::array<uint32_t, UINT8_MAX + 1> latest{};  // by length
    for (uint32_t i = 0; i < count; ++i) {
        previous[i] = std::exchange(latest[lengths[i]], i);
    }
    std::fill_n(differences, count, 0);
    differences[0] = 1;
    for (const Operand& operand : operands_) {
        const uint64_t* values = operand.values.data();
        const uint8_t* nulls = operand.nulls.data();
        for (size_t i = 0; i < count; ++i) {
            differences[i] |= (values[i] ^ values[previous[i]]) | (nulls[i] ^ nulls[previous[i]]);
        }
    }
    ListWhere(count, rows_, [=](uint32_t i) { return differences[i] != 0; });
}

}  // namespace acer
