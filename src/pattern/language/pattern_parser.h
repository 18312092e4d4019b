// Parses what stands inside PATTERN ( ... ).
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "pattern/language/syntax.h"
#include "pattern/text/lexer.h"

namespace acer {

// The value of a $n token that stands as a quantifier's bound.
using BoundParameter = std::function<int64_t(const Token&)>;

// Fills in the pattern's root and variables. Returns each mention of a variable.
std::vector<Token> ParsePattern(const Tokens& tokens, TokenRange range, const BoundParameter& parameter,
                                Pattern& pattern);

// Throws if a NOT has no row to stand beside, in the pattern or in one of its alternatives.
void CheckNegations(const Pattern& pattern);

}  // namespace acer
