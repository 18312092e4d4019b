// Values that are equal and yet look different, as 1.0 and 1.00 do, are spellings of one value. Where SQL
// makes one row of several, it shows the spelling of any of them. Here that is the least of those in the
// world.
#pragma once

#include <cstdint>
#include <utility>

#include "inference/circuit/circuit.h"
#include "pg/runtime/server.h"

namespace acer {

// Whether a type's values can have more than one. May raise a server error.
bool HasSpellings(Oid type, int32 typmod, Oid collation);
bool HasSpellings(const void* expression);

// Of one value or several. Their order depends on nothing else; a number with fewer places comes first.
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
    size_t number;  // the caller's
};

// Leaves one of these equal rows for each spelling, in order, with the lineage under which that is shown.
void ChooseSpellings(Circuit& circuit, Vector<SpelledRow>& rows);

}  // namespace acer
