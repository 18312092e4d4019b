#include "pattern/text/dialects.h"

#include <array>
#include <span>

#include "pattern/text/special_calls.h"

namespace acer {
namespace {

struct Foreign {
    std::string_view word;
    const char* hint;
};

constexpr const char* kConditional = "Write CASE WHEN condition THEN a ELSE b END.";
constexpr const char* kDefault = "Write coalesce(value, default).";
constexpr const char* kDifference =
    "Subtract the times, as in B.ts - A.ts <= INTERVAL '5 minutes'. "
    "For a number, write extract(epoch FROM B.ts - A.ts).";
constexpr const char* kAddition = "Add an interval, as in A.ts + INTERVAL '5 minutes'.";
constexpr const char* kNow = "Write now(). To order by arrival, leave out ORDER BY.";
constexpr const char* kBy = "Write (array_agg(value ORDER BY key))[1], with DESC for the greatest key.";
constexpr const char* kList = "Write string_agg(value, ',') or array_agg(value).";
constexpr const char* kAnyValue = "Write min(value), or FIRST(value) in a measure.";
constexpr const char* kDistinct = "Write count(DISTINCT value).";
constexpr const char* kText = "Write text.";
constexpr const char* kWindowForm =
    "acer has row patterns in FROM only: write source MATCH_RECOGNIZE (...), "
    "with AFTER MATCH SKIP TO NEXT ROW for a match from each row.";

constexpr std::array kForeign = {
    Foreign{"iff", kConditional},
    Foreign{"if", kConditional},
    Foreign{"decode", "For Oracle's DECODE, write CASE value WHEN a THEN b ELSE c END."},
    Foreign{"nvl2", kConditional},
    Foreign{"nvl", kDefault},
    Foreign{"ifnull", kDefault},
    Foreign{"zeroifnull", kDefault},
    Foreign{"datediff", kDifference},
    Foreign{"date_diff", kDifference},
    Foreign{"timediff", kDifference},
    Foreign{"timestampdiff", kDifference},
    Foreign{"dateadd", kAddition},
    Foreign{"date_add", kAddition},
    Foreign{"timestampadd", kAddition},
    Foreign{"numtodsinterval", "Multiply an interval, as in 5 * INTERVAL '1 minute'."},
    Foreign{"sysdate", kNow},
    Foreign{"systimestamp", kNow},
    Foreign{"proctime", kNow},
    Foreign{"match_proctime", kNow},
    Foreign{"max_by", kBy},
    Foreign{"min_by", kBy},
    Foreign{"keep", kBy},
    Foreign{"listagg", kList},
    Foreign{"count_if", "Write count(*) FILTER (WHERE condition)."},
    Foreign{"median", "Write percentile_cont(0.5) WITHIN GROUP (ORDER BY value)."},
    Foreign{"rownum", "Write LIMIT, or row_number() OVER () in the outer query."},
    Foreign{"qualify", "Put the query in a subquery, and filter it with WHERE."},
    Foreign{"any_value", kAnyValue},
    Foreign{"arbitrary", kAnyValue},
    Foreign{"approx_distinct", kDistinct},
    Foreign{"approx_count_distinct", kDistinct},
};

constexpr std::array kForeignTypes = {
    Foreign{"number", "Write numeric."},
    Foreign{"varchar2", kText},
    Foreign{"string", kText},
    Foreign{"double", "Write double precision."},
};

const char* HintFor(const Token& token, std::span<const Foreign> words) {
    for (const Foreign& foreign : words) {
        if (token.Is(foreign.word)) {
            return foreign.hint;
        }
    }
    return nullptr;
}

// A row pattern in a window always follows a frame. The syntax error may be far earlier, at "name OVER".
bool HasPatternInWindow(const Tokens& tokens) {
    for (int index = 0; index < tokens.size(); ++index) {
        const bool ends_frame =
            tokens[index].Is("following") || (tokens[index].Is("row") && tokens[index - 1].Is("current"));
        if (ends_frame && tokens[index + 1].IsAny({"after", "initial", "seek", "pattern"})) {
            for (int before = index; before >= 0 && !tokens[before].Is('('); --before) {
                if (tokens[before].Is("rows") && tokens[before + 1].Is("between")) {
                    return true;
                }
            }
        }
    }
    return false;
}

}  // namespace

const char* DialectHint(const Tokens& tokens, int location, bool no_such_function) {
    if (HasPatternInWindow(tokens)) {
        return kWindowForm;
    }
    const int index = tokens.IndexAt(location);
    if (tokens[index].Is("count") && tokens[index + 1].Is('(') && tokens[index + 2].Is(')')) {
        return "Write count(*).";
    }
    const int function = tokens[index + 1].Is('.') ? index + 2 : index;
    if (no_such_function && SpecialFunctionNamed(tokens[function]) && tokens[function + 1].Is('(')) {
        return "The functions of MATCH_RECOGNIZE take no schema, and stand only in MEASURES and DEFINE, "
               "outside subqueries.";
    }
    // Anywhere but in a cast, these words are likelier to be columns.
    const bool in_cast = tokens[index - 1].Is("as") || tokens[index - 1].text.ends_with(':');
    if (const char* hint = in_cast ? HintFor(tokens[index], kForeignTypes) : nullptr) {
        return hint;
    }
    // The error may be at the first argument, as in DATEDIFF(minute, ...), or just after the word.
    for (const int near : {index, tokens[index - 1].Is('(') ? index - 2 : index - 1}) {
        const char* hint = HintFor(tokens[near], kForeign);
        if (hint != nullptr && !tokens[near - 1].Is('.')) {
            return hint;
        }
    }
    return nullptr;
}

}  // namespace acer
