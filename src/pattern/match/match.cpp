#include "pattern/match/match.h"

namespace acer {

Match::Match(Pager& pager, std::span<const VariableSet> sets, int variable_count)
    : entries_(pager), sets_of_(variable_count) {
    for (const VariableSet& set : sets) {
        for (VariableId variable = 0; variable < variable_count; ++variable) {
            if (set[variable]) {
                sets_of_[variable].push_back(static_cast<SetId>(members_.size()));
            }
        }
        members_.push_back(std::make_unique<PagedVector<int64_t>>(pager));
    }
}

void Match::ListAll() const {
    for (; listed_ < size(); ++listed_) {
        for (const SetId set : sets_of_[entries_[listed_].variable]) {
            members_[set]->Append(listed_);
        }
    }
}

void Match::Unlist(int64_t new_size) {
    while (listed_ > new_size) {
        for (const SetId set : sets_of_[entries_[--listed_].variable]) {
            members_[set]->RemoveLast();
        }
    }
}

int64_t Match::Find(Row row) const {
    int64_t low = 0;
    for (int64_t high = size(); low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (entries_[middle].row < row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < size() && entries_[low].row == row ? low : -1;
}

int Match::AddWatcher() {
    unchanged_.push_back(0);
    return static_cast<int>(unchanged_.size()) - 1;
}

}  // namespace acer
