// Hands patterns over Citus's tables to Citus in a form that it can distribute.
//
// Each pattern gets the sent form, and Citus decides whether it runs whole on the workers. If not, Citus
// calls the planner again for the pattern alone. Its source is then fenced, with the variables' conditions,
// so that Citus fetches the candidates and the coordinator matches them.
#pragma once

#include "pg/runtime/server.h"

namespace acer::citus {

// For when the library is loaded. Does nothing on a server without Citus.
void InstallPlannerHook();

// For the support function of _recognize. A connection's first pattern may load the library when Citus has
// already begun to plan, and so miss the hook. May raise a server error.
void CatchUpWith(const Query* pattern);

}  // namespace acer::citus
