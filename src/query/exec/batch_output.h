// BatchOutput turns a batch's matches into output rows. It gathers each input of the measures for many
// matches at once, so a measure that is just a column or a count costs one copy for each row.
#pragma once

#include "query/exec/compiled_clause.h"
#include "query/exec/packed_batch.h"

namespace acer {

class BatchOutput {
public:
    // With `drops_duplicates`, a row may be left out if an earlier one equals it.
    BatchOutput(const PackedBatch& batch, ExprContext* context, bool drops_duplicates);

    // Returns false if some output needs more than columns and counts of a match's rows.
    bool Prepare(const CompiledClause& clause, const Conditions& conditions, const BatchMatcher& matcher);

    void StartBatch() { next_match_ = 0; }
    // Fills in the next row, which is good until the next call. False at the end of the batch.
    bool Next(Datum* values, bool* nulls);
    // The same, if that takes no more than a copy. It throws nothing.
    bool NextIfReady(Datum* values, bool* nulls) {
        if (next_row_ == rows_.size() || !is_native_) {
            return false;
        }
        const uint32_t row = rows_[next_row_++];
        for (const Computed& output : outputs_) {
            const Operand& operand = operands_[output.operands[0]];
            *values++ = operand.values[row];
            *nulls++ = operand.nulls[row] != 0;
        }
        return true;
    }

    // So far, with the duplicates.
    int64_t matches() const { return matches_ - static_cast<int64_t>(rows_.size() - next_row_); }

private:
    using Kind = Expression::Input::Kind;

    // One input, and its values for the matches at hand. A column's are still packed.
    struct Operand {
        Kind kind;
        Expression::RowAddress address;  // for a count, only its set
        const PackedColumn* column;      // null for any other kind
        // Where steps take runs: those of the set. Otherwise, by the match's length: the step of the row, or
        // -1 if it has none; or the count.
        std::vector<int> steps;
        RawVector<uint64_t> values = {};
        RawVector<uint8_t> nulls = {};
    };
    struct Computed {
        const Expression* expression;
        std::vector<size_t> operands;
    };

    bool Add(const Expression* expression, const Conditions& conditions, const BatchMatcher& matcher,
             std::vector<Computed>& list);
    void TakeMatches();
    void Gather(Operand& operand, std::span<const uint32_t> paths, const uint8_t* lengths);
    void FindInSteps(Operand& operand, std::span<const uint32_t> paths, const uint8_t* lengths) const;
    void FindInRuns(Operand& operand, std::span<const uint32_t> paths) const;
    void ListChangedRows(size_t count, const uint8_t* lengths);
    NullableDatum Compute(const Computed& computed, uint32_t row);

    const PackedBatch& batch_;
    ExprContext* context_;
    bool drops_duplicates_;
    bool takes_runs_ = false;
    bool is_native_ = true;
    std::vector<Operand> operands_;
    std::vector<Computed> outputs_;
    std::vector<Computed> start_limits_;
    std::vector<NullableDatum> inputs_;

    size_t next_match_ = 0;     // the first of the batch that is yet to be gathered
    RawVector<uint32_t> rows_;  // of those that were gathered last, the ones to put out
    size_t next_row_ = 0;
    int64_t matches_ = 0;
    RawVector<uint32_t> previous_;
    RawVector<uint64_t> differences_;
};

}  // namespace acer
