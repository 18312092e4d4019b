#include "inference/circuit/sampling.h"

#include <gtest/gtest.h>

#include <cmath>

#include "circuits.h"

namespace acer {
namespace {

TEST(Sampling, IsUnbiased) {
    constexpr int64_t kWorlds = 20'000;
    double squares = 0;
    int samples = 0;
    for (int seed = 0; seed < 300; ++seed) {
        std::mt19937_64 random(seed);
        TestCircuit circuit;
        const Literals events = AddRandomNodes(circuit, random, 6);
        const WorldList expected(circuit, events);
        const Vector<int64_t> counts = CountWorlds(circuit, events, seed, kWorlds);
        for (size_t i = 0; i < events.size(); ++i) {
            const double variance = std::abs(kWorlds * expected[i] * (1 - expected[i]));
            const double error = counts[i] - kWorlds * expected[i];
            ASSERT_LE(std::abs(error), 6 * std::sqrt(variance) + (variance < 1e-6 ? 1e-6 : 2))
                << "seed " << seed;
            if (variance > 10) {
                squares += error * error / variance;
                ++samples;
            }
        }
    }
    // The errors are as large as those of independent worlds, and no larger.
    EXPECT_NEAR(squares / samples, 1, 0.15);
}

TEST(Sampling, ReachesProbabilitiesNearZeroAndOne) {
    TestCircuit circuit;
    const Literals events = {circuit.Event(1e-4), Not(circuit.Event(1 - 1e-4)), circuit.Event(1e-300)};
    const Vector<int64_t> counts = CountWorlds(circuit, events, 1, 10'000'000);
    EXPECT_NEAR(counts[0], 1000, 130);
    EXPECT_NEAR(counts[1], 1000, 130);
    EXPECT_EQ(counts[2], 0);
}

TEST(Sampling, AllThreeWaysSeeTheSameWorlds) {
    for (int seed = 0; seed < 200; ++seed) {
        std::mt19937_64 random(seed);
        TestCircuit circuit;
        Literals events = AddRandomNodes(circuit, random, 6);
        const uint64_t recorded[] = {random(), random()};
        events.insert(events.end(),
                      {circuit.Or(events.back(), circuit.AddRecorded(recorded, 0)), kNever, kAlways});
        const size_t event = random() % events.size();
        const size_t evidence = random() % events.size();
        const auto worlds = static_cast<int64_t>(1 + random() % 300);
        const auto wanted = static_cast<int64_t>(1 + random() % 100);

        SampledWorld world(circuit, seed);
        Vector<int64_t> counts(events.size());
        struct {
            int64_t drawn = 0;
            int64_t accepted = 0;
            int64_t hits = 0;
        } expected;
        for (int64_t number = 0; number < worlds; ++number) {
            world.Select(number);
            for (size_t i = events.size(); i-- > 0;) {
                counts[i] += world.Holds(events[i]) ? 1 : 0;
            }
            if (expected.accepted < wanted) {
                ++expected.drawn;
                expected.accepted += world.Holds(events[evidence]) ? 1 : 0;
                expected.hits += world.Holds(events[evidence]) && world.Holds(events[event]) ? 1 : 0;
            }
        }
        ASSERT_EQ(CountWorlds(circuit, events, seed, worlds), counts) << "seed " << seed;
        const AcceptedWorlds found = AcceptWorlds(circuit, events[evidence], seed, wanted, worlds);
        const int64_t hits = CountAmong(circuit, events, seed, found)[event];
        ASSERT_EQ(std::tie(found.drawn, found.count, hits),
                  std::tie(expected.drawn, expected.accepted, expected.hits))
            << "seed " << seed;
    }
}

Vector<int64_t> CountsOfSmallNetwork(bool shuffled, uint64_t seed) {
    TestCircuit circuit;
    circuit.shuffled = shuffled;
    circuit.Events(shuffled ? 5000 : 0, 0.5);
    const ChoiceId choice = circuit.AddChoice(1, 1e-9);
    const Literals alternatives = circuit.Each(
        8, [&](size_t i) { return circuit.AddAlternative(choice, 0.03 * (i + 1) / 1.5, i / 2); });
    const Literals x = circuit.Each(8, [&](size_t i) { return circuit.AddChance(kAlways, 0.5, 10'000 + i); });
    const Literals events = circuit.Each(4, [&](size_t i) {
        return circuit.AddChance(circuit.Any({alternatives[i], circuit.And(x[i], x[i + 1])}), 0.9, 200);
    });
    return CountWorlds(circuit, events, seed, 5000);
}

TEST(Sampling, DependsOnTheSeedAndNotOnTheOrderOfCreation) {
    EXPECT_EQ(CountsOfSmallNetwork(false, 1), CountsOfSmallNetwork(true, 1));
    EXPECT_NE(CountsOfSmallNetwork(false, 1), CountsOfSmallNetwork(false, 2));
}

TEST(Sampling, AWorldTakesNodesAddedLater) {
    TestCircuit circuit;
    SampledWorld world(circuit, 1);
    world.Select(70);
    for (int i = 0; i < 50; ++i) {
        const Literals alternatives = circuit.Alternatives({0.25, 0.75});
        ASSERT_NE(world.Holds(alternatives[0]), world.Holds(alternatives[1]));
    }
}

TEST(Sampling, FollowsALongChainWithoutRecursion) {
    TestCircuit circuit;
    const Literal first = circuit.Event(0.5);
    Literal last = first;
    for (int i = 0; i < 100'000; ++i) {
        last = circuit.Rekey(Not(last), i);
    }
    SampledWorld world(circuit, 1);
    const bool holds = world.Holds(last);
    EXPECT_EQ(holds, world.Holds(first));
}

TEST(Sampling, GivesUpEarlyOnlyOnEvidenceThatIsTooRare) {
    TestCircuit circuit;
    const AcceptedWorlds hopeless = AcceptWorlds(circuit, circuit.Event(1e-9), 1, 1000, 10'000'000);
    EXPECT_LT(hopeless.drawn, 1'000'000);
    EXPECT_LT(hopeless.count, 1000);
    EXPECT_EQ(AcceptWorlds(circuit, circuit.Event(1.2e-3), 1, 1000, 1'000'000).count, 1000);
}

}  // namespace
}  // namespace acer
