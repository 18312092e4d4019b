// The partitions that a DROP TABLE or an ALTER TABLE is about to remove. Everything here may raise a server
// error.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pg_list.h"
}

namespace acer {

// The column by whose ranges the table is partitioned, if it is.
AttrNumber RangeKeyOf(Oid table);

class Removal {
public:
    // Takes no locks.
    explicit Removal(const Node* command);

    // The OIDs of the tables that they are in.
    const List* ancestors() const { return ancestors_; }
    // The bound below which it removes the oldest partitions by this column, beneath the table or beneath any
    // of its partitions by something else. Minus infinity if it removes none such.
    double BoundBeneath(Oid table, AttrNumber column) const;

private:
    List* tables_ = NIL;
    List* ancestors_ = NIL;
};

}  // namespace acer
