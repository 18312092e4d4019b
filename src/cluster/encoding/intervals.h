// Sets of keys as lists of closed intervals: sorted, and neither overlapping nor adjacent.
#pragma once

#include <algorithm>
#include <span>

#include "base/vector.h"
#include "cluster/encoding/key.h"

namespace acer {

struct KeyInterval {
    Key low = 0;
    Key high = kMaxKey;

    bool Contains(Key key) const { return low <= key && key <= high; }
    bool Overlaps(const KeyInterval& other) const { return low <= other.high && other.low <= high; }
    bool operator==(const KeyInterval&) const = default;
};

using Intervals = Vector<KeyInterval>;
using IntervalSpan = std::span<const KeyInterval>;

// Adds an interval that starts no earlier than the last one of `set`.
inline void Append(Intervals& set, KeyInterval next) {
    if (!set.empty() && (next.low <= set.back().high || next.low - 1 == set.back().high)) {
        set.back().high = std::max(set.back().high, next.high);
    } else {
        set.push_back(next);
    }
}

// Sorts and merges arbitrary intervals into a set.
Intervals Normalize(Intervals intervals);
Intervals Intersect(IntervalSpan left, IntervalSpan right);
Intervals Unite(IntervalSpan left, IntervalSpan right);
Intervals Complement(IntervalSpan set);
// The intervals of `set` that overlap `range`, uncut.
IntervalSpan Overlapping(IntervalSpan set, KeyInterval range);

// Tests keys that come in ascending order.
class IntervalCursor {
public:
    explicit IntervalCursor(IntervalSpan set) : next_(set.begin()), end_(set.end()) {}

    bool Contains(Key key) {
        while (next_ != end_ && next_->high < key) {
            ++next_;
        }
        return next_ != end_ && next_->low <= key;
    }

private:
    IntervalSpan::iterator next_;
    IntervalSpan::iterator end_;
};

// Binary search for the least number in `range` that satisfies `holds`, which must stay true once it is.
template <typename Predicate>
std::optional<uint64_t> FirstWhere(KeyInterval range, Predicate holds) {
    if (!holds(range.high)) {
        return std::nullopt;
    }
    while (range.low < range.high) {
        const uint64_t middle = range.low + (range.high - range.low) / 2;
        if (holds(middle)) {
            range.high = middle;
        } else {
            range.low = middle + 1;
        }
    }
    return range.low;
}

}  // namespace acer
