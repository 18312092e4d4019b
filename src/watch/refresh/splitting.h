// Divides a region in which a rule fails, so that the rest of it can be refreshed.
#pragma once

#include "watch/changes/region.h"

namespace acer {

// Regions that cover it, each of which is less: by keys while it has several, then by time. None if it is as
// small as is of use. With `keys_only`, the windows are not to be relied on. Throws server errors, though
// none that comes of the rules or the rows.
std::vector<Region> Split(const RuleSet& rules, const Locality& locality, const InferenceOptions& options,
                          Region region, bool keys_only);

}  // namespace acer
