#include "pattern/text/lexer.h"

#include <algorithm>

#include "base/error.h"
#include "base/host.h"
#include "pattern/text/unicode_escapes.h"
#include "pattern/text/unicode_text.h"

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

// Follows the parentheses, to tell the scanner when it is inside a pattern. As in ClauseParser, the pattern
// is the first PATTERN ( ... ) directly inside a clause.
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
    bool after_dot_ = false;  // a dot came before previous_
};

class Scanner {
public:
    Scanner(std::string_view text, const LexerOptions& options)
        : text_(text), options_(options), tracker_(options.is_clause) {}

    Token Next() {
        SkipSpace();
        start_ = at_;
        const Token::Kind kind = Scan();
        ACER_ASSERT(kind == Token::Kind::kEnd || at_ > start_);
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

    // An ASCII character that is not a letter, a digit or an underscore counts as a symbol here.
    Glyph GlyphAt(size_t ahead) const {
        const char c = Peek(ahead);
        if (static_cast<unsigned char>(c) < 0x80 || !options_.decode) {
            return {IsLetter(c) || IsDigit(c) ? Character::Kind::kLetter : Character::Kind::kSymbol, 1};
        }
        host::PollInterrupts();
        const Character character = options_.decode(text_.substr(at_ + ahead));
        return {character.kind(), character.bytes};
    }

    static bool IsBlank(Glyph glyph) {
        return glyph.kind == Character::Kind::kBlank || glyph.kind == Character::Kind::kJoiner;
    }

    void SkipSpace() {
        while (at_ < text_.size()) {
            if (Peek() == ' ' || (Peek() >= '\t' && Peek() <= '\r')) {
                ++at_;
            } else if (const Glyph glyph = GlyphAt(0); IsBlank(glyph)) {
                at_ += glyph.bytes;
            } else if (Sees("--")) {
                SkipLineComment();
            } else if (Sees("/*")) {
                SkipComment();
            } else {
                break;
            }
        }
    }

    // Refuses text after a line break such as U+2028: an editor shows it on the next line, but to SQL it is
    // still part of the comment.
    void SkipLineComment() {
        const std::string_view comment = text_.substr(at_, text_.find_first_of("\r\n", at_) - at_);
        std::optional<PlacedCharacter> line_break;
        const auto is_swallowed = [&](const PlacedCharacter& placed) {
            if (!line_break && IsOddLineBreak(placed.character)) {
                line_break = placed;
            }
            return line_break && placed.character.kind() != Character::Kind::kBlank;
        };
        if (FindCharacter(comment, options_.decode, is_swallowed) && line_break) {
            throw Error(sqlstate::kSyntaxError,
                        "line break " + line_break->character.Name() + " does not end a -- comment")
                .At(static_cast<int>(at_ + line_break->offset))
                .Hint("Type an ordinary line break in its place, or remove it.");
        }
        at_ += comment.size();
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

    void SkipDigits(bool allow_underscores) {
        while (IsDigit(Peek()) || (allow_underscores && Peek() == '_')) {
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
            if (IsBlank(glyph) && !joins) {
                return;
            }
            after_letter = glyph.kind == Character::Kind::kLetter && !IsDigit(Peek());
            at_ += glyph.bytes;
        }
    }

    // Refuses another dialect's // comment or `name` at once, before a quote inside it can open a string.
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
            SkipDigits(false);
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

    // U&"...", with its UESCAPE '!' if it has one.
    Token::Kind ScanEscapedName() {
        const size_t start = start_;
        at_ += 2;
        SkipQuoted('"', false);
        const size_t end = at_;
        SkipSpace();
        const size_t word = at_;
        SkipWord();
        if (Token{Token::Kind::kWord, text_.substr(word, at_ - word)}.Is("uescape")) {
            SkipSpace();
            const char escape = Peek(1);
            if (Peek() != '\'' || Peek(2) != '\'' || Peek(3) == '\'' || escape <= ' ' || escape > '~' ||
                std::string_view("0123456789abcdef+'\"").find(ToLower(escape)) != std::string_view::npos) {
                throw Error(sqlstate::kSyntaxError, "invalid Unicode escape character")
                    .At(static_cast<int>(at_))
                    .Hint("Write one character in plain quotes, as in UESCAPE '!'.");
            }
            at_ += 3;
        } else {
            at_ = end;
        }
        start_ = start;
        if (!UnescapeName(text_.substr(start_, at_ - start_))) {
            throw Error(sqlstate::kSyntaxError, "invalid Unicode escape")
                .At(static_cast<int>(start_))
                .Hint("Write a character's number as \\XXXX or \\+XXXXXX.");
        }
        return Token::Kind::kQuotedName;
    }

    Token::Kind ScanNumber() {
        SkipDigits(true);
        if (Peek() == '.') {
            ++at_;
            SkipDigits(true);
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
        if (HasUnicodePrefix(text_.substr(at_), '\'')) {
            at_ += 2;
            SkipQuoted('\'', false);
            return Token::Kind::kString;
        }
        if (HasUnicodePrefix(text_.substr(at_), '"')) {
            return ScanEscapedName();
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

// A bracket outside ASCII is scanned as part of a word, so without this check the error could be far from it.
void RefuseLoneBracket(const Token& word, const Decoder& decode) {
    if (const auto bracket = word.IsUnquoted() ? FindLoneBracket(word.text, decode) : std::nullopt) {
        const std::string advice = bracket->character.Advice();
        throw Error(sqlstate::kSyntaxError,
                    "character " + std::string(word.text.substr(bracket->offset, bracket->character.bytes)) +
                        " (" + bracket->character.Name() + ") is not a bracket in SQL")
            .At(word.location + static_cast<int>(bracket->offset))
            .Hint(advice.empty() ? "Write ( and ) instead." : advice);
    }
}

bool BeginsWithMatchRecognize(Token word) {
    constexpr std::string_view kKeyword = "match_recognize";
    word.text = word.text.substr(0, kKeyword.size());
    return word.Is(kKeyword);
}

}  // namespace

bool Token::Is(std::string_view word) const {
    return kind == Kind::kWord && std::ranges::equal(text, word, {}, ToLower);
}

bool Token::IsAny(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words, [&](std::string_view word) { return Is(word); });
}

std::string Token::Name() const {
    if (kind == Kind::kQuotedName && HasUnicodePrefix(text, '"')) {
        return UnescapeName(text).value_or("");
    }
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
        if (BeginsWithMatchRecognize(end_) || (!tokens_.empty() && tokens_.back().Is("match_recognize"))) {
            RefuseLoneBracket(end_, decode_);
        }
        tokens_.push_back(end_);
    }
    PairBrackets();
}

int Tokens::IndexAt(int location) const {
    return static_cast<int>(std::ranges::lower_bound(tokens_, location, {}, &Token::location) -
                            tokens_.begin());
}

void Tokens::PairBrackets() {
    const auto blame_lone_bracket = [&] {
        for (const Token& token : tokens_) {
            RefuseLoneBracket(token, decode_);
        }
    };
    std::vector<int> open;
    for (int index = 0; index < size(); ++index) {
        Token& token = tokens_[index];
        if (token.Opens()) {
            open.push_back(index);
        } else if (token.Is(')') || token.Is(']')) {
            if (open.empty() || tokens_[open.back()].Is('(') != token.Is(')')) {
                blame_lone_bracket();
                ThrowSyntaxError(token, "It closes nothing that is open here.");
            }
            token.partner = open.back();
            tokens_[open.back()].partner = index;
            open.pop_back();
        }
    }
    if (!open.empty()) {
        blame_lone_bracket();
        const Token& token = tokens_[open.back()];
        throw Error(sqlstate::kSyntaxError, "\"" + std::string(token.text) + "\" is never closed")
            .At(token.location)
            .Hint(token.Is('(') ? "A \")\" is missing after this point."
                                : "A \"]\" is missing after this point.");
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
