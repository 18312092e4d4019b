#include "watch/api/schedule.h"

#include <algorithm>

#include "base/assertion.h"

namespace acer {
namespace {

using namespace std::chrono_literals;
using Time = Schedule::Time;

// A watch rests three times as long as it has worked, multiplied by the number of busy watches. So while
// refreshes are short, and batching saves the most, they take a quarter of a core.
constexpr int kRestForWork = 3;
// Up to this much of the time for which a watch was idle counts toward its next rest.
constexpr Time kRestInAdvance = 100ms;
// A longer rest would save little, unless each refresh does everything again.
constexpr Time kLongestIncrementalRest = 100ms;

constexpr int kMostUrgentTurns = 8;

constexpr Time kFirstBackoff = 1ms;
constexpr Time kLongestBackoff = 1s;
constexpr int kMostDoublings = 20;
// Nothing else is refreshed while a watch fails, so one that takes long to do so is seldom tried.
constexpr int kWaitForFailure = 10;

constexpr Time kLeastPatience = 10ms;
constexpr int kMostPatienceSteps = 5;
constexpr Time kMostPatience = 1s;

// The watch that has waited longest.
struct Longest {
    void Offer(Schedule::Type offered, Time offered_since) {
        if (offered_since < since) {
            type = offered;
            since = offered_since;
        }
    }

    std::optional<Schedule::Type> type;
    Time since = Schedule::kNever;
};

}  // namespace

void Schedule::NoteChange(Type type, Time now) {
    Time& changed = entries_[type].changed;
    changed = std::min(changed, now);
}

void Schedule::NoteDoubt(Type type, Time now) {
    Time& doubted = entries_[type].doubted;
    doubted = std::min(doubted, now);
}

void Schedule::NoteDue(Type type, Time due) {
    Time& known = entries_[type].due;
    known = std::min(known, due);
}

Schedule::Turn Schedule::Next(Time now) {
    Longest urgent;
    Longest other;
    Turn turn;
    busy_ = 0;
    std::erase_if(entries_, [&](const auto& item) {
        const Entry& entry = item.second;
        return std::min({entry.changed, entry.doubted, entry.due}) == kNever &&
               entry.rests_until <= now - kRestInAdvance;
    });
    for (const auto& [type, entry] : entries_) {
        const Time needed = std::min(entry.changed, entry.due);
        const Time ready = std::max(std::min(needed, entry.doubted), entry.rests_until);
        const bool is_urgent = needed <= now && entry.setbacks == 0;
        busy_ += entry.setbacks == 0 && (needed <= now || entry.rests_until > now) ? 1 : 0;
        if (ready > now) {
            turn.not_before = std::min(turn.not_before, ready);
        } else {
            (is_urgent ? urgent : other).Offer(type, ready);
        }
    }
    const bool is_urgent_turn = urgent.type && (!other.type || urgent_turns_ < kMostUrgentTurns);
    urgent_turns_ = is_urgent_turn && other.type ? urgent_turns_ + 1 : 0;
    turn.type = is_urgent_turn ? urgent.type : other.type;
    if (turn.type) {
        // Giving up wastes the work so far, so one that has done more waits longer.
        const Entry& entry = entries_[*turn.type];
        turn.patience = std::max(kLeastPatience * std::min(1 + entry.setbacks, kMostPatienceSteps),
                                 std::min(entry.last_cost, kMostPatience));
    }
    return turn;
}

Time Schedule::Backoff(int tries) const {
    ACER_ASSERT(tries >= 1 && tries <= kMostDoublings);
    return std::min({kFirstBackoff * (1 << (tries - 1)), kLongestBackoff, interval_});
}

void Schedule::Record(Type type, const Attempt& attempt) {
    ACER_ASSERT(attempt.start <= attempt.end);
    if (attempt.outcome == Outcome::kNotWatched) {
        entries_.erase(type);
        return;
    }
    Entry& entry = entries_[type];
    entry.last_cost = attempt.processor_time;
    if (attempt.outcome == Outcome::kRefreshed) {
        RecordSuccess(entry, attempt);
        return;
    }
    entry.setbacks = std::min(entry.setbacks + 1, kMostDoublings);
    const Time for_waste = attempt.outcome == Outcome::kFailed && entry.setbacks > 1
                               ? kWaitForFailure * (attempt.end - attempt.start)
                               : std::min(kRestForWork * attempt.processor_time, interval_);
    entry.rests_until = attempt.end + std::max(Backoff(entry.setbacks), for_waste);
}

void Schedule::RecordSuccess(Entry& entry, const Attempt& attempt) const {
    entry.changed = entry.doubted = kNever;
    entry.setbacks = 0;
    entry.missed_due = attempt.next_due <= attempt.start ? std::min(entry.missed_due + 1, kMostDoublings) : 0;
    entry.due = entry.missed_due > 0 ? attempt.end + Backoff(entry.missed_due) : attempt.next_due;

    const Time rest = kRestForWork * std::max(busy_, 1) * attempt.processor_time;
    const Time longest = attempt.recomputed ? interval_ : std::min(interval_, kLongestIncrementalRest);
    const Time from =
        std::max(entry.rests_until + (attempt.end - attempt.start), attempt.end - kRestInAdvance);
    entry.rests_until = std::min(from + rest, attempt.end + longest);
}

}  // namespace acer
