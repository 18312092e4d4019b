// Fits a watch's triggers and index to its rules, when it is made and whenever they change. Everything here
// throws server errors.
#pragma once

#include "rules/catalog/catalog.h"

namespace acer {

// Keeps the type's rules and its watch's triggers as they are, until the transaction ends.
void LockDefinition(Oid type);

// Fits them to the rules as they now are.
void Prepare(const RuleSet& rules, Oid type);

// In order. Among them is every watched type that is the table or rests on it.
std::vector<Oid> WatchesDownstreamOf(Oid table);

// Prepares each watch that rests on the table, one of whose rules has changed.
void FollowRules(Oid table);

}  // namespace acer
