// BatchTerms tests a BatchMatcher's trials. It gathers each input of a term from the packed rows into an
// array, and runs the term's FastQual over the arrays.
#pragma once

#include "query/exec/compiled_clause.h"
#include "query/exec/packed_batch.h"

namespace acer {

class BatchTerms final : public BatchEvaluator {
public:
    // `window` may be null.
    BatchTerms(const PackedBatch& batch, const MatchWindow* window);

    // Returns false if some term cannot be tested so.
    bool Prepare(const CompiledClause& clause, const Conditions& conditions, const BatchMatcher& matcher);

    bool Test(size_t trial, std::span<const BatchRow> rows, const uint32_t* paths, uint8_t* passes) override;
    bool ShareWindow(BatchRow first, BatchRow later) override;

private:
    struct Operand {
        const PackedColumn* column;
        std::optional<int> step;  // of the path; none for the row on trial
        int64_t shift;
    };
    struct Term {
        const FastQual* qual;
        std::vector<Operand> operands;
    };

    std::optional<Term> Resolve(const Expression& term, const Trial& trial, const Conditions& conditions,
                                const BatchMatcher& matcher, bool is_negated) const;
    void Gather(const Operand& operand, std::span<const BatchRow> rows, const uint32_t* paths,
                int64_t* values, uint8_t* passes);

    const PackedBatch& batch_;
    const MatchWindow* window_;
    std::vector<std::vector<Term>> terms_;  // by trial
    RawVector<BatchRow> rows_;
    RawVector<int64_t> values_;
};

}  // namespace acer
