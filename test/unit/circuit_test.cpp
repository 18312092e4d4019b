#include "inference/circuit/circuit.h"

#include <gtest/gtest.h>

#include <set>

#include "circuits.h"

namespace acer {
namespace {

TEST(Circuit, FoldsConstantsAndSharesEqualGates) {
    TestCircuit circuit;
    const Literal a = circuit.Event(0.5);
    const Literal b = circuit.Event(0.5);
    EXPECT_EQ(circuit.And(a, kAlways), a);
    EXPECT_EQ(circuit.And(a, Not(a)), kNever);
    EXPECT_EQ(circuit.Or(a, Not(a)), kAlways);
    EXPECT_EQ(circuit.All({}), kAlways);
    EXPECT_EQ(circuit.Any({}), kNever);
    EXPECT_EQ(circuit.Chance(a, 1), a);
    EXPECT_EQ(circuit.Chance(a, 0), kNever);
    EXPECT_EQ(circuit.All({b, a, b}), circuit.And(a, b));
    EXPECT_EQ(circuit.Or(Not(a), Not(b)), Not(circuit.And(a, b)));
    EXPECT_EQ(circuit.Rekey(a, 7), circuit.Rekey(a, 7));
}

TEST(Circuit, IfChoosesByItsCondition) {
    TestCircuit circuit;
    const Literal condition = circuit.Event(0.25);
    const Literals branches = {kNever, kAlways, circuit.Event(0.3), circuit.Event(0.6)};
    const double probabilities[] = {0, 1, 0.3, 0.6};
    for (size_t then = 0; then < branches.size(); ++then) {
        for (size_t otherwise = 0; otherwise < branches.size(); ++otherwise) {
            const Literal chosen = circuit.If(condition, branches[then], branches[otherwise]);
            EXPECT_NEAR(WorldList(circuit, {chosen})[0],
                        0.25 * probabilities[then] + 0.75 * probabilities[otherwise], 1e-12);
        }
    }
}

TEST(Circuit, KnowsThatAlternativesExcludeEachOther) {
    TestCircuit circuit;
    const Literals partial = circuit.Alternatives({0.2, 0.3});
    const Literals whole = circuit.Alternatives({0.1, 0.2, 0.7});
    EXPECT_TRUE(circuit.Exclusive(partial[0], partial[1]));
    EXPECT_FALSE(circuit.Exclusive(partial[0], whole[1]));
    EXPECT_EQ(circuit.All(partial), kNever);
    EXPECT_NE(circuit.Any(partial), kAlways);
    EXPECT_EQ(circuit.Any(whole), kAlways);
}

TEST(Circuit, KeepsAnAlternativeSmallerThanTheRounding) {
    TestCircuit circuit;
    const Literals alternatives = circuit.Alternatives({0.5, 0.5 - 1e-12, 1e-12});
    EXPECT_NE(circuit.Or(alternatives[0], alternatives[1]), kAlways);
}

TEST(Circuit, GivesEqualDrawsDifferentKeys) {
    Circuit circuit;
    std::set<uint64_t> keys;
    for (int i = 0; i < 1000; ++i) {
        keys.insert(circuit.KeyOf(circuit.AddChance(kAlways, 0.5, 42)));
    }
    EXPECT_EQ(keys.size(), 1000U);
}

}  // namespace
}  // namespace acer
