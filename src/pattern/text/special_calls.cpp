#include "pattern/text/special_calls.h"

#include <array>
#include <string>
#include <utility>

#include "base/error.h"

namespace acer {
namespace {

using Function = SpecialFunction;

constexpr std::array<std::pair<std::string_view, Function>, 13> kSpellings = {{
    {"prev", Function::kPrev},
    {"lag", Function::kPrev},
    {"next", Function::kNext},
    {"lead", Function::kNext},
    {"first", Function::kFirst},
    {"first_value", Function::kFirst},
    {"last", Function::kLast},
    {"last_value", Function::kLast},
    {"classifier", Function::kClassifier},
    {"match_number", Function::kMatchNumber},
    {"match_row_number", Function::kRowNumber},
    {"match_sequence_number", Function::kRowNumber},
    {"match_rowtime", Function::kRowTime},
}};

bool Navigates(Function function) {
    return function <= Function::kLast;
}

bool IsNullTreatment(const Tokens& tokens, int index) {
    return tokens[index].IsAny({"ignore", "respect"}) && tokens[index + 1].Is("nulls");
}

// The name of the call syntax, such as DISTINCT, that begins at this token among the arguments; else null.
const char* DecorationInside(const Tokens& tokens, int index) {
    const Token& token = tokens[index];
    const Token& next = tokens[index + 1];
    if (token.Is("order") && next.Is("by")) {
        return "ORDER BY";
    }
    if (!tokens[index - 1].Is('(') && !tokens[index - 1].Is(',')) {
        return nullptr;
    }
    const bool named = token.IsName() && ((next.Is('=') && tokens[index + 2].Is('>')) ||
                                          (next.Is(':') && tokens[index + 2].Is('=')));
    return named                  ? "named arguments"
           : token.Is("variadic") ? "VARIADIC"
           : token.Is("distinct") ? "DISTINCT"
           : token.Is("all")      ? "ALL"
           : token.Is('*')        ? "*"
                                  : nullptr;
}

const char* DecorationAfter(const Tokens& tokens, int index) {
    const Token& token = tokens[index];
    return token.Is("over")                                      ? "OVER"
           : token.Is("filter") && tokens[index + 1].Is('(')     ? "FILTER"
           : token.Is("within") && tokens[index + 1].Is("group") ? "WITHIN GROUP"
                                                                 : nullptr;
}

}  // namespace

std::optional<SpecialFunction> SpecialFunctionNamed(const Token& name) {
    for (const auto& [spelling, function] : kSpellings) {
        if (name.Is(spelling)) {
            return function;
        }
    }
    return std::nullopt;
}

void CheckSpecialCall(const Tokens& tokens, int name, int end, SpecialFunction function) {
    ACER_ASSERT(tokens[name + 1].Is('('));
    const std::string written(tokens[name].text);
    const std::string usage = Navigates(function) ? "Write " + written + "(x) or " + written + "(x, 2)."
                              : function == Function::kClassifier
                                  ? "Write " + written + "(), or " + written + "(U) for a variable or subset."
                                  : "Write " + written + "().";
    auto check = [&](int index, const char* decoration) {
        if (Navigates(function) && IsNullTreatment(tokens, index)) {
            ThrowSyntaxError(tokens[index],
                             "Navigation counts every row. To pass over nulls, use an aggregate "
                             "with FILTER, such as (array_agg(x) FILTER (WHERE x IS NOT NULL))[1].");
        }
        if (decoration == nullptr) {
            return;
        }
        const bool windowed = std::string_view(decoration) == "OVER";
        throw Error(windowed ? sqlstate::kWindowingError : sqlstate::kSyntaxError,
                    std::string(decoration) + " cannot be used with " + written + " in MATCH_RECOGNIZE")
            .At(tokens[index].location)
            .Hint(usage + (windowed ? " Compute a window function in a subquery, as the source." : ""));
    };

    const int first = name + 2;
    const int close = tokens[name + 1].partner;
    int arguments = close > first ? 1 : 0;
    for (int index = first; index < close; index = tokens.After(index)) {
        check(index, DecorationInside(tokens, index));
        arguments += tokens[index].Is(',') ? 1 : 0;
    }
    if (close + 1 < end) {
        check(close + 1, DecorationAfter(tokens, close + 1));
        // PostgreSQL would read the call and the string as a typed constant, like varchar(3) 'abc'.
        if (tokens[close + 1].kind == Token::Kind::kString) {
            ThrowSyntaxError(tokens[close + 1], "An operator or a comma is missing before this string.");
        }
    }

    if (Navigates(function) && (arguments == 0 || arguments > 2)) {
        throw Error(sqlstate::kSyntaxError, written + " takes an expression and an optional offset")
            .At(tokens[name].location)
            .Hint("For a default value, write coalesce(" + written + "(x, 1), default).");
    }
    if (function == Function::kClassifier && arguments > 0 &&
        (close > first + 1 || !tokens[first].IsName())) {
        ThrowSyntaxError(tokens[first], "CLASSIFIER takes nothing, or the name of a variable or subset.");
    }
    if ((function == Function::kMatchNumber || function == Function::kRowNumber) && arguments > 0) {
        throw Error(sqlstate::kSyntaxError, written + " takes no arguments")
            .At(tokens[first].location)
            .Hint(usage);
    }
}

}  // namespace acer
