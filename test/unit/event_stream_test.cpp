// Builds clusters from random events, and compares what the stream returns with a loop over the events.
#include "cluster/filter/event_stream.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "random_clusters.h"

namespace acer::random_clusters {
namespace {

// Checks that the events are candidates, in order and with the right cells, and returns their TIDs.
std::set<Tid> ReadAll(const Table& table, std::span<const KeyPredicate> tests, StreamPlan plan) {
    plan.wanted = {0, 1};
    plan.columns = {0, 1, 2, 3};
    plan.limits = {.first_events = 100,
                   .usual_events = 500,
                   .most_events = 3000,
                   .most_widened_events = 6000,
                   .blocks_at_once = 7};
    ClusterSet set = table.MakeSet(tests);
    EventStream stream(set, std::move(plan));
    std::set<Tid> tids;
    auto row = table.rows.begin();
    for (std::span<Event> events = stream.Next(); !events.empty(); events = stream.Next()) {
        for (const Event& event : events) {
            row = std::ranges::find(row, table.rows.end(), event.tid, &Table::Row::tid);
            if (row == table.rows.end()) {
                ADD_FAILURE() << "an event is repeated or out of order";
                return {};
            }
            bool same = event.variables == VariablesOf(*row, tests) && event.variables != 0;
            for (int column = 0; column < kSchema.columns; ++column) {
                const Cell found = stream.cells().cell(column, event.cells);
                const Cell& stored = row->cells[column];
                same = same && found.key == stored.key && found.tag == stored.tag &&
                       found.string == stored.string;
            }
            EXPECT_TRUE(same) << "TID " << event.tid;
            tids.insert(row++->tid);
        }
    }
    return tids;
}

class EventStreamTest : public testing::TestWithParam<Shape> {};

TEST_P(EventStreamTest, WithNoWindowReturnsEveryCandidate) {
    std::mt19937_64 random(1);
    const Table table(GetParam(), random);
    for (int round = 0; round < 8; ++round) {
        const std::array tests = {RandomTest(random), RandomTest(random)};
        const auto candidates = std::ranges::count_if(
            table.rows, [&](const Table::Row& row) { return VariablesOf(row, tests) != 0; });
        ASSERT_EQ(std::ssize(ReadAll(table, tests, {})), candidates);
        const ClusterSet set = table.MakeSet(tests);
        ASSERT_EQ(std::ranges::count_if(
                      table.rows, [&](const Table::Row& row) { return set.IsRelevant(row.all_cells()); }),
                  candidates);
    }
}

TEST_P(EventStreamTest, WithAWindowReturnsEveryEventOfACandidateMatch) {
    std::mt19937_64 random(2);
    const Table table(GetParam(), random);
    for (int round = 0; round < 8; ++round) {
        const std::array tests = {RandomTest(random), RandomTest(random)};
        const Key window = random() % 20;
        StreamPlan plan;
        plan.required.parts = {{Requirement::Kind::kVariable, 1, false, true, {}},
                               {Requirement::Kind::kVariable, 0, true, false, {}}};
        plan.window.emplace(KeyKind::kInteger, window);
        plan.look_later = round % 2 == 0;
        plan.skip_null_times = true;
        const bool look_later = plan.look_later;
        const std::set<Tid> found = ReadAll(table, tests, std::move(plan));

        std::map<Key, uint64_t> variables_at;
        for (const Table::Row& row : table.rows) {
            variables_at[row.time()] |= row.cells[1].is_null() ? 0 : VariablesOf(row, tests);
        }
        Intervals candidate_matches;
        for (const auto& [start, variables] : variables_at) {
            for (auto end = variables_at.find(start);
                 end != variables_at.end() && end->first <= start + window; ++end) {
                if ((variables & 1) != 0 && (end->second & 2) != 0) {
                    Append(candidate_matches, {start, look_later ? start + window : end->first});
                }
            }
        }
        for (const Table::Row& row : table.rows) {
            if (!Overlapping(candidate_matches, {row.time(), row.time()}).empty() &&
                VariablesOf(row, tests) != 0) {
                ASSERT_TRUE(found.contains(row.tid)) << "round " << round << ", time " << row.time();
            }
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Shapes, EventStreamTest,
                         testing::Values(Shape{1, 1, 1, true}, Shape{30000, 4, 30000, true},
                                         Shape{20000, 4, 10000, false}, Shape{20000, 5000, 10000, true},
                                         Shape{20000, 4, 3, false}));

TEST(EventStream, ReadsNoClusterOutsideTheWindowsOfTheRarestVariable) {
    std::mt19937_64 random(3);
    const Table table({60000, 2, 60000, true}, random);
    KeyPredicate rare;
    rare.Add(KeyPredicate::Strings(0, {"t1"}, false));
    rare.Add(KeyPredicate::Keys(1, {{2000, 2100}}));
    const std::array tests = {KeyPredicate::Strings(0, {"t0"}, false), rare};
    ClusterSet set = table.MakeSet(tests);
    StreamPlan plan;
    plan.wanted = {0, 1};
    plan.required = RarestFirst({Requirement::Kind::kAll,
                                 0,
                                 false,
                                 false,
                                 {{Requirement::Kind::kVariable, 0, false, false, {}},
                                  {Requirement::Kind::kVariable, 1, false, false, {}}}},
                                set);
    EXPECT_EQ(plan.required.parts.front().variable, 1);
    plan.window.emplace(KeyKind::kInteger, 30);
    plan.skip_null_times = true;
    EventStream stream(set, std::move(plan));
    while (!stream.Next().empty()) {
    }
    EXPECT_GT(stream.counts(0).second_phase, 0);
    EXPECT_LT(stream.counts(0).first_phase, 60);
    for (uint32_t cluster = 0; cluster < set.size(); ++cluster) {
        EXPECT_TRUE(!set[cluster].was_read || set[cluster].times.low <= 2130);
    }
}

TEST(EventStream, KeepsNoSourceOfAClusterThatItHasPassedOrNotYetReached) {
    std::mt19937_64 random(6);
    const Table table({200000, 2, 200000, true}, random);
    const std::array tests = {KeyPredicate::Keys(2, {{0, 9}})};
    ClusterSet set = table.MakeSet(tests);
    ASSERT_GE(set.size(), 30U);
    StreamPlan plan;
    plan.wanted = {0};
    plan.skip_null_times = true;
    plan.limits = {.first_events = 100, .usual_events = 100};
    EventStream stream(set, std::move(plan));
    int most_alive = 0;
    while (!stream.Next().empty()) {
        most_alive = std::max(most_alive, PagedSource::alive);
    }
    EXPECT_GT(most_alive, 0);
    EXPECT_LE(most_alive, 4);
}

TEST(Summary, TellsHowManyEventsARangeHolds) {
    Summary summary;
    ClusterBuilder builder(kSchema, kMemory,
                           [&](std::span<const uint8_t>, Summary made) { summary = std::move(made); });
    // Nine values in ten are below 100, and the rest reach 799.
    for (Key i = 0; i < 1000; ++i) {
        builder.Add(i + 1, {Cell{}, Cell{i, 0, {}}, Cell{i < 900 ? i % 100 : i - 200, 0, {}}});
    }
    builder.Finish();
    EXPECT_NEAR(KeyPredicate::Keys(2, {{0, 99}}).Selectivity(kSchema, summary), 0.9, 0.02);
    EXPECT_GT(KeyPredicate::Keys(2, {{400, 400}}).Selectivity(kSchema, summary), 0);
    EXPECT_EQ(KeyPredicate::Keys(2, {{800, 900}}).Selectivity(kSchema, summary), 0);
}

TEST(ClusterBuilder, LetsRareTypesShareClusters) {
    std::mt19937_64 random(4);
    const Table table({20000, 5000, 10000, true}, random);
    EXPECT_LE(table.clusters.size(), 6U);
}

TEST(ClusterReader, SurvivesAnyDamagedByte) {
    std::mt19937_64 random(5);
    const Table table({300, 4, 300, true}, random);
    const Bytes& sound = table.clusters.front().bytes;
    int refused = 0;
    for (size_t offset = 0; offset < sound.size(); ++offset) {
        Bytes damaged = sound;
        damaged[offset] ^= 1 + random() % 255;
        MemorySource source(damaged);
        try {
            ClusterReader reader(kSchema, source);
            Selection selection;
            reader.SelectFrames({{KeyInterval{1100, 1200}, KeyInterval{1500, 9000}}}, selection);
            reader.Filter(RandomTest(random), BestKernel(), selection);
            Vector<uint32_t> rows;
            for (uint32_t row = 0; row < reader.rows(); row += 7) {
                reader.TidAt(row);
                rows.push_back(row);
            }
            EventBatch batch(kSchema);
            for (int column = 0; column < kSchema.columns; ++column) {
                reader.ReadColumn(column, rows, batch);
            }
        } catch (const Damage&) {
            ++refused;
        }
    }
    EXPECT_GE(refused, static_cast<int>(sizeof(ClusterHeader) + kSchema.columns * sizeof(ColumnHeader)));
}

}  // namespace
}  // namespace acer::random_clusters
