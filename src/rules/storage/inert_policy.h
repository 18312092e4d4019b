// An inert policy is a row security policy that only stores an expression for acer, and never affects the use
// of its table. It is permissive, and its check is false. It applies to INSERT by pg_checkpoint, a role that
// every server has and that writers lack, because the server expands the subqueries even of a false check.
//
// Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// The caller holds kDefinitionLock on the table. In the check, entry 1 is the table. Nothing is analysed, so
// no code of a user's runs.
void CreateInertPolicy(Oid table, const char* name, Node* check);
// Waits for the table's readers.
void DropPolicy(Oid policy);

}  // namespace acer
