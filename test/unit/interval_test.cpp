#include "inference/circuit/interval.h"

#include <gtest/gtest.h>

#include <cmath>

#include "circuits.h"
#include "inference/circuit/sampling.h"

namespace acer {
namespace {

double Mass(int64_t hits, int64_t worlds, long double p) {
    return std::exp(std::lgamma(worlds + 1.0L) - std::lgamma(hits + 1.0L) -
                    std::lgamma(worlds - hits + 1.0L) + hits * std::log(p) +
                    (worlds - hits) * std::log1p(-p));
}

// Coverage is least just outside the end of some interval.
TEST(KeyInterval, CoversEveryProbability) {
    for (const double confidence : {0.01, 0.8, 0.95, 0.9999}) {
        for (const int64_t worlds : {1, 2, 7, 100}) {
            std::vector<Estimate> estimates;
            for (int64_t hits = 0; hits <= worlds; ++hits) {
                estimates.push_back(EstimateFrom(hits, worlds, confidence));
            }
            for (const Estimate& edge : estimates) {
                for (const double p :
                     {std::max(edge.low - 1e-12, 1e-12), std::min(edge.high + 1e-12, 1 - 1e-12)}) {
                    double coverage = 0;
                    for (int64_t hits = 0; hits <= worlds; ++hits) {
                        coverage +=
                            estimates[hits].low <= p && p <= estimates[hits].high ? Mass(hits, worlds, p) : 0;
                    }
                    ASSERT_GE(coverage, confidence) << p << " in " << worlds;
                }
            }
        }
    }
}

TEST(KeyInterval, LeavesOutJustTheTailsOfABillionWorlds) {
    constexpr int64_t kWorlds = 1'000'000'000;
    for (const double confidence : {1e-9, 0.95, 1 - 1e-12}) {
        for (const int64_t hits : {int64_t{1}, int64_t{40}, kWorlds / 1000, kWorlds / 2, kWorlds - 100'000}) {
            const double low = EstimateFrom(hits, kWorlds, confidence).low;
            double tail = 0;
            double mass = Mass(hits, kWorlds, low);
            for (int64_t k = hits; mass > 1e-15 * tail; ++k) {
                tail += mass;
                mass *= (kWorlds - k) * low / ((k + 1) * (1 - low));
            }
            EXPECT_LE(tail, (1 - confidence) / 2) << hits;
            EXPECT_GE(tail, (1 - confidence) / 2 * 0.9999) << hits;
        }
    }
}

TEST(KeyInterval, IsNarrowEnoughForEveryCountAndNoSooner) {
    for (const double confidence : {1e-6, 0.5, 0.95, 0.999999}) {
        for (const double width : {0.05, 0.2, 0.9}) {
            auto widest = [&](int64_t worlds) {
                double most = 0;
                for (int64_t hits = 0; hits <= worlds; ++hits) {
                    const auto [probability, low, high] = EstimateFrom(hits, worlds, confidence);
                    EXPECT_TRUE(0 <= low && low <= probability && probability <= high && high <= 1);
                    most = std::max(most, high - low);
                }
                return most;
            };
            const int64_t worlds = WorldsNeeded(confidence, width);
            EXPECT_LE(widest(worlds), width) << confidence;
            EXPECT_GT(widest(worlds - 1), width * 0.999999) << confidence;
        }
    }
}

TEST(KeyInterval, NeedsWhatTheNormalApproximationSaysOfLargeRuns) {
    EXPECT_NEAR(WorldsNeeded(0.95, 1e-4), 1.959964 * 1.959964 * 1e8, 1e5);
    EXPECT_EQ(WorldsNeeded(0.95, 1e-12), INT64_MAX);
}

TEST(KeyInterval, CoversSampledProbabilities) {
    const int64_t worlds = WorldsNeeded(0.95, 0.05);
    for (const double truth : {0.004, 0.5, 0.998}) {
        TestCircuit circuit;
        const Literals events = circuit.Events(4000, truth);
        int covered = 0;
        for (const int64_t hits : CountWorlds(circuit, events, 1, worlds)) {
            const Estimate estimate = EstimateFrom(hits, worlds, 0.95);
            covered += estimate.low <= truth && truth <= estimate.high ? 1 : 0;
        }
        // 95% of the trials, less three standard deviations.
        EXPECT_GE(covered, 3800 - 41) << truth;
    }
}

}  // namespace
}  // namespace acer
