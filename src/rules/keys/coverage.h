// Coverage records which of a type's possible events are all known, and which only in the sampled worlds. A
// rule that is too hard for one key is sampled for that key alone, and the key is followed through later
// rules.
//
// Everything here throws server errors, and allocates in CurrentMemoryContext.
#pragma once

#include <functional>
#include <optional>

#include "rules/keys/key_set.h"

namespace acer {

class Lookups;

struct Coverage {
    // Notes that the amount of data decided how a rule ran, separately for each value of these attributes.
    void NoteChoice(const ColumnSet& columns);
    void Add(const Coverage& other);

    // The events that may be missing, or whose lineage is right only in the sampled worlds.
    KeySet gaps;
    // The attributes common to all NoteChoice() calls; nullopt if there was none.
    std::optional<ColumnSet> chosen_by = {};
};

// The coverage that a bound query's rows inherit from the types that it reads. `none` is an empty set of the
// produced type's events.
Coverage InheritedCoverage(const Query* bound, const KeySet& none, Lookups& lookups,
                           const std::function<const Coverage&(Oid type)>& coverage_of);

// A superset of those `events` that the bound query may give in one world and not in another.
KeySet VaryingAmong(const KeySet& events, const Query* bound, Lookups& lookups);

}  // namespace acer
