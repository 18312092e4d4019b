#include "cluster/encoding/intervals.h"

namespace acer {
namespace {

// If one set has this many times the intervals of the other, skipping through it is faster than merging.
constexpr size_t kUnequal = 4;

Intervals Clip(IntervalSpan set, KeyInterval range) {
    set = Overlapping(set, range);
    Intervals clipped(set.begin(), set.end());
    if (!clipped.empty()) {
        clipped.front().low = std::max(clipped.front().low, range.low);
        clipped.back().high = std::min(clipped.back().high, range.high);
    }
    return clipped;
}

Intervals IntersectUnequal(IntervalSpan many, IntervalSpan few) {
    Intervals set;
    set.reserve(2 * few.size());
    auto first = many.begin();
    for (const KeyInterval& range : few) {
        first = std::find_if(first, many.end(),
                             [&](const KeyInterval& other) { return other.high >= range.low; });
        for (auto other = first; other != many.end() && other->low <= range.high; ++other) {
            set.push_back({std::max(other->low, range.low), std::min(other->high, range.high)});
        }
    }
    return set;
}

}  // namespace

Intervals Normalize(Intervals intervals) {
    std::ranges::sort(intervals, {}, &KeyInterval::low);
    Intervals set;
    for (const KeyInterval& interval : intervals) {
        Append(set, interval);
    }
    return set;
}

Intervals Intersect(IntervalSpan left, IntervalSpan right) {
    if (left.size() < right.size()) {
        std::swap(left, right);
    }
    if (right.size() == 1) {
        return Clip(left, right.front());
    }
    if (left.size() >= kUnequal * right.size()) {
        return IntersectUnequal(left, right);
    }
    // Which interval comes next cannot be predicted, so the loop has no branch on it.
    Intervals set(left.size() + right.size());
    size_t size = 0;
    for (size_t l = 0, r = 0; l < left.size() && r < right.size();) {
        const Key low = std::max(left[l].low, right[r].low);
        const Key high = std::min(left[l].high, right[r].high);
        const auto left_ends = static_cast<size_t>(left[l].high == high);
        set[size] = {low, high};
        size += static_cast<size_t>(low <= high);
        l += left_ends;
        r += 1 - left_ends;
    }
    set.resize(size);
    return set;
}

Intervals Unite(IntervalSpan left, IntervalSpan right) {
    Intervals set;
    set.reserve(left.size() + right.size());
    for (size_t l = 0, r = 0; l < left.size() || r < right.size();) {
        const bool take_left = r == right.size() || (l < left.size() && left[l].low < right[r].low);
        Append(set, take_left ? left[l++] : right[r++]);
    }
    return set;
}

Intervals Complement(IntervalSpan set) {
    Intervals gaps;
    gaps.reserve(set.size() + 1);
    Key next = 0;
    for (const KeyInterval& interval : set) {
        if (interval.low > next) {
            gaps.push_back({next, interval.low - 1});
        }
        next = interval.high + 1;
    }
    if (set.empty() || set.back().high != kMaxKey) {
        gaps.push_back({next, kMaxKey});
    }
    return gaps;
}

IntervalSpan Overlapping(IntervalSpan set, KeyInterval range) {
    const auto first = std::ranges::lower_bound(set, range.low, {}, &KeyInterval::high);
    return {first, std::ranges::upper_bound(first, set.end(), range.high, {}, &KeyInterval::low)};
}

}  // namespace acer
