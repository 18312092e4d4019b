#include "cluster/filter/partition_filter.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace acer {
namespace {

constexpr Key kWidth = 6;

// The pattern is 0 then 1. Each pair of them, and all that the flags add around it, must be kept.
TEST(PartitionFilter, KeepsEveryEventOfACandidateMatch) {
    const Window window(KeyKind::kInteger, kWidth);
    Requirement required;
    required.parts.push_back({Requirement::Kind::kVariable, 1, false, true, {}});
    required.parts.push_back({Requirement::Kind::kVariable, 0, true, false, {}});
    const KeyInterval batch{100, 300};
    size_t dropped = 0;
    for (unsigned seed = 0; seed < 200; ++seed) {
        std::mt19937 random(seed);
        const bool earlier = seed % 2 == 1;
        const bool later = seed % 4 >= 2;
        Vector<PartitionedEvent> all;
        Vector<PartitionedEvent> events;
        for (Key time = 80; time < 320; time += random() % 2) {
            all.push_back({time, uint64_t{1} << random() % 3, static_cast<uint32_t>(random() % 5),
                           static_cast<uint32_t>(all.size())});
            if (batch.Contains(time)) {
                events.push_back(all.back());
            }
        }
        dropped += events.size();
        PartitionFilter{window, batch, earlier, later}.Apply(required, events);
        dropped -= events.size();
        std::set<uint32_t> kept;
        for (const PartitionedEvent& event : events) {
            kept.insert(event.number);
        }
        for (const PartitionedEvent& first : all) {
            for (const PartitionedEvent& last : all) {
                if (first.variables != 1 || last.variables != 2 || first.partition != last.partition ||
                    last.time - first.time > kWidth) {
                    continue;
                }
                const KeyInterval needed{earlier ? last.time - kWidth : first.time,
                                         later ? first.time + kWidth : last.time};
                for (const PartitionedEvent& event : all) {
                    if (event.partition == first.partition && needed.Contains(event.time) &&
                        batch.Contains(event.time)) {
                        ASSERT_TRUE(kept.contains(event.number)) << "seed " << seed;
                    }
                }
            }
        }
    }
    EXPECT_GT(dropped, 10000U);
}

}  // namespace
}  // namespace acer
