// Reads a table's partitions as stretches of one column's axis. Everything here may raise a server error.
#pragma once

#include <optional>

#include "pg/server.h"

extern "C" {
#include "nodes/primnodes.h"
}

namespace acer {

// It lives in CurrentMemoryContext.
class PartitionTimes {
public:
    // None unless the table's first key rises with the column, as the column itself, its date or its year do,
    // and the partitions are ranges of that, or lists of times.
    static std::optional<PartitionTimes> Of(Oid table, AttrNumber column);

    // The point below which all of a partition's rows lie. Infinity if there is none.
    double UpperBoundOf(Oid partition) const;

private:
    double KeyAt(double point) const;
    double FirstPointWhere(double key, bool is_past) const;

    Expr* key_ = nullptr;
    Oid type_ = InvalidOid;  // of the column
    double scale_ = 1;       // for a number: the column lies below the key's bound times this, plus the slack
    double slack_ = 0;
};

}  // namespace acer
