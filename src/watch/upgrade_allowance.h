// Release 0.1.0 drew other samples, chose otherwise which events to sample, counted twice a probability that
// a rule passed on, and gave equal values one spelling in all worlds. So the first refresh of a watch that it
// stored can move events with no change behind them. This tells those moves, which give no alerts, from the
// others.
#pragma once

#include "watch/region.h"
#include "watch/store.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace acer {

// It lives in CurrentMemoryContext.
class UpgradeAllowance {
public:
    // `noted` has the changes that were waiting, and no others. Throws server errors.
    UpgradeAllowance(const RuleSet& rules, const Watch& watch, bool was_sampled, Region& noted);

    // For the refresh's own.
    void NoteInference(const InferenceSummary& summary) {
        is_sampled_ |= summary.sampled;
        has_spellings_ = summary.has_spellings;
    }
    // For a stored row whose interval is wider than a point.
    void NoteSampledRow() { is_sampled_ = true; }

    // Whether the upgrade alone may have moved the event so. An event that is not listed has 0. May raise a
    // server error.
    bool Covers(TupleTableSlot* event, double before, double now) const;

private:
    bool is_sampled_;  // before or now
    int64 worlds_;
    bool counted_twice_ = false;
    bool has_spellings_ = false;
    ExprState* was_changed_ = nullptr;  // null if no change is known to lie anywhere in particular
    ExprContext* context_;
};

}  // namespace acer
