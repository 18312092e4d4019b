// Records whether the rows of a range table entry are uncertain, so that grounding knows which entries need a
// lineage column. The mark is the entry's reference name, which copyObject() and the planner keep, and hand
// down to partitions. Everything here may raise a server error.
#pragma once

#include <cstdint>

#include "pg/runtime/server.h"

namespace acer {

enum class UncertaintyMark : uint8_t {
    kUnmarked,
    kUncertain,  // a declared table; or stored rows or a subquery whose last column is the lineage
    kResolved,   // its rows are to be taken as they are, or its lineage has been taken
};

UncertaintyMark UncertaintyMarkOf(const RangeTblEntry* entry);
void SetUncertaintyMark(RangeTblEntry* entry, UncertaintyMark mark);

// Whether any range table entry in the tree is uncertain.
bool IsUncertain(const void* tree);
// Marks every relation in the tree as kResolved.
void MarkAllResolved(const void* tree);

}  // namespace acer
