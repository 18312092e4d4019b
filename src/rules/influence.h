// Which of a query's rows can come or go when some rows inside it do. It follows the values that those are
// known to have outward, through equalities and the keys of groups; whatever it does not understand, it
// forgets.
//
// Everything here may raise a server error, and allocates in CurrentMemoryContext.
#pragma once

#include <optional>

#include "pg/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

class Influence {
public:
    // Of the rows of a range table entry in a bound query. Its values are its columns.
    static Influence OfEntry(const Query* bound, const RangeTblEntry* entry);
    // Of the rows that a grouping or a pattern in it makes. Its values are `keys`, which must be alike in all
    // the rows of a group or partition.
    static Influence OfGroups(const Query* bound, const Query* grouped, const List* keys);

    // A value is a Const, a Placeholder(), or null if it is not known. Gives those of the bound query's
    // columns, in the rows that can change; none if no row can. An error may come of a value that no world
    // has.
    std::optional<List*> Follow(const List* values) const;

private:
    List* steps_ = NIL;  // from the inside out
    const List* subjects_ = NIL;
    bool starts_above_groups_ = false;
};

// Stands for some one value.
Expr* Placeholder(int number);
// Its number, or -1 for any other value.
int NumberOfPlaceholder(const void* value);

}  // namespace acer
