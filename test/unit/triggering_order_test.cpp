#include "inference/circuit/triggering_order.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>

namespace acer {
namespace {

constexpr uint32_t kExplicit = 1000000;

struct TestRule {
    std::string name;
    uint32_t produces;
    std::vector<uint32_t> reads;
};

using Rules = std::vector<TestRule>;

Rules Ordered(const Rules& rules) {
    std::vector<RuleSignature> signatures;
    for (const TestRule& rule : rules) {
        signatures.push_back({rule.name, rule.produces, rule.reads});
    }
    Rules ordered;
    for (const size_t index : TriggeringOrder(signatures)) {
        ordered.push_back(rules[index]);
    }
    return ordered;
}

std::string Names(const Rules& rules) {
    std::string names;
    for (const TestRule& rule : rules) {
        names += (names.empty() ? "" : " ") + rule.name;
    }
    return names;
}

std::string Order(const Rules& rules) {
    return Names(Ordered(rules));
}

bool Reads(const TestRule& rule, uint32_t type) {
    return std::ranges::find(rule.reads, type) != rule.reads.end();
}

// leads[a][b]: a chain of rules, each reading the type of the one before, goes from a to b.
std::vector<std::vector<bool>> Closure(const Rules& rules) {
    const size_t size = rules.size();
    std::vector<std::vector<bool>> leads(size, std::vector<bool>(size));
    for (size_t from = 0; from < size; ++from) {
        for (size_t to = 0; to < size; ++to) {
            leads[from][to] = from == to || Reads(rules[to], rules[from].produces);
        }
    }
    for (size_t via = 0; via < size; ++via) {
        for (size_t from = 0; from < size; ++from) {
            for (size_t to = 0; to < size; ++to) {
                leads[from][to] = leads[from][to] || (leads[from][via] && leads[via][to]);
            }
        }
    }
    return leads;
}

// Whether the rule reads an explicit type, or one for which one of the first `fired` rules stands.
bool IsTriggered(const Rules& ordered, size_t fired, const TestRule& rule) {
    return std::ranges::any_of(rule.reads, [&](uint32_t type) {
        const auto producer = std::ranges::find(ordered, type, &TestRule::produces);
        return producer == ordered.end() || static_cast<size_t>(producer - ordered.begin()) < fired;
    });
}

void ExpectAsDefined(const Rules& ordered) {
    const auto leads = Closure(ordered);
    for (size_t turn = 0; turn < ordered.size(); ++turn) {
        auto rank = [&](size_t rule) {
            return std::pair(!IsTriggered(ordered, turn, ordered[rule]), ordered[rule].name);
        };
        for (size_t later = turn + 1; later < ordered.size(); ++later) {
            if (leads[later][turn]) {
                ASSERT_TRUE(leads[turn][later]) << Names(ordered);
                ASSERT_LT(rank(turn), rank(later)) << Names(ordered);
            }
        }
    }
}

TEST(TriggeringOrder, NoRules) {
    EXPECT_EQ(Order({}), "");
}

TEST(TriggeringOrder, ReadersFollowEveryProducer) {
    EXPECT_EQ(Order({{"a", 2, {1}}, {"b", 1, {kExplicit}}, {"z", 1, {}}}), "b z a");
}

TEST(TriggeringOrder, NamesCompareByUnsignedBytes) {
    EXPECT_EQ(Order({{"\xc3\xa9", 1, {}}, {"a", 2, {}}, {"Z", 3, {}}, {"aa", 4, {}}}), "Z a aa \xc3\xa9");
}

TEST(TriggeringOrder, CycleStartsWhereEventsEnterIt) {
    EXPECT_EQ(Order({{"a", 1, {3}}, {"b", 3, {2}}, {"c", 2, {1}}, {"d", 1, {kExplicit}}}), "d c b a");
    EXPECT_EQ(Order({{"a", 1, {2}}, {"b", 2, {1, kExplicit}}}), "b a");
}

TEST(TriggeringOrder, CycleThatNothingEntersStartsWithItsFirstName) {
    EXPECT_EQ(Order({{"a", 1, {3}}, {"b", 3, {2}}, {"c", 2, {1}}}), "a c b");
}

TEST(TriggeringOrder, ReaderOfACycleWaitsForAllOfIt) {
    EXPECT_EQ(Order({{"a", 3, {1}}, {"b", 1, {kExplicit}}, {"c", 2, {1}}, {"d", 1, {2}}}), "b c d a");
}

TEST(TriggeringOrder, RandomRulesMeetTheDefinitionInAnyOrderOfCreation) {
    std::mt19937 random(4);
    for (int round = 0; round < 3000; ++round) {
        const uint32_t types = 1 + random() % 8;
        Rules rules(1 + random() % 10);
        for (size_t i = 0; i < rules.size(); ++i) {
            rules[i] = {std::to_string(i), static_cast<uint32_t>(random() % types), {}};
            for (size_t reads = random() % 3; reads > 0; --reads) {
                rules[i].reads.push_back(random() % (types + 1));
            }
        }
        const Rules ordered = Ordered(rules);
        ASSERT_TRUE(std::ranges::is_permutation(ordered, rules, {}, &TestRule::name, &TestRule::name));
        ASSERT_NO_FATAL_FAILURE(ExpectAsDefined(ordered));
        std::ranges::shuffle(rules, random);
        ASSERT_EQ(Order(rules), Names(ordered));
    }
}

TEST(TriggeringOrder, LongCycleNeedsNoDeepStack) {
    constexpr uint32_t kLength = 50000;
    Rules rules;
    for (uint32_t i = 0; i < kLength; ++i) {
        rules.push_back({std::to_string(i), (i + 1) % kLength, {i}});
    }
    EXPECT_TRUE(Order(rules) == Names(rules));
}

}  // namespace
}  // namespace acer
