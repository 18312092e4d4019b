#include "inference/leash.h"

#include <algorithm>
#include <limits>

#include "base/host.h"

namespace acer {

bool Leash::Review() {
    host::PollInterrupts();
    // A forecast rests on the last quarter of the steps, so that one dear merge does not decide it.
    const int64_t window = steps_ - window_start_;
    if (window < steps_ / 4 && steps_ < terms_.limit) {
        return true;
    }
    const double steps_per_merge = static_cast<double>(window) / std::max<int64_t>(window_merges_, 1);
    // Of a merge that has already cost more than all before it, nothing can be foretold.
    forecast_ = steps_ > 2 * last_merge_ ? std::numeric_limits<double>::max()
                                         : steps_ + std::max<int64_t>(merges_left_, 1) * steps_per_merge;
    window_start_ = steps_;
    window_merges_ = 0;
    // Near the end it is cheaper to finish than to start again.
    const double tolerance = std::max(terms_.tolerance, 3.0 * steps_);
    return steps_ < terms_.limit && (steps_ < terms_.patience || forecast_ <= tolerance);
}

}  // namespace acer
