#include "cluster/filter/window_filter.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace acer {
namespace {

using Times = std::map<int, std::vector<Key>>;

Requirement Variable(int variable, bool earliest = false, bool latest = false) {
    return {Requirement::Kind::kVariable, variable, earliest, latest, {}};
}

Requirement Of(Requirement::Kind kind, std::vector<Requirement> parts) {
    return {kind, 0, false, false, std::move(parts)};
}

WindowFilter Filter(const Requirement& required, double window, const Times& times) {
    WindowFilter filter(Window(KeyKind::kInteger, window), {});
    std::vector<Hit> hits;
    filter.Require(required, [&](int variable, const Intervals& region) {
        hits.clear();
        IntervalCursor cursor(region);
        for (const Key time : times.at(variable)) {
            if (cursor.Contains(time)) {
                hits.push_back({time, 0, 0});
            }
        }
        return std::span<const Hit>(hits);
    });
    return filter;
}

TEST(WindowFilter, KeepsOnlyTheStretchFromAStartToItsEnd) {
    const Requirement a_then_b = Of(Requirement::Kind::kAll, {Variable(0, true), Variable(1, false, true)});
    const WindowFilter filter = Filter(a_then_b, 10, {{0, {100, 200, 300}}, {1, {95, 204, 311}}});
    EXPECT_EQ(filter.Region(), (Intervals{{200, 204}}));
    EXPECT_EQ(filter.Region(true, false), (Intervals{{194, 204}}));
    EXPECT_EQ(filter.Region(false, true), (Intervals{{200, 210}}));
}

TEST(WindowFilter, CountsOnlyEventsThatAreInOrder) {
    Requirement first = Variable(0);
    Requirement second = Variable(1);
    first.mark = second.follows = 1;
    second.mark = 2;
    const Times times = {{0, {100, 200, 300}}, {1, {95, 200, 304}}};
    for (const auto& parts : {std::vector{first, second}, std::vector{second, first}}) {
        EXPECT_EQ(Filter(Of(Requirement::Kind::kAll, parts), 10, times).Region(),
                  (Intervals{{190, 210}, {294, 310}}));
    }
}

TEST(WindowFilter, UnitesBranches) {
    const Requirement either = Of(Requirement::Kind::kAny, {Variable(0, true), Variable(1, true)});
    EXPECT_EQ(Filter(either, 5, {{0, {10}}, {1, {50}}}).Region(), (Intervals{{10, 15}, {50, 55}}));
}

TEST(WindowFilter, LosesNoMatch) {
    // A, then B or C, with D anywhere after A.
    const Requirement required =
        Of(Requirement::Kind::kAll,
           {Of(Requirement::Kind::kAny, {Variable(1), Variable(2)}), Variable(0, true), Variable(3)});
    std::mt19937_64 random(1);
    int matches = 0;
    for (int round = 0; round < 500; ++round) {
        const Key window = random() % 30;
        Times times;
        for (int variable = 0; variable < 4; ++variable) {
            times[variable].resize(random() % 8);
            std::ranges::generate(times[variable], [&] { return random() % 200; });
            std::ranges::sort(times[variable]);
        }
        const Intervals region = Filter(required, static_cast<double>(window), times).Region();
        std::vector<Key> middles = times[1];
        middles.insert(middles.end(), times[2].begin(), times[2].end());
        for (const Key a : times[0]) {
            for (const Key middle : middles) {
                for (const Key d : times[3]) {
                    if (std::min(middle, d) >= a && std::max(middle, d) <= a + window) {
                        const Intervals match = {{a, std::max(middle, d)}};
                        ASSERT_EQ(Intersect(region, match), match);
                        ++matches;
                    }
                }
            }
        }
    }
    EXPECT_GT(matches, 100);
}

TEST(Window, StopsAtTheEndsOfTheIntegers) {
    EXPECT_EQ(Window(KeyKind::kInteger, 10.9).After(5), 15U);
    EXPECT_EQ(Window(KeyKind::kInteger, 10).Before(5), 0U);
    EXPECT_EQ(Window(KeyKind::kInteger, 1e30).After(5), kMaxKey);
}

TEST(Window, CoversWhatFloatsRoundTo) {
    using Limits = std::numeric_limits<double>;
    for (const double length : {0.0, 0.1, 1.0, 1e308}) {
        const Window window(KeyKind::kFloat, length);
        for (const double time : {-Limits::infinity(), -1e308, -0.1, 0.0, 0.2, 1e17, 1e308,
                                  Limits::infinity(), Limits::quiet_NaN()}) {
            EXPECT_GE(window.After(FloatKey(time)), FloatKey(time + length)) << time << " + " << length;
            EXPECT_LE(window.Before(FloatKey(time + length)), FloatKey(time)) << time << " + " << length;
        }
    }
}

}  // namespace
}  // namespace acer
