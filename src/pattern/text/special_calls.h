// The functions that the clause adds to SQL, under all their spellings. They are rewritten before PostgreSQL
// sees them, so whatever else its grammar allows on a call is refused here, in the user's own words.
#pragma once

#include <cstdint>
#include <optional>

#include "pattern/text/lexer.h"

namespace acer {

enum class SpecialFunction : uint8_t {
    kPrev,
    kNext,
    kFirst,
    kLast,
    kClassifier,
    kMatchNumber,
    kRowNumber,
    kRowTime,
};

std::optional<SpecialFunction> SpecialFunctionNamed(const Token& name);

// Throws unless the call has only plain arguments, as many as it takes, and nothing after them. `name` and
// `end`, that of the expression, are indexes of tokens.
void CheckSpecialCall(const Tokens& tokens, int name, int end, SpecialFunction function);

}  // namespace acer
