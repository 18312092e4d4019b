// FirstValues tells which rows of an aggregate with DISTINCT are the first to have their value. It is a hash
// table that is also a stack, so that it can follow a match as that grows and shrinks. It holds no values,
// only the rows' numbers.
#pragma once

#include <cstdint>
#include <utility>

#include "base/pager.h"
#include "base/vector.h"

namespace acer {

class FirstValues {
public:
    // The buckets stop doubling at `most_bytes`.
    FirstValues(Pager& pager, size_t most_bytes)
        : links_(pager), buckets_(16, kNone), most_bytes_(most_bytes) {}

    // Adds row `nth`, the latest so far, unless `has_same_value` holds of an earlier row with that hash.
    template <typename HasSameValue>
    bool Add(int64_t nth, uint32_t hash, HasSameValue has_same_value) {
        for (int64_t index = BucketOf(hash); index != kNone;) {
            const Link link = links_[index];
            if (link.hash == hash && has_same_value(link.nth)) {
                return false;
            }
            index = link.before;
        }
        links_.Append({nth, std::exchange(BucketOf(hash), links_.size()), hash});
        if (links_.size() > std::ssize(buckets_) && 2 * buckets_.size() * sizeof(int64_t) <= most_bytes_) {
            Grow();
        }
        return true;
    }

    // Keeps only the first so many rows.
    void Truncate(int64_t rows) {
        for (; !links_.empty() && links_.back().nth >= rows; links_.RemoveLast()) {
            BucketOf(links_.back().hash) = links_.back().before;
        }
    }

private:
    static constexpr int64_t kNone = -1;

    struct Link {
        int64_t nth;
        int64_t before;  // in its bucket
        uint32_t hash;
    };

    int64_t& BucketOf(uint32_t hash) { return buckets_[hash & (buckets_.size() - 1)]; }

    void Grow() {
        buckets_.assign(2 * buckets_.size(), kNone);
        for (int64_t index = 0; index < links_.size(); ++index) {
            Link link = links_[index];
            link.before = std::exchange(BucketOf(link.hash), index);
            links_.Set(index, link);
        }
    }

    PagedVector<Link> links_;
    Vector<int64_t> buckets_;
    size_t most_bytes_;
};

}  // namespace acer
