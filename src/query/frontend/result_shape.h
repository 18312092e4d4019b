// Turns a statement's row into the value that a function returns. All of it may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "access/tupdesc.h"
}

namespace acer {

// The target entries that the statement puts out.
List* OutputsOf(const Query* query);

void CheckNamesDiffer(const Query* query);

// Such as: rid integer, started timestamp with time zone
const char* ColumnList(const Query* query);

// These return an expression over the statement's row, which is its outer tuple.
Expr* AsRecord(const Query* query);
Expr* AsJson(const Query* query);
// Binds by name, with assignment casts.
Expr* AsRowOf(const Query* query, TupleDesc wanted);

}  // namespace acer
