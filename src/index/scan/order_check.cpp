#include "index/scan/order_check.h"

namespace acer {
namespace {

constexpr size_t kMostUnverified = 4096;

}  // namespace

// Finds the last unverified event that is a row, among those at or past `block`. It supersedes the others.
void OrderCheck::VerifyLatest(uint64_t block) {
    while (!unverified_.empty() && BlockOf(unverified_.back().tid) >= block) {
        Candidate candidate;
        if (rows_.ReadFromHeap(unverified_.back(), &candidate)) {
            verified_ = ToTid(candidate.position);
            unverified_.clear();
        } else {
            unverified_.pop_back();
        }
    }
}

bool OrderCheck::Add(const Event& event) {
    const Tid latest = unverified_.empty() ? verified_ : unverified_.back().tid;
    if (latest == 0 || BlockOf(latest) < BlockOf(event.tid)) {
        unverified_.push_back(event);
        if (unverified_.size() == kMostUnverified) {
            VerifyLatest(0);
        }
        return true;
    }
    Candidate candidate;
    if (!rows_.ReadFromHeap(event, &candidate)) {
        return true;
    }
    VerifyLatest(BlockOf(event.tid));
    unverified_.clear();
    return std::exchange(verified_, ToTid(candidate.position)) < ToTid(candidate.position);
}

}  // namespace acer
