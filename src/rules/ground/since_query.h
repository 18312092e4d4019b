// Recognises subqueries that ask whether something has started by some moment, and has not ended since:
//
//     EXISTS (SELECT FROM starts s WHERE s.key = outer.key AND s.ts <= outer.ts
//             AND NOT EXISTS (SELECT FROM ends e WHERE e.key = s.key AND e.ts > s.ts AND e.ts <= outer.ts))
//
// Each comparison may be strict or not, time may run either way, and the ends may be left out. Grounded row
// by row that takes cubic time, but all the moments of a key can share one chain: see since_chains.h.
//
// Everything here may raise a server error.
#pragma once

#include <optional>

#include "pg/trees/nodes.h"

namespace acer {

// How the times of starts and ends compare.
struct SinceRules {
    Oid type;
    bool runs_backward;
    bool start_counts_at_moment;
    bool end_counts_at_start = false;
    bool end_counts_at_moment = false;
};

struct SinceQuery {
    // None if the bound subquery is of another form. It is left as it is.
    static std::optional<SinceQuery> Of(const Query* rows);

    // These are all at the subquery's level. The queries give the times, and read no outer columns but the
    // keys.
    Query* starts;
    Query* ends;  // or null
    List* keys;
    Expr* moment;
    SinceRules rules;
};

// If the query joins the starts instead, and reads nothing else of them, turns that into the form above. That
// changes only how often each row is repeated.
void NestJoinedStarts(Query* query);

}  // namespace acer
