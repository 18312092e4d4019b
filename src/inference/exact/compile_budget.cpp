#include "inference/exact/compile_budget.h"

#include <algorithm>

#include "base/host.h"

namespace acer {

bool CompileBudget::Review() {
    host::PollInterrupts();
    // A forecast rests on the last quarter of the steps, so that one costly merge does not decide it.
    const int64_t window = steps_ - window_start_;
    if (window < steps_ / 4 && steps_ < terms_.limit) {
        return true;
    }
    const double steps_per_merge = static_cast<double>(window) / std::max<int64_t>(window_merges_, 1);
    forecast_ = steps_ + std::max<int64_t>(merges_left_, 1) * steps_per_merge;
    // A merge that has already cost more than all before it is probably far from done, even if it is the
    // last.
    if (steps_ > 2 * last_merge_) {
        forecast_ = std::max(forecast_, kStalledFactor * steps_);
    }
    window_start_ = steps_;
    window_merges_ = 0;
    const double tolerance = std::max(terms_.tolerance, terms_.finishing * steps_);
    // One bad forecast may be a passing peak: the first merge of a kind fills the memo for the others.
    warnings_ = forecast_ > tolerance ? warnings_ + 1 : 0;
    spent_ = steps_ >= terms_.limit || (steps_ >= terms_.patience && warnings_ > 1);
    return !spent_;
}

}  // namespace acer
