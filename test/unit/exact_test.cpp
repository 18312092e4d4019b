#include "inference/exact/exact.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "circuits.h"
#include "inference/exact/backward_pass.h"
#include "inference/exact/evidence.h"

namespace acer {
namespace {

// So small that a shape passes only if it costs what it should.
constexpr ExactBudget kBudget = {1'000'000, size_t{64} << 20};

Vector<double> Infer(const Circuit& circuit, const Literals& events, const ExactBudget& budget = kBudget) {
    return std::get<Vector<double>>(InferExactly(circuit, events, budget));
}

double Given(const Circuit& circuit, Literal event, Literal evidence) {
    const double found = InferGiven(circuit, {&event, 1}, evidence, {}, kBudget).probabilities[0];
    return found == kIndependent ? Infer(circuit, {event})[0] : found;
}

using Edges = std::vector<std::pair<size_t, size_t>>;

// That a rule fires for some edge of a graph whose vertices are events.
Literal AnyEdge(TestCircuit& circuit, const Literals& x, const Edges& edges, double probability) {
    return circuit.Any(circuit.Each(edges.size(), [&](size_t i) {
        return circuit.Chance(circuit.And(x[edges[i].first], x[edges[i].second]), probability);
    }));
}

Edges CompleteBipartite(size_t side) {
    Edges edges;
    for (size_t i = 0; i < side * side; ++i) {
        edges.emplace_back(i / side, side + i % side);
    }
    return edges;
}

double Binomial(int k, int n, double p) {
    return std::exp(std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1)) * std::pow(p, k) *
           std::pow(1 - p, n - k);
}

// Some of a random circuit's literals, and an OR of firings whose conditions may or may not overlap.
Literals RandomEvents(TestCircuit& circuit, std::mt19937_64& random) {
    const Literals made = AddRandomNodes(circuit, random, 2 + static_cast<int>(random() % 6));
    auto pick = [&] { return made[random() % made.size()] ^ static_cast<Literal>(random() % 2); };
    Literals events = {made.back(), pick(), pick(), pick()};
    if (random() % 4 == 0) {
        Literals rows = random() % 2 == 0 ? circuit.Counts({pick(), pick(), pick()}) : events;
        std::ranges::transform(rows, rows.begin(), [&](Literal row) { return circuit.Chance(row, 0.3); });
        events.push_back(circuit.Any(rows));
    }
    return events;
}

TEST(Exact, AgreesWithAListOfWorlds) {
    for (int seed = 0; seed < 2000; ++seed) {
        std::mt19937_64 random(seed);
        TestCircuit circuit;
        const Literals events = RandomEvents(circuit, random);
        const WorldList expected(circuit, events);
        const Vector<double> found = Infer(circuit, events);
        for (size_t i = 0; i < events.size(); ++i) {
            ASSERT_NEAR(found[i], expected[i], 1e-12 * expected[i]) << "seed " << seed;
            ASSERT_EQ(MayHold(circuit, events[i]), expected[i] > 0) << "seed " << seed;
        }
    }
}

TEST(Exact, ConditionsAsAListOfWorldsDoes) {
    for (int seed = 0; seed < 1000; ++seed) {
        std::mt19937_64 random(seed);
        TestCircuit circuit;
        const Literals events = RandomEvents(circuit, random);
        const Literal event = events.back();
        const Literal evidence = events[random() % events.size()];
        const Conditioned found = InferGiven(circuit, events, evidence, {}, kBudget);
        const WorldList expected(circuit, {circuit.And(event, evidence), evidence});
        if (expected[1] == 0) {
            ASSERT_TRUE(found.is_impossible) << "seed " << seed;
        } else {
            ASSERT_NEAR(Given(circuit, event, evidence), expected[0] / expected[1], 1e-12) << "seed " << seed;
        }
    }
}

void ExpectShare(double found, double part, double whole) {
    if (whole == 0) {
        EXPECT_TRUE(std::isnan(found));
    } else {
        EXPECT_NEAR(found, part / whole, 1e-11 * part / whole);
    }
}

TEST(Exact, FindsTheBearingOfEachDrawAsAListOfWorldsDoes) {
    int listed = 0;
    for (int seed = 0; seed < 300; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937_64 random(seed);
        TestCircuit circuit;
        const Literals events = RandomEvents(circuit, random);
        const Literal evidence = seed % 3 == 0 ? kAlways : events[random() % events.size()];
        const Literal both = circuit.And(events.back(), evidence);
        const auto found = ExactBearings(circuit, events.back(), evidence, kBudget);
        const auto* bearings = std::get_if<Vector<Bearing>>(&found);
        ASSERT_EQ(bearings != nullptr, WorldList(circuit, {evidence})[0] > 0);
        for (const Bearing& bearing : bearings != nullptr ? *bearings : Vector<Bearing>()) {
            // No literal stands for the draw alone of a chance that has an operand.
            if (circuit.operands(bearing.node).empty()) {
                const Literal row = 2 * bearing.node;
                const WorldList joint(
                    circuit, {circuit.And(both, row), circuit.And(evidence, row), circuit.And(both, Not(row)),
                              circuit.And(evidence, Not(row))});
                ExpectShare(bearing.posterior, joint[0], joint[0] + joint[2]);
                ExpectShare(bearing.if_present, joint[0], joint[1]);
                ExpectShare(bearing.if_absent, joint[2], joint[3]);
                ++listed;
            }
        }
    }
    EXPECT_GT(listed, 300);
}

// With room for a few dozen nodes it collects garbage all the time, and falls back on other orders.
TEST(Exact, IsRightOrRefusesWhenMemoryIsShort) {
    int answered = 0;
    for (int seed = 0; seed < 1000; ++seed) {
        std::mt19937_64 random(seed);
        TestCircuit circuit;
        const Literals events = RandomEvents(circuit, random);
        const auto result = InferExactly(circuit, events, {kBudget.steps, 2000 + random() % 8000});
        if (const auto* found = std::get_if<Vector<double>>(&result)) {
            ++answered;
            const WorldList expected(circuit, events);
            for (size_t i = 0; i < events.size(); ++i) {
                ASSERT_NEAR((*found)[i], expected[i], 1e-12) << "seed " << seed;
            }
        }
    }
    EXPECT_GT(answered, 500);
    EXPECT_LT(answered, 1000);
}

TEST(Exact, ComponentsOfOneStructureKeepTheirOwnWeights) {
    TestCircuit circuit;
    Literals events;
    std::vector<double> expected;
    for (const double rest : {0.0, 0.1, 0.0, 0.3}) {
        const double p = 0.1 + 0.1 * events.size();
        const Literals alternatives = circuit.Alternatives({p, 1 - p - rest});
        events.push_back(circuit.Or(circuit.Chance(alternatives[0], 0.5), alternatives[1]));
        expected.push_back(1 - p / 2 - rest);
    }
    const Vector<double> found = Infer(circuit, events);
    for (size_t i = 0; i < events.size(); ++i) {
        EXPECT_NEAR(found[i], expected[i], 1e-15);
    }
}

TEST(Exact, ASmallProbabilityIsNotLostBesideALargeOne) {
    TestCircuit circuit;
    const Literal none = Not(circuit.Any(circuit.Events(100, 0.75)));
    const Literal some = circuit.Any(circuit.Events(100, 1e-200));
    const Vector<double> found = Infer(circuit, {none, some});
    EXPECT_EQ(found[0], std::ldexp(1, -200));
    EXPECT_NEAR(found[1], 1e-198, 1e-210);
}

TEST(Exact, EvidenceMayBeFarTooImprobableForADouble) {
    TestCircuit circuit;
    const Literals x = circuit.Events(50, 1e-100);
    const Literal y = circuit.Event(0.2);
    const Literal evidence = circuit.And(circuit.All(x), circuit.Or(y, circuit.Event(0.5)));
    EXPECT_EQ(Infer(circuit, {evidence})[0], 0);
    EXPECT_NEAR(Given(circuit, y, evidence), 0.2 / 0.6, 1e-12);
}

TEST(Exact, MayHoldTakesARecordedNodeEitherWay) {
    TestCircuit circuit;
    const uint64_t nowhere[] = {0};
    const Literal recorded = circuit.AddRecorded(nowhere, 1);
    const Literal both = circuit.And(recorded, circuit.Event(0.5));
    EXPECT_TRUE(MayHold(circuit, both));
    EXPECT_FALSE(MayHold(circuit, circuit.And(both, Not(recorded))));
}

// The shapes that rules ground to, each built in order of time and in a scattered order.
class ExactShape : public testing::TestWithParam<bool> {
protected:
    ExactShape() { circuit_.shuffled = GetParam(); }

    TestCircuit circuit_;
};

INSTANTIATE_TEST_SUITE_P(Shuffled, ExactShape, testing::Bool());

TEST_P(ExactShape, BurstsAlongAChain) {
    const Literals pairs = circuit_.Pairs(circuit_.Events(2000, 0.5), 0.9);
    const Literals bursts = circuit_.Each(pairs.size() - 2, [&](size_t t) {
        return circuit_.Chance(circuit_.All({pairs[t], pairs[t + 1], Not(pairs[t + 2])}), 0.8);
    });
    for (const double probability : Infer(circuit_, bursts)) {
        ASSERT_NEAR(probability, 0.125 * 0.81 * (1 - 0.45) * 0.8, 1e-15);
    }
}

// The settings with no two neighbours are counted by Fibonacci's numbers.
TEST_P(ExactShape, NoPairInALongChain) {
    const Literals x = circuit_.Events(4000, 0.5);
    EXPECT_NEAR(Given(circuit_, x[212], Not(circuit_.Any(circuit_.Pairs(x, 1)))), (5 - std::sqrt(5)) / 10,
                1e-12);
}

TEST_P(ExactShape, ACountWithAFiringForEachValue) {
    const Literals counts = circuit_.Counts(circuit_.Events(80, 0.4));
    Literals firings;
    double expected = 0;
    for (int k = 31; k <= 80; ++k) {
        firings.push_back(circuit_.Chance(counts[k], k / 100.0));
        expected += Binomial(k, 80, 0.4) * k / 100;
    }
    const Literal any = circuit_.Any(firings);
    EXPECT_NEAR(Infer(circuit_, {any})[0], expected, 1e-12);
    EXPECT_NEAR(Given(circuit_, counts[40], any), Binomial(40, 80, 0.4) * 0.4 / expected, 1e-12);
}

TEST_P(ExactShape, MatchesOfAnEventAndTheNextThatOccurs) {
    const Literals x = circuit_.Events(60, 0.1);
    std::vector<Literals> ending(x.size());
    for (size_t s = 0; s < x.size(); ++s) {
        Literal gap = x[s];
        for (size_t t = s + 1; t < x.size(); gap = circuit_.And(gap, Not(x[t++]))) {
            ending[t].push_back(circuit_.Chance(circuit_.And(gap, x[t]), 0.8));
        }
    }
    const Literals rises = circuit_.Each(x.size(), [&](size_t t) { return circuit_.Any(ending[t]); });
    const Vector<double> found = Infer(circuit_, rises);
    for (size_t t = 0; t < x.size(); ++t) {
        ASSERT_NEAR(found[t], 0.08 * (1 - std::pow(0.9, t)), 1e-14);
    }
    double none = Binomial(0, 60, 0.1);
    for (int k = 1; k <= 60; ++k) {
        none += Binomial(k, 60, 0.1) * std::pow(0.2, k - 1);
    }
    EXPECT_NEAR(Infer(circuit_, {circuit_.Any(rises)})[0], 1 - none, 1e-12);
}

TEST_P(ExactShape, MatchesThatSkipPastTheLastOne) {
    Literals taken = {kNever};
    for (const Literal x : circuit_.Events(2000, 0.7)) {
        taken.push_back(circuit_.And(x, Not(taken.back())));
    }
    const Vector<double> found = Infer(circuit_, taken);
    for (size_t t = 1; t < taken.size(); ++t) {
        ASSERT_NEAR(found[t], 0.7 * (1 - found[t - 1]), 1e-12);
    }
}

TEST_P(ExactShape, AStarAndItsOr) {
    Edges edges;
    for (size_t i = 1; i <= 2000; ++i) {
        edges.emplace_back(0, i);
    }
    const Literal any = AnyEdge(circuit_, circuit_.Events(2001, 0.01), edges, 0.1);
    EXPECT_NEAR(Infer(circuit_, {any})[0], 0.01 * (1 - std::pow(0.999, 2000)), 1e-14);
}

TEST_P(ExactShape, TheEdgesOfATree) {
    constexpr size_t kVertices = 500;
    std::mt19937_64 random(1);
    Edges edges;
    // That no edge beneath a vertex fires, if it is present and if it is absent.
    std::vector<double> present(kVertices, 1);
    std::vector<double> absent(kVertices, 1);
    for (size_t child = kVertices - 1; child > 0; --child) {
        const size_t parent = edges.emplace_back(child, random() % child).second;
        present[parent] *= 0.05 * present[child] * 0.5 + 0.95 * absent[child];
        absent[parent] *= 0.05 * present[child] + 0.95 * absent[child];
    }
    const Literal any = AnyEdge(circuit_, circuit_.Events(kVertices, 0.05), edges, 0.5);
    EXPECT_NEAR(Infer(circuit_, {any})[0], 1 - 0.05 * present[0] - 0.95 * absent[0], 1e-12);
}

TEST_P(ExactShape, ASmallDenseJoin) {
    const Literal any = AnyEdge(circuit_, circuit_.Events(18, 0.3), CompleteBipartite(9), 0.1);
    double none = 0;
    for (int k = 0; k <= 9; ++k) {
        none += Binomial(k, 9, 0.3) * std::pow(0.7 + 0.3 * std::pow(0.9, k), 9);
    }
    EXPECT_NEAR(Infer(circuit_, {any})[0], 1 - none, 1e-12);
}

TEST_P(ExactShape, AChoiceAmongManyEvents) {
    const Literals alternatives = circuit_.Alternatives(std::vector<double>(500, 0.001));
    const Literals x = circuit_.Events(500, 0.3);
    const Literal any =
        circuit_.Any(circuit_.Each(500, [&](size_t i) { return circuit_.And(alternatives[i], x[i]); }));
    EXPECT_NEAR(Infer(circuit_, {any})[0], 0.15, 1e-12);
}

TEST_P(ExactShape, ALargeDenseJoinIsRefusedWithItsSize) {
    const Literal any = AnyEdge(circuit_, circuit_.Events(60, 0.3), CompleteBipartite(30), 0.1);
    const TooDense refusal = std::get<TooDense>(InferExactly(circuit_, {&any, 1}, kBudget));
    EXPECT_EQ(refusal.nodes, 60 + 2 * 900 + 1);
    EXPECT_GE(refusal.width, 30);
}

// The easy events are pairs of the same sources that the dense one joins.
TEST(Exact, EasyEventsAreSolvedBesideADenseOneThatSharesTheirSources) {
    TestCircuit circuit;
    const Literals x = circuit.Events(60, 0.3);
    const Literal dense = AnyEdge(circuit, x, CompleteBipartite(30), 0.1);
    const Literal marked = circuit.Or(x[0], x[2]);
    Literals events = circuit.Each(59, [&](size_t i) { return circuit.And(x[i], x[i + 1]); });
    events.insert(events.end(),
                  {circuit.And(dense, x[0]), circuit.And(dense, x[1]), circuit.And(marked, x[9]),
                   circuit.And(circuit.AddRecorded(std::array<uint64_t, 1>{1}, 0), x[0])});
    std::vector<double> found(events.size());
    InferWhereCheap(circuit, events, std::array{NodeOf(marked)}, kBudget, found);
    for (size_t i = 0; i < events.size(); ++i) {
        EXPECT_NEAR(found[i], i < 59 ? 0.09 : kUnsolved, 1e-12) << "event " << i;
    }
}

// Each event pairs the same 80 sources off in another way, so no one order suits them all.
TEST(Exact, EventsWhoseOrdersConflictAreTakenOneByOne) {
    TestCircuit circuit;
    Literals x = circuit.Events(80, 0.1);
    std::mt19937_64 random(1);
    const Literals events = circuit.Each(12, [&](size_t) {
        std::ranges::shuffle(x, random);
        return circuit.Any(circuit.Each(40, [&](size_t i) { return circuit.And(x[2 * i], x[2 * i + 1]); }));
    });
    for (const double probability : Infer(circuit, events, {50'000, kBudget.bytes})) {
        EXPECT_NEAR(probability, 1 - std::pow(0.99, 40), 1e-12);
    }
}

}  // namespace
}  // namespace acer
