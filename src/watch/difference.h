// Makes a part of a type's table hold newly inferred events, by writing only the rows that differ, and
// gives an alert for each crossing of the threshold.
#pragma once

#include <optional>

#include "rules/runner.h"

namespace acer {

class UpgradeAllowance;

struct Thresholds {
    std::optional<double> before;  // none if there are to be no alerts
    double now;
    UpgradeAllowance* allowance = nullptr;  // the moves that it covers are no crossings
};

// `events` are rows of the table, in order of their attributes. They replace those that meet `condition`,
// which is on entry 1, or all if that is null. Returns the number of alerts. Throws server errors.
int64 StoreDifference(const RuleSet& rules, Oid type, Expr* condition, Tuplestorestate* events,
                      const Thresholds& thresholds);

}  // namespace acer
