// Parses the inside of MATCH_RECOGNIZE ( ... ), and checks all that needs no catalog.
#pragma once

#include <string_view>

#include "pattern/language/pattern_parser.h"
#include "pattern/language/syntax.h"

namespace acer {

Clause ParseClause(const Tokens& tokens, TokenRange range, const BoundParameter& parameter);

// Reads what PrintWithOptions() wrote, in any release, and so accepts every name as it stands.
Pattern ParsePatternOnly(std::string_view text);

// Whether an expression must go on after this token, as it must after + or AND.
bool ExpectsOperand(const Token& token);

}  // namespace acer
