// A policy that only holds something for acer, and has no bearing on the use of its table, with or without
// row security. It is permissive, and its check is false. It is for INSERT by pg_checkpoint, a role that
// every server has and that writers lack, since the server expands the subqueries even of a check that is
// false.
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
