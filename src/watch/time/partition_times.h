// Translates the bounds of a table's partitions into points on one column's axis, to tell how old a
// partition's rows are. Everything here may raise a server error.
#pragma once

#include <optional>

#include "pg/runtime/server.h"

namespace acer {

// It lives in CurrentMemoryContext.
class PartitionTimes {
public:
    // None unless one of the table's keys rises with the column, as the column itself, its date or its year
    // do, and the partitions are ranges, or lists of times. The keys before that one are called the tenant.
    static std::optional<PartitionTimes> Of(Oid table, AttrNumber column);

    // The point below which all of a partition's rows lie. Infinity if there is none.
    double UpperBoundOf(Oid partition) const;
    // Whether the lower bounds of the two partitions have the same tenant.
    bool HaveOneTenant(Oid first, Oid second) const;

private:
    double KeyAt(double point) const;
    double FirstPointWhere(double key, bool is_past) const;

    bool HaveOneTenant(const List* first, const List* second) const;

    List* keys_ = NIL;       // the partition keys that are computed from the column
    int place_ = 0;          // of the first of those, among all the table's keys
    Oid type_ = InvalidOid;  // of the column
    double scale_ = 1;       // for a number: the column lies below the key's bound times this, plus the slack
    double slack_ = 0;
};

}  // namespace acer
