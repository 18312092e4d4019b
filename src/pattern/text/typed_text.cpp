#include "pattern/text/typed_text.h"

#include <algorithm>
#include <array>

#include "base/host.h"
#include "pattern/text/unicode_escapes.h"
#include "pattern/text/unicode_text.h"

namespace acer {
namespace {

using Kind = Character::Kind;

constexpr const char* kSequence =
    "For one variable after another, write A B, with SKIP TILL NEXT MATCH if rows may lie between.";

constexpr const char* kWildcardHint = "If the variable is to take any row, quote it, or define it as true.";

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

bool IsAscii(char c) {
    return static_cast<unsigned char>(c) < 0x80;
}

void ThrowIfAny(std::optional<Error> error) {
    if (error) {
        throw std::move(*error);
    }
}

// The first character outside ASCII that is of one of the kinds.
std::optional<PlacedCharacter> Find(std::string_view text, const Decoder& decode,
                                    std::initializer_list<Kind> kinds) {
    return FindCharacter(text, decode, [&](const PlacedCharacter& placed) {
        return decode && !IsAscii(text[placed.offset]) &&
               std::ranges::count(kinds, placed.character.kind()) > 0;
    });
}

// An error if the word holds a symbol outside ASCII. `advice` is the hint if no ASCII character is like it.
std::optional<Error> SymbolIn(const Tokens& tokens, const Token& word, const char* fault,
                              const char* advice) {
    const auto found = word.IsUnquoted() ? Find(word.text, tokens.decoder(), {Kind::kSymbol}) : std::nullopt;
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

// An error if only invisible marks separate the token from the one before, so that they look like one word.
std::optional<Error> SplitBefore(const Tokens& tokens, int index) {
    const Token& left = tokens[index - 1];
    const Token& right = tokens[index];
    if (!left.IsUnquoted() || !right.IsUnquoted()) {
        return std::nullopt;
    }
    const size_t begin = left.location + left.text.size();
    const std::string_view gap = tokens.text().substr(begin, right.location - begin);
    const auto shows = [](const PlacedCharacter& placed) { return !IsInvisibleMark(placed.character); };
    if (gap.empty() || FindCharacter(gap, tokens.decoder(), shows)) {
        return std::nullopt;
    }
    return Error(sqlstate::kSyntaxError, "invisible character " +
                                             FirstCharacter(gap, tokens.decoder()).Name() +
                                             " splits a word into \"" + std::string(left.text) + "\" and \"" +
                                             std::string(right.text) + "\"")
        .At(static_cast<int>(begin))
        .Hint(
            "Remove it, or type a space in its place. If it belongs to a name, put the name in double "
            "quotes.");
}

std::optional<Error> SplitAround(const Tokens& tokens, int index) {
    std::optional<Error> error = SplitBefore(tokens, index);
    return error ? error : SplitBefore(tokens, index + 1);
}

void CheckSymbols(const Tokens& tokens, const Token& name) {
    ThrowIfAny(SymbolIn(tokens, name, "cannot be part of an unquoted name",
                        "Leave it out, or put the name in double quotes."));
}

// Token::Name() turns escapes into UTF-8, which would be wrong in a text of any other encoding.
void CheckEscapes(const Tokens& tokens, const Token& name) {
    constexpr std::string_view kProbe = "\u00E9";
    if (name.kind != Token::Kind::kQuotedName || !HasUnicodePrefix(name.text, '"') ||
        FirstCharacter(kProbe, tokens.decoder()).code_point == DecodeUtf8(kProbe).code_point) {
        return;
    }
    if (std::ranges::count_if(name.Name(), std::not_fn(IsAscii)) >
        std::ranges::count_if(name.text, std::not_fn(IsAscii))) {
        throw Error(sqlstate::kFeatureNotSupported,
                    "a name in MATCH_RECOGNIZE can have escapes outside ASCII only in a UTF8 database")
            .At(name.location)
            .Hint("Write the characters themselves, in double quotes.");
    }
}

// Whether this token ends a list, and so cannot begin another item.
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
    CheckSymbols(tokens, name);
    CheckEscapes(tokens, name);
}

void CheckAlias(const Tokens& tokens, int alias) {
    CheckSymbols(tokens, tokens[alias]);
    const int close = tokens[alias + 1].Is('(') ? tokens[alias + 1].partner : alias;
    for (int index = alias + 2; index < close; index = tokens.After(index)) {
        CheckSymbols(tokens, tokens[index]);
    }
}

void CheckPatternNames(const Tokens& tokens, TokenRange pattern) {
    for (int index = pattern.begin; index < pattern.end; ++index) {
        host::PollInterrupts();
        ThrowIfAny(SymbolIn(tokens, tokens[index], "is not a name or a pattern operator", kSequence));
        CheckEscapes(tokens, tokens[index]);
    }
}

void CheckWildcard(const Tokens& tokens, const Token& name) {
    if (name.kind != Token::Kind::kWord) {
        return;
    }
    ThrowIfAny(SplitAround(tokens, tokens.IndexAt(name.location)));
    const std::string written(name.text);
    const std::string folded = FoldToAscii(name.text, tokens.decoder());
    for (const auto& [word, hint] : kOperatorWords) {
        if (folded == word) {
            throw Error(sqlstate::kSyntaxError, written + " is not a pattern operator, and has no DEFINE")
                .At(name.location)
                .Detail("A variable of this name that is to take any row must be quoted, or defined as true.")
                .Hint(word == "not" && !name.Is(word) ? "Write NOT in ASCII letters." : hint);
        }
    }
    if (Find(name.text, tokens.decoder(), {Kind::kUnknown})) {
        throw Error(sqlstate::kSyntaxError,
                    "variable \"" + written + "\" has no DEFINE, and has a character that may be no letter")
            .At(name.location)
            .Hint(kWildcardHint);
    }
    if (const Character first = FirstCharacter(name.text, tokens.decoder()); !StartsName(first)) {
        throw Error(sqlstate::kSyntaxError, "variable \"" + written + "\" has no DEFINE, and begins with " +
                                                first.Name() + ", which is no letter")
            .At(name.location)
            .Hint(kWildcardHint);
    }
}

std::optional<Error> FindTypo(const Tokens& tokens, int location) {
    const int index = tokens.IndexAt(location);
    // A section's first word can pass for a column, which puts the error one token later.
    for (const int comma : {index - 1, index, index - 2}) {
        if (tokens[comma].Is(',') && FollowsList(tokens, comma + 1) &&
            (comma != index - 2 ||
             tokens[comma + 1].IsAny({"measures", "subset", "define", "within", "pattern", "options"}))) {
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
    // The second half of a measure's name is taken for all of it, which puts the error at its AS.
    return SplitAround(tokens, tokens[index].Is("as") ? index + 1 : index);
}

std::optional<Error> FindTypoInColumn(const Tokens& tokens, int location) {
    const int index = tokens.IndexAt(location);
    const int column = tokens[index + 1].Is('.') ? index + 2 : index;
    std::optional<Error> error = SymbolInExpression(tokens, column, "");
    // Any other symbol may belong to the name.
    return error && !error->hint().empty() ? error : SplitBefore(tokens, column + 1);
}

std::optional<Character> FindTypoInValue(const Tokens& tokens, std::string_view message) {
    const auto is_variant = [&](const PlacedCharacter& placed) {
        const std::string_view bytes = message.substr(placed.offset, placed.character.bytes);
        return !IsAscii(bytes[0]) && !placed.character.Advice().empty() &&
               tokens.text().find(bytes) != std::string_view::npos;
    };
    std::optional<PlacedCharacter> found = Find(message, tokens.decoder(), {Kind::kBlank, Kind::kJoiner});
    found = found ? found : FindCharacter(message, tokens.decoder(), is_variant);
    return found ? std::optional(found->character) : std::nullopt;
}

}  // namespace acer
