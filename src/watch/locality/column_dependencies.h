// Column dependencies: follows an output column of a query back to the tables that the query reads, to find
// which of their rows can affect the output rows that have one value, v, in that column. Everything here may
// raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

struct PatternExtent;

// Only the table's rows whose `column` lies within `radius` of v times `scale` matter. If v is null, only
// those in which the column is null too. A dependency may be on a Wait instead of a table: `column` is then
// the number of one of the wait's marks, from 1.
struct ColumnDependency {
    Oid table;
    AttrNumber column = InvalidAttrNumber;  // none if any row may matter
    double scale = 1;
    double radius = 0;
    const char* why_not = nullptr;  // why there is no column, if a specific reason is known
    // How far below v times `scale` the rows can lie, if that product is positive. A horizon uses this, since
    // `radius` would make too many events final.
    double back = 0;
    int wait = -1;

    bool holds() const { return column != InvalidAttrNumber; }
};

// Merges `more` into a list that has one dependency for each table or wait. Two on the same one are replaced
// by one that covers both.
List* MergeDependencies(List* dependencies, const List* more);

// A rule may output only an id, and be bounded by the time of the row that has the id. The dependencies are
// then relative to that time: v stands for the `via` column of any row of `table` whose `id` is the output.
struct Lookup {
    Oid table = InvalidOid;
    AttrNumber id = InvalidAttrNumber;
    AttrNumber via = InvalidAttrNumber;
};

// The output rows to follow back: those whose `column` lies within `radius` of v times `scale`; or, with
// `by_lookup`, is an id that a Lookup maps to v.
struct Wanted {
    AttrNumber column = InvalidAttrNumber;
    double scale = 1;
    double radius = 0;
    double back = 0;
    bool by_lookup = false;
};

class DependencyFinder {
public:
    // If `id` is not set, the first search by lookup sets it to the column that it reaches, and `table` too
    // unless that is given.
    Lookup lookup;
    const List* waits = NIL;  // the Waits of all the queries given to Find(), by number
    bool takes_matches_as_independent = false;
    // If set, the dependencies are true only below v: the rows may lie any distance above it.
    bool needs_only_lower_bounds = false;
    bool has_met_key = false;  // set when rows are combined because they are equal in the column

    // The ColumnDependencies of a rewritten query's output column. With no column, none of them holds().
    List* Find(const Query* query, const Wanted& wanted);
    // Whether the rules were too complex to follow. The results of Find() are then incomplete.
    bool gave_up() const { return steps_left_ <= 0; }

protected:
    ~DependencyFinder() = default;

    virtual bool IsDerived(Oid table) const = 0;
    // For a table that rules produce.
    virtual List* FindDerived(Oid table, AttrNumber column, bool by_lookup) = 0;

private:
    friend class LevelReader;

    // Caches PatternExtent::Of(), which is needed again for every output column of a query.
    const PatternExtent* ExtentOf(const Query* query);

    int steps_left_ = 100'000;
    List* patterns_ = NIL;
    List* extents_ = NIL;  // parallel to `patterns_`
};

}  // namespace acer
