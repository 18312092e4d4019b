// Error hints for users who write another SQL engine's functions, types or syntax.
#pragma once

#include "pattern/text/lexer.h"

namespace acer {

// A hint for an error at this byte offset, or null if nothing there is known to be foreign.
const char* DialectHint(const Tokens& tokens, int location, bool no_such_function = false);

}  // namespace acer
