// Checks the calls that the rewriter made of PREV and the like, as PostgreSQL's own grammar has read them.
// So what reads their arguments later does not depend on acer's lexer agreeing with the server's.
#pragma once

#include "pattern/language/rewriter.h"
#include "pg/runtime/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

// Throws if it is such a call, and has anything but plain arguments, or navigates to a constant. The error's
// location is in the rewritten text.
void CheckRawCall(const RewrittenStatement& statement, const FuncCall* call);

}  // namespace acer
