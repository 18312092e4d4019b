// Values that are equal and yet look different, as 1.0 and 1.00 do, are spellings of one value. Where SQL
// merges equal rows, it may show any of their spellings. To be independent of the plan, acer shows the least
// spelling that is present in the world.
#pragma once

#include <cstdint>
#include <utility>

#include "inference/circuit/circuit.h"
#include "pg/runtime/server.h"

namespace acer {

// Whether a value of the type can have several spellings. May raise a server error.
bool HasSpellings(Oid type, int32 typmod, Oid collation);
bool HasSpellings(const void* expression);

// Identifies the spelling of one or more values. The order depends only on the values; a number with fewer
// decimal places comes first.
struct Spelling {
    // May raise a server error, and allocates in CurrentMemoryContext.
    void Add(NullableDatum value, Oid type);
    bool operator==(const Spelling&) const = default;
    bool operator<(const Spelling& other) const {
        return std::pair(places, key) < std::pair(other.places, other.key);
    }

    int64_t places = 0;
    uint64_t key = 0;
};

struct SpelledRow {
    Spelling spelling;
    Literal lineage;
    size_t number;  // identifies the row to the caller
};

// Reduces equal rows to one for each spelling, in order, with the lineage under which that spelling is shown.
void ChooseSpellings(Circuit& circuit, Vector<SpelledRow>& rows);

}  // namespace acer
