// Follows a column that a query puts out back to the tables that it reads, to learn which of their rows can
// bear on the rows that have one value, v, in that column. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

struct PatternExtent;

// Only the table's rows whose `column` lies within `radius` of v times `scale` matter. If v is null, only
// those in which it is null too. A tie may be to a Wait instead of a table: its column is then the number of
// one of the wait's marks, from 1.
struct ColumnDependency {
    Oid table;
    AttrNumber column = InvalidAttrNumber;  // none if any row may matter
    double scale = 1;
    double radius = 0;
    const char* why_not = nullptr;  // if it has no column, and more can be said than that nothing bounds it
    // How far below v times `scale` they can lie, if that is positive. A horizon goes by this, since the
    // radius would make too many events final.
    double back = 0;
    int wait = -1;

    bool holds() const { return column != InvalidAttrNumber; }
};

// Adds a tie to a list that has one for each table or wait. Two for one become one that covers both.
List* AddDependency(List* dependencies, const ColumnDependency& dependency);

// A rule may put out only an id, and be bounded by the time of the row that has it. The ties are then to that
// time: v stands for the `via` column of any row of `table` whose `id` is the value put out.
struct Lookup {
    Oid table = InvalidOid;
    AttrNumber id = InvalidAttrNumber;
    AttrNumber via = InvalidAttrNumber;
};

// The rows of a query that matter are those whose column lies within `radius` of v times `scale`; or, by
// lookup, is an id that leads to v.
struct Wanted {
    AttrNumber column = InvalidAttrNumber;
    double scale = 1;
    double radius = 0;
    double back = 0;
    bool by_lookup = false;
};

class DependencyFinder {
public:
    // If it has no id, the first search by lookup sets the id that it meets, and the table too if that is not
    // given.
    Lookup lookup;
    const List* waits = NIL;  // of all the queries that it is given, by number
    bool takes_matches_as_independent = false;
    bool has_met_key = false;  // set when rows are combined because they are equal in the column

    // The ties of a rewritten query's column. With no column, none of them holds.
    List* Find(const Query* query, const Wanted& wanted);
    // If so, the rules are too involved, and what was found is incomplete.
    bool gave_up() const { return steps_left_ <= 0; }

protected:
    ~DependencyFinder() = default;

    virtual bool IsDerived(Oid table) const = 0;
    // For a table that rules produce.
    virtual List* FindDerived(Oid table, AttrNumber column, bool by_lookup) = 0;

private:
    friend class LevelReader;

    // PatternExtent::Of(), which every column of a query needs.
    const PatternExtent* ExtentOf(const Query* query);

    int steps_left_ = 100'000;
    List* patterns_ = NIL;
    List* extents_ = NIL;  // of those
};

}  // namespace acer
