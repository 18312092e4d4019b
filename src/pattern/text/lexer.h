// Splits a statement into tokens. The lexer knows PostgreSQL's strings, quoted names and comments, but makes
// a token of each operator character, because a pattern's `+?` and `*)` are two tokens each. Inside PATTERN (
// ... ), `$` is an anchor and opens no string.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/assertion.h"
#include "pattern/text/characters.h"

namespace acer {

struct Token {
    enum class Kind : uint8_t { kWord, kQuotedName, kString, kNumber, kParameter, kSymbol, kEnd };

    Kind kind = Kind::kEnd;
    std::string_view text;
    int location = 0;  // in bytes
    int partner = -1;  // for ( and [, the token that closes it, and the reverse

    bool Is(char symbol) const { return kind == Kind::kSymbol && text[0] == symbol; }
    // `word` is in lower case.
    bool Is(std::string_view word) const;
    bool IsAny(std::initializer_list<std::string_view> words) const;
    bool IsName() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
    bool IsUnquoted() const { return kind == Kind::kWord || kind == Kind::kNumber; }
    bool Opens() const { return Is('(') || Is('['); }
    // A word folded to lower case, or a quoted name without its quotes.
    std::string Name() const;
};

struct LexerOptions {
    // If null, every byte outside ASCII is part of a word, as it is to PostgreSQL.
    Decoder decode = DecodeUtf8;
    // Other dialects' // and ` are refused, unless this says that the name of some operator has them.
    std::function<bool(const char*)> some_operator_has = nullptr;
    bool backslash_escapes = false;  // standard_conforming_strings is off
    bool is_clause = false;          // the text is the inside of MATCH_RECOGNIZE ( ... ), and no statement
};

class Tokens {
public:
    // `text` must outlive the tokens. Throws on an unclosed quote, comment or bracket.
    explicit Tokens(std::string_view text, const LexerOptions& options = {});

    // Any index outside the text gives the end token.
    const Token& operator[](int index) const { return index >= 0 && index < size() ? tokens_[index] : end_; }
    int size() const { return static_cast<int>(tokens_.size()); }
    std::string_view text() const { return text_; }
    const Decoder& decoder() const { return decode_; }
    // The first token that begins at this byte offset or after it.
    int IndexAt(int location) const;
    // The next token at the same depth.
    int After(int index) const { return ((*this)[index].Opens() ? tokens_[index].partner : index) + 1; }

private:
    void PairBrackets();

    std::string_view text_;
    Decoder decode_;
    std::vector<Token> tokens_;
    Token end_;
};

// Tokens [begin, end).
struct TokenRange {
    int begin = 0;
    int end = 0;
};

// The base of a parser that reads a range of tokens from left to right.
class TokenReader {
protected:
    TokenReader(const Tokens& tokens, TokenRange range)
        : tokens_(tokens), at_(range.begin), end_(range.end) {}

    const Token& Peek(int ahead = 0) const { return tokens_[at_ + ahead]; }
    bool Accept(auto symbol_or_word) {
        const bool found = at_ < end_ && Peek().Is(symbol_or_word);
        at_ += found ? 1 : 0;
        return found;
    }

    const Tokens& tokens_;
    int at_;
    int end_;
};

// Throws "syntax error at or near" the token, with `hint`.
[[noreturn]] void ThrowSyntaxError(const Token& token, std::string hint);

std::string QuoteName(std::string_view name);

}  // namespace acer
