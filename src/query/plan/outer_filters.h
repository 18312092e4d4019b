// Turns the filters that an outer query puts on a pattern's rows into quals of the pattern's source. The
// filters themselves stay where they are, so a qual need only keep every row that could matter to a match
// that passes them. Everything here may raise a server error.
#pragma once

#include "query/analysis/pattern_facts.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace acer {

// The relation of the query above for which `root` is being planned as a subquery, or null.
RelOptInfo* OuterRelOf(const PlannerInfo* root);

// Whether that subquery, and so the pattern's source, gives the same rows to several plans that take turns.
bool MayReadSideBySide(const PlannerInfo* root);

// The PARTITION BY key that this output of a pattern's query gives, or null.
Expr* KeyBehind(const Expr* output, const List* keys);

struct OuterFilters {
    List* source_quals = NIL;
    // Conditions on the first row of a match. One that fails them may lack rows, and must not be put out.
    List* start_limits = NIL;
};

// `outputs` are the query's target list's expressions. With `is_remote`, other servers may judge the quals.
OuterFilters TranslateOuterFilters(const PlannerInfo* root, const PatternFacts& facts, const List* outputs,
                                   bool is_remote);

}  // namespace acer
