// A rule is kept as a policy on the table that it produces:
//
//     CREATE POLICY "acer rule NAME" ON the produced table FOR INSERT TO pg_checkpoint
//     WITH CHECK (false AND acer._holds_rule('NAME', 'the statement as written',
//                                            EXISTS (the statement), ROW(column, ...)))
//
// A policy is the one object that holds a whole query, goes into every dump of its table, can be made by the
// owner alone, and need have no effect on the table's use: see inert_policy.h. The server binds its names and
// guards what it uses, as for a view.
//
// ROW(...) names the table column for each output of the statement, and ends with the table's probability
// column if the statement gives none. The owner can alter the policy, so its shape is checked whenever it is
// read. Dumps hold this shape, so a new shape needs a new function. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace acer {

struct RuleBody {
    const char* name = nullptr;
    const char* text = nullptr;  // as the user wrote it
    Query* statement = nullptr;  // null if the policy is not of the shape above
    List* targets = NIL;         // the attribute numbers in the row
};

struct RulePolicy {
    Oid oid;
    const char* name;
    uint64 version;  // see VersionOfRow()
    RuleBody body;
};

const char* PolicyNameOf(const char* rule);
// Whether the query refers to a column of an enclosing query.
bool ReadsOuterColumn(const Query* query);

// These two find the policies whose names mark them as rules, or only those called `name`. A null snapshot
// means now. They do not lock the tables. The first returns RulePolicy pointers, the second OIDs.
List* RulePoliciesOn(Oid table, Snapshot snapshot, const char* name = nullptr);
List* TablesWithRulePolicies(Snapshot snapshot, const char* name = nullptr);

// The caller holds kDefinitionLock on the table.
void CreateRulePolicy(Oid table, const RuleBody& body);

}  // namespace acer
