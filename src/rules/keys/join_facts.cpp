#include "rules/keys/join_facts.h"

#include "pg/trees/query_tree.h"
#include "rules/keys/lookups.h"

namespace acer {
namespace {

using Basis = Facts::Basis;

// Beyond so many cases, an outer join makes no more of them.
constexpr int kMostCasesToSplit = 64;

// A case that is being completed.
struct Open {
    Facts* facts;
    Bitmapset* looked_up;  // by entry
};

// Whether an outer join gives the rows of that side even without a partner.
bool Keeps(const JoinExpr* join, const Node* side) {
    return join->jointype == JOIN_FULL || join->jointype == (side == join->larg ? JOIN_LEFT : JOIN_RIGHT);
}

// Visits the part of FROM, and each part inside it that no outer join replaces by nulls.
template <typename Visit>
void WalkSure(const Node* item, const Visit& visit) {
    check_stack_depth();
    visit(item);
    if (IsA(item, FromExpr)) {
        for (const Node* inner : Each(As<FromExpr>(item)->fromlist)) {
            WalkSure(inner, visit);
        }
    } else if (IsA(item, JoinExpr)) {
        const auto* join = As<JoinExpr>(item);
        if (!Keeps(join, join->rarg)) {
            WalkSure(join->larg, visit);
        }
        if (!Keeps(join, join->larg)) {
            WalkSure(join->rarg, visit);
        }
    }
}

// For each of the table's columns, the value that it takes from other rows, or null; NIL if none does. With
// such a value the row is one of the table's, and not the nulls of an outer join.
List* MatchedValues(const Lookups::Table& table, const Facts& facts) {
    List* values = NIL;
    bool any = false;
    for (const Expr* column : Each<Expr>(table.columns)) {
        Expr* value = facts.IsKnownAs(column, Basis::kMatched) ? facts.ValueOf(column) : nullptr;
        const bool serves = value != nullptr && !(IsA(value, Const) && As<Const>(value)->constisnull) &&
                            Lookups::CanMatch(As<Var>(column));
        values = lappend(values, serves ? value : nullptr);
        any |= serves;
    }
    return any && !table.is_correlated ? values : NIL;
}

Facts* WithRow(const Facts& facts, const Lookups::Table& table, const List* row) {
    Facts* branch = facts.Branch();
    RangeTblRef* reference = makeNode(RangeTblRef);
    reference->rtindex = table.number;
    branch->Forget(As(reference));
    for (int i = 0; i < list_length(row); ++i) {
        branch->Add(As<Expr>(list_nth(table.columns, i)), As<Expr>(list_nth(row, i)), Basis::kVerbatim);
    }
    return branch;
}

std::optional<List*> WithEachRow(const Facts& facts, const Lookups::Table& table, std::optional<List*> rows) {
    List* cases = NIL;
    for (const List* row : Each<List>(rows.value_or(NIL))) {
        cases = lappend(cases, WithRow(facts, table, row));
    }
    return rows ? std::optional(cases) : std::nullopt;
}

List* WithPlaceholder(const Facts& facts, const Lookups::Table& table, Expr* placeholder) {
    Facts* branch = facts.Branch();
    for (const Expr* column : Each<Expr>(table.columns)) {
        branch->Add(column, placeholder, Basis::kVerbatim);
    }
    return list_make1(branch);
}

// A case for each row of the table that has the required values; nullopt if they cannot be looked up.
std::optional<List*> SplitByValues(const Facts& facts, const Lookups::Table& table, Lookups* lookups) {
    List* wanted = MatchedValues(table, facts);
    if (PlaceholdersBehind(wanted) != nullptr) {
        return WithPlaceholder(facts, table, PlaceholderFor(wanted));
    }
    return lookups != nullptr && wanted != NIL ? WithEachRow(facts, table, lookups->RowsOf(table, wanted))
                                               : std::nullopt;
}

// Whether the condition names both the entry and some other.
bool JoinsEntry(const Node* condition, int entry) {
    bool own = false;
    bool other = false;
    WalkDeep(condition, [&](Node* node, int level) {
        if (IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) >= level) {
            const auto* column = As<Var>(node);
            (static_cast<int>(column->varlevelsup) == level && column->varno == entry ? own : other) = true;
        }
        return true;
    });
    return own && other;
}

// Like SplitByValues(), by any quals that join the table to known values. No outer join may null the table.
std::optional<List*> SplitByConditions(const Facts& facts, const Lookups::Table& table,
                                       const List* conditions, Lookups* lookups) {
    List* join_quals = NIL;
    for (const Expr* written : Each<Expr>(conditions)) {
        Node* condition = As(facts.WithoutAliases(written));
        if (JoinsEntry(condition, table.number) &&
            facts.Filled(Lookups::SelectWhere(table, list_make1(condition))) != nullptr) {
            join_quals = lappend(join_quals, condition);
        }
    }
    Node* rows = join_quals != NIL || table.is_correlated
                     ? facts.Filled(Lookups::SelectWhere(table, join_quals))
                     : nullptr;
    if (rows != nullptr && !IsA(rows, Query)) {
        return WithPlaceholder(facts, table, As<Expr>(rows));
    }
    return rows != nullptr && lookups != nullptr ? WithEachRow(facts, table, lookups->RowsOf(As<Query>(rows)))
                                                 : std::nullopt;
}

// The cases for the rows of one more table in that part of FROM, which then counts as looked up.
std::optional<List*> Split(const JoinFacts& joins, const Node* join_tree, const List* conditions,
                           Open& open) {
    for (const bool by_values : {true, false}) {
        for (const auto* table : Each<Lookups::Table>(joins.tables)) {
            if (bms_is_member(table->number, open.looked_up) ||
                !(by_values ? NamesEntry(join_tree, table->number)
                            : list_member_int(SureEntries(join_tree), table->number))) {
                continue;
            }
            if (const auto cases = by_values
                                       ? SplitByValues(*open.facts, *table, joins.lookups)
                                       : SplitByConditions(*open.facts, *table, conditions, joins.lookups)) {
                open.looked_up = bms_add_member(bms_copy(open.looked_up), table->number);
                return cases;
            }
        }
    }
    return std::nullopt;
}

// Whether the other side of the join is a table in which the rows are sure to find a partner.
bool HasPartner(const JoinFacts& joins, const JoinExpr* join, const Node* other, const Facts& facts) {
    for (const auto* table : Each<Lookups::Table>(joins.lookups != nullptr ? joins.tables : NIL)) {
        if (!IsA(other, RangeTblRef) || As<RangeTblRef>(other)->rtindex != table->number) {
            continue;
        }
        Facts* matched = facts.Branch();
        matched->Assume(TermsOf(join->quals));
        const List* wanted = matched->refuted() ? NIL : MatchedValues(*table, *matched);
        for (const List* row :
             Each<List>(wanted != NIL ? joins.lookups->RowsOf(*table, wanted).value_or(NIL) : NIL)) {
            if (WithRow(facts, *table, row)->IsTrue(join->quals)) {
                return true;
            }
        }
    }
    return false;
}

// From the cases of the side `own` to those of the join.
List* CrossOuterJoin(const JoinFacts& joins, const JoinExpr* join, const Node* own, List* cases) {
    const Node* other = own == join->larg ? join->rarg : join->larg;
    const List* conditions = list_concat(TermsOf(join->quals), SureConditions(other));
    List* joined = NIL;
    for (Facts* facts : Each<Facts>(cases)) {
        if (list_length(cases) + list_length(joined) > kMostCasesToSplit) {
            facts->Assume(Keeps(join, own) ? NIL : conditions);
            facts->Forget(Keeps(join, other) ? own : other);
            joined = facts->refuted() ? joined : lappend(joined, facts);
            continue;
        }
        for (Facts* matched : Each<Facts>(joins.Complete(other, conditions, list_make1(facts->Branch())))) {
            joined = lappend(joined, matched);
            // A row of the other side may lose its partner, and get nulls instead.
            if (Keeps(join, other)) {
                joined = lappend(joined, matched->Branch());
                As<Facts>(llast(joined))->Nullify(own);
            }
        }
        if (Keeps(join, own) && !HasPartner(joins, join, other, *facts)) {
            facts->Nullify(other);
            joined = lappend(joined, facts);
        }
    }
    return joined;
}

}  // namespace

List* SureConditions(const Node* join_tree) {
    List* terms = NIL;
    WalkSure(join_tree, [&](const Node* item) {
        if (IsA(item, FromExpr)) {
            terms = list_concat(terms, TermsOf(As<FromExpr>(item)->quals));
        } else if (IsA(item, JoinExpr) && As<JoinExpr>(item)->jointype == JOIN_INNER) {
            terms = list_concat(terms, TermsOf(As<JoinExpr>(item)->quals));
        }
    });
    return terms;
}

List* SureEntries(const Node* join_tree) {
    List* entries = NIL;
    WalkSure(join_tree, [&](const Node* item) {
        entries = IsA(item, RangeTblRef) ? lappend_int(entries, As<RangeTblRef>(item)->rtindex) : entries;
    });
    return entries;
}

List* JoinFacts::Cross(const Node* join_tree, int entry, Facts* facts) const {
    check_stack_depth();
    List* cases = list_make1(facts);
    if (IsA(join_tree, RangeTblRef)) {
        return cases;
    }
    const auto* join = As<JoinExpr>(join_tree);
    const List* sides =
        IsA(join_tree, FromExpr) ? As<FromExpr>(join_tree)->fromlist : list_make2(join->larg, join->rarg);
    for (const Node* side : Each(entry != 0 ? sides : NIL)) {
        if (!NamesEntry(side, entry)) {
            continue;
        }
        cases = Cross(side, entry, facts);
        if (IsA(join_tree, JoinExpr) && join->jointype != JOIN_INNER) {
            return CrossOuterJoin(*this, join, side, cases);
        }
    }
    return Complete(join_tree, SureConditions(join_tree), cases);
}

List* JoinFacts::Complete(const Node* join_tree, const List* conditions, List* cases) const {
    List* open = NIL;
    for (Facts* facts : Each<Facts>(cases)) {
        open = lappend(open, pg::New(Open{facts, nullptr}));
    }
    List* complete = NIL;
    while (open != NIL) {
        CHECK_FOR_INTERRUPTS();
        Open next = *As<Open>(llast(open));
        open = list_delete_last(open);
        next.facts->Assume(conditions);
        if (next.facts->refuted()) {
            continue;
        }
        const bool has_room = list_length(open) + list_length(complete) <= Lookups::kMostRows;
        const std::optional<List*> split =
            has_room ? Split(*this, join_tree, conditions, next) : std::nullopt;
        for (Facts* facts : Each<Facts>(split.value_or(NIL))) {
            open = lappend(open, pg::New(Open{facts, next.looked_up}));
        }
        complete = split ? complete : lappend(complete, next.facts);
    }
    return complete;
}

}  // namespace acer
