// Rewrites a statement so that PostgreSQL's grammar accepts it. Each `source MATCH_RECOGNIZE (...)` becomes
//
//     (SELECT "acer clause".* FROM source GROUP BY true::boolean HAVING ROW(expressions) OFFSET 0)
//
// where the expressions are those of PARTITION BY, ORDER BY, MEASURES, WITHIN and DEFINE, in that order.
// query/frontend/lowering.h gives that subquery its meaning.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pattern/language/clause_parser.h"
#include "pattern/language/syntax.h"
#include "pattern/text/lexer.h"

namespace acer {

inline constexpr const char* kClauseMarker = "acer clause";

// What the user wrote at a function call that the rewritten SQL cannot express.
struct CallNote {
    enum class Scope : uint8_t { kUnstated, kRunning, kFinal };

    Scope scope = Scope::kUnstated;
    std::string variable;  // of COUNT(A.*) or CLASSIFIER(A)
    bool special = false;  // the function is a SpecialFunction
};

// Locations in the maps are byte offsets into `text`.
struct RewrittenStatement {
    std::string text;
    std::map<int, Clause> clauses;  // by the location of the marker
    std::map<int, CallNote> calls;  // by the location of the function's name
    // Where each piece of `text` begins, and the matching offset in the user's text.
    std::vector<std::pair<int, int>> origins;

    int OriginalLocation(int location) const;
};

RewrittenStatement RewriteStatement(const Tokens& tokens, const BoundParameter& parameter);

// The same for SELECT * FROM `source` MATCH_RECOGNIZE (`tokens`). `source` is SQL, already quoted.
RewrittenStatement RewriteClause(std::string_view source, const Tokens& tokens,
                                 const BoundParameter& parameter);

}  // namespace acer
