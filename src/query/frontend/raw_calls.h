// Checks the calls that the rewriter made of PREV and the like, in the server's raw parse tree. Code that
// reads their arguments later then need not trust acer's lexer to agree with the server's.
#pragma once

#include "pattern/language/rewriter.h"
#include "pg/runtime/server.h"

namespace acer {

// Throws if `call` is one of those, and has anything but plain arguments, or navigates to a constant. The
// error's location is in the rewritten text.
void CheckRawCall(const RewrittenStatement& statement, const FuncCall* call);

}  // namespace acer
