// The form in which a pattern passes through Citus, which sends it on as SQL text:
//
//     SELECT _sent(measure), ... FROM source GROUP BY key, ... HAVING _recognize(...)
//
// The keys are columns of the PARTITION BY (group_keys.h). Citus runs a grouping whole on each shard if one
// of its keys is the distribution column, which is just when it may do so with the pattern. It would not with
// the lowered form's OFFSET, so _sent is a volatile _output, which keeps outer conditions out as well. A
// pattern that must stay on the coordinator keeps its OFFSET, and has no keys.
//
// The planner's support functions turn this back into the lowered form, so a worker needs no preloading.
// Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer::citus {

// Edits a query in the lowered form.
void ToSentForm(Query* pattern, const List* keys);
bool IsInSentForm(const Query* query);
// What stands inside the _sent of each output; the whole output if it has none.
List* SentOutputsOf(const Query* query);

// Whether the rows of a pattern in the lowered form may depend on the session's time zone.
bool MayReadTimeZone(const Query* pattern);
// For the support function of _recognize: the keys have served, and a match is again the only group.
void ForgetGroupKeys(Query* pattern);

}  // namespace acer::citus
