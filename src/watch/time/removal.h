// The partitions that a command is about to drop or detach. Everything here may raise a server error.
#pragma once

#include <cmath>
#include <span>

#include "watch/time/partition_times.h"

extern "C" {
#include "nodes/pg_list.h"
}

namespace acer {

class Removal {
public:
    // Takes no locks.
    explicit Removal(const Node* command);

    // The OIDs of the tables that it removes, among which may be some that are no partitions.
    const List* tables() const { return tables_; }
    bool Takes(Oid table) const { return list_member_oid(tables_, table); }
    // Those of the tables that the partitions are in.
    const List* ancestors() const { return ancestors_; }
    // If they are the table's oldest by this column: the point on its axis below which their rows lie.
    // Otherwise minus infinity.
    double Bound(Oid table, AttrNumber column) const;

private:
    // Upper bounds of partitions.
    struct Bounds {
        // `upper` bounds all of the other's.
        void Add(const Bounds& other, double upper);

        double removed = -INFINITY;
        double oldest_left = INFINITY;
        bool has_any_left = false;  // table that can hold rows
    };

    void AddWhere(AttrNumber column, const List* values);
    Bounds BoundsBeneath(Oid table, AttrNumber column, bool has_peers) const;
    Bounds BoundsOfSeries(Oid table, AttrNumber column, const PartitionTimes& times,
                          std::span<const Oid> series, bool have_peers) const;

    List* tables_ = NIL;
    List* ancestors_ = NIL;
};

}  // namespace acer
