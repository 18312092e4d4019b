#include "pattern/text/from_item.h"

#include "base/host.h"

namespace acer {
namespace {

// As OpensSubquery(), but the query may begin with parentheses of its own, as a join can too.
bool HoldsQuery(const Tokens& tokens, int open) {
    for (; tokens[open + 1].Is('('); ++open) {
        const Token& next = tokens[tokens.After(open + 1)];
        if (!next.Is(')') &&
            !next.IsAny({"union", "intersect", "except", "order", "limit", "offset", "fetch"})) {
            return false;
        }
    }
    return OpensSubquery(tokens, open);
}

// Whether a FROM item can begin after this token. The FROM of ROWS FROM (f(), g()) does not count, nor does a
// column named "from" or "join".
bool PrecedesFromItem(const Tokens& tokens, int index) {
    const bool lists_functions = tokens[index - 1].Is("rows") && !tokens[index - 2].Is("as") &&
                                 tokens[index + 1].Is('(') && !HoldsQuery(tokens, index + 1);
    return tokens[index].Is(',') || tokens[index].Opens() ||
           (tokens[index].IsAny({"from", "join"}) && !tokens[index - 1].Is('.') && !lists_functions);
}

}  // namespace

int FromItemStart(const Tokens& tokens, int end) {
    int start = end;
    while (start > 0 && !PrecedesFromItem(tokens, start - 1)) {
        host::PollInterrupts();
        start = tokens[start - 1].partner >= 0 ? tokens[start - 1].partner : start - 1;
    }
    return start;
}

bool EndsFromItem(const Token& token) {
    return !token.IsName() ||
           token.IsAny({"where", "group", "having", "window",    "order",   "limit", "offset",
                        "fetch", "for",   "union",  "intersect", "except",  "join",  "inner",
                        "left",  "right", "full",   "cross",     "natural", "on",    "using"});
}

bool OpensSubquery(const Tokens& tokens, int open) {
    return tokens[open].Is('(') && tokens[open + 1].IsAny({"select", "with", "values", "table"});
}

bool ClosesUnnamedSubquery(const Tokens& tokens, int close) {
    const int open = tokens[close].partner;
    const Token& before = tokens[open - 1];
    if (!tokens[close].Is(')') || !(before.Is(',') || before.IsAny({"from", "join", "lateral"})) ||
        tokens[open - 2].Is("distinct") || !HoldsQuery(tokens, open) ||
        !(EndsFromItem(tokens[close + 1]) || tokens[close + 1].Is("match_recognize"))) {
        return false;
    }
    if (before.IsAny({"join", "lateral"})) {
        return true;
    }
    bool after_from = false;
    for (int index = open - 1; index >= 0 && !tokens[index].Opens(); --index) {
        host::PollInterrupts();
        const Token& token = tokens[index];
        if (token.Is("select") && !tokens[index - 1].Is('.')) {
            return after_from;
        }
        if (!after_from && token.IsAny({"where", "group", "having", "order", "limit", "offset", "values"})) {
            return false;
        }
        after_from |= token.Is("from") && !tokens[index - 1].Is("distinct");
        index = token.partner >= 0 ? token.partner : index;
    }
    return false;
}

bool NamesRecursiveQuery(const Tokens& tokens, int name) {
    bool recursive = false;
    for (int index = 0; index < tokens.size(); ++index) {
        recursive |= tokens[index].Is("recursive");
        const int as = tokens[index + 1].Is('(') ? tokens.After(index + 1) : index + 1;
        if (recursive && tokens[index].IsName() && tokens[as].Is("as") &&
            (tokens[as + 1].Is('(') || tokens[as + 1].IsAny({"not", "materialized"})) &&
            tokens[index].Name() == tokens[name].Name()) {
            return true;
        }
    }
    return false;
}

}  // namespace acer
