#include "pattern/language/rewriter.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/host.h"
#include "pattern/language/nfa.h"
#include "pattern/text/from_item.h"
#include "pattern/text/special_calls.h"
#include "pattern/text/typed_text.h"

namespace acer {
namespace {

class Rewriter {
public:
    Rewriter(const Tokens& tokens, const BoundParameter& parameter) : tokens_(tokens), parameter_(parameter) {
        for (int index = 0; index < tokens.size(); ++index) {
            if (tokens[index].Is("match_recognize") && tokens[index + 1].Is('(') &&
                !tokens[index - 1].Is('.')) {
                keywords_.emplace_back(FromItemStart(tokens, index), index);
            }
        }
        std::ranges::sort(keywords_);
    }

    RewrittenStatement Statement() && {
        Copy(WithoutSemicolons(), nullptr, 0);
        Insert("", tokens_[tokens_.size()]);
        return std::move(result_);
    }

    RewrittenStatement OneClause(std::string_view source) && {
        TokenRange range = WithoutSemicolons();
        // People paste the keyword and its parentheses too.
        const int open = range.begin + (tokens_[range.begin].Is("match_recognize") ? 1 : 0);
        if (tokens_[open].Is('(') && tokens_[open].partner == range.end - 1) {
            range = {open + 1, range.end - 1};
        }
        Insert("SELECT * FROM ", tokens_[range.begin]);
        WriteSubquery(
            range, [&] { result_.text += source; }, 0);
        result_.text += " matches";
        return std::move(result_);
    }

private:
    TokenRange WithoutSemicolons() const {
        TokenRange range{0, tokens_.size()};
        while (range.end > 0 && tokens_[range.end - 1].Is(';')) {
            --range.end;
        }
        return range;
    }

    int Here() const { return static_cast<int>(result_.text.size()); }

    // Appends text. An error in it is reported at the token `near` of the user's statement.
    void Insert(std::string_view text, const Token& near) {
        result_.origins.emplace_back(Here(), near.location);
        result_.text += text;
    }

    // Comments and odd spaces are dropped. A line break stays, since it joins two strings.
    void WriteSpaceBefore(int index) {
        const Token& previous = tokens_[index - 1];
        const size_t begin = index > 0 ? previous.location + previous.text.size() : 0;
        const std::string_view space = tokens_.text().substr(begin, tokens_[index].location - begin);
        if (!space.empty()) {
            result_.text += space.find_first_of("\r\n") != std::string_view::npos ? '\n' : ' ';
        }
    }

    void WriteSource(TokenRange range, int depth) {
        const Token& first = tokens_[range.begin];
        // A grouped query, as the lowered one is, may not read a recursive query directly.
        const bool alone = range.end == range.begin + 1;
        const bool aliased =
            tokens_[range.begin + 1].IsName() &&
            std::ranges::lower_bound(keywords_, std::pair(range.begin, 0))->second == range.end;
        if (first.IsName() && (alone || aliased) && NamesRecursiveQuery(tokens_, range.begin)) {
            Insert("(TABLE " + std::string(first.text) + ") ", first);
            range.begin += alone ? 0 : 1;
        }
        Copy(range, nullptr, depth);
    }

    // `clause` is the one whose expression this is, if any.
    void Copy(TokenRange range, const Clause* clause, int depth) {
        if (depth > kMaxNesting) {
            throw Error(sqlstate::kStatementTooComplex, "MATCH_RECOGNIZE is nested too deeply")
                .At(tokens_[range.begin].location)
                .Hint("Clauses and their expressions may nest " + std::to_string(kMaxNesting) +
                      " levels deep.");
        }
        for (int index = range.begin; index < range.end;) {
            host::PollInterrupts();
            WriteSpaceBefore(index);
            std::optional<int> next = RewriteSource(index, range.end, depth);
            if (!next && clause != nullptr) {
                next = RewriteExpression({index, range.end}, *clause, depth);
            }
            if (!next) {
                next = RewriteInterval(index);
            }
            if (!next) {
                Insert(tokens_[index].text, tokens_[index]);
            }
            if (!next && ClosesUnnamedSubquery(tokens_, index)) {
                result_.text += " subquery_" + std::to_string(++unnamed_) + ' ';
            }
            index = next.value_or(index + 1);
        }
    }

    // Each of the following writes the construct that starts at `index`, if it knows one, and returns
    // the token after it.

    std::optional<int> RewriteSource(int index, int end, int depth) {
        // Of several clauses that follow one source, the last is the outermost.
        const auto after = std::ranges::lower_bound(keywords_, std::pair(index, end));
        if (after == keywords_.begin() || std::prev(after)->first != index) {
            return std::nullopt;
        }
        const int keyword = std::prev(after)->second;
        if (index == keyword || index == 0) {
            ThrowSyntaxError(
                tokens_[keyword],
                "MATCH_RECOGNIZE follows a FROM item, as in SELECT * FROM events MATCH_RECOGNIZE (...).");
        }
        // A function in FROM is lateral without saying so.
        int name_end = index;
        while (tokens_[name_end].IsName() && tokens_[name_end + 1].Is('.')) {
            name_end += 2;
        }
        const bool lateral =
            tokens_[index].Is("lateral") || (tokens_[name_end].IsName() && tokens_[name_end + 1].Is('('));
        Insert(lateral ? " LATERAL " : " ", tokens_[index]);

        const int close = tokens_[keyword + 1].partner;
        const TokenRange source{index, keyword};
        CheckSourceAlias(source);
        if (!EndsFromItem(tokens_[close + 1]) && !tokens_[close + 1].Is("match_recognize")) {
            CheckAlias(tokens_, tokens_[close + 1].Is("as") ? close + 2 : close + 1);
        }
        auto write_source = [&] { WriteSource(source, depth + 1); };
        WriteSubquery({keyword + 2, close}, write_source, depth);
        if (close + 1 >= end || EndsFromItem(tokens_[close + 1])) {
            result_.text += " matches_" + std::to_string(++unnamed_);
        }
        result_.text += ' ';
        return close + 1;
    }

    void CheckSourceAlias(TokenRange source) const {
        const Token& last = tokens_[source.end - 1];
        const int alias = last.Is(')') ? last.partner - 1 : source.end - 1;
        const Token& before = tokens_[alias - 1];
        if (alias > source.begin && !before.Is('.') && !before.IsAny({"only", "lateral", "rows"}) &&
            !tokens_[alias].Is("match_recognize")) {
            CheckAlias(tokens_, alias);
        }
    }

    template <typename Source>
    void WriteSubquery(TokenRange range, Source write_source, int depth) {
        Clause parsed = ParseClause(tokens_, range, parameter_);
        // Compiled only to refuse a pattern that is too large, while the error can still point into the text.
        Compile(parsed.pattern);
        Insert("(SELECT ", tokens_[range.begin]);
        const Clause& clause = result_.clauses[Here()] = std::move(parsed);
        result_.text += QuoteName(kClauseMarker) + ".* FROM ";
        write_source();
        Insert(" GROUP BY true::boolean HAVING ROW(", tokens_[range.begin]);

        const Token* last = nullptr;
        auto write = [&](TokenRange expression, const Clause* scope) {
            if (last != nullptr) {
                Insert(",", *last);
            }
            Copy(expression, scope, depth + 1);
            last = &tokens_[expression.end];
        };
        for (const Clause::Named& key : clause.partition_by) {
            write(key.expression, nullptr);
        }
        for (const Clause::OrderKey& key : clause.order_by) {
            write(key.expression, nullptr);
        }
        for (const Clause::Named& measure : clause.measures) {
            write(measure.expression, &clause);
        }
        if (clause.within) {
            write(*clause.within, nullptr);
        }
        for (const Clause::Named& definition : clause.definitions) {
            write(definition.expression, &clause);
        }
        Insert(") OFFSET 0)", last != nullptr ? *last : tokens_[range.end]);
    }

    std::optional<int> RewriteExpression(TokenRange rest, const Clause& clause, int depth) {
        const int index = rest.begin;
        const Token& token = tokens_[index];
        const Token& next = tokens_[index + 1];
        if (OpensSubquery(tokens_, index)) {
            Copy({index, token.partner + 1}, nullptr, depth + 1);
            return token.partner + 1;
        }
        if (token.kind != Token::Kind::kWord || tokens_[index - 1].Is('.')) {
            return std::nullopt;
        }
        if (next.Is('.') && clause.pattern.Resolve(token.Name())) {
            // The variable may be named like a keyword.
            Insert(QuoteName(token.Name()), token);
            return index + 1;
        }
        if (token.IsAny({"running", "final"}) && StartsCall(index + 1)) {
            WriteSpaceBefore(index + 1);
            result_.calls[Here()].scope =
                token.Is("final") ? CallNote::Scope::kFinal : CallNote::Scope::kRunning;
            if (const auto after = RewriteCall({index + 1, rest.end}, clause, depth)) {
                return after;
            }
            Insert(next.text, next);
            return index + 2;
        }
        if (token.IsAny({"running", "final"}) && next.IsName() && tokens_[index + 2].Is('.')) {
            ThrowSyntaxError(
                token, "RUNNING and FINAL stand before FIRST, LAST or an aggregate, as in FINAL LAST(A.x).");
        }
        return RewriteCall(rest, clause, depth);
    }

    bool StartsCall(int index) const {
        const bool qualified = tokens_[index + 1].Is('.') && tokens_[index + 2].IsName();
        return tokens_[index].IsName() && !ExpectsOperand(tokens_[index]) && !tokens_[index].Is("in") &&
               tokens_[index + (qualified ? 3 : 1)].Is('(');
    }

    std::optional<int> RewriteCall(TokenRange rest, const Clause& clause, int depth) {
        const Token& name = tokens_[rest.begin];
        const int open = rest.begin + 1;
        const Token& before = tokens_[rest.begin - 1];
        const bool names_type = (before.Is(':') && tokens_[rest.begin - 2].Is(':')) ||
                                (before.Is("as") && IsInsideCast(rest.begin));
        if (!tokens_[open].Is('(') || names_type) {
            return std::nullopt;
        }
        const std::optional<SpecialFunction> function = SpecialFunctionNamed(name);
        if (!function) {
            return name.Is("count") ? RewriteCount(open, clause) : std::nullopt;
        }
        CheckSpecialCall(tokens_, rest.begin, rest.end, *function);
        result_.calls[Here()].special = true;
        const TokenRange arguments{open + 1, tokens_[open].partner};
        auto navigate = [&](const std::string& kind) {
            Insert("acer._navigate('" + kind + "',", name);
            return arguments.begin;
        };
        switch (*function) {
            case SpecialFunction::kPrev:
                return navigate("prev");
            case SpecialFunction::kNext:
                return navigate("next");
            case SpecialFunction::kFirst:
                return navigate("first");
            case SpecialFunction::kLast:
                return navigate("last");
            case SpecialFunction::kClassifier:
                if (arguments.begin != arguments.end) {
                    NoteVariable(tokens_[arguments.begin], clause.pattern);
                }
                Insert("acer._classifier()", name);
                break;
            case SpecialFunction::kMatchNumber:
                Insert("acer._match_number()", name);
                break;
            case SpecialFunction::kRowNumber:
                Insert("acer._row_number()", name);
                break;
            case SpecialFunction::kRowTime:
                CheckRowTime(name, arguments, clause);
                navigate("end");
                Copy(clause.order_by[0].expression, nullptr, depth + 1);
                Insert(")", name);
                break;
        }
        return arguments.end + 1;
    }

    // Whether the name with its parentheses is all that is left of a CAST (... AS name (...)).
    bool IsInsideCast(int name) const {
        const Token& close = tokens_[tokens_.After(name + 1)];
        return close.Is(')') && tokens_[close.partner - 1].Is("cast");
    }

    // count() and count(A.*)
    std::optional<int> RewriteCount(int open, const Clause& clause) {
        const int close = tokens_[open].partner;
        if (close == open + 4 && tokens_[open + 1].IsName() && tokens_[open + 2].Is('.') &&
            tokens_[open + 3].Is('*')) {
            NoteVariable(tokens_[open + 1], clause.pattern);
        } else if (close != open + 1) {
            return std::nullopt;
        }
        if (tokens_[close + 1].Is("within") && tokens_[close + 2].Is("group")) {
            ThrowSyntaxError(tokens_[close + 1],
                             "WITHIN GROUP belongs to aggregates such as percentile_cont.");
        }
        Insert("pg_catalog.count(*)", tokens_[open - 1]);
        return close + 1;
    }

    // Flink allows the time column as the argument of MATCH_ROWTIME.
    void CheckRowTime(const Token& name, TokenRange arguments, const Clause& clause) const {
        const char* hint = "It gives the first ORDER BY key of the match's last row.";
        if (clause.order_by.empty()) {
            throw Error(sqlstate::kSyntaxError, "MATCH_ROWTIME() requires ORDER BY")
                .At(name.location)
                .Hint(hint);
        }
        if (arguments.begin != arguments.end && !ReadAlike(arguments, clause.order_by[0].expression)) {
            throw Error(sqlstate::kSyntaxError, "MATCH_ROWTIME takes no argument but the ORDER BY column")
                .At(tokens_[arguments.begin].location)
                .Hint(hint);
        }
    }

    // Whether two expressions have the same tokens, but for outer parentheses and the qualifiers of names.
    bool ReadAlike(TokenRange left, TokenRange right) const {
        const auto essentials = [&](TokenRange range) {
            while (tokens_[range.begin].Is('(') && tokens_[range.begin].partner == range.end - 1) {
                range = {range.begin + 1, range.end - 1};
            }
            std::vector<std::string> words;
            for (int index = range.begin; index < range.end; ++index) {
                const Token& token = tokens_[index];
                if (token.IsName() && tokens_[index + 1].Is('.')) {
                    ++index;
                } else {
                    words.push_back(token.IsName() ? token.Name() : std::string(token.text));
                }
            }
            return words;
        };
        return essentials(left) == essentials(right);
    }

    void NoteVariable(const Token& token, const Pattern& pattern) {
        const std::string name = token.Name();
        if (name.empty() || !pattern.Resolve(name)) {
            pattern.ThrowUnknownVariable(name, token.location);
        }
        result_.calls[Here()].variable = name;
    }

    // INTERVAL '5' MINUTES. PostgreSQL would take the plural for a column's name, and mean five seconds.
    std::optional<int> RewriteInterval(int index) {
        const Token& amount = tokens_[index + 1];
        if (!tokens_[index].Is("interval") || amount.kind != Token::Kind::kString) {
            return std::nullopt;
        }
        const bool has_uescape = tokens_[index + 2].Is("uescape");
        const int unit_index = index + (has_uescape ? 4 : 2);
        const Token& unit = tokens_[unit_index];
        const bool dollars = amount.text.starts_with('$');
        const size_t begin = amount.text.find(dollars ? '$' : '\'', dollars ? 1 : 0) + 1;
        const size_t end = amount.text.size() - (dollars ? begin : 1);
        // After '5 minutes' the word is a name after all. No unit is outside ASCII.
        const std::string numeric =
            "+-.0123456789 \\" + std::string(has_uescape ? tokens_[index + 3].text : "");
        const bool has_unit = std::ranges::any_of(amount.text.substr(begin, end - begin), [&](char c) {
            return static_cast<unsigned char>(c) < 0x80 && numeric.find(c) == std::string::npos;
        });
        if (has_unit || !unit.IsAny({"years", "months", "weeks", "days", "hours", "minutes", "seconds",
                                     "milliseconds", "microseconds", "week", "millisecond", "microsecond"})) {
            return std::nullopt;
        }
        Insert("INTERVAL ", tokens_[index]);
        result_.text.append(amount.text.substr(0, end))
            .append(" ")
            .append(unit.text)
            .append(amount.text.substr(end));
        if (has_uescape) {
            result_.text.append(" UESCAPE ").append(tokens_[index + 3].text);
        }
        return unit_index + 1;
    }

    const Tokens& tokens_;
    const BoundParameter& parameter_;
    std::vector<std::pair<int, int>> keywords_;  // sorted: the first token of each source, and its keyword
    int unnamed_ = 0;
    RewrittenStatement result_;
};

}  // namespace

int RewrittenStatement::OriginalLocation(int location) const {
    const auto after = std::ranges::upper_bound(origins, location, {}, &std::pair<int, int>::first);
    return after == origins.begin() ? 0 : std::prev(after)->second;
}

RewrittenStatement RewriteStatement(const Tokens& tokens, const BoundParameter& parameter) {
    return Rewriter(tokens, parameter).Statement();
}

RewrittenStatement RewriteClause(std::string_view source, const Tokens& tokens,
                                 const BoundParameter& parameter) {
    return Rewriter(tokens, parameter).OneClause(source);
}

}  // namespace acer
