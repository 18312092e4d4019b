// Turns the policies of a type's table into queries that give a row if they allow the current user one event.
// The event's values are parameters: one for each of `columns`, and then its probability. A column that no
// longer exists has InvalidAttrNumber there. Everything here may raise a server error.
#pragma once

#include <span>

#include "pg/runtime/server.h"

extern "C" {
#include "utils/relcache.h"
}

namespace acer {

// What a row must meet to be selected, or to be selected and deleted. The table is its entry 1.
Expr* PolicyCondition(Relation table, bool to_delete);

struct QueryOnValues {
    Query* query;           // rewritten
    Bitmapset* parameters;  // those that it reads, counted from 0
    bool is_complete;       // whether the values suffice for the whole condition
};

// Tests the condition on the event's values alone, without reading the table. Generated columns are computed,
// and a term that needs any other missing column counts as false.
QueryOnValues QueryOnEvent(Relation table, const Expr* condition, std::span<const AttrNumber> columns);

// Looks for a row of the table that has the event's values and meets the condition. Every column must exist.
// `nulls` has the parameters that will be null.
Query* QueryOnTable(Relation table, const Expr* condition, std::span<const AttrNumber> columns,
                    const Bitmapset* nulls);

}  // namespace acer
