// The groupings and patterns of a rule that is being grounded. Each group or partition of such a site is a
// part, with an allowance of its own, and reports its keys if it is given up.
//
// Everything here may raise a server error, unless it says that it throws.
#pragma once

#include "rules/keys/key_set.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

class Lookups;

// It lives in the memory context in which it was made.
class Sites {
public:
    // Finds those of a bound query, and marks them in its copy.
    Sites(const Query* bound, Query* copy);

    // Takes the mark off a site of the copy. It is a record of the site's number and the keys of a group; for
    // a pattern, the number alone.
    static Expr* TakeMark(Query* site);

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

// Where DEFINE ties all rows of a match by a column, as with B.card = A.card, partitions the query's one
// pattern by that. Returns whether it changed anything.
bool PartitionBySharedKeys(Query* bound);

}  // namespace acer
