#include "query/frontend/statement.h"

#include <charconv>

#include "pattern/language/rewriter.h"
#include "pattern/text/dialects.h"
#include "pattern/text/special_calls.h"
#include "pattern/text/typed_text.h"
#include "pg/runtime/guard.h"
#include "query/frontend/lexer_options.h"
#include "query/frontend/lowering.h"

extern "C" {
#include "mb/pg_wchar.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
}

namespace acer {
namespace {

void PointAt(ErrorData* error, const char* text, int location) {
    pg::Call([&] {
        error->cursorpos = 0;
        error->internalpos = pg_mbstrlen_with_len(text, location) + 1;
        error->internalquery = pstrdup(text);
    });
}

// Takes the cursor off each message that is raised while it lives. The context of a calling function would
// otherwise read it as a place in that function's own statement.
class CursorCatcher {
public:
    CursorCatcher() { error_context_stack = &callback_; }
    CursorCatcher(const CursorCatcher&) = delete;
    CursorCatcher& operator=(const CursorCatcher&) = delete;
    ~CursorCatcher() { error_context_stack = callback_.previous; }

    int cursor() const { return cursor_; }

private:
    static void Take(void* cursor) {
        *static_cast<int*>(cursor) = geterrposition();
        errposition(0);
    }

    int cursor_ = 0;
    ErrorContextCallback callback_{error_context_stack, Take, &cursor_};
};

void ThrowIfFound(std::optional<Error> error) {
    if (error) {
        throw std::move(*error);
    }
}

// Names an invisible or look-alike character in a value that the server could not read. The server's message
// quotes the value, but the user cannot see the character there.
void NameOddCharacter(ErrorData* error, const Tokens& tokens) {
    const std::optional<Character> character = FindTypoInValue(tokens, error->message);
    if (!character) {
        return;
    }
    const std::string name = character->Name();
    const std::string advice = character->Advice();
    pg::Call([&] {
        error->message = psprintf("%s, which has the character %s", error->message, name.c_str());
        error->hint = psprintf("Between quotes every character counts. %s",
                               advice.empty() ? "Type an ordinary space in its place." : advice.c_str());
    });
}

// The part of a clause that holds this token, if it is one that is evaluated before rows are matched.
const char* PartBeforeMatching(const Clause& clause, int index) {
    const auto holds = [&](TokenRange range) { return range.begin <= index && index < range.end; };
    return std::ranges::any_of(clause.partition_by, holds, &Clause::Named::expression)  ? "PARTITION BY"
           : std::ranges::any_of(clause.order_by, holds, &Clause::OrderKey::expression) ? "ORDER BY"
           : clause.within && holds(*clause.within)                                     ? "WITHIN"
                                                                                        : nullptr;
}

// Explains an unknown function in PARTITION BY, ORDER BY or WITHIN that is named like PREV. It is not refused
// earlier because there such names are ordinary ones, which a user's function may have.
void RefuseMisplacedCall(const RewrittenStatement& rewritten, const Tokens& tokens, int index) {
    if (!SpecialFunctionNamed(tokens[index]) || !tokens[index + 1].Is('(')) {
        return;
    }
    for (const auto& [location, clause] : rewritten.clauses) {
        if (const char* part = PartBeforeMatching(clause, index)) {
            throw Error(sqlstate::kSyntaxError,
                        std::string(tokens[index].text) + " cannot be used in " + part)
                .At(tokens[index].location)
                .Hint(
                    "It reads a match, and so stands only in MEASURES and DEFINE. For a neighbouring row, "
                    "use a window function in a subquery, as the source.");
        }
    }
}

// The parser quotes the token at which it stopped, which may be one that the rewriter put in.
void NameUsersToken(ErrorData* error, const Token& token) {
    if (token.kind == Token::Kind::kEnd) {
        error->message = pg::Call([] { return pstrdup("syntax error at end of input"); });
    } else if (std::string_view(error->message).find(token.text) == std::string_view::npos) {
        error->message = pg::Call([&] {
            return psprintf("syntax error at or near \"%.*s\"", static_cast<int>(token.text.size()),
                            token.text.data());
        });
    }
}

// Moves the cursor of an error in the rewritten text to the user's, and adds what we know of its cause.
void Translate(ErrorData* error, const RewrittenStatement& rewritten, const Tokens& tokens) {
    const char* text = rewritten.text.c_str();
    const int size = static_cast<int>(rewritten.text.size());
    const int location = rewritten.OriginalLocation(
        pg::Call([&] { return pg_mbcharcliplen(text, size, error->cursorpos - 1); }));
    PointAt(error, tokens.text().data(), location);
    if (error->funcname != nullptr && std::string_view(error->funcname) == "scanner_yyerror") {
        ThrowIfFound(FindTypo(tokens, location));
        NameUsersToken(error, tokens[tokens.IndexAt(location)]);
    } else if (error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN) {
        ThrowIfFound(FindTypoInColumn(tokens, location));
    } else if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_DATA_EXCEPTION) {
        NameOddCharacter(error, tokens);
    } else if (error->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION ||
               error->sqlerrcode == ERRCODE_WRONG_OBJECT_TYPE) {
        RefuseMisplacedCall(rewritten, tokens, tokens.IndexAt(location));
    }

    const char* hint = nullptr;
    if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION) {
        hint = DialectHint(tokens, location, error->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION);
    }
    // Oracle counts a date's arithmetic in days. The names of types are never translated.
    const std::string_view message = error->message;
    auto names = [&](const char* type) { return message.find(type) != std::string_view::npos; };
    if (error->sqlerrcode == ERRCODE_UNDEFINED_FUNCTION && !names("(") &&
        (names(" timestamp") || names(" interval")) && (names(" integer") || names(" numeric"))) {
        hint =
            "Times differ by intervals, not by numbers of days. Write INTERVAL '1 day', or 10 * INTERVAL '1 "
            "minute'.";
    }
    if (hint == nullptr && error->hint == nullptr && error->sqlerrcode == ERRCODE_SYNTAX_ERROR) {
        hint = "Expressions, and the statement around MATCH_RECOGNIZE, are PostgreSQL's own SQL.";
    }
    if (hint != nullptr) {
        error->hint = pg::Call([&] { return pstrdup(hint); });
    }
}

RewrittenStatement Rewrite(const char* source, const Tokens& tokens, const Parameters& parameters,
                           ReuseNotes* notes) {
    const BoundParameter bound = [&](const Token& token) {
        int64_t number = 0;
        std::from_chars(token.text.data() + 1, token.text.data() + token.text.size(), number);
        return pg::Call([&] {
            const int64_t value = parameters.GetInteger(number, token.location);
            if (notes != nullptr) {
                notes->NeedValue(static_cast<int>(number));
            }
            return value;
        });
    };
    try {
        return source != nullptr ? RewriteClause(source, tokens, bound) : RewriteStatement(tokens, bound);
    } catch (const Error& error) {
        // The other messages already name a cause.
        if (std::string_view(error.what()).starts_with("syntax error")) {
            ThrowIfFound(FindTypo(tokens, error.location()));
        }
        throw;
    }
}

Statement Analyse(const char* source, const char* text, const Parameters& parameters, ReuseNotes* notes) {
    LexerOptions options = SessionLexerOptions();
    options.is_clause = source != nullptr;
    try {
        const Tokens tokens(text, options);
        const RewrittenStatement rewritten = Rewrite(source, tokens, parameters, notes);
        const CursorCatcher catcher;
        try {
            return {text, Lower(rewritten, parameters, notes)};
        } catch (const pg::ServerError& error) {
            int& cursor = error.data()->cursorpos;
            cursor = cursor > 0 ? cursor : catcher.cursor();
            if (cursor > 0) {
                Translate(error.data(), rewritten, tokens);
            }
            throw;
        }
    } catch (const Error& error) {
        ErrorData* data = pg::ToErrorData(error);
        if (error.location() >= 0) {
            PointAt(data, text, error.location());
        }
        throw pg::ServerError(data);
    }
}

}  // namespace

Statement AnalyseStatement(const char* text, const Parameters& parameters, ReuseNotes* notes) {
    return Analyse(nullptr, text, parameters, notes);
}

Query* AnalyseFilter(Oid source, const char* text, std::span<const AttrNumber> columns) {
    const char* statement = pg::Call([&] {
        const char* name = get_rel_name(source);
        if (name == nullptr) {
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                    errmsg("relation with OID %u does not exist", source));
        }
        StringInfo list = makeStringInfo();
        for (const AttrNumber column : columns) {
            appendStringInfo(list, "%s %s", list->len > 0 ? "," : "",
                             quote_identifier(get_attname(source, column, false)));
        }
        return psprintf("SELECT%s FROM %s WHERE %s", list->data,
                        quote_qualified_identifier(get_namespace_name(get_rel_namespace(source)), name),
                        text);
    });
    return AnalyseStatement(statement, Parameters()).query;
}

Statement AnalyseClause(Oid source, const char* text, const Parameters& parameters, ReuseNotes* notes) {
    const char* qualified = pg::Call([&] {
        const char* name = get_rel_name(source);
        if (name == nullptr) {
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                    errmsg("relation with OID %u does not exist", source));
        }
        return quote_qualified_identifier(get_namespace_name(get_rel_namespace(source)), name);
    });
    return Analyse(qualified, text, parameters, notes);
}

PlannedStmt* PlanStatement(const Statement& statement) {
    return pg::Call([&] {
        PlannedStmt* plan = pg_plan_query(linitial_node(Query, pg_rewrite_query(statement.query)),
                                          statement.text, 0, nullptr);
        CheckLocksNoRows(plan);
        return plan;
    });
}

void CheckLocksNoRows(PlannedStmt* plan) {
    if (!CommandIsReadOnly(plan)) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("statement cannot lock rows"),
                errhint("Join the matches to the table, and lock its rows in the outer query."));
    }
}

}  // namespace acer
