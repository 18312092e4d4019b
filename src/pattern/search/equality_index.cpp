#include "pattern/search/equality_index.h"

namespace acer {
namespace {

template <typename HashOne>
std::optional<uint32_t> HashAll(const std::vector<EqualityId>& equalities, HashOne hash_one) {
    uint32_t hash = 0;
    for (const EqualityId equality : equalities) {
        const std::optional<uint32_t> part = hash_one(equality);
        if (!part) {
            return std::nullopt;
        }
        hash = hash * 0x9e3779b1 + *part;
    }
    return hash;
}

}  // namespace

EqualityIndex::EqualityIndex(const MatchContext& context, std::vector<EqualityId> equalities,
                             VariableId variable)
    : context_(context),
      equalities_(std::move(equalities)),
      variable_(variable),
      buckets_(16),
      links_(context.table_pager) {}

std::optional<uint32_t> EqualityIndex::HashHistory() const {
    return HashAll(equalities_,
                   [&](EqualityId equality) { return context_.evaluator.HashHistory(equality); });
}

// A link at or before the bucket's first one from `from` on. If the last search has passed that, it is sought
// from both sides, since either may be far.
int64_t EqualityIndex::EnterChain(const Bucket& bucket, int64_t from, int64_t previous) const {
    if (bucket.passed >= first_live_ && bucket.passed < from) {
        return bucket.passed;
    }
    int64_t ahead = previous != kNone ? previous : bucket.head;
    for (int64_t behind = bucket.passed; behind >= from && ahead < from && LinkAt(ahead).next < from;) {
        context_.budget.Spend();
        behind = LinkAt(behind).before;
        ahead = behind < from ? behind : LinkAt(ahead).next;
    }
    return ahead;
}

int64_t EqualityIndex::Find(uint32_t hash, int64_t from, int64_t previous, Row end) {
    Expire();
    Bucket& bucket = BucketOf(hash);
    int64_t index =
        previous != kNone && previous >= bucket.passed ? previous : EnterChain(bucket, from, previous);
    while (index != kNone) {
        context_.budget.Spend();
        const Link link = LinkAt(index);
        if (index < from) {
            bucket.passed = index;
        } else if (link.hash == hash) {
            return index;
        }
        index = link.next;
    }

    for (Row row = 0; (row = context_.partition.Candidate(variable_, hashed(), end)) != kNoRow;) {
        index = hashed();
        if (HashNext(row) == hash && index >= from) {
            return index;
        }
    }
    return kNone;
}

int64_t EqualityIndex::FindLast(uint32_t hash, int64_t from, int64_t until, int64_t previous) {
    Expire();
    while (hashed() < until) {
        HashNext(context_.partition.Candidate(variable_, hashed(), kNoRow));
    }
    for (int64_t index = previous != kNone ? previous : BucketOf(hash).tail; index >= from;) {
        context_.budget.Spend();
        const Link link = LinkAt(index);
        if (index < until && link.hash == hash) {
            return index;
        }
        index = link.before;
    }
    return kNone;
}

// Drops the candidates that the partition has released. They go in row order, so each heads its chain.
void EqualityIndex::Expire() {
    const int64_t kept = context_.partition.FirstKeptCandidate(variable_);
    ACER_ASSERT(kept >= first_live_);
    if (kept == first_live_) {
        return;
    }
    for (; first_live_ < std::min(kept, hashed()); ++first_live_) {
        const Link link = LinkAt(first_live_);
        if (!link.is_null) {
            BucketOf(link.hash).head = link.next;
        }
    }
    skipped_ += kept - first_live_;
    first_live_ = kept;
    links_.DiscardBefore(first_live_ - skipped_);
}

std::optional<uint32_t> EqualityIndex::HashNext(Row row) {
    context_.budget.Spend();
    const std::optional<uint32_t> hash =
        HashAll(equalities_, [&](EqualityId equality) { return context_.evaluator.HashRow(equality, row); });
    const int64_t index = hashed();
    links_.Append({kNone, hash ? BucketOf(*hash).tail : kNone, hash.value_or(0), !hash});
    if (!hash) {
        return hash;
    }
    Bucket& bucket = BucketOf(*hash);
    if (bucket.head == kNone) {
        bucket.head = index;
    } else {
        Link tail = LinkAt(bucket.tail);
        tail.next = index;
        links_.Set(bucket.tail - skipped_, tail);
    }
    bucket.tail = index;
    Grow();
    return hash;
}

void EqualityIndex::Grow() {
    const size_t doubled = 2 * buckets_.size();
    if (static_cast<size_t>(hashed() - first_live_) <= buckets_.size() ||
        doubled * sizeof(Bucket) > context_.table_bytes) {
        return;
    }
    buckets_.assign(doubled, {});
    // One pass for each direction, so that the links are written in order.
    auto relink = [&](int64_t index, int64_t Link::*neighbour, int64_t Bucket::*end) {
        context_.budget.Spend();
        Link link = LinkAt(index);
        if (!link.is_null) {
            link.*neighbour = std::exchange(BucketOf(link.hash).*end, index);
            links_.Set(index - skipped_, link);
        }
    };
    for (int64_t index = first_live_; index < hashed(); ++index) {
        relink(index, &Link::before, &Bucket::tail);
    }
    for (int64_t index = hashed() - 1; index >= first_live_; --index) {
        relink(index, &Link::next, &Bucket::head);
    }
}

}  // namespace acer
