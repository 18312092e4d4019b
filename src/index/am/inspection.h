// What acer.index_stats and acer.check share: opening an index that a user has named.
#pragma once

#include "index/storage/columns.h"
#include "index/storage/operation.h"
#include "index/storage/page.h"

namespace acer {

struct InspectedIndex {
    Relation table;
    Relation index;
};

// Opens and locks the index and its table as a query would. The user must be allowed to read the whole table:
// even a count reveals something of all rows, and an index's expressions and predicate may read any column.
InspectedIndex OpenForInspection(Oid index);
void CloseAfterInspection(const InspectedIndex& inspected);

// Runs body(columns) from an entry point, with memory of its own.
template <typename Body>
void Inspect(const InspectedIndex& inspected, Body body) {
    pg::Enter([&] {
        ReportingDamage(inspected.index, [&] {
            const IndexColumns columns = ReadColumns(inspected.index);
            WithOwnMemory([&] { body(columns); });
        });
    });
}

}  // namespace acer
