// EqualityIndex is a hash table that finds the candidate rows of a variable for terms like B.card = A.card.
//
// Candidates are hashed once, in row order, as far as some search has needed, so each bucket's chain is in
// row order too. The chains can spill to disk. The buckets stop doubling at MatchContext::table_bytes.
#pragma once

#include <cstdint>

#include "pattern/match/matcher.h"

namespace acer {

class EqualityIndex {
public:
    static constexpr int64_t kNone = -1;

    EqualityIndex(const MatchContext& context, std::vector<EqualityId> equalities, VariableId variable);

    const std::vector<EqualityId>& equalities() const { return equalities_; }
    // The hash to look for after the context's match; none if no row can be equal.
    std::optional<uint32_t> HashHistory() const;

    // The index of the first candidate from index `from` on that has this hash, or kNone. It may lie
    // past `end`, but none past `end` is loaded for it. `previous` is an earlier result, or kNone.
    int64_t Find(uint32_t hash, int64_t from, int64_t previous, Row end);

    // The last such candidate in [from, until), which must be loaded.
    int64_t FindLast(uint32_t hash, int64_t from, int64_t until, int64_t previous);

private:
    struct Link {
        int64_t next;
        int64_t before;
        uint32_t hash;
        bool is_null;
    };
    struct Bucket {
        int64_t head = kNone;
        int64_t tail = kNone;
        int64_t passed = kNone;  // the last link that a search stepped over
    };

    Bucket& BucketOf(uint32_t hash) { return buckets_[hash & (buckets_.size() - 1)]; }
    Link LinkAt(int64_t index) const { return links_[index - skipped_]; }
    int64_t hashed() const { return links_.size() + skipped_; }
    int64_t EnterChain(const Bucket& bucket, int64_t from, int64_t previous) const;
    void Expire();
    std::optional<uint32_t> HashNext(Row row);
    void Grow();

    MatchContext context_;
    std::vector<EqualityId> equalities_;
    VariableId variable_;
    Vector<Bucket> buckets_;
    PagedVector<Link> links_;
    int64_t skipped_ = 0;  // candidates that were released before any search hashed them
    int64_t first_live_ = 0;
};

}  // namespace acer
