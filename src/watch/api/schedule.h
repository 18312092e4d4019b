// Decides which watch the background worker refreshes next, and when. Tested in schedule_test.cpp.
//
// Watches with changes or a due time take turns, the longest waiting first. Mere checks and retries come
// after them, but get some turns in any case. A watch that is asked for without pause rests between its
// refreshes, so that its changes gather into batches; one that was quiet for a while need not.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>

namespace acer {

class Schedule {
public:
    using Type = uint32_t;
    // A span, or a moment of a clock that never goes back and is not negative.
    using Time = std::chrono::microseconds;
    static constexpr Time kNever = Time::max();

    enum class Outcome : uint8_t { kRefreshed, kBlocked, kFailed, kNotWatched };

    struct Attempt {
        Outcome outcome = Outcome::kRefreshed;
        Time start = {};
        Time end = {};
        Time processor_time = {};
        bool recomputed = false;
        Time next_due = kNever;
    };

    struct Turn {
        std::optional<Type> type;  // none if there is nothing to do yet
        Time not_before = kNever;  // if there is no type: when to ask again
        Time patience = {};        // how long it should wait for a lock
    };

    // The longest rest, and the longest wait before a quick failure is tried again.
    void set_interval(Time interval) { interval_ = interval; }

    void NoteChange(Type type, Time now);
    // For a watch that may need a refresh, and probably does not.
    void NoteDoubt(Type type, Time now);
    // Only ever brings the time forward.
    void NoteDue(Type type, Time due);

    Turn Next(Time now);
    // For each turn that Next() gave, before anything else is noted.
    void Record(Type type, const Attempt& attempt);

private:
    struct Entry {
        Time changed = kNever;  // since when a change has been waiting
        Time doubted = kNever;
        Time due = kNever;
        Time rests_until = {};
        Time last_cost = {};
        int setbacks = 0;    // attempts in a row that were blocked or failed
        int missed_due = 0;  // refreshes in a row that left it due
    };

    Time Backoff(int tries) const;
    void RecordSuccess(Entry& entry, const Attempt& attempt) const;

    std::map<Type, Entry> entries_;  // none for a watch that needs nothing and is rested
    Time interval_ = std::chrono::seconds(1);
    int busy_ = 0;          // watches that were waiting or resting at the last turn
    int urgent_turns_ = 0;  // in a row, while a check or a retry waited
};

}  // namespace acer
