// Wrappers for a whole operation on an index, such as a scan, an insert or a vacuum.
#pragma once

#include "cluster/encoding/bytes.h"
#include "pg/runtime/memory.h"

namespace acer {

// Runs `body`, and turns a Damage exception into an error that names the index and suggests REINDEX.
template <typename Body>
auto ReportingDamage(Relation index, Body body) {
    try {
        return body();
    } catch (const Damage& damage) {
        throw Error(sqlstate::kIndexCorrupted,
                    std::string("index \"") + RelationGetRelationName(index) + "\" is damaged")
            .Detail(damage.what())
            .Hint("Please REINDEX it.");
    }
}

// Runs `body` with memory of its own for Vectors. After an error the abort frees it.
template <typename Body>
void WithOwnMemory(Body body) {
    MemoryContext context = pg::Call([] {
        return AllocSetContextCreate(CurrentMemoryContext, "acer index maintenance", ALLOCSET_DEFAULT_SIZES);
    });
    {
        const pg::MemoryScope scope(context);
        body();
    }
    MemoryContextDelete(context);
}

}  // namespace acer
