#include "base/range_set.h"

#include <algorithm>

#include "base/assertion.h"

namespace acer {
namespace {

// Joins neighbours whose gap is less than `gap`, and the first `equal_gaps` of those whose gap equals it.
void Join(std::vector<Range>& ranges, double gap, size_t equal_gaps) {
    size_t kept = 0;
    for (const Range range : ranges) {
        const double apart = kept == 0 ? 0 : range.low - ranges[kept - 1].high;
        if (kept > 0 && (apart < gap || (apart == gap && equal_gaps > 0))) {
            equal_gaps -= apart == gap ? 1 : 0;
            ranges[kept - 1].high = std::max(ranges[kept - 1].high, range.high);
        } else {
            ranges[kept++] = range;
        }
    }
    ranges.resize(kept);
}

}  // namespace

std::span<const Range> RangeSet::Reduce(size_t most) {
    ACER_ASSERT(most > 0);
    if (ranges_.size() <= 1 || (ranges_.size() == reduced_ && reduced_ <= most)) {
        return ranges_;
    }
    std::ranges::sort(ranges_, {}, &Range::low);
    Join(ranges_, 0, ranges_.size());
    if (ranges_.size() > most) {
        std::vector<double> gaps;
        for (size_t i = 1; i < ranges_.size(); ++i) {
            gaps.push_back(ranges_[i].low - ranges_[i - 1].high);
        }
        const size_t surplus = ranges_.size() - most;
        std::ranges::nth_element(gaps, gaps.begin() + static_cast<ptrdiff_t>(surplus) - 1);
        const double gap = gaps[surplus - 1];
        Join(ranges_, gap, surplus - std::ranges::count_if(gaps, [&](double other) { return other < gap; }));
        closed_gap_ = std::max(closed_gap_, gap);
    }
    reduced_ = ranges_.size();
    return ranges_;
}

}  // namespace acer
