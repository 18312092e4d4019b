// Where a type's possible events are all known, and where only those of the sampled worlds are. A rule that
// is too hard for one key is sampled for that key alone; this follows the key through the rules that come
// after.
//
// Everything here throws server errors, and allocates in CurrentMemoryContext.
#pragma once

#include <functional>
#include <optional>

#include "rules/influence.h"
#include "rules/key_set.h"

namespace acer {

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

// Adds the events that rows with these keys can bear on.
void AddInfluence(const Influence& influence, const List* keys, KeySet& events);

// What a bound query's rows take on from the types that it reads. `none` is of the type that it produces.
Coverage InheritedCoverage(const Query* bound, const KeySet& none,
                           const std::function<const Coverage&(Oid type)>& coverage_of);

// Attributes by which a query's rows fall into parts that share no uncertain row.
struct RuleKey {
    static RuleKey Of(const Query* bound, const KeySet& none);

    // An uncertain entry's columns, by their numbers from 1, that become those attributes.
    const List* ColumnsOf(const RangeTblEntry* entry) const;

    ColumnSet attributes;
    List* entries = NIL;
    List* columns = NIL;  // by entry
};

}  // namespace acer
