#include "watch/refresh/upgrade_allowance.h"

#include <cmath>

#include "pg/runtime/guard.h"

extern "C" {
#include "executor/executor.h"
}

namespace acer {
namespace {

// Two samples of one probability differ by more than so many standard deviations once in 500 million events.
constexpr double kDeviations = 6;

// Exact answers differ by less, whatever the order of their sums.
constexpr double kRounding = 1e-12;

bool MayBeSamplesOfOne(double first, double second, int64 worlds) {
    const double mean = (first + second) / 2;
    const auto size = static_cast<double>(worlds);
    // The last term is for a probability so near 0 or 1 that a single world matters.
    return std::abs(first - second) <= kDeviations * (std::sqrt(2 * mean * (1 - mean) / size) + 1 / size);
}

}  // namespace

UpgradeAllowance::UpgradeAllowance(const RuleSet& rules, const Watch& watch, bool was_sampled, Region& noted)
    : is_sampled_(was_sampled),
      worlds_(WorldsNeeded(watch.options.confidence, watch.options.width)),
      has_changes_anywhere_(!noted.is_empty()),
      released_(pg::Call([] { return tuplestore_begin_heap(false, false, work_mem); })) {
    InferAsReleased(rules, watch);
    if (noted.is_empty() || noted.is_everything()) {
        return;
    }
    if (Expr* condition = noted.MakeConditions(rules).on_events) {
        has_changes_anywhere_ = false;
        pg::Call([&] { was_changed_.emplace(condition); });
    }
}

void UpgradeAllowance::InferAsReleased(const RuleSet& rules, const Watch& watch) {
    const InferenceSummary summary = InferType(
        rules.WithChancesAsWritten(), watch.type, watch.options,
        [&](TupleTableSlot* event) { pg::Call([&] { tuplestore_puttupleslot(released_, event); }); });
    is_sampled_ |= summary.sampled;
    has_spellings_ = summary.has_spellings;

    const EventColumns columns = EventColumns::Of(watch.type);
    probability_ = columns.probability;
    pg::Call([&] {
        order_ = SortOrder(static_cast<int>(columns.attributes.size()));
        for (const AttrNumber attribute : columns.attributes) {
            order_.Add(columns.shape, attribute);
        }
        next_released_ = MakeSingleTupleTableSlot(columns.shape, &TTSOpsMinimalTuple);
        NextReleased();
    });
}

// A tuple that comes from disk is allocated in the current context, and the slot outlasts the caller's.
void UpgradeAllowance::NextReleased() {
    MemoryContext caller = MemoryContextSwitchTo(next_released_->tts_mcxt);
    if (tuplestore_gettupleslot(released_, true, false, next_released_)) {
        slot_getallattrs(next_released_);
    }
    MemoryContextSwitchTo(caller);
}

double UpgradeAllowance::ProbabilityAsReleased(const TupleTableSlot* event) {
    for (; !TupIsNull(next_released_); NextReleased()) {
        CHECK_FOR_INTERRUPTS();
        if (const int order = order_.Compare(next_released_, event, order_.size()); order >= 0) {
            return order == 0 ? DatumGetFloat8(next_released_->tts_values[probability_ - 1]) : 0;
        }
    }
    return 0;
}

bool UpgradeAllowance::Covers(TupleTableSlot* event, double stored) {
    const double released = ProbabilityAsReleased(event);
    if (std::abs(released - stored) <= kRounding * stored) {
        return true;
    }
    // That release's samples and spellings cannot be had again, so only the noted changes tell.
    if (was_changed_ && was_changed_->Passes(event)) {
        return false;
    }
    return (is_sampled_ && MayBeSamplesOfOne(stored, released, worlds_)) ||
           (has_spellings_ && !has_changes_anywhere_);
}

void UpgradeAllowance::Close() {
    ExecDropSingleTupleTableSlot(next_released_);
    tuplestore_end(released_);
}

}  // namespace acer
