#include "pattern/typed_text.h"

#include <algorithm>
#include <array>

#include "base/host.h"

namespace acer {
namespace {

using Kind = Character::Kind;

constexpr const char* kSequence =
    "For one variable after another, write A B, with SKIP TILL NEXT MATCH if rows may lie between.";

struct OperatorWord {
    std::string_view word;
    const char* hint;
};

constexpr std::array kOperatorWords = {
    OperatorWord{"or", "For either of two variables, write A | B."},
    OperatorWord{"and", "For one variable after another, write A B; for both in any order, PERMUTE(A, B)."},
    OperatorWord{"then", kSequence},
    OperatorWord{"followed", kSequence},
    OperatorWord{"by", kSequence},
    OperatorWord{"until", "For rows of A until one of B, write A+? B."},
    OperatorWord{"without", "To forbid an event, write NOT before its variable, under SKIP TILL."},
    OperatorWord{"not",
                 "NOT takes one variable, and a second NOT is not one. For several, write NOT A NOT B."},
};

struct Found {
    Character character;
    size_t offset;
};

// The first character outside ASCII that is of one of the kinds.
std::optional<Found> Find(std::string_view text, const Decoder& decode, std::initializer_list<Kind> kinds) {
    for (size_t at = 0; decode && at < text.size();) {
        const bool ascii = static_cast<unsigned char>(text[at]) < 0x80;
        const Character character = ascii ? Character() : decode(text.substr(at));
        if (!ascii && std::ranges::count(kinds, character.kind()) > 0) {
            return Found{character, at};
        }
        at += character.bytes;
    }
    return std::nullopt;
}

// `advice` is for a symbol that is like nothing in ASCII.
std::optional<Error> SymbolIn(const Tokens& tokens, const Token& word, const char* fault,
                              const char* advice) {
    const std::optional<Found> found = word.kind == Token::Kind::kWord || word.kind == Token::Kind::kNumber
                                           ? Find(word.text, tokens.decoder(), {Kind::kSymbol})
                                           : std::nullopt;
    if (!found) {
        return std::nullopt;
    }
    const std::string symbol(word.text.substr(found->offset, found->character.bytes));
    const std::string likeness = found->character.Advice();
    return Error(sqlstate::kSyntaxError,
                 "character " + symbol + " (" + found->character.Name() + ") " + fault)
        .At(word.location + static_cast<int>(found->offset))
        .Hint(likeness.empty() ? advice : likeness);
}

std::optional<Error> SymbolInExpression(const Tokens& tokens, int index, const char* advice) {
    return SymbolIn(tokens, tokens[index], "is not an operator or a quote in SQL", advice);
}

// Whether no item of a list begins at this token.
bool FollowsList(const Tokens& tokens, int index) {
    const Token& token = tokens[index];
    const Token& next = tokens[index + 1];
    return token.kind == Token::Kind::kEnd || token.Is(')') || token.Is(']') || token.Is(';') ||
           token.IsAny({"from", "where", "group", "having", "order", "limit", "offset", "union", "select"}) ||
           (token.IsAny({"measures", "subset", "define", "within"}) &&
            (next.IsName() || next.kind != Token::Kind::kSymbol) && !next.Is("as")) ||
           (token.IsAny({"pattern", "options"}) && next.Is('(')) ||
           (token.IsAny({"one", "all", "after", "skip", "partition"}) &&
            next.IsAny({"row", "rows", "match", "till", "by"}));
}

}  // namespace

void CheckNewName(const Tokens& tokens, const Token& name) {
    if (std::optional<Error> error = SymbolIn(tokens, name, "cannot be part of an unquoted name",
                                              "Leave it out, or put the name in double quotes.")) {
        throw std::move(*error);
    }
}

void CheckPatternNames(const Tokens& tokens, TokenRange pattern) {
    for (int index = pattern.begin; index < pattern.end; ++index) {
        host::PollInterrupts();
        if (std::optional<Error> error =
                SymbolIn(tokens, tokens[index], "is not a name or a pattern operator", kSequence)) {
            throw std::move(*error);
        }
    }
}

void CheckWildcard(const Tokens& tokens, const Token& name) {
    if (name.kind != Token::Kind::kWord) {
        return;
    }
    const std::string written(name.text);
    for (const auto& [word, hint] : kOperatorWords) {
        if (name.Is(word)) {
            throw Error(sqlstate::kSyntaxError, written + " is not a pattern operator, and has no DEFINE")
                .At(name.location)
                .Detail("A variable of this name that is to take any row must be quoted, or defined as true.")
                .Hint(hint);
        }
    }
    if (Find(name.text, tokens.decoder(), {Kind::kUnknown})) {
        throw Error(sqlstate::kSyntaxError,
                    "variable \"" + written + "\" has no DEFINE, and has a character that may be no letter")
            .At(name.location)
            .Hint("If the variable is to take any row, quote it, or define it as true.");
    }
}

std::optional<Error> FindSlip(const Tokens& tokens, int location) {
    const int index = tokens.IndexAt(location);
    // A section's first word can pass for a column, which puts the error one token later.
    for (const int comma : {index - 1, index, index - 2}) {
        if (tokens[comma].Is(',') && FollowsList(tokens, comma + 1) &&
            (comma != index - 2 || tokens[comma + 1].IsAny({"measures", "subset", "define", "within"}))) {
            const Token& next = tokens[comma + 1];
            return Error(sqlstate::kSyntaxError,
                         next.kind == Token::Kind::kEnd
                             ? "trailing comma at end of input"
                             : "trailing comma before \"" + std::string(next.text) + "\"")
                .At(tokens[comma].location)
                .Hint("Remove it: a comma stands only between two items of a list.");
        }
    }
    for (const int near : {index, index - 1, index + 1}) {
        if (std::optional<Error> error =
                SymbolInExpression(tokens, near, "Write operators in ASCII, such as <=, <> and *.")) {
            return error;
        }
    }
    return std::nullopt;
}

std::optional<Error> FindSlipInColumn(const Tokens& tokens, int location) {
    const int index = tokens.IndexAt(location);
    std::optional<Error> error =
        SymbolInExpression(tokens, tokens[index + 1].Is('.') ? index + 2 : index, "");
    // Any other symbol may belong to the name.
    return error && !error->hint().empty() ? error : std::nullopt;
}

std::string FirstOddBlank(std::string_view text, const Decoder& decode) {
    const std::optional<Found> found = Find(text, decode, {Kind::kBlank, Kind::kJoiner});
    return found ? found->character.Name() : "";
}

}  // namespace acer
