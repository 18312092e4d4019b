// A WorldKey is a set of attributes that divides a rule's output into parts, such that each uncertain input
// row affects few parts, and its own columns tell which. Each part can then have its own worlds. Everything
// here throws server errors, and allocates in CurrentMemoryContext.
#pragma once

#include <optional>
#include <vector>

#include "rules/keys/influence.h"
#include "rules/keys/key_set.h"

namespace acer {

struct WorldKey {
    // `none` is an empty set of the produced type's events.
    static WorldKey Of(const Query* bound, const KeySet& none);
    // Uses only the attributes that are a plain column of every uncertain entry.
    static WorldKey OfColumns(const Query* bound, const KeySet& none);

    // Whether the attributes are computed from `columns`, rather than equal to them.
    bool is_computed() const { return !influences.empty(); }

    ColumnSet attributes;
    // Both are indexed like UncertainEntries(). The columns, from 0, that determine a row's parts, ...
    std::vector<std::vector<int>> columns;
    std::vector<Influence> influences;  // ... and how
};

// The attributes that these columns of an entry determine; nullopt if the entry affects no row.
std::optional<ColumnSet> AttributesToldBy(const Query* bound, const RangeTblEntry* entry,
                                          const ColumnSet& columns, int attributes);

}  // namespace acer
