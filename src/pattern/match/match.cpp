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
        members_.emplace_back(pager);
    }
}

int64_t Match::Count(SetId set, int64_t prefix) const {
    if (set == kAllRows) {
        return prefix;
    }
    return prefix == size() ? Count(set) : members_[set].LowerBound(prefix, 0, -1);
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
