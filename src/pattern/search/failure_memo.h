// FailureMemo remembers where a search has failed, so that no (state, row) is explored twice.
//
// A failure is absolute if nothing on the way to it depended on the match so far: no term on history,
// and not the window. It then holds for every later start too, which is what makes a failing pattern
// linear. Any other failure holds only for partial matches with the same signature.
#pragma once

#include <cstdint>

#include "base/vector.h"
#include "base/word_table.h"
#include "pattern/match/matcher.h"
#include "pattern/match/signature.h"

namespace acer {

class FailureMemo {
public:
    explicit FailureMemo(const MatchContext& context) : context_(context) {}

    void StartAt(Row start);
    // Forgets all but the absolute failures.
    void ForgetHistories();

    bool FailsAlways(size_t state, Row row) const {
        return state < rows_.size() && rows_[state].always.Has(row);
    }
    void NoteAlways(size_t state, Row row) {
        RowsOf(state).always.Add(row, start_);
        latest_noted_ = std::max(latest_noted_, row);
    }

    // Whether nothing is noted for this row or any later one.
    bool IsEmptyFrom(Row row) const { return row > latest_noted_; }

    // A quick test that FailsForHistory() is worth calling.
    bool MayFail(size_t state, Row row) const {
        return state < rows_.size() && rows_[state].sometimes.Has(row);
    }
    // These two take the signature of the context's match. `future` has the variables that may yet come.
    bool FailsForHistory(size_t state, Row row, const VariableSet& future);
    void NoteForHistory(size_t state, Row row, const VariableSet& future);

private:
    static constexpr size_t kMostRecurring = 64;

    // A bit for each row from some point on.
    class RowBits {
    public:
        bool Has(Row row) const {
            const auto index = static_cast<size_t>(row / 64 - first_word_);
            return index < words_.size() && (words_[index] >> (row % 64) & 1) != 0;
        }
        void Add(Row row, Row forget_before);
        void Remove(Row row);

    private:
        Vector<uint64_t> words_;
        int64_t first_word_ = 0;
    };
    struct FailedRows {
        RowBits always;
        RowBits sometimes;
    };

    FailedRows& RowsOf(size_t state);
    Signature MakeKey(size_t state, Row row, const VariableSet& future);
    RowBits* RecurringRows(Signature kind);

    MatchContext context_;
    Row start_ = 0;
    Row latest_noted_ = -1;
    Vector<FailedRows> rows_;  // by state
    // A (state, signature) that can recur at many rows gets a number in `recurring_` and a bit for each row.
    // Any other gets an entry in `signatures_` for each row.
    WordTable recurring_;
    Vector<RowBits> recurring_rows_;
    WordTable signatures_;
    Row last_signed_ = 0;  // no entry of signatures_ is for a later row
    Vector<uint64_t> key_;
};

}  // namespace acer
