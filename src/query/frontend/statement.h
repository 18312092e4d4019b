// Turns the user's text into an analysed query, and that into a plan. Errors get a cursor into the user's
// text.
#pragma once

#include <span>

#include "query/frontend/parameters.h"
#include "query/frontend/reuse_notes.h"

extern "C" {
#include "nodes/plannodes.h"
}

namespace acer {

struct Statement {
    const char* text = nullptr;
    Query* query = nullptr;
};

Statement AnalyseStatement(const char* text, const Parameters& parameters, ReuseNotes* notes = nullptr);
// `text` is the inside of one clause over `source`.
Statement AnalyseClause(Oid source, const char* text, const Parameters& parameters,
                        ReuseNotes* notes = nullptr);

// SELECT columns FROM source WHERE text
Query* AnalyseFilter(Oid source, const char* text, std::span<const AttrNumber> columns = {});

// Uses up the statement's query.
PlannedStmt* PlanStatement(const Statement& statement);
// Raises a server error for FOR UPDATE and its like.
void CheckLocksNoRows(PlannedStmt* plan);

}  // namespace acer
