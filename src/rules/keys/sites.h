// A site is a grouping or a pattern in a rule that is being grounded. Each of its groups or partitions is a
// part, with a budget of its own. Sites collects the keys of the parts that exceed their budget and are given
// up, so that only the events that they affect need be sampled.
//
// Everything here may raise a server error, unless it says that it throws.
#pragma once

#include "rules/keys/key_set.h"

namespace acer {

class Lookups;

// Allocates in the memory context in which it was made.
class Sites {
public:
    // Finds the sites of a bound query, and tags each of them in `copy` with a resjunk column.
    Sites(const Query* bound, Query* copy);

    // Removes and returns a site's tag: a record of the site's number and the group's keys, or for a pattern
    // the number alone.
    static Expr* TakeTag(Query* site);

    // False if there is no such site with such keys.
    bool NoteGivenUp(int site, const List* keys);
    bool any_given_up() const { return any_given_up_; }
    // Adds the events that the missing rows can bear on. Throws server errors.
    void AddAffected(KeySet& events, Lookups& lookups) const;

private:
    const Query* bound_;
    MemoryContext memory_;
    List* sites_ = NIL;
    bool any_given_up_ = false;
};

// If DEFINE equates a column in all rows of a match, as with B.card = A.card, adds that column to the
// PARTITION BY of the query's only pattern. Returns whether it changed anything.
bool PartitionBySharedKeys(Query* bound);

}  // namespace acer
