#include "query/analysis/shared_keys.h"

#include "expr/operators.h"
#include "pg/trees/nodes.h"

namespace acer {
namespace {

// A term of `owner` that equates a column of its row with the same column of the row of `other`.
struct Link {
    Expr* column;
    VariableId owner;
    VariableId other;
};

std::optional<Link> ReadLink(const Term& term) {
    const auto* call = As<OpExpr>(term.expression);
    if (!IsA(call, OpExpr) || list_length(call->args) != 2) {
        return std::nullopt;
    }
    Link link{nullptr, term.evaluation.variable, -1};
    bool reads_own_row = false;
    for (Expr* argument : Each<Expr>(call->args)) {
        const Expr* side = pg::WithoutRelabel(argument);
        if (MarkerOf(side) != Marker::kPick) {
            return std::nullopt;
        }
        const Pick pick = ReadPick(side);
        if (pick.anchor != Pick::Anchor::kColumn || !IsA(pick.value, Var) ||
            (link.column != nullptr && !equal(link.column, pick.value))) {
            return std::nullopt;
        }
        link.column = pick.value;
        const RowReference row = RowReferenceOf(pick, term.evaluation);
        const bool sole = row.variables.count() == 1;
        if (row.anchor == RowReference::Anchor::kCurrent || (sole && row.variables[link.owner])) {
            reads_own_row = true;
        } else if (sole) {
            link.other = *Members(row.variables).begin();
        }
    }
    const bool is_equality =
        IsOwnEquality(call->opno, pg::TypeOf(link.column)) && IsDeterministic(call->inputcollid);
    return is_equality && reads_own_row && link.other >= 0 ? std::optional(link) : std::nullopt;
}

// Each variable must be linked to one that is surely bound before it. Otherwise it could take a row with
// another key, which under SKIP TILL NEXT MATCH keeps it from a later one.
bool LinksAll(const Analysis& analysis, const std::vector<Link>& links, const Expr* column) {
    const Pattern& pattern = analysis.pattern();
    const Shape& whole = analysis.plan.shape;
    const VariableSet opener = whole.first & whole.required & ~whole.repeating;
    if (whole.first.count() != 1 || opener.none()) {
        return false;
    }
    for (VariableId variable = 0; variable < pattern.variable_count(); ++variable) {
        const auto is_its_link = [&](const Link& link) {
            return link.owner == variable && As<Var>(link.column)->varattno == As<Var>(column)->varattno &&
                   (opener[link.other] ||
                    (!pattern.variables[variable].negated && !whole.repeating[link.other] &&
                     AlwaysPrecedes(analysis.plan.nfa, link.other, variable)));
        };
        if (!opener[variable] && std::ranges::none_of(links, is_its_link)) {
            return false;
        }
    }
    return true;
}

}  // namespace

List* FindSharedKeys(const Analysis& analysis) {
    if (analysis.pattern().strategy == Strategy::kContiguous || analysis.looks_before_match) {
        return NIL;
    }
    std::vector<Link> links;
    for (const Term& term : analysis.terms) {
        // A term that also names a later variable would wait for it.
        const std::optional<Link> link = pg::Call([&] { return ReadLink(term); });
        if (link && VariableSet(term.awaited).reset(link->owner).reset(link->other).none()) {
            links.push_back(*link);
        }
    }
    List* keys = NIL;
    for (const Link& link : links) {
        if (LinksAll(analysis, links, link.column)) {
            pg::Call([&] { pg::Intern(&keys, link.column); });
        }
    }
    return keys;
}

}  // namespace acer
