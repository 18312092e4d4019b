// Tells the lexer how this session's server reads text: its encoding, its strings and its operators.
#pragma once

#include "pattern/text/lexer.h"

namespace acer {

// The functions in the result throw server errors.
LexerOptions SessionLexerOptions();

}  // namespace acer
