#include "watch/api/schedule.h"

#include <gtest/gtest.h>

#include <functional>

namespace acer {
namespace {

using namespace std::chrono_literals;
using Outcome = Schedule::Outcome;
using Time = Schedule::Time;
using Type = Schedule::Type;

// Plays the worker, on a clock of its own.
struct Simulation {
    // Calls `each_step` at least every millisecond while the worker sleeps.
    void Run(
        Time span, const std::function<void()>& each_step = [] {}) {
        for (const Time end = now + span; now < end;) {
            each_step();
            const Schedule::Turn turn = schedule.Next(now);
            if (!turn.type) {
                ASSERT_GT(turn.not_before, now);
                now = std::min(turn.not_before, now + 1ms);
                continue;
            }
            Schedule::Attempt attempt = behaviour[*turn.type];
            attempt.processor_time = std::max(attempt.processor_time, Time(1ms));
            attempt.start = now;
            attempt.end = now += attempt.processor_time;
            starts[*turn.type].push_back(attempt.start);
            worked += attempt.processor_time;
            schedule.Record(*turn.type, attempt);
        }
    }

    void KeepChanging(Type count, Time span) {
        Run(span, [&] {
            for (Type type = 0; type < count; ++type) {
                schedule.NoteChange(type, now);
            }
        });
    }

    // How long a change to the watch waits.
    Time Delay(Type type) {
        const Time asked = now;
        starts[type].clear();
        schedule.NoteChange(type, now);
        Run(2s);
        return starts[type].at(0) - asked;
    }

    Schedule schedule;
    Time now = 1h;
    std::map<Type, Schedule::Attempt> behaviour;
    std::map<Type, std::vector<Time>> starts;
    Time worked = {};
};

TEST(Schedule, RefreshesAChangeAtOnceAndThenSleeps) {
    Simulation worker;
    EXPECT_EQ(worker.Delay(1), 0ms);
    EXPECT_EQ(worker.starts[1].size(), 1);
    EXPECT_EQ(worker.schedule.Next(worker.now).not_before, Schedule::kNever);
}

TEST(Schedule, StartsExactlyWhenDue) {
    Simulation worker;
    const Time first = worker.now + 1234us;
    const Time second = worker.now + 77777us;
    worker.schedule.NoteDue(1, first);
    worker.behaviour[1].next_due = second;
    worker.Run(50ms);
    worker.behaviour[1].next_due = Schedule::kNever;
    worker.Run(1s);
    EXPECT_EQ(worker.starts[1], std::vector({first, second}));
}

TEST(Schedule, DoesNotSpinOnATimeThatStaysDue) {
    Simulation worker;
    worker.schedule.NoteDue(1, worker.behaviour[1].next_due = worker.now);
    worker.Run(10s);
    EXPECT_LT(worker.starts[1].size(), 25);
    EXPECT_LT(worker.Delay(1), 5ms);
}

TEST(Schedule, TakesAQuarterOfACoreUnderAStreamAndStarvesNone) {
    for (const Type count : {1, 3, 10, 30}) {
        Simulation worker;
        worker.KeepChanging(count, 20s);
        EXPECT_LT(worker.worked, 20s * 0.35) << count;
        for (Type type = 0; type < count; ++type) {
            EXPECT_GT(worker.starts[type].size(), 20'000 / (5 * count)) << count;
        }
    }
}

TEST(Schedule, RestsAWatchThatRecomputesForTheInterval) {
    Simulation worker;
    worker.behaviour[0] = {.processor_time = 500ms, .recomputed = true};
    worker.KeepChanging(1, 15s);
    EXPECT_EQ(worker.starts[0].size(), 10);
}

TEST(Schedule, PutsAChangeBeforeChecks) {
    Simulation worker;
    for (Type type = 0; type < 1000; ++type) {
        worker.schedule.NoteDoubt(type, worker.now);
    }
    worker.Run(10ms);
    EXPECT_EQ(worker.Delay(2000), 0ms);
    EXPECT_EQ(worker.starts.size(), 1001);
}

TEST(Schedule, ChecksEvenWhileChangesTakeAllItsTime) {
    Simulation worker;
    worker.schedule.NoteDoubt(2000, worker.now);
    worker.KeepChanging(1000, 100ms);
    EXPECT_EQ(worker.starts[2000].size(), 1);
}

TEST(Schedule, BacksOffFromWatchesThatAreBlockedOrFail) {
    for (const Outcome outcome : {Outcome::kBlocked, Outcome::kFailed}) {
        Simulation worker;
        for (Type type = 0; type < 50; ++type) {
            worker.behaviour[type].outcome = outcome;
        }
        worker.KeepChanging(50, 10s);
        EXPECT_LT(worker.starts[0].size(), 25);
        EXPECT_EQ(worker.Delay(100), 0ms);

        worker.behaviour.clear();
        worker.Run(1100ms);
        EXPECT_EQ(worker.schedule.Next(worker.now).not_before, Schedule::kNever);
    }
}

TEST(Schedule, SeldomTriesAWatchThatIsSlowToFail) {
    Simulation worker;
    worker.behaviour[0] = {.outcome = Outcome::kFailed, .processor_time = 2s};
    worker.KeepChanging(1, 200s);
    EXPECT_LT(worker.worked, 25s);
}

TEST(Schedule, ForgetsATypeThatIsNotWatched) {
    Simulation worker;
    worker.behaviour[1].outcome = Outcome::kNotWatched;
    worker.schedule.NoteDue(1, worker.now + 1s);
    worker.Delay(1);
    EXPECT_EQ(worker.starts[1].size(), 1);
}

}  // namespace
}  // namespace acer
