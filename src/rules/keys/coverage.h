// Where a type's possible events are all known, and where only those of the sampled worlds are. A rule that
// is too hard for one key is sampled for that key alone; this follows the key through the rules that come
// after.
//
// Everything here throws server errors, and allocates in CurrentMemoryContext.
#pragma once

#include <functional>
#include <optional>

#include "rules/keys/key_set.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

class Lookups;

struct Coverage {
    // Notes that a rule's way of running was chosen for each value of these attributes, by how much data that
    // had.
    void NoteChoice(const ColumnSet& columns);
    void Add(const Coverage& other);

    // The events that may be missing, or whose lineage is right only in the sampled worlds.
    KeySet gaps;
    // The attributes that all such choices went by; none if there was no choice.
    std::optional<ColumnSet> chosen_by = {};
};

// What a bound query's rows take on from the types that it reads. `none` is of the type that it produces.
Coverage InheritedCoverage(const Query* bound, const KeySet& none, Lookups& lookups,
                           const std::function<const Coverage&(Oid type)>& coverage_of);

// Those of the events that a bound query may give in one world and not in another, or somewhat more.
KeySet VaryingAmong(const KeySet& events, const Query* bound, Lookups& lookups);

}  // namespace acer
