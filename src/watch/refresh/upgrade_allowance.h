// Suppresses the alerts that only an upgrade would cause. Release 0.1.0 counted twice a probability that a
// rule passed on, drew other samples, chose otherwise which events to sample, and gave equal values one
// spelling in all worlds. So the first refresh of a watch that it stored can move probabilities with no
// change behind them. To recognise those moves, this infers the type as that release counted, and compares
// the result with what is stored.
#pragma once

#include "expr/sort_order.h"
#include "watch/changes/region.h"
#include "watch/locality/conditions.h"
#include "watch/storage/store.h"

namespace acer {

// It lives in CurrentMemoryContext.
class UpgradeAllowance {
public:
    // `noted` has the changes that were waiting, and no others. Throws server errors.
    UpgradeAllowance(const RuleSet& rules, const Watch& watch, bool was_sampled, Region& noted);

    // For a stored row whose interval is wider than a point.
    void NoteSampledRow() { is_sampled_ = true; }

    // These two may raise a server error.
    // Whether only the upgrade can have moved the event from its stored probability, which is 0 if it has no
    // row. Events must be asked about in the order of their attributes.
    bool Covers(TupleTableSlot* event, double stored);
    void Close();

private:
    void InferAsReleased(const RuleSet& rules, const Watch& watch);
    void NextReleased();
    double ProbabilityAsReleased(const TupleTableSlot* event);

    bool is_sampled_;  // before or now
    int64 worlds_;
    bool has_spellings_ = false;
    bool has_changes_anywhere_;           // some were noted that can reach any event
    std::optional<RowTest> was_changed_;  // otherwise, which events the noted changes reach
    Tuplestorestate* released_;
    TupleTableSlot* next_released_ = nullptr;
    AttrNumber probability_ = InvalidAttrNumber;
    SortOrder order_;
};

}  // namespace acer
