// Infers regions of a type again and stores the differences. If a rule fails, it narrows the failure down to
// small regions, and holds those in the queue to be tried again. An Updater lives in CurrentMemoryContext,
// and its methods throw server errors.
#pragma once

#include "watch/changes/definition.h"
#include "watch/refresh/crossings.h"
#include "watch/refresh/difference.h"
#include "watch/time/clock.h"
#include "watch/time/horizon.h"

namespace acer {

class Updater {
public:
    // An error that holds up a part.
    struct Holdup {
        std::string message;
        std::string events;  // a condition on the first such part, for people
    };

    // Unless it `may_hold`, it throws every error. `sampling` is that of the stored events.
    Updater(const Definition& definition, const Watch& watch, const Thresholds& thresholds, Clock& clock,
            const Horizons& horizons, const QuietEvents& quiet, Sampling sampling, bool may_hold);

    // Shows the changed rows to a clock that goes by events.
    void ReadClock(const Region& changed);
    // `earlier` are parts that were held, and have been taken from the queue; `others` is how many are
    // still there.
    void Update(const Region& changed, const std::vector<Region>& earlier, int others);
    // Returns the number of alerts.
    int64 Finish();

    Sampling sampling() const { return sampling_; }
    bool has_recomputed() const { return has_recomputed_; }
    int64 events() const { return events_; }
    const std::optional<Holdup>& holdup() const { return holdup_; }

private:
    // Why a region is inferred: its rows have changed, or it is part of a region that failed.
    enum class Share : uint8_t { kOfChanges, kOfFailure };
    using Attempt = std::function<void(Region)>;
    using GiveUp = std::function<void(const Region&, const std::string& message, bool is_least)>;

    struct Held {
        std::string region;
        bool is_least;  // it cannot be divided
    };

    struct Failure {
        // Frees the memory, and with it the error.
        std::string TakeMessage() const;

        std::exception_ptr error;
        MemoryContext memory;
    };

    static std::optional<Failure> Try(const Attempt& attempt, const Region& region);
    void CheckMayBeLocal(const Attempt& attempt, const Failure& failure) const;
    void Isolate(const Attempt& attempt, const Region& region, const Failure& failure, const GiveUp& give_up,
                 int& room) const;
    void UpdateChanged(const Region& changed, bool is_broken);
    std::optional<Failure> TryEverything();
    void Salvage(const Region& region, const Failure& failure);
    void Hold(const Region& region, const std::string& message, bool is_least);
    void Infer(const InferenceOptions& options, InferredEvents& inferred, InferenceSummary& summary);
    bool Replace(Region region, Share share);
    Attempt Replacing();

    const Definition& definition_;
    const Watch& watch_;
    Thresholds thresholds_;
    Clock& clock_;
    const Horizons& horizons_;
    const QuietEvents& quiet_;
    Sampling sampling_;
    bool may_hold_;
    EventColumns columns_;
    Crossings crossings_;
    TimestampTz start_;
    std::vector<Held> held_;
    int room_ = 0;                 // how many more regions may be narrowed down
    int64 untried_per_tried_ = 0;  // held regions left in the queue, for each that was retried
    std::optional<Holdup> holdup_;
    bool has_recomputed_ = false;
    int64 events_ = 0;
};

}  // namespace acer
