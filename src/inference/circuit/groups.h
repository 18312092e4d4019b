// Groups sorts the numbers 0, 1, 2, ... into groups, by a counting sort. Within a group they ascend.
#pragma once

#include <cstdint>
#include <numeric>
#include <span>

#include "base/vector.h"

namespace acer {

class Groups {
public:
    static constexpr uint32_t kNone = UINT32_MAX;

    Groups() = default;
    // Number i goes into group_of[i], which is less than `count`; or, with kNone, nowhere.
    Groups(std::span<const uint32_t> group_of, uint32_t count) : starts_(count + 1) {
        for (const uint32_t group : group_of) {
            if (group != kNone) {
                ACER_ASSERT(group < count);
                ++starts_[group];
            }
        }
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        sorted_.resize(starts_.back());
        for (auto i = static_cast<uint32_t>(group_of.size()); i-- > 0;) {
            host::PollInterrupts();
            if (group_of[i] != kNone) {
                sorted_[--starts_[group_of[i]]] = i;
            }
        }
    }

    uint32_t size() const { return static_cast<uint32_t>(starts_.size() - 1); }
    std::span<const uint32_t> operator[](uint32_t group) const {
        return std::span(sorted_).subspan(starts_[group], starts_[group + 1] - starts_[group]);
    }
    // One group after another.
    Vector<uint32_t> Flatten() && { return std::move(sorted_); }

private:
    Vector<uint32_t> sorted_;
    Vector<uint32_t> starts_;
};

}  // namespace acer
