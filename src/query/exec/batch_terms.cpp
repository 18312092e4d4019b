#include "query/exec/batch_terms.h"

#include "pg/runtime/guard.h"

namespace acer {
namespace {

// Few enough for their operands to stay in the processor's first cache.
constexpr size_t kRowsAtOnce = 512;

}  // namespace

BatchTerms::BatchTerms(const PackedBatch& batch, const MatchWindow* window)
    : batch_(batch), window_(window) {}

bool BatchTerms::Prepare(const CompiledClause& clause, const Conditions& conditions,
                         const BatchMatcher& matcher) {
    const std::span<const VariableId> variables = matcher.variables();
    for (const Trial& trial : matcher.trials()) {
        const bool is_negated = std::ranges::count(variables, trial.variable) == 0;
        const auto has_row = [&](SetId set) {
            return !StepsIn(set, variables.first(trial.steps + (is_negated ? 0 : 1)), conditions).empty();
        };
        std::vector<Term>& terms = terms_.emplace_back();
        for (const Check& check : conditions.checks[trial.variable]) {
            if (!std::ranges::all_of(check.awaits, has_row)) {
                continue;
            }
            std::optional<Term> term =
                Resolve(*clause.terms[check.term], trial, conditions, matcher, is_negated);
            if (!term) {
                return false;
            }
            terms.push_back(std::move(*term));
        }
    }
    return true;
}

std::optional<BatchTerms::Term> BatchTerms::Resolve(const Expression& term, const Trial& trial,
                                                    const Conditions& conditions, const BatchMatcher& matcher,
                                                    bool is_negated) const {
    Term resolved{term.FastQualOn(batch_.format.columns), {}};
    if (resolved.qual == nullptr || term.inputs().size() > FastQual::kMostBatchInputs) {
        return std::nullopt;
    }
    const std::span<const VariableId> variables = matcher.variables();
    for (const Expression::Input& input : term.inputs()) {
        const Expression::RowAddress& address = term.AddressOf(input);
        std::optional<int> step;
        if (address.anchor != RowReference::Anchor::kCurrent) {
            step = StepOf(address, variables.first(trial.steps + (is_negated ? 0 : 1)), conditions);
            // A NOT's terms see the whole match.
            if (!step || (is_negated && step != StepOf(address, variables, conditions))) {
                return std::nullopt;
            }
        }
        if (address.shift != 0 && !matcher.takes_runs()) {
            return std::nullopt;
        }
        resolved.operands.push_back(
            {&batch_.format.columns[input.column], step == trial.steps ? std::nullopt : step, address.shift});
    }
    return resolved;
}

// A null, or a row that does not exist, fails any FastQual.
void BatchTerms::Gather(const Operand& operand, std::span<const BatchRow> rows, const uint32_t* paths,
                        int64_t* __restrict values, uint8_t* __restrict passes) {
    const size_t count = rows.size();
    rows_.resize(count);
    BatchRow* __restrict moved = rows_.data();
    if (operand.step) {
        std::transform(
            paths, paths + count, moved,
            [taken = batch_.matches.rows[*operand.step].data()](uint32_t path) { return taken[path]; });
    } else if (operand.shift != 0) {
        const uint32_t* partitions = batch_.rows.partitions.data();
        const uint64_t past = batch_.rows.size;
        const auto shift = static_cast<uint64_t>(operand.shift);
        for (size_t i = 0; i < count; ++i) {
            const uint64_t row = std::min(rows[i] + shift, past);
            passes[i] &= partitions[row] == partitions[rows[i]] ? 1 : 0;
            moved[i] = static_cast<BatchRow>(std::min(row, past - 1));
        }
    }
    const BatchRow* sources = operand.step || operand.shift != 0 ? moved : rows.data();
    const uint64_t* words = batch_.words;
    const size_t row_words = batch_.format.words;
    const PackedField value = operand.column->packed;
    const PackedField is_null = operand.column->is_null;
    for (size_t i = 0; i < count; ++i) {
        values[i] = static_cast<int64_t>(value.Read(words + sources[i] * row_words));
    }
    for (size_t i = 0; i < count && is_null.mask != 0; ++i) {
        const auto has_value = static_cast<uint8_t>(1 - is_null.Read(words + sources[i] * row_words));
        passes[i] &= has_value;
        values[i] *= has_value;
    }
}

bool BatchTerms::Test(size_t trial, std::span<const BatchRow> rows, const uint32_t* paths, uint8_t* passes) {
    std::fill_n(passes, rows.size(), 1);
    std::array<const int64_t*, FastQual::kMostBatchInputs> inputs{};
    values_.resize(inputs.size() * kRowsAtOnce);
    for (size_t first = 0; first < rows.size(); first += kRowsAtOnce) {
        const auto some = rows.subspan(first, std::min(kRowsAtOnce, rows.size() - first));
        for (const Term& term : terms_[trial]) {
            for (size_t i = 0; i < term.operands.size(); ++i) {
                inputs[i] = &values_[i * kRowsAtOnce];
                Gather(term.operands[i], some, paths != nullptr ? paths + first : nullptr,
                       &values_[i * kRowsAtOnce], passes + first);
            }
            if (!term.qual->RunBatch(std::span(inputs).first(term.operands.size()), some.size(),
                                     passes + first)) {
                return false;
            }
        }
    }
    return true;
}

bool BatchTerms::ShareWindow(BatchRow first, BatchRow later) {
    return pg::Call([&] { return window_->Follows(batch_.rows.times[first], batch_.rows.times[later]); });
}

}  // namespace acer
