// Finds the partitions that a DDL command is about to drop or detach, and whether they are a table's oldest.
// Everything here may raise a server error.
#pragma once

#include <cmath>
#include <span>

#include "watch/time/partition_times.h"

namespace acer {

class Removal {
public:
    Removal() = default;
    // Takes no locks.
    explicit Removal(const Node* command);
    // For a table that is known to have lost its oldest rows by this column, and which has no partitions.
    static Removal Below(Oid table, AttrNumber column, double bound);

    // The OIDs of the tables that it removes, among which may be some that are no partitions.
    const List* tables() const { return tables_; }
    bool Takes(Oid table) const { return list_member_oid(tables_, table); }
    // The OIDs of the tables that lose partitions, at any depth.
    const List* ancestors() const { return ancestors_; }
    // If the removed partitions are the table's oldest by this column: the point on its axis below which
    // their rows lie. Otherwise minus infinity. A partition whose range has not ended does not count.
    double Bound(Oid table, AttrNumber column) const;

private:
    // Upper bounds of partitions.
    struct Bounds {
        // `upper` is a bound on all the partitions behind `other`.
        void Add(const Bounds& other, double upper);

        double removed = -INFINITY;
        double oldest_left = INFINITY;
        bool has_any_left = false;  // whether any table that can hold rows is left
    };

    void AddWhere(AttrNumber column, const List* values);
    bool KeepsRowFrom(Oid table, AttrNumber column, double from) const;
    bool HasEnded(Oid table, AttrNumber column, Oid partition, double upper) const;
    Bounds BoundsBeneath(Oid table, AttrNumber column, bool has_peers) const;
    Bounds BoundsOfSeries(Oid table, AttrNumber column, const PartitionTimes& times,
                          std::span<const Oid> series, bool have_peers) const;

    List* tables_ = NIL;
    List* ancestors_ = NIL;
    AttrNumber known_column_ = InvalidAttrNumber;  // for Below()
    double known_bound_ = -INFINITY;
};

// The present, on the axis of a type of time.
double NowOnAxis(Oid type);

}  // namespace acer
