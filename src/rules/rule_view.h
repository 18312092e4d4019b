// The view that holds a rule, so that the server binds its names, guards what it uses and dumps it:
//
//     CREATE VIEW acer."rule NAME" WITH (security_invoker) AS
//     SELECT FROM (the user's statement) statement,
//                 (SELECT column, ... FROM ONLY the produced table) produces
//     WHERE acer._holds_rule()
//
// The second list names the column that each of the statement's goes to, and ends with the table's
// probability if the statement gives none. The view is never run. It belongs to the table's owner, who can
// redefine it, so its shape is checked whenever it is read.
//
// Everything here may raise a server error.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

// Stored with each rule. Dumps hold such views, so another shape needs another number.
inline constexpr int16 kRuleViewFormat = 1;

struct RuleBody {
    Query* statement = nullptr;
    Oid produces = InvalidOid;
    List* targets = NIL;  // the attribute numbers in the second list
};

Oid CreateRuleView(const char* rule, const RuleBody& body);
void DropRuleView(Oid view);

// The body in a view's query. It has no statement if the view is not of this shape.
RuleBody ReadRuleBody(const Query* view);

}  // namespace acer
