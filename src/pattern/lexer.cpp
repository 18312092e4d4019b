#include "pattern/lexer.h"

#include <algorithm>

#include "base/error.h"
#include "base/host.h"

namespace acer {
namespace {

char ToLower(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

bool IsDigit(char c) {
    return c >= '0' && c <= '9';
}

bool IsLetter(char c) {
    return (ToLower(c) >= 'a' && ToLower(c) <= 'z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

// Follows the brackets, to tell the scanner when it is inside a pattern. As to the clause's parser, that is
// the first PATTERN ( ... ) which stands directly in a clause.
class PatternTracker {
public:
    explicit PatternTracker(bool is_clause)
        : places_{is_clause ? Place::kBeforePattern : Place::kElsewhere} {}

    bool in_pattern() const { return places_.back() == Place::kPattern; }

    void Pass(const Token& token) {
        if (token.Is('(')) {
            places_.push_back(Enter());
        } else if (token.Is(')') && places_.size() > 1) {
            places_.pop_back();
        }
        after_dot_ = previous_.Is('.');
        previous_ = token;
    }

private:
    enum class Place : uint8_t { kElsewhere, kBeforePattern, kPattern };

    Place Enter() {
        if (places_.back() == Place::kBeforePattern && previous_.Is("pattern")) {
            places_.back() = Place::kElsewhere;
            return Place::kPattern;
        }
        if (in_pattern() || previous_.kind == Token::Kind::kEnd) {
            return places_.back();
        }
        return previous_.Is("match_recognize") && !after_dot_ ? Place::kBeforePattern : Place::kElsewhere;
    }

    std::vector<Place> places_;
    Token previous_;
    bool after_dot_ = false;  // previous_ is
};

class Scanner {
public:
    Scanner(std::string_view text, const LexerOptions& options)
        : text_(text), options_(options), tracker_(options.is_clause) {}

    Token Next() {
        SkipSpace();
        start_ = at_;
        const Token::Kind kind = Scan();
        const Token token{
            .kind = kind, .text = text_.substr(start_, at_ - start_), .location = static_cast<int>(start_)};
        tracker_.Pass(token);
        return token;
    }

private:
    char Peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
    bool Sees(std::string_view prefix) const { return text_.substr(at_).starts_with(prefix); }

    [[noreturn]] void ThrowUnterminated(const std::string& what, std::string_view closer) const {
        throw Error(sqlstate::kSyntaxError, "unterminated " + what)
            .At(static_cast<int>(start_))
            .Hint("Close it with " + std::string(closer) + ".");
    }

    struct Glyph {
        Character::Kind kind;
        size_t bytes;
    };

    // Whatever in ASCII cannot go on a word is a symbol here.
    Glyph GlyphAt(size_t ahead) const {
        const char c = Peek(ahead);
        if (static_cast<unsigned char>(c) < 0x80 || !options_.decode) {
            return {IsLetter(c) || IsDigit(c) ? Character::Kind::kLetter : Character::Kind::kSymbol, 1};
        }
        host::PollInterrupts();
        const Character character = options_.decode(text_.substr(at_ + ahead));
        return {character.kind(), character.bytes};
    }

    static bool ShowsNothing(Glyph glyph) {
        return glyph.kind == Character::Kind::kBlank || glyph.kind == Character::Kind::kJoiner;
    }

    void SkipSpace() {
        while (at_ < text_.size()) {
            if (Peek() == ' ' || (Peek() >= '\t' && Peek() <= '\r')) {
                ++at_;
            } else if (const Glyph glyph = GlyphAt(0); ShowsNothing(glyph)) {
                at_ += glyph.bytes;
            } else if (Sees("--")) {
                at_ = std::min(text_.size(), text_.find_first_of("\r\n", at_));
            } else if (Sees("/*")) {
                SkipComment();
            } else {
                break;
            }
        }
    }

    void SkipComment() {
        start_ = at_;
        int64_t depth = 0;
        do {
            if (at_ >= text_.size()) {
                ThrowUnterminated("/* comment", "*/");
            }
            const int change = Sees("/*") ? 1 : Sees("*/") ? -1 : 0;
            depth += change;
            at_ += change == 0 ? 1 : 2;
        } while (depth > 0);
    }

    void SkipQuoted(char quote, bool escapes) {
        for (++at_; at_ < text_.size(); ++at_) {
            if ((escapes && Peek() == '\\') || (Peek() == quote && Peek(1) == quote)) {
                ++at_;
            } else if (Peek() == quote) {
                ++at_;
                return;
            }
        }
        ThrowUnterminated(quote == '"' ? "quoted identifier" : "quoted string", std::string_view(&quote, 1));
    }

    void SkipDigits() {
        while (IsDigit(Peek())) {
            ++at_;
        }
    }

    void SkipGroupedDigits() {
        while (IsDigit(Peek()) || Peek() == '_') {
            ++at_;
        }
    }

    // A symbol outside ASCII stays in the word, since a column's name may have one.
    void SkipWord() {
        for (bool after_letter = false; IsLetter(Peek()) || IsDigit(Peek()) || Peek() == '$';) {
            const Glyph glyph = GlyphAt(0);
            const bool joins = glyph.kind == Character::Kind::kJoiner && after_letter &&
                               IsLetter(Peek(glyph.bytes)) &&
                               GlyphAt(glyph.bytes).kind == Character::Kind::kLetter;
            if (ShowsNothing(glyph) && !joins) {
                return;
            }
            after_letter = glyph.kind == Character::Kind::kLetter && !IsDigit(Peek());
            at_ += glyph.bytes;
        }
    }

    // Refuses `characters` here, before a quote in the comment or the name that they open can mislead us.
    void RefuseForeign(const char* characters, bool& is_operator, const char* message,
                       const char* hint) const {
        if (is_operator || !Sees(characters) || Sees("//*")) {
            return;
        }
        is_operator = options_.some_operator_has && options_.some_operator_has(characters);
        if (!is_operator) {
            throw Error(sqlstate::kSyntaxError, message).At(static_cast<int>(at_)).Hint(hint);
        }
    }

    Token::Kind ScanDollar() {
        ++at_;
        if (IsDigit(Peek())) {
            SkipDigits();
            return Token::Kind::kParameter;
        }
        size_t length = 0;
        while (IsLetter(Peek(length)) || IsDigit(Peek(length))) {
            ++length;
        }
        if (Peek(length) != '$' || tracker_.in_pattern()) {
            return Token::Kind::kSymbol;
        }
        const std::string_view tag = text_.substr(start_, length + 2);
        const size_t closer = text_.find(tag, start_ + tag.size());
        if (closer == std::string_view::npos) {
            ThrowUnterminated("dollar-quoted string", tag);
        }
        at_ = closer + tag.size();
        return Token::Kind::kString;
    }

    Token::Kind ScanNumber() {
        SkipGroupedDigits();
        if (Peek() == '.') {
            ++at_;
            SkipGroupedDigits();
        }
        if (ToLower(Peek()) == 'e' && (Peek(1) == '+' || Peek(1) == '-') && IsDigit(Peek(2))) {
            at_ += 2;
        }
        // An exponent, the rest of 0x1F, or junk for the server to refuse. It is never a name of its own.
        SkipWord();
        return Token::Kind::kNumber;
    }

    Token::Kind Scan() {
        const char c = Peek();
        if (at_ >= text_.size()) {
            return Token::Kind::kEnd;
        }
        if (c == '\'' || (ToLower(c) == 'e' && Peek(1) == '\'')) {
            at_ += c == '\'' ? 0 : 1;
            SkipQuoted('\'', c != '\'' || options_.backslash_escapes);
            return Token::Kind::kString;
        }
        if (c == '"') {
            SkipQuoted('"', false);
            return Token::Kind::kQuotedName;
        }
        if (c == '$') {
            return ScanDollar();
        }
        if (IsDigit(c)) {
            return ScanNumber();
        }
        if (IsLetter(c)) {
            SkipWord();
            return Token::Kind::kWord;
        }
        if (c < ' ' || c == '\x7F') {
            throw Error(sqlstate::kSyntaxError, "text has the control character " + Character{c}.Name())
                .At(static_cast<int>(at_))
                .Hint("Remove it. A terminal's colour codes begin with one.");
        }
        RefuseForeign("//", slashes_are_operator_, "// does not begin a comment in SQL",
                      "Begin a comment with --, or put it between /* and */.");
        RefuseForeign("`", backtick_is_operator_, "backticks do not quote a name in PostgreSQL",
                      "Quote a name with double quotes. If the backticks fence the whole text, remove them.");
        ++at_;
        return Token::Kind::kSymbol;
    }

    std::string_view text_;
    const LexerOptions& options_;
    PatternTracker tracker_;
    bool slashes_are_operator_ = false;
    bool backtick_is_operator_ = false;
    size_t start_ = 0;
    size_t at_ = 0;
};

}  // namespace

bool Token::Is(std::string_view word) const {
    return kind == Kind::kWord && std::ranges::equal(text, word, {}, ToLower);
}

bool Token::IsAny(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words, [&](std::string_view word) { return Is(word); });
}

std::string Token::Name() const {
    std::string name;
    if (kind != Kind::kQuotedName) {
        std::ranges::transform(text, std::back_inserter(name), ToLower);
        return name;
    }
    for (size_t i = 1; i + 1 < text.size(); i += text[i] == '"' ? 2 : 1) {
        name += text[i];
    }
    return name;
}

Tokens::Tokens(std::string_view text, const LexerOptions& options) : text_(text), decode_(options.decode) {
    Scanner scanner(text, options);
    for (end_ = scanner.Next(); end_.kind != Token::Kind::kEnd; end_ = scanner.Next()) {
        host::PollInterrupts();
        tokens_.push_back(end_);
    }
    PairBrackets();
}

int Tokens::IndexAt(int location) const {
    return static_cast<int>(std::ranges::lower_bound(tokens_, location, {}, &Token::location) -
                            tokens_.begin());
}

void Tokens::PairBrackets() {
    std::vector<int> open;
    for (int index = 0; index < size(); ++index) {
        Token& token = tokens_[index];
        if (token.Opens()) {
            open.push_back(index);
        } else if (token.Is(')') || token.Is(']')) {
            if (open.empty() || tokens_[open.back()].Is('(') != token.Is(')')) {
                ThrowSyntaxError(token, "It closes nothing that is open here.");
            }
            token.partner = open.back();
            tokens_[open.back()].partner = index;
            open.pop_back();
        }
    }
    if (!open.empty()) {
        const Token& token = tokens_[open.back()];
        throw Error(sqlstate::kSyntaxError, "\"" + std::string(token.text) + "\" is never closed")
            .At(token.location)
            .Hint(std::string("A \"") + (token.Is('(') ? ')' : ']') + "\" is missing after this point.");
    }
}

void ThrowSyntaxError(const Token& token, std::string hint) {
    const std::string where =
        token.kind == Token::Kind::kEnd ? "end of input" : "or near \"" + std::string(token.text) + "\"";
    throw Error(sqlstate::kSyntaxError, "syntax error at " + where).At(token.location).Hint(std::move(hint));
}

std::string QuoteName(std::string_view name) {
    std::string quoted = "\"";
    for (const char c : name) {
        quoted.append(c == '"' ? 2 : 1, c);
    }
    return quoted + '"';
}

}  // namespace acer
