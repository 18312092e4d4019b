// None of the clause's keywords is reserved, so a column may be called "pattern" or "measures". An
// expression therefore ends only where a whole section opening follows a complete operand.
#include "pattern/language/clause_parser.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "pattern/text/typed_text.h"

namespace acer {
namespace {

using Kind = PatternNode::Kind;

enum Section : uint8_t {
    kPartitionBy,
    kOrderBy,
    kMeasures,
    kRowsPerMatch,
    kAfterMatch,
    kSkipTill,
    kPreferLongest,
    kPattern,
    kWithin,
    kSubset,
    kDefine,
    kOptions,
    kNoSection,
};

constexpr std::string_view kLongestMatchOption = "use_longest_match";

constexpr const char* kSectionsHint =
    "The clause has PARTITION BY, ORDER BY, MEASURES, ONE ROW or ALL ROWS PER MATCH, AFTER MATCH SKIP, "
    "SKIP TILL, PREFER LONGEST, PATTERN, WITHIN, SUBSET and DEFINE, each at most once.";

class ClauseParser : TokenReader {
public:
    ClauseParser(const Tokens& tokens, TokenRange range, const BoundParameter& parameter)
        : TokenReader(tokens, range), parameter_(parameter) {
        locations_.fill(-1);
    }

    Clause ParseTyped() {
        ParseSections();
        for (const Token& mention : mentions_) {
            if (std::ranges::count(clause_.definitions, mention.Name(), &Clause::Named::name) == 0) {
                CheckWildcard(tokens_, mention);
            }
        }
        return Finish();
    }

    Pattern ParseStored() {
        ParseSections();
        return Finish().pattern;
    }

private:
    void ParseSections() {
        while (at_ < end_) {
            const Section section = SectionAt(at_);
            if (section == kNoSection || Has(section)) {
                ThrowStray();
            }
            locations_[section] = Peek().location;
            ParseSection(section);
        }
    }

    Clause Finish() {
        if (!Has(kPattern)) {
            throw Error(sqlstate::kSyntaxError, "MATCH_RECOGNIZE requires a PATTERN")
                .At(Peek().location)
                .Hint("Add one before DEFINE, in parentheses, such as PATTERN (A B+).");
        }
        if (Has(kWithin) && !Has(kOrderBy)) {
            throw Error(sqlstate::kSyntaxError, "WITHIN requires ORDER BY")
                .At(locations_[kWithin])
                .Hint("Add ORDER BY with the time column first: the window is measured on it.");
        }
        if (pattern().strategy != Strategy::kContiguous && !Has(kAfterMatch)) {
            pattern().resume = Resume::kEveryMatch;
        }
        ResolveNames();
        CheckOperators(pattern().root);
        CheckNegations(pattern());
        if (Has(kPreferLongest) && Has(kOptions) && !pattern().prefers_longest) {
            throw Error(sqlstate::kSyntaxError, "PREFER LONGEST contradicts use_longest_match = FALSE")
                .At(locations_[kOptions])
                .Hint("Leave one of them out.");
        }
        pattern().prefers_longest |= Has(kPreferLongest);
        return std::move(clause_);
    }

    Pattern& pattern() { return clause_.pattern; }
    bool Has(Section section) const { return locations_[section] >= 0; }

    void Expect(std::initializer_list<std::string_view> words, const char* hint) {
        for (const std::string_view word : words) {
            if (!Accept(word)) {
                ThrowSyntaxError(Peek(), hint);
            }
        }
    }

    const Token& ExpectName(const char* hint) {
        if (at_ >= end_ || !Peek().IsName()) {
            ThrowSyntaxError(Peek(), hint);
        }
        CheckNewName(tokens_, Peek());
        return tokens_[at_++];
    }

    [[noreturn]] void ThrowStray() const {
        if (Peek().IsAny({"initial", "seek"})) {
            ThrowSyntaxError(Peek(),
                             "INITIAL and SEEK belong to row patterns in windows. Leave the word out.");
        }
        if (Peek().Is("pattern") && !Has(kPattern)) {
            ThrowSyntaxError(Peek(1), "Put the pattern in parentheses, as in PATTERN (A B+).");
        }
        ThrowSyntaxError(Peek(), kSectionsHint);
    }

    Section SectionAt(int index) const {
        const Token& word = tokens_[index];
        const Token& next = tokens_[index + 1];
        const bool assigns = tokens_[index + 2].Is('=') || tokens_[index + 2].Is("as");
        if (next.Is("by") && word.IsAny({"partition", "order"})) {
            return word.Is("order") ? kOrderBy : kPartitionBy;
        }
        if (word.IsAny({"one", "all"}) && next.IsAny({"row", "rows"})) {
            return kRowsPerMatch;
        }
        if (word.Is("after") && next.Is("match")) {
            return kAfterMatch;
        }
        if (word.Is("skip") && next.Is("till")) {
            return kSkipTill;
        }
        if (word.Is("prefer") && next.Is("longest")) {
            return kPreferLongest;
        }
        if (word.Is("pattern") && next.Is('(')) {
            return kPattern;
        }
        if (word.Is("options") && next.Is('(') && tokens_[index + 2].IsName() && Has(kPattern) &&
            (tokens_[index + 2].Is(kLongestMatchOption) || tokens_[index + 3].Is('='))) {
            return kOptions;
        }
        if (word.IsAny({"subset", "define"}) && next.IsName() && (assigns || Has(kPattern))) {
            return word.Is("subset") ? kSubset : kDefine;
        }
        if (word.Is("within") && !next.Is("group") && Has(kPattern)) {
            return kWithin;
        }
        return word.Is("measures") && !Has(kMeasures) ? kMeasures : kNoSection;
    }

    TokenRange ParseExpression() {
        const int begin = at_;
        while (at_ < end_ && !Peek().Is(',')) {
            const Section section = SectionAt(at_);
            // These keywords could name a column or a function; the others are never part of an expression.
            const bool operand = section == kMeasures || section == kWithin || section == kSubset ||
                                 section == kDefine || section == kOptions || section == kPreferLongest ||
                                 (section == kPattern && Has(kPattern));
            if (section != kNoSection && !(operand && (at_ == begin || ExpectsOperand(Peek(-1))))) {
                break;
            }
            at_ = tokens_.After(at_);
        }
        const bool dangles =
            Peek(-1).kind == Token::Kind::kSymbol && ExpectsOperand(Peek(-1)) && !Peek(-2).Is('.');
        if (at_ == begin || dangles) {
            ThrowSyntaxError(Peek(), "An expression is missing here.");
        }
        return {begin, at_};
    }

    void ParseSection(Section section) {
        if (section == kRowsPerMatch) {
            ParseRowsPerMatch();
            return;
        }
        const bool two_words = section == kPartitionBy || section == kOrderBy || section == kAfterMatch ||
                               section == kSkipTill || section == kPreferLongest;
        at_ += two_words ? 2 : 1;
        if (section == kAfterMatch) {
            ParseAfterMatch();
        } else if (section == kSkipTill) {
            pattern().strategy = Peek().Is("any") ? Strategy::kAnyMatch : Strategy::kNextMatch;
            Expect({Peek().Is("any") ? "any" : "next", "match"},
                   "Write SKIP TILL NEXT MATCH or SKIP TILL ANY MATCH.");
        } else if (section == kPattern) {
            const TokenRange inside{at_ + 1, Peek().partner};
            CheckPatternNames(tokens_, inside);
            mentions_ = ParsePattern(tokens_, inside, parameter_, pattern());
            at_ = tokens_.After(at_);
        } else if (section == kOptions) {
            ParseOptions();
        } else if (section == kWithin) {
            clause_.within = ParseExpression();
        } else if (section != kPreferLongest) {
            do {
                ParseListItem(section);
            } while (Accept(','));
        }
    }

    void ParseListItem(Section section) {
        if (section == kPartitionBy) {
            ParsePartitionKey();
        } else if (section == kOrderBy) {
            ParseOrderKey();
        } else if (section == kMeasures) {
            ParseMeasure();
        } else if (section == kSubset) {
            ParseSubset();
        } else {
            const char* hint = "Write DEFINE A AS condition, B AS condition.";
            defined_.push_back(&ExpectName(hint));
            Expect({"as"}, hint);
            clause_.definitions.push_back({defined_.back()->Name(), ParseExpression()});
        }
    }

    void ParseOptions() {
        const char* hint = "The only option is use_longest_match, as in OPTIONS (use_longest_match = TRUE).";
        ++at_;
        Expect({kLongestMatchOption}, hint);
        pattern().prefers_longest = Peek(1).Is("true");
        if (!Accept('=') || !(Accept("true") || Accept("false")) || !Accept(')')) {
            ThrowSyntaxError(Peek(), hint);
        }
    }

    void ParsePartitionKey() {
        Clause::Named key{"", ParseExpression()};
        const int as = key.expression.end - 2;
        const Token& name = tokens_[as + 1];
        if (as > key.expression.begin && tokens_[as].Is("as") && !tokens_[as - 1].Is('.') && name.IsName() &&
            !name.Name().empty()) {
            CheckNewName(tokens_, name);
            key = {name.Name(), {key.expression.begin, as}};
        }
        clause_.partition_by.push_back(std::move(key));
    }

    void ParseOrderKey() {
        Clause::OrderKey key{.expression = ParseExpression()};
        int& end = key.expression.end;
        auto ends_with = [&](int back, std::initializer_list<std::string_view> words) {
            return end - back > key.expression.begin && tokens_[end - back].IsAny(words) &&
                   !tokens_[end - back - 1].Is('.');
        };
        const Token* nulls = nullptr;
        if (ends_with(2, {"nulls"}) && ends_with(1, {"first", "last"})) {
            nulls = &tokens_[end - 1];
            end -= 2;
        }
        if (ends_with(1, {"asc", "desc"})) {
            key.descending = tokens_[--end].Is("desc");
        }
        key.nulls_first = nulls != nullptr ? nulls->Is("first") : key.descending;
        clause_.order_by.push_back(key);
    }

    void ParseMeasure() {
        TokenRange range = ParseExpression();
        const Token& name = tokens_[--range.end];
        const bool has_as = tokens_[range.end - 1].Is("as") && !tokens_[range.end - 2].Is('.');
        range.end -= has_as ? 1 : 0;
        if (range.end <= range.begin || !name.IsName() || name.Name().empty() ||
            (!has_as && (name.Is("end") || ExpectsOperand(tokens_[range.end - 1])))) {
            throw Error(sqlstate::kSyntaxError, "measure has no name")
                .At(tokens_[range.begin].location)
                .Hint("Write each measure as an expression and a name, such as A.price AS start_price.");
        }
        CheckNewName(tokens_, name);
        clause_.measures.push_back({name.Name(), range});
    }

    void ParseRowsPerMatch() {
        const char* hint = "Write ONE ROW PER MATCH or ALL ROWS PER MATCH.";
        if (Accept("one")) {
            Expect({"row", "per", "match"}, hint);
            return;
        }
        Expect({"all", "rows", "per", "match"}, hint);
        hint = "Write SHOW EMPTY MATCHES, OMIT EMPTY MATCHES or WITH UNMATCHED ROWS.";
        pattern().output = Peek().Is("omit") ? Output::kOmitEmpty : Output::kShowEmpty;
        if (Accept("show") || Accept("omit")) {
            Expect({"empty", "matches"}, hint);
        } else if (Accept("with")) {
            Expect({"unmatched", "rows"}, hint);
            pattern().output = Output::kWithUnmatched;
        }
    }

    void ParseAfterMatch() {
        const char* hint = "Write AFTER MATCH SKIP PAST LAST ROW, TO NEXT ROW, TO FIRST A or TO LAST A.";
        Expect({"skip"}, hint);
        if (Accept("past")) {
            Expect({"last", "row"}, hint);
            return;
        }
        Expect({"to"}, hint);
        if (Peek().Is("next") && Peek(1).Is("row")) {
            at_ += 2;
            pattern().resume = Resume::kNextRow;
            return;
        }
        pattern().resume = Resume::kLastOf;
        if (Peek().IsAny({"first", "last"}) && Peek(1).IsName() && SectionAt(at_ + 1) == kNoSection) {
            pattern().resume = tokens_[at_++].Is("first") ? Resume::kFirstOf : Resume::kLastOf;
        }
        resume_target_ = &ExpectName(hint);
    }

    void ParseSubset() {
        const char* hint = "Write SUBSET U = (A, B).";
        std::vector<const Token*>& names = subsets_.emplace_back(1, &ExpectName(hint));
        if (!Accept('=') || !Accept('(')) {
            ThrowSyntaxError(Peek(), hint);
        }
        do {
            names.push_back(&ExpectName(hint));
        } while (Accept(','));
        if (!Accept(')')) {
            ThrowSyntaxError(Peek(), hint);
        }
    }

    VariableSet Lookup(const Token& token, bool allow_subset) {
        const std::string name = token.Name();
        const auto set = name.empty() ? std::nullopt : pattern().Resolve(name);
        if (!set ||
            !(allow_subset || pattern().FindVariable(name, false) || pattern().FindVariable(name, true))) {
            pattern().ThrowUnknownVariable(name, token.location);
        }
        return *set;
    }

    void ResolveNames() {
        for (const std::vector<const Token*>& names : subsets_) {
            Subset subset{names[0]->Name(), {}};
            if (pattern().Resolve(subset.name)) {
                throw Error(sqlstate::kDuplicateObject, "name \"" + subset.name + "\" is already in use")
                    .At(names[0]->location)
                    .Hint("Give the subset a name that no variable or other subset has.");
            }
            for (size_t i = 1; i < names.size(); ++i) {
                subset.members |= Lookup(*names[i], false);
            }
            pattern().subsets.push_back(std::move(subset));
        }
        VariableSet defined;
        for (const Token* name : defined_) {
            const VariableSet variable = Lookup(*name, false);
            if ((defined & variable).any()) {
                throw Error(sqlstate::kDuplicateObject, "variable \"" + name->Name() + "\" is defined twice")
                    .At(name->location)
                    .Hint("Join its conditions with AND.");
            }
            defined |= variable;
        }
        if (resume_target_ != nullptr) {
            Lookup(*resume_target_, true);
            pattern().resume_target = resume_target_->Name();
        }
    }

    void CheckOperators(const PatternNode& node) {
        const bool skips = pattern().strategy != Strategy::kContiguous;
        const bool unmatched = pattern().output == Output::kWithUnmatched;
        auto refuse = [](const char* message, int location, const char* hint) {
            throw Error(sqlstate::kSyntaxError, message).At(location).Hint(hint);
        };
        if (skips && unmatched) {
            refuse("WITH UNMATCHED ROWS cannot be used with SKIP TILL", locations_[kRowsPerMatch],
                   "Join the matches back to the source to find the rows that are in none.");
        } else if (skips && (node.kind == Kind::kStart || node.kind == Kind::kEnd)) {
            refuse("anchors cannot be used with SKIP TILL", node.location,
                   "Test for a partition's edge in DEFINE, with PREV(...) IS NULL or NEXT(...) IS NULL.");
        } else if (skips && node.kind == Kind::kExclusion) {
            refuse("exclusion cannot be used with SKIP TILL", node.location,
                   "Filter the output on CLASSIFIER() instead.");
        } else if (unmatched && node.kind == Kind::kExclusion) {
            refuse("exclusion cannot be used with WITH UNMATCHED ROWS", node.location,
                   "Filter the output on CLASSIFIER() instead.");
        } else if (!skips && node.kind == Kind::kNegation) {
            refuse("NOT in a pattern requires SKIP TILL", node.location,
                   "Add SKIP TILL NEXT MATCH or SKIP TILL ANY MATCH before PATTERN.");
        }
        for (const PatternNode& child : node.children) {
            CheckOperators(child);
        }
    }

    const BoundParameter& parameter_;
    Clause clause_;
    std::array<int, kNoSection> locations_{};  // by section: its byte offset, or -1
    std::vector<Token> mentions_;              // of variables, in the pattern
    std::vector<const Token*> defined_;
    std::vector<std::vector<const Token*>> subsets_;  // each a name, then its members
    const Token* resume_target_ = nullptr;
};

}  // namespace

Clause ParseClause(const Tokens& tokens, TokenRange range, const BoundParameter& parameter) {
    return ClauseParser(tokens, range, parameter).ParseTyped();
}

Pattern ParsePatternOnly(std::string_view text) {
    const Tokens tokens(text, {.decode = nullptr, .is_clause = true});
    const BoundParameter no_parameters = [](const Token&) { return -1; };
    return ClauseParser(tokens, {0, tokens.size()}, no_parameters).ParseStored();
}

bool ExpectsOperand(const Token& token) {
    if (token.kind == Token::Kind::kSymbol) {
        return !token.Is(')') && !token.Is(']');
    }
    return token.IsAny(
        {"and", "or", "not", "as", "case", "when", "then", "else", "between", "like", "ilike", "from", "to"});
}

}  // namespace acer
