// StepBudget counts a search's steps, to check for interrupts and to enforce acer.max_steps.
#pragma once

#include <cstdint>

#include "pattern/match/partition.h"

namespace acer {

class StepBudget {
public:
    // Steps that each row read since the last match adds to the limit: linear work never reaches it.
    static constexpr int64_t kStepsPerRow = 1000;

    // A `limit` of 0 is none.
    StepBudget(const Partition& partition, const Pager& pager, int64_t limit)
        : partition_(partition), pager_(pager), limit_(limit) {}

    // At most 256 steps at a time.
    void Spend(uint64_t steps = 1) {
        spent_ += steps;
        if (spent_ % kPollInterval < steps) {
            Check();
        }
    }

    int64_t spent() const { return static_cast<int64_t>(spent_); }

    // Restarts the count, after a match that starts at `start` was reported.
    void Renew(Row start) {
        renewed_at_ = Total();
        last_start_ = start;
    }

private:
    static constexpr uint64_t kPollInterval = 256;
    static constexpr int64_t kStepsPerPageRead = 50;

    int64_t Total() const { return static_cast<int64_t>(spent_) + kStepsPerPageRead * pager_.pages_read(); }
    void Check() const;

    const Partition& partition_;
    const Pager& pager_;
    int64_t limit_;
    uint64_t spent_ = 0;
    int64_t renewed_at_ = 0;
    Row last_start_ = 0;
};

}  // namespace acer
