#include "inference/circuit/threshold.h"

#include <gtest/gtest.h>

#include <random>

namespace acer {
namespace {

// Both forms are right in each world, whatever the signs of the weights, and with literals that repeat.
TEST(Threshold, AgreesWithTheSumInEachWorld) {
    std::mt19937_64 random(1);
    int adders = 0;
    for (int round = 0; round < 300; ++round) {
        Grounding grounding;
        grounding.BeginRule({.steps = 1'000'000, .most_bytes = SIZE_MAX, .may_be_exact = round % 2 == 0});
        std::vector<Literal> literals = {kNever, kAlways};
        std::vector<Weighted> terms;
        const int64_t range = int64_t{2} << random() % 8;
        for (uint64_t i = random() % 60; i > 0; --i) {
            literals.push_back(grounding.circuit.AddChance(kAlways, 0.5, i));
            const Literal literal =
                literals[random() % 4 == 0 ? random() % literals.size() : literals.size() - 1];
            terms.push_back({literal, static_cast<int64_t>(random() % (2 * range)) - range});
        }
        const Weight bound = static_cast<int64_t>(random() % (2 * range)) - range;
        GroundingPart part(grounding);
        const Literal enough = AtLeast(part, terms, bound);
        adders += grounding.dense.empty() ? 0 : 1;

        SampledWorld world(grounding.circuit, round);
        for (int number = 0; number < 64; ++number) {
            world.Select(number);
            Weight sum = 0;
            for (const Weighted& term : terms) {
                sum += world.Holds(term.literal) ? term.weight : 0;
            }
            ASSERT_EQ(world.Holds(enough), sum >= bound) << "round " << round;
        }
    }
    EXPECT_GT(adders, 30);
}

TEST(GroundingPart, OneThatIsGivenUpLeavesTheOthersTheirAllowance) {
    Grounding grounding;
    grounding.BeginRule({.steps = 150, .steps_per_part = 100, .most_bytes = SIZE_MAX});
    Circuit& circuit = grounding.circuit;
    const Literal a = circuit.AddChance(kAlways, 0.5, 1);
    const Literal b = circuit.AddChance(kAlways, 0.5, 2);
    const Literal kept = circuit.And(a, b);
    const uint32_t size = circuit.size();

    GroundingPart hard(grounding);
    circuit.Or(a, b);
    EXPECT_FALSE(hard.Spend(101));
    hard.DiscardGates();
    EXPECT_EQ(circuit.size(), size);
    EXPECT_EQ(circuit.And(a, b), kept);

    EXPECT_TRUE(GroundingPart(grounding).Spend(100));
    EXPECT_FALSE(GroundingPart(grounding).Spend(100));
    EXPECT_EQ(grounding.failure(), Grounding::Failure::kSteps);
}

TEST(WorldSieve, KeepsExactlyWhatSomeSampledWorldHolds) {
    Circuit circuit;
    WorldSieve sieve(circuit, 7, 128);
    int kept = 0;
    for (uint64_t key = 0; key < 400; ++key) {
        const Literal rare =
            circuit.And(circuit.AddChance(kAlways, 0.05, key), Not(circuit.AddChance(kAlways, 0.9, key)));
        const bool occurs = CountWorlds(circuit, {&rare, 1}, 7, 128)[0] > 0;
        ASSERT_EQ(sieve.Occurs(rare), occurs);
        kept += occurs ? 1 : 0;
    }
    EXPECT_GT(kept, 100);
    EXPECT_LT(kept, 300);
}

}  // namespace
}  // namespace acer
