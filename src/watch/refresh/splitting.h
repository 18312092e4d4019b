// Divides a region in which a rule fails, so that the rest of it can be refreshed.
#pragma once

#include "watch/changes/region.h"

namespace acer {

// Smaller regions that cover `region`: divided by keys while it has several, then by time. None if dividing
// it further is of no use. With `keys_only`, dimensions that have a window are not divided. Throws server
// errors, though none that the rules or the rows cause.
std::vector<Region> Split(const RuleSet& rules, const Locality& locality, const InferenceOptions& options,
                          Region region, bool keys_only);

}  // namespace acer
