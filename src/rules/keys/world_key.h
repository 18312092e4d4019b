// Attributes by which a rule's rows fall into parts, such that each uncertain row bears on few of those, and
// its own columns tell which. Everything here throws server errors, and allocates in CurrentMemoryContext.
#pragma once

#include <optional>
#include <vector>

#include "rules/keys/influence.h"
#include "rules/keys/key_set.h"

namespace acer {

struct WorldKey {
    // `none` is of the type that the bound query produces.
    static WorldKey Of(const Query* bound, const KeySet& none);
    // Of only those attributes that are a column of every uncertain entry.
    static WorldKey OfColumns(const Query* bound, const KeySet& none);

    // If not, the columns are the attributes.
    bool is_computed() const { return !influences.empty(); }

    ColumnSet attributes;
    // Both by UncertainEntries(). The columns that tell a row's parts, by their numbers from 0, ...
    std::vector<std::vector<int>> columns;
    std::vector<Influence> influences;  // ... and how
};

// Which of a query's attributes can be told from these columns of an entry. None if it bears on no row.
std::optional<ColumnSet> AttributesToldBy(const Query* bound, const RangeTblEntry* entry,
                                          const ColumnSet& columns, int attributes);

}  // namespace acer
