#include "pattern/search/failure_memo.h"

#include <algorithm>

namespace acer {

void FailureMemo::RowBits::Add(Row row, Row forget_before) {
    ACER_ASSERT(row >= forget_before);
    const auto stale = static_cast<size_t>(forget_before / 64 - first_word_);
    if (stale > words_.size() / 2) {
        words_.erase(words_.begin(), words_.begin() + static_cast<ptrdiff_t>(std::min(stale, words_.size())));
        first_word_ = forget_before / 64;
    }
    const auto index = static_cast<size_t>(row / 64 - first_word_);
    if (index >= words_.size()) {
        words_.resize(index + 1);
    }
    words_[index] |= uint64_t{1} << (row % 64);
}

void FailureMemo::RowBits::Remove(Row row) {
    if (Has(row)) {
        words_[row / 64 - first_word_] ^= uint64_t{1} << (row % 64);
    }
}

void FailureMemo::StartAt(Row start) {
    ACER_ASSERT(start >= start_);
    // The end of a partition has the same row number as the next one's first row, so forget failures there.
    if (const Row begin = context_.partition.begin(); start_ < begin) {
        for (FailedRows& rows : rows_) {
            rows.always.Remove(begin);
        }
        for (RowBits& rows : recurring_rows_) {
            rows.Remove(begin);
        }
        signatures_.Clear();
    }
    start_ = start;
    // With a window, the start is part of every signature.
    if (context_.plan.windowed || last_signed_ < start) {
        signatures_.Clear();
    }
}

void FailureMemo::ForgetHistories() {
    signatures_.Clear();
    recurring_.Clear();
    recurring_rows_.clear();
}

FailureMemo::FailedRows& FailureMemo::RowsOf(size_t state) {
    if (state >= rows_.size()) {
        rows_.resize(state + 1);
    }
    return rows_[state];
}

Signature FailureMemo::MakeKey(size_t state, Row row, const VariableSet& future) {
    key_.assign({state});
    return AppendSignature(context_,
                           {.future = future, .origin = row, .by_value = context_.plan.skips_rows()}, key_);
}

FailureMemo::RowBits* FailureMemo::RecurringRows(Signature kind) {
    if (kind != Signature::kNear || context_.plan.windowed ||
        (recurring_.size() == kMostRecurring && !recurring_.Contains(key_))) {
        return nullptr;
    }
    const size_t number = recurring_.Intern(key_);
    recurring_rows_.resize(recurring_.size());
    return &recurring_rows_[number];
}

bool FailureMemo::FailsForHistory(size_t state, Row row, const VariableSet& future) {
    const Signature kind = MakeKey(state, row, future);
    if (const RowBits* rows = RecurringRows(kind)) {
        return rows->Has(row);
    }
    key_.push_back(row);
    return kind != Signature::kNone && signatures_.Contains(key_);
}

void FailureMemo::NoteForHistory(size_t state, Row row, const VariableSet& future) {
    latest_noted_ = std::max(latest_noted_, row);
    const Signature kind = MakeKey(state, row, future);
    if (kind == Signature::kNone) {
        return;
    }
    RowsOf(state).sometimes.Add(row, start_);
    if (RowBits* rows = RecurringRows(kind)) {
        rows->Add(row, start_);
        return;
    }
    if (signatures_.bytes() > context_.table_bytes) {
        signatures_.Clear();
    }
    key_.push_back(row);
    signatures_.Intern(key_);
    last_signed_ = std::max(last_signed_, row);
}

}  // namespace acer
