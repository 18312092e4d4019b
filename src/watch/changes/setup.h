// Sets up a watch's triggers and index to suit its rules, when the watch is made and whenever the rules
// change. Everything here throws server errors.
#pragma once

#include "rules/catalog/catalog.h"

namespace acer {

// Keeps the type's rules and its watch's triggers as they are, until the transaction ends.
void LockDefinition(Oid type);

// Makes the triggers and the index that the current rules need, and reports what will make refreshes slow.
void SetUpWatch(const RuleSet& rules, Oid type);

// Watched types, in OID order. They include every one that is the table, or is derived from it.
std::vector<Oid> WatchesDownstreamOf(Oid table);

// Calls SetUpWatch() for each watch that depends on the table, one of whose rules has changed.
void FollowRules(Oid table);

}  // namespace acer
