#include "watch/upgrade_allowance.h"

#include <cmath>

#include "pg/guard.h"
#include "pg/nodes.h"

extern "C" {
#include "executor/executor.h"
#include "optimizer/optimizer.h"
}

namespace acer {
namespace {

// Two samples of one probability differ by more than so many standard deviations once in 500 million events.
constexpr double kDeviations = 6;

bool MayBeSamplesOfOne(double first, double second, int64 worlds) {
    const double mean = (first + second) / 2;
    const auto size = static_cast<double>(worlds);
    // The last term is for a probability so near 0 or 1 that a single world matters.
    return std::abs(first - second) <= kDeviations * (std::sqrt(2 * mean * (1 - mean) / size) + 1 / size);
}

}  // namespace

UpgradeAllowance::UpgradeAllowance(const RuleSet& rules, const Watch& watch, bool was_sampled, Region& noted)
    : is_sampled_(was_sampled || watch.options.method == Method::kSample),
      worlds_(WorldsNeeded(watch.options.confidence, watch.options.width)),
      context_(pg::Call(CreateStandaloneExprContext)) {
    for (const Rule* rule : rules.RulesBehind({watch.type})) {
        counted_twice_ = counted_twice_ || PassesProbabilityOn(*rule);
    }
    if (noted.is_empty() || noted.is_everything()) {
        return;
    }
    if (Expr* condition = noted.MakeConditions(rules).on_events) {
        was_changed_ = pg::Call(
            [&] { return ExecInitQual(make_ands_implicit(expression_planner(condition)), nullptr); });
    }
}

bool UpgradeAllowance::Covers(TupleTableSlot* event, double before, double now) const {
    context_->ecxt_scantuple = event;
    if (was_changed_ != nullptr && ExecQualAndReset(was_changed_, context_)) {
        return false;
    }
    return has_spellings_ || (counted_twice_ && before > 0 && now > 0) ||
           (is_sampled_ && MayBeSamplesOfOne(before, now, worlds_));
}

}  // namespace acer
