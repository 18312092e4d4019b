// Recognises the functions that MATCH_RECOGNIZE adds to SQL, such as PREV and CLASSIFIER, under all their
// spellings. Their calls are rewritten before PostgreSQL sees them, so DISTINCT, FILTER, OVER and the like
// are refused here, where the error can still name the function as the user wrote it.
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

// Throws unless the call has only plain arguments, as many as the function takes, and nothing after them.
// `name` is the index of the name's token, and `end` that of the end of the enclosing expression.
void CheckSpecialCall(const Tokens& tokens, int name, int end, SpecialFunction function);

}  // namespace acer
