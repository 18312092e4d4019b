// How a committing transaction tells its database's background worker which watches need a refresh.
//
// Each worker has a set of types in shared memory. A type stays there until just before its refresh takes a
// snapshot, and is posted only once the commit is visible. So a writer that finds it there already can leave
// at once, and a stream of commits costs one signal for each refresh. Nobody waits for anybody.
#pragma once

#include <vector>

#include "pg/runtime/server.h"

namespace acer::mailbox {

// While the library is being preloaded. Without this there is no worker, and posting does nothing.
void Reserve(int workers);

// These are for after a commit, and cannot fail.
void Post(Oid type);
// Asks for a survey, when the types that changed are not known: see api/survey.h.
void PostSurvey();

// The rest is for the worker of that number, once it has its database.
void Open(int worker);
// All the types in the mailbox, or none if nothing was added since the last call.
std::vector<Oid> News();
// Takes the type out of the mailbox. Until the next call, the worker's own commits do not post that type.
void TurnTo(Oid type);
bool HasSurvey();
void TakeSurvey();

}  // namespace acer::mailbox
