// Follows a column that a query puts out back to the tables that it reads, to learn which of their rows can
// bear on the rows that have one value, v, in that column. Everything here may raise a server error.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

// Only the table's rows whose `column` lies within `radius` of v times `scale` matter. If v is null, only
// those in which it is null too.
struct Tie {
    Oid table;
    AttrNumber column = InvalidAttrNumber;  // none if any row may matter
    double scale = 1;
    double radius = 0;
    const char* why_not = nullptr;  // if it has no column, and more can be said than that nothing bounds it

    bool holds() const { return column != InvalidAttrNumber; }
};

// Adds a tie to a list that has one for each table. Two for one table become one that covers both.
List* AddTie(List* ties, const Tie& tie);

class TieFinder {
public:
    // The ties of a rewritten query's column. With no column, none of them holds.
    List* Find(const Query* query, AttrNumber column);
    // If so, the rules are too involved, and what was found is incomplete.
    bool gave_up() const { return steps_left_ <= 0; }

protected:
    ~TieFinder() = default;

    // If rules produce the table, sets the ties of its column, which may be none.
    virtual bool FindDerived(Oid table, AttrNumber column, List** ties) = 0;

private:
    friend class LevelReader;

    int steps_left_ = 100'000;
};

}  // namespace acer
