// Corrects the costs of paths for streams and probes. A probe is run many times with other Params. The
// planner costed it for one run, in which no page is cached; and for a range of time that it had to guess.
// Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

struct Probing {
    double loops;
    double row_share;         // of the table, that the variables have
    const Param* time_bound;  // if the probe has a range of time: one of its ends, ...
    double time_share;        // ... and its share of the history
    const List* bounded;      // the expressions that the Params bound
};

// Of one run.
Cost CostOfProbe(PlannerInfo* root, const Path* path, const Probing& probing);
// Of one run that has only a lower bound, and is read for so many rows.
Cost CostOfFirstRows(PlannerInfo* root, const Path* path, double loops, double rows);

// How many rows the path's index scans read, before any filter; or 0 if it has none.
double RowsReadFromIndexes(const Path* path);
// What the planner charges too little for those of them that are then filtered out.
Cost CostOfRejections(const Path* path);

}  // namespace acer
