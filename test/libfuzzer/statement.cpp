// Any text, as a statement and as a clause, is either accepted or refused with an error that points into
// it. A pattern that is accepted reads back from its printed form, which views store, as itself.
#include <cstdlib>

#include "base/error.h"
#include "pattern/language/nfa.h"
#include "pattern/language/rewriter.h"
#include "pattern/text/dialects.h"
#include "pattern/text/typed_text.h"

namespace acer {
namespace {

void Insist(bool holds) {
    if (!holds) {
        std::abort();
    }
}

void CheckPattern(const Clause& clause) {
    const std::string printed = PrintWithOptions(clause.pattern);
    Pattern again;
    try {
        again = ParsePatternOnly(printed);
    } catch (const Error& error) {
        // The printed form has parentheses around every group.
        Insist(std::string_view(error.code()) == sqlstate::kStatementTooComplex);
        return;
    }
    Insist(PrintWithOptions(again) == printed);
    Compile(clause.pattern);
}

void Try(std::string_view text, const LexerOptions& options) {
    const BoundParameter bound = [](const Token& token) { return std::ssize(token.text); };
    try {
        const Tokens tokens(text, options);
        DialectHint(tokens, static_cast<int>(text.size() / 2));
        FindTypo(tokens, static_cast<int>(text.size() / 2));
        const RewrittenStatement rewritten =
            options.is_clause ? RewriteClause("t", tokens, bound) : RewriteStatement(tokens, bound);
        for (const auto& [location, clause] : rewritten.clauses) {
            Insist(rewritten.OriginalLocation(location) <= std::ssize(text));
            CheckPattern(clause);
        }
    } catch (const Error& error) {
        Insist(error.location() <= std::ssize(text));
    }
}

}  // namespace
}  // namespace acer

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    // The server's text has no zero byte.
    if (text.find('\0') == std::string_view::npos) {
        for (const bool as_clause : {false, true}) {
            acer::Try(text, {.backslash_escapes = size % 3 == 0, .is_clause = as_clause});
        }
    }
    return 0;
}
