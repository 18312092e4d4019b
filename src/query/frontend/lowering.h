// Analyses a rewritten statement, and gives each of its clauses the form described in lowered/markers.h.
#pragma once

#include "pattern/language/rewriter.h"
#include "query/frontend/parameters.h"
#include "query/frontend/reuse_notes.h"

namespace acer {

// Throws server errors only, whose cursors are in the rewritten text. `notes` may be null.
Query* Lower(const RewrittenStatement& statement, const Parameters& parameters, ReuseNotes* notes);

}  // namespace acer
