// Tells a backend whether something that it derived from the catalogs is still valid, by listening to
// invalidation messages. These arrive for the transaction's own commands too, and again on a rollback.
//
// A change to a relation or a type invalidates only a Freshness that names it, so other sessions' temporary
// tables do no harm. A change to any function, operator, cast, enum label, collation, text search
// configuration, schema or role invalidates all: such changes are rare, and their effects hard to trace.
#pragma once

#include <span>
#include <vector>

#include "pg/runtime/server.h"

namespace acer::pg {

// Call it when the library is loaded.
void ListenForCatalogChanges();

// How many changes this backend has heard of. Two moments are equal if it heard of none between them.
struct CatalogMoment {
    static CatalogMoment Now();
    bool operator==(const CatalogMoment&) const = default;

    uint64 global = 0;    // changes that invalidate everything
    uint64 specific = 0;  // changes to one relation or type
};

class Freshness {
public:
    // Tracks something that was read from the catalogs after `start`. A relation covers its columns, grants,
    // triggers, policies, query, children and acer's labels too. Throws server errors.
    Freshness(CatalogMoment start, std::span<const Oid> relations, std::span<const Oid> types);
    Freshness(const Freshness&) = delete;
    Freshness& operator=(const Freshness&) = delete;
    ~Freshness();

    // Whether it is still valid, judging by the invalidation messages accepted so far.
    bool holds() const;

private:
    uint64 sweeping_;
    std::vector<uint64> keys_;
    bool is_stale_ = false;
};

}  // namespace acer::pg
