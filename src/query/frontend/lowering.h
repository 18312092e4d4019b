// Analyses a rewritten statement, and gives each of its clauses the form described in lowered/markers.h.
#pragma once

#include "pattern/language/rewriter.h"
#include "query/frontend/parameters.h"

namespace acer {

// Throws server errors only, whose cursors are in the rewritten text.
Query* Lower(const RewrittenStatement& statement, const Parameters& parameters);

}  // namespace acer
