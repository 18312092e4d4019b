// Stores an analysed statement as an ordinary view. All of it may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// SQL that means the same as the query, under the current search_path.
const char* TextOfQuery(Query* query);

// Runs one command of DDL, and makes its effects visible.
void RunUtility(const char* command);

// `name` is as SQL would have it, perhaps with a schema.
Oid CreateView(const char* name, Query* query, bool replace);

}  // namespace acer
