#include "query/statement.h"

#include <charconv>

#include "pattern/dialects.h"
#include "pattern/rewriter.h"
#include "pattern/typed_text.h"
#include "pg/guard.h"
#include "query/lexer_options.h"
#include "query/lowering.h"

extern "C" {
#include "mb/pg_wchar.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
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

void ThrowIfFound(std::optional<Error> slip) {
    if (slip) {
        throw std::move(*slip);
    }
}

// The server quotes the value that it cannot read, in which such a blank looks like a space or like nothing.
void NameOddBlank(ErrorData* error, const Tokens& tokens) {
    const std::string blank = FirstOddBlank(error->message, tokens.decoder());
    if (!blank.empty()) {
        pg::Call([&] {
            error->message = psprintf("%s, which has the character %s", error->message, blank.c_str());
            error->hint =
                pstrdup("Between quotes every character counts. Type an ordinary space in its place.");
        });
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
        ThrowIfFound(FindSlip(tokens, location));
        NameUsersToken(error, tokens[tokens.IndexAt(location)]);
    } else if (error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN) {
        ThrowIfFound(FindSlipInColumn(tokens, location));
    } else if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_DATA_EXCEPTION) {
        NameOddBlank(error, tokens);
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

RewrittenStatement Rewrite(const char* source, const Tokens& tokens, const Parameters& parameters) {
    const BoundParameter bound = [&](const Token& token) {
        int64_t number = 0;
        std::from_chars(token.text.data() + 1, token.text.data() + token.text.size(), number);
        return pg::Call([&] { return parameters.GetInteger(number, token.location); });
    };
    try {
        return source != nullptr ? RewriteClause(source, tokens, bound) : RewriteStatement(tokens, bound);
    } catch (const Error& error) {
        // The other messages already name a cause.
        if (std::string_view(error.what()).starts_with("syntax error")) {
            ThrowIfFound(FindSlip(tokens, error.location()));
        }
        throw;
    }
}

Statement Analyse(const char* source, const char* text, const Parameters& parameters) {
    LexerOptions options = SessionLexerOptions();
    options.is_clause = source != nullptr;
    try {
        const Tokens tokens(text, options);
        const RewrittenStatement rewritten = Rewrite(source, tokens, parameters);
        const CursorCatcher catcher;
        try {
            return {text, Lower(rewritten, parameters)};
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

Statement AnalyseStatement(const char* text, const Parameters& parameters) {
    return Analyse(nullptr, text, parameters);
}

Statement AnalyseClause(Oid source, const char* text, const Parameters& parameters) {
    const char* qualified = pg::Call([&] {
        const char* name = get_rel_name(source);
        if (name == nullptr) {
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                    errmsg("relation with OID %u does not exist", source));
        }
        return quote_qualified_identifier(get_namespace_name(get_rel_namespace(source)), name);
    });
    return Analyse(qualified, text, parameters);
}

PlannedStmt* PlanStatement(const Statement& statement) {
    return pg::Call([&] {
        PlannedStmt* plan = pg_plan_query(linitial_node(Query, pg_rewrite_query(statement.query)),
                                          statement.text, 0, nullptr);
        if (!CommandIsReadOnly(plan)) {
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("statement cannot lock rows"),
                    errhint("Join the matches to the table, and lock its rows in the outer query."));
        }
        return plan;
    });
}

}  // namespace acer
