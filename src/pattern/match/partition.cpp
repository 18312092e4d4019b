#include "pattern/match/partition.h"

#include <array>
#include <bit>

namespace acer {

Partition::Partition(Pager& pager, uint64_t single_row, uint64_t listed)
    : single_row_(single_row), listed_(single_row & listed), masks_(pager) {
    while (lists_.size() < std::bit_width(listed_)) {
        lists_.emplace_back(pager);
    }
}

bool Partition::LoadThrough(Row row) {
    while (row >= loaded()) {
        if (!LoadMore()) {
            return false;
        }
    }
    return true;
}

void Partition::Update(VariableId variable) {
    CandidateList& list = lists_[variable];
    std::array<Row, 64> found;  // NOLINT(*-member-init): written before it is read
    for (Row row = std::max(list.listed_until, first_kept_); row < loaded();) {
        size_t count = 0;
        for (const Row end = std::min<Row>(loaded(), row + found.size()); row < end; ++row) {
            found[count] = row;
            count += masks_[row] >> variable & 1;
        }
        list.rows.Append(count, [&](size_t i) { return found[i]; });
    }
    list.listed_until = loaded();
    has_listed_rows_ = true;
}

int64_t Partition::Seek(VariableId variable, Row row) {
    ACER_ASSERT(row <= loaded());
    if (!IsListed(variable)) {
        return row;
    }
    CandidateList& list = lists_[variable];
    if (list.listed_until < row) {
        Update(variable);
    }
    list.last_sought =
        list.rows.LowerBound(row, list.first_kept, std::min(list.last_sought, list.rows.size() - 1));
    return list.last_sought;
}

Row Partition::Candidate(VariableId variable, int64_t index, Row end) {
    if (!IsListed(variable)) {
        return index < end && Has(index) ? index : kNoRow;
    }
    const CandidateList& list = lists_[variable];
    while (index >= list.rows.size()) {
        if (list.listed_until == loaded() && (loaded() >= end || !LoadMore())) {
            return kNoRow;
        }
        Update(variable);
    }
    const Row row = list.rows[index];
    return row < end ? row : kNoRow;
}

void Partition::StartPartition() {
    begin_ = loaded();
    next_release_ = begin_ + kRowsBetweenReleases;
    DiscardBefore(begin_);
}

void Partition::DiscardBefore(Row row) {
    ACER_ASSERT(row >= first_kept_ && row <= loaded());
    first_kept_ = row;
    masks_.DiscardBefore(row);
    if (!has_listed_rows_) {
        return;
    }
    has_listed_rows_ = row < loaded();
    for (CandidateList& list : lists_) {
        list.first_kept = row >= list.listed_until
                              ? list.rows.size()
                              : list.rows.LowerBound(row, list.first_kept, list.first_kept);
        list.rows.DiscardBefore(list.first_kept);
    }
}

}  // namespace acer
