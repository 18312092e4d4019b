// RangeSet covers the closed ranges that are added to it with a bounded number of ranges. When there are too
// many it closes the narrowest gaps, so it may cover more than was added, but never less.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace acer {

struct Range {
    double low;
    double high;
};

class RangeSet {
public:
    static constexpr size_t kMostRanges = 1024;

    // Fastest when ranges are added in ascending order.
    void Add(Range range) {
        if (!ranges_.empty() && range.low >= ranges_.back().low &&
            range.low <= ranges_.back().high + closed_gap_) {
            ranges_.back().high = range.high > ranges_.back().high ? range.high : ranges_.back().high;
            return;
        }
        if (reduced_ > 0 && IsCoveredByReduced(range)) {
            return;
        }
        ranges_.push_back(range);
        if (ranges_.size() == 2 * kMostRanges) {
            Reduce(kMostRanges);
        }
    }

    // At most `most` ranges, ascending and apart, that cover all that were added.
    std::span<const Range> Reduce(size_t most = kMostRanges);

    bool empty() const { return ranges_.empty(); }
    void Clear() {
        ranges_.clear();
        reduced_ = 0;
        closed_gap_ = 0;
    }

private:
    // A binary search without branches, which keys that come in no order would mispredict.
    bool IsCoveredByReduced(Range range) const {
        size_t nearest = 0;
        for (size_t left = reduced_; left > 1; left -= left / 2) {
            nearest += ranges_[nearest + left / 2].low <= range.low ? left / 2 : 0;
        }
        return ranges_[nearest].low <= range.low && range.high <= ranges_[nearest].high;
    }

    std::vector<Range> ranges_;
    size_t reduced_ = 0;     // how many of the first ranges are as Reduce() left them, ascending and apart
    double closed_gap_ = 0;  // the widest gap that Reduce() has closed
};

}  // namespace acer
