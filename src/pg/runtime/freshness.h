// Tells a backend whether what it has worked out from the catalogs still holds, by the server's invalidation
// messages. Those come for the transaction's own commands too, and again if they are rolled back.
//
// A change to a relation or a type counts only for those who name it, so other sessions' temporary tables
// spoil nothing. A change to any function, operator, cast, enum label, collation, text search configuration,
// schema or role counts for all: such changes are rare, and their effects are hard to trace.
#pragma once

#include <span>
#include <vector>

#include "pg/runtime/server.h"

namespace acer::pg {

// For when the library is loaded.
void ListenForCatalogChanges();

// How many changes this backend has heard of. Two moments are equal if it heard of none between them.
struct CatalogMoment {
    static CatalogMoment Now();
    bool operator==(const CatalogMoment&) const = default;

    uint64 sweeping = 0;  // that count for all
    uint64 particular = 0;
};

class Freshness {
public:
    // For something that was read after `start`. A relation stands for its columns, grants, triggers,
    // policies, query, children and acer's labels too. Throws server errors.
    Freshness(CatalogMoment start, std::span<const Oid> relations, std::span<const Oid> types);
    Freshness(const Freshness&) = delete;
    Freshness& operator=(const Freshness&) = delete;
    ~Freshness();

    // By the messages that have been accepted so far.
    bool holds() const;

private:
    uint64 sweeping_;
    std::vector<uint64> keys_;
    bool is_spoilt_ = false;
};

}  // namespace acer::pg
