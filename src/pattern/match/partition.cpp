#include "pattern/match/partition.h"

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

int64_t Partition::Seek(VariableId variable, Row row) {
    ACER_ASSERT(row <= loaded());
    if (!IsListed(variable)) {
        return row;
    }
    CandidateList& list = lists_[variable];
    list.last_sought =
        list.rows.LowerBound(row, list.first_kept, std::min(list.last_sought, list.rows.size() - 1));
    return list.last_sought;
}

Row Partition::Candidate(VariableId variable, int64_t index, Row end) {
    if (!IsListed(variable)) {
        return index < end && Has(index) ? index : kNoRow;
    }
    const PagedVector<Row>& rows = lists_[variable].rows;
    while (index >= rows.size()) {
        if (loaded() >= end || !LoadMore()) {
            return kNoRow;
        }
    }
    const Row row = rows[index];
    return row < end ? row : kNoRow;
}

void Partition::StartPartition() {
    begin_ = loaded();
    DiscardBefore(begin_);
}

void Partition::DiscardBefore(Row row) {
    ACER_ASSERT(row >= first_kept_ && row <= loaded());
    first_kept_ = row;
    masks_.DiscardBefore(row);
    for (CandidateList& list : lists_) {
        list.first_kept =
            row == loaded() ? list.rows.size() : list.rows.LowerBound(row, list.first_kept, list.first_kept);
        list.rows.DiscardBefore(list.first_kept);
    }
}

}  // namespace acer
