// Moves a watch's horizon (horizon.h), for acer.set_horizon or for the loss of a source's oldest partitions
// or chunks. The horizon is in the watch's label, so it moves in the same transaction and goes into every
// dump.
#pragma once

#include "rules/catalog/catalog.h"
#include "watch/time/removal.h"

namespace acer {

// For a refresh, which runs as the type's owner, and has its rules. Throws server errors.
void MoveHorizonsFor(const Removal& removal, const RuleSet& rules, Oid type);

}  // namespace acer
