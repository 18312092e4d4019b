#include "pattern/language/pattern_parser.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/host.h"
#include "pattern/language/shape.h"

namespace acer {
namespace {

using Kind = PatternNode::Kind;

constexpr size_t kMaxNameBytes = 63;  // PostgreSQL would cut a longer name where an expression uses it

PatternNode Simplified(PatternNode node) {
    return node.children.size() == 1 ? std::move(node.children[0]) : std::move(node);
}

// Reads 1000, 1_000, 0x3E8, 0o1750 or 0b11_1110_1000. None if the number is no integer, or too large.
std::optional<int64_t> IntegerValue(const Token& number) {
    std::string digits = number.Name();
    if (digits.ends_with('_') || digits.find("__") != std::string::npos) {
        return std::nullopt;
    }
    const int base = digits.starts_with("0x")   ? 16
                     : digits.starts_with("0o") ? 8
                     : digits.starts_with("0b") ? 2
                                                : 10;
    digits.erase(0, base == 10 ? 0 : 2);
    std::erase(digits, '_');
    int64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, value, base);
    return stop == end && error == std::errc() ? std::optional(value) : std::nullopt;
}

class PatternParser : TokenReader {
public:
    PatternParser(const Tokens& tokens, TokenRange range, const BoundParameter& parameter, Pattern& pattern)
        : TokenReader(tokens, range), parameter_(parameter), pattern_(pattern) {}

    std::vector<Token> Parse() && {
        PatternNode root = ParseAlternation(0);
        if (at_ != end_) {
            ThrowUnexpected();
        }
        if (root.kind == Kind::kSequence) {
            pattern_.root = std::move(root);
        } else {
            pattern_.root.children.push_back(std::move(root));
        }
        return std::move(mentions_);
    }

private:
    void Expect(char symbol) {
        if (!Accept(symbol)) {
            ThrowUnexpected();
        }
    }

    [[noreturn]] void ThrowUnexpected() const {
        const Token& token = Peek();
        if (token.Is('-') && Peek(1).Is('>')) {
            ThrowSyntaxError(token, "For \"followed by\", write A B and add SKIP TILL NEXT MATCH.");
        }
        if (token.Is('[') || token.Is('!') || token.Is('~')) {
            ThrowSyntaxError(token, "To forbid an event, write NOT before its variable, under SKIP TILL.");
        }
        if (token.Is('&')) {
            ThrowSyntaxError(token, "For events in any order, write PERMUTE(A, B).");
        }
        if (token.Is('*') || token.Is('+') || token.Is('?') || token.Is('{')) {
            ThrowSyntaxError(token, "A quantifier follows a variable or a group, and takes no second one.");
        }
        ThrowSyntaxError(token,
                         "A pattern has variables separated by spaces, quantifiers, |, ( ) and PERMUTE.");
    }

    PatternNode ParseAlternation(int depth) {
        if (depth > kMaxNesting) {
            throw Error(sqlstate::kStatementTooComplex, "pattern is nested too deeply")
                .At(Peek().location)
                .Hint("A pattern may nest " + std::to_string(kMaxNesting) + " levels deep.");
        }
        PatternNode node{.kind = Kind::kAlternation, .location = Peek().location};
        do {
            if (Peek(-1).Is('|') && Peek().Is('|') && Peek(-1).location + 1 == Peek().location) {
                ThrowSyntaxError(Peek(), "For either of two variables, write A | B, with one bar.");
            }
            const bool empty = !AtPrimary() && (Peek().Is('|') || !node.children.empty());
            node.children.push_back(empty ? PatternNode{.location = Peek().location} : ParseSequence(depth));
        } while (Accept('|'));
        return Simplified(std::move(node));
    }

    bool AtPrimary() const {
        const Token& token = Peek();
        return at_ < end_ && (token.IsName() || token.Is('(') || token.Is('^') || token.Is('$') ||
                              (token.Is('{') && Peek(1).Is('-')));
    }

    PatternNode ParseSequence(int depth) {
        PatternNode node{.kind = Kind::kSequence, .location = Peek().location};
        if (!AtPrimary()) {
            ThrowUnexpected();
        }
        while (AtPrimary()) {
            host::PollInterrupts();
            node.children.push_back(Peek().Is("not") ? ParseNegation() : ParsePrimary(depth, node));
            ParseQuantifier(node.children.back());
        }
        return Simplified(std::move(node));
    }

    PatternNode ParseNegation() {
        const Token& keyword = tokens_[at_++];
        if (at_ == end_ || !Peek().IsName()) {
            ThrowSyntaxError(Peek(), "NOT takes one variable. For several, write NOT A NOT B.");
        }
        return {
            .kind = Kind::kNegation, .location = keyword.location, .variable = Declare(tokens_[at_++], true)};
    }

    PatternNode ParsePrimary(int depth, PatternNode& sequence) {
        Token token = tokens_[at_++];
        PatternNode node{.location = token.location};
        if (token.Is('^') || token.Is('$')) {
            node.kind = token.Is('^') ? Kind::kStart : Kind::kEnd;
        } else if (token.Is('(')) {
            if (!Accept(')')) {
                node = ParseAlternation(depth + 1);
                Expect(')');
            }
        } else if (token.Is('{')) {
            Expect('-');
            node.kind = Kind::kExclusion;
            node.children.push_back(ParseAlternation(depth + 1));
            Expect('-');
            Expect('}');
        } else if (token.Is("permute") && Accept('(')) {
            node.kind = Kind::kPermutation;
            do {
                node.children.push_back(ParseAlternation(depth + 1));
            } while (Accept(','));
            Expect(')');
        } else if (token.kind == Token::Kind::kWord && token.text.ends_with('$')) {
            // SQL allows $ in a name, but here B$ is B and the anchor.
            token.text = token.text.substr(0, token.text.find_last_not_of('$') + 1);
            if (token.Is("not")) {
                ThrowSyntaxError(token, "NOT is followed by a variable.");
            }
            sequence.children.push_back({Kind::kVariable, token.location, Declare(token, false)});
            node.kind = Kind::kEnd;
        } else {
            node.kind = Kind::kVariable;
            node.variable = Declare(token, false);
        }
        return node;
    }

    void ParseQuantifier(PatternNode& body) {
        const Token& token = Peek();
        PatternNode node{.kind = Kind::kRepetition, .location = token.location, .min = 0, .max = kUnbounded};
        if (Accept('+')) {
            node.min = 1;
        } else if (Accept('?')) {
            node.max = 1;
        } else if (!Peek(1).Is('-') && Accept('{')) {
            ParseBounds(node);
        } else if (!Accept('*')) {
            return;
        }
        if (body.kind == Kind::kNegation) {
            ThrowSyntaxError(token, "NOT takes no quantifier: it forbids every such row in its gap.");
        }
        node.greedy = !Accept('?');
        node.children.push_back(std::move(body));
        body = std::move(node);
    }

    void ParseBounds(PatternNode& node) {
        if (!Peek().Is(',')) {
            node.min = node.max = ParseBound();
        }
        if (Accept(',')) {
            node.max = Peek().Is('}') ? kUnbounded : ParseBound();
        }
        if (!Accept('}')) {
            ThrowSyntaxError(Peek(), "Write {n}, {n,}, {,m} or {n,m}.");
        }
        if (node.min > node.max) {
            throw Error(sqlstate::kSyntaxError, "quantifier's lower bound exceeds its upper bound")
                .At(node.location)
                .Hint("Write the smaller number first.");
        }
    }

    int64_t ParseBound() {
        const Token& token = tokens_[at_++];
        int64_t bound = -1;
        if (token.kind == Token::Kind::kParameter) {
            bound = parameter_(token);
        } else if (token.kind == Token::Kind::kNumber) {
            bound = IntegerValue(token).value_or(-1);
        } else {
            ThrowSyntaxError(token, "A quantifier's bound is a whole number or a parameter.");
        }
        if (bound < 0 || bound > INT32_MAX) {
            throw Error(sqlstate::kInvalidParameterValue, "quantifier bound is out of range")
                .At(token.location)
                .Hint("A bound is a whole number from 0 to " + std::to_string(INT32_MAX) + ".");
        }
        return bound;
    }

    VariableId Declare(const Token& token, bool negated) {
        mentions_.push_back(token);
        const std::string name = token.Name();
        if (const auto known = pattern_.FindVariable(name, negated)) {
            return *known;
        }
        if (name.empty() || name.size() > kMaxNameBytes) {
            ThrowSyntaxError(token,
                             "A variable's name has 1 to " + std::to_string(kMaxNameBytes) + " bytes.");
        }
        if (pattern_.variable_count() == kMaxVariables) {
            throw Error(sqlstate::kProgramLimitExceeded, "pattern has too many variables")
                .At(token.location)
                .Hint("A pattern may have " + std::to_string(kMaxVariables) + " variables.");
        }
        Variable variable{name, name, token.kind == Token::Kind::kQuotedName, negated};
        for (char& c : variable.label) {
            c = !variable.quoted && c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
        }
        pattern_.variables.push_back(std::move(variable));
        return pattern_.variable_count() - 1;
    }

    const BoundParameter& parameter_;
    Pattern& pattern_;
    std::vector<Token> mentions_;
};

// Returns a NOT that the node can pass while it takes no row, or null.
const PatternNode* CheckParts(const PatternNode& node) {
    const PatternNode* bare = node.kind == Kind::kNegation ? &node : nullptr;
    for (const PatternNode& child : node.children) {
        const PatternNode* own = CheckParts(child);
        if (own != nullptr && node.kind != Kind::kSequence) {
            const std::string part = node.kind == Kind::kAlternation   ? "a branch"
                                     : node.kind == Kind::kPermutation ? "a part of PERMUTE"
                                                                       : "a quantified group";
            throw Error(sqlstate::kSyntaxError, part + " can pass NOT without taking a row")
                .At(own->location)
                .Hint("Put the row that the gap leads to beside it, as in (NOT X B)?.");
        }
        bare = bare != nullptr ? bare : own;
    }
    return bare != nullptr && IsNullable(node) ? bare : nullptr;
}

}  // namespace

void CheckNegations(const Pattern& pattern) {
    const PatternNode* bare = CheckParts(pattern.root);
    if (bare != nullptr && std::ranges::all_of(pattern.variables, &Variable::negated)) {
        throw Error(sqlstate::kSyntaxError, "pattern has no variable without NOT")
            .At(bare->location)
            .Hint("Add the event that the absence is measured from, as in A NOT B.");
    }
}

std::vector<Token> ParsePattern(const Tokens& tokens, TokenRange range, const BoundParameter& parameter,
                                Pattern& pattern) {
    return range.begin == range.end ? std::vector<Token>()
                                    : PatternParser(tokens, range, parameter, pattern).Parse();
}

}  // namespace acer
