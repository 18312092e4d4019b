#include "rules/ground/since_query.h"

#include "expr/operators.h"
#include "expr/time_units.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/query_tree.h"
#include "rules/run/spellings.h"
#include "rules/run/uncertainty_mark.h"

extern "C" {
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
}

namespace acer {
namespace {

// Whether the tree has a Var of its own query, or of one around it, for which `test` holds. It is given the
// Var, and how many levels up that is.
template <typename Test>
bool HasColumn(const void* tree, Test test) {
    return ContainsDeep(tree, [&](Node* node, int level) {
        const int up = IsA(node, Var) ? static_cast<int>(As<Var>(node)->varlevelsup) - level : -1;
        return up >= 0 && test(As<Var>(node), up);
    });
}

bool ReadsOuter(const void* tree) {
    return HasColumn(tree, [](const Var*, int up) { return up > 0; });
}

bool ReadsEntry(const void* tree, int entry) {
    return HasColumn(tree, [&](const Var* column, int up) { return up == 0 && column->varno == entry; });
}

Var* PlainColumn(const void* expression) {
    const Expr* bare = pg::WithoutRelabel(expression);
    return IsA(bare, Var) && As<Var>(bare)->varattno > 0 ? As<Var>(bare) : nullptr;
}

template <typename T>
T* Shifted(const T* expression, int levels) {
    T* copy = pg::Copy(expression);
    IncrementVarSublevelsUp(As(copy), levels, 0);
    return copy;
}

// A term that compares a column of its own query with something of the queries around it.
struct Tie {
    static std::optional<Tie> Of(const Node* term) {
        const int orders = IsEquality(As<Expr>(term)) ? pg::kEqual : pg::OrdersAccepted(term);
        for (int side = 0; side < 2 && orders != 0 && orders != (pg::kLess | pg::kGreater); ++side) {
            const List* operands = As<OpExpr>(term)->args;
            Var* column = PlainColumn(list_nth(operands, side));
            auto* outer = As<Expr>(list_nth(operands, 1 - side));
            if (column != nullptr && column->varlevelsup == 0 && ReadsOuter(outer) &&
                !checkExprHasSubLink(As(outer)) &&
                !HasColumn(outer, [](const Var*, int up) { return up == 0; })) {
                const bool is_less = (orders & (side == 0 ? pg::kLess : pg::kGreater)) != 0;
                return Tie{column, outer, orders == pg::kEqual, is_less, (orders & pg::kEqual) != 0};
            }
        }
        return std::nullopt;
    }

    Var* column;
    Expr* outer;
    bool is_equality;
    bool is_less;  // the column than the other
    bool includes_equal;
};

// The terms of a subquery that only filters one table.
struct Filter {
    static std::optional<Filter> Of(const Query* query) {
        const List* from = query->jointree->fromlist;
        if (IsGrouped(query) || query->hasWindowFuncs || query->hasTargetSRFs || query->cteList != NIL ||
            query->limitCount != nullptr || query->limitOffset != nullptr || list_length(from) != 1 ||
            !IsA(linitial(from), RangeTblRef)) {
            return std::nullopt;
        }
        const Query* table = EntryTree(query, linitial_node(RangeTblRef, from)->rtindex);
        if (ContainsDeep(table, [](Node* node, int level) {
                return IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) >= level;
            })) {
            return std::nullopt;
        }
        Filter filter;
        for (Node* term : Each(TermsOf(query->jointree->quals))) {
            const std::optional<Tie> tie = Tie::Of(term);
            if (IsUncertain(term)) {
                filter.uncertain = lappend(filter.uncertain, term);
            } else if (tie && !tie->is_equality) {
                filter.bounds = lappend(filter.bounds, pg::New(*tie));
            } else if (!ReadsOuter(term) || (tie && PlainColumn(tie->outer) != nullptr)) {
                filter.others = lappend(filter.others, term);
            } else {
                return std::nullopt;
            }
        }
        return filter;
    }

    List* bounds = NIL;  // of Ties
    List* uncertain = NIL;
    List* others = NIL;  // on the table alone, or equalities with an outer column
};

// SELECT time FROM the query's table WHERE terms
Query* TimesOf(const Query* query, const Var* time, const List* terms) {
    Query* times = pg::Copy(query);
    times->targetList = times->distinctClause = times->sortClause = NIL;
    times->jointree->quals = nullptr;
    AddOutput(times, pg::Copy(time));
    for (const Node* term : Each(terms)) {
        AddCondition(times, pg::Copy(term));
    }
    return times;
}

Query* NegatedExistence(const Node* term) {
    const auto* link = is_notclause(term) ? As<SubLink>(get_notclausearg(term)) : nullptr;
    return link != nullptr && IsA(link, SubLink) && link->subLinkType == EXISTS_SUBLINK
               ? As<Query>(link->subselect)
               : nullptr;
}

bool IsSameColumn(const Var* a, const Var* b) {
    return a != nullptr && a->varno == b->varno && a->varattno == b->varattno &&
           a->varlevelsup == b->varlevelsup;
}

// A term of the ends, with a column of the starts replaced by the key that it equals. Null if there is none.
Node* WithoutStarts(Node* term, const Filter& of_starts) {
    const std::optional<Tie> tie = Tie::Of(term);
    if (!tie || PlainColumn(tie->outer)->varlevelsup > 1) {
        return term;
    }
    for (const Node* other : Each(of_starts.others)) {
        const std::optional<Tie> key = Tie::Of(other);
        if (key && IsEquality(As<Expr>(term)) && As<OpExpr>(other)->opno == As<OpExpr>(term)->opno &&
            IsEquality(As<Expr>(other)) && IsSameColumn(PlainColumn(tie->outer), Shifted(key->column, 1))) {
            return pg::Rebuild(
                term, [&](Node* node) { return node == As(tie->outer) ? Shifted(key->outer, 1) : nullptr; });
        }
    }
    return nullptr;
}

bool AddEnds(const Query* query, const Filter& of_starts, SinceQuery& since) {
    const std::optional<Filter> filter = query != nullptr ? Filter::Of(query) : std::nullopt;
    if (!filter || filter->uncertain != NIL || list_length(filter->bounds) != 2) {
        return false;
    }
    const auto* start = As<Tie>(linitial(of_starts.bounds));
    const int first = As<Tie>(linitial(filter->bounds))->is_less == start->is_less ? 1 : 0;
    const auto* from = As<Tie>(list_nth(filter->bounds, first));
    const auto* until = As<Tie>(list_nth(filter->bounds, 1 - first));
    if (from->is_less == start->is_less || until->is_less != start->is_less ||
        !IsSameColumn(from->column, until->column) || pg::BaseTypeOf(from->column) != since.rules.type ||
        !IsSameColumn(PlainColumn(from->outer), Shifted(start->column, 1)) ||
        !equal(until->outer, Shifted(start->outer, 1))) {
        return false;
    }
    List* terms = NIL;
    for (Node* term : Each(filter->others)) {
        terms = lappend(terms, WithoutStarts(term, of_starts));
    }
    if (list_member_ptr(terms, nullptr)) {
        return false;
    }
    since.ends = TimesOf(query, from->column, terms);
    IncrementVarSublevelsUp(As(since.ends), -1, 2);
    since.rules.end_counts_at_start = from->includes_equal;
    since.rules.end_counts_at_moment = until->includes_equal;
    return true;
}

void AddKeys(const Query* times, List** keys) {
    for (const Node* term : Each(times != nullptr ? TermsOf(times->jointree->quals) : NIL)) {
        if (const std::optional<Tie> tie = Tie::Of(term)) {
            pg::Intern(keys, pg::Copy(PlainColumn(tie->outer)));
        }
    }
}

// Lists the entries and the terms of a part of FROM. False if it has an outer join or a lateral entry.
bool Flatten(const Query* query, Node* item, List** entries, List** terms) {
    check_stack_depth();
    if (IsA(item, RangeTblRef)) {
        *entries = lappend(*entries, item);
        return !rt_fetch(As<RangeTblRef>(item)->rtindex, query->rtable)->lateral;
    }
    const auto* join = As<JoinExpr>(item);
    if (!IsA(item, JoinExpr) || join->jointype != JOIN_INNER ||
        ReadsEntry(query->targetList, join->rtindex) || ReadsEntry(query->jointree, join->rtindex)) {
        return false;
    }
    *terms = list_concat(*terms, TermsOf(join->quals));
    return Flatten(query, join->larg, entries, terms) && Flatten(query, join->rarg, entries, terms);
}

// The outputs, with each column of the entry replaced by another entry's that a term says is the same.
List* OutputsWithout(const Query* query, int entry, const List* terms) {
    return pg::Rebuild(query->targetList, [&](Node* node) -> Var* {
        const auto* column = As<Var>(node);
        if (!IsA(node, Var) || column->varno != entry || column->varlevelsup != 0 || HasSpellings(column)) {
            return nullptr;
        }
        for (const Expr* term : Each<Expr>(terms)) {
            for (int side = 0; side < 2 && IsEquality(term); ++side) {
                const Var* other = PlainColumn(list_nth(As<OpExpr>(term)->args, 1 - side));
                if (IsSameColumn(PlainColumn(list_nth(As<OpExpr>(term)->args, side)), column) &&
                    other != nullptr && other->varno != entry && other->vartype == column->vartype &&
                    other->vartypmod == column->vartypmod && other->varcollid == column->varcollid) {
                    return pg::Copy(other);
                }
            }
        }
        return nullptr;
    });
}

bool TryNesting(Query* query, const RangeTblRef* starts, const List* entries, const List* terms) {
    const int entry = starts->rtindex;
    Query* nested = SelectFromCopy(rt_fetch(entry, query->rtable), 1);
    List* kept = NIL;
    for (Node* term : Each(terms)) {
        if (ReadsEntry(term, entry)) {
            AddCondition(nested, MovedToCopy(term, entry));
        } else {
            kept = lappend(kept, term);
        }
    }
    List* outputs = OutputsWithout(query, entry, terms);
    const std::optional<SinceQuery> since = SinceQuery::Of(nested);
    if (!since || since->ends == nullptr || ReadsEntry(outputs, entry)) {
        return false;
    }
    query->targetList = outputs;
    query->jointree = makeFromExpr(list_delete_ptr(list_copy(entries), As<RangeTblRef>(starts)), nullptr);
    for (const Node* term : Each(lappend(kept, MakeSubLink(EXISTS_SUBLINK, nested)))) {
        AddCondition(query, term);
    }
    // Nothing refers to these any more, but they keep their places.
    for (int number = 1; number <= list_length(query->rtable); ++number) {
        if (RangeTblEntry* unused = rt_fetch(number, query->rtable);
            number == entry || unused->rtekind == RTE_JOIN) {
            *unused = *SubqueryEntry(MakeSelect());
        }
    }
    return true;
}

}  // namespace

std::optional<SinceQuery> SinceQuery::Of(const Query* rows) {
    const std::optional<Filter> filter = Filter::Of(rows);
    if (!filter || list_length(filter->bounds) != 1 || list_length(filter->uncertain) > 1) {
        return std::nullopt;
    }
    const auto* bound = As<Tie>(linitial(filter->bounds));
    const Oid type = pg::BaseTypeOf(bound->column);
    SinceQuery since{TimesOf(rows, bound->column, filter->others),
                     nullptr,
                     NIL,
                     pg::Copy(bound->outer),
                     {type, !bound->is_less, bound->includes_equal}};
    if (!HasTimeUnit(type) || pg::BaseTypeOf(bound->outer) != type ||
        (filter->uncertain != NIL &&
         !AddEnds(NegatedExistence(As(linitial(filter->uncertain))), *filter, since))) {
        return std::nullopt;
    }
    AddKeys(since.starts, &since.keys);
    AddKeys(since.ends, &since.keys);
    return since;
}

void NestJoinedStarts(Query* query) {
    List* terms = TermsOf(query->jointree->quals);
    bool has_ends = false;
    for (const Node* term : Each(terms)) {
        has_ends |= NegatedExistence(term) != nullptr;
    }
    List* entries = NIL;
    for (Node* item : Each(query->jointree->fromlist)) {
        has_ends = has_ends && Flatten(query, item, &entries, &terms);
    }
    for (const RangeTblRef* entry : Each<RangeTblRef>(has_ends && list_length(entries) > 1 ? entries : NIL)) {
        if (TryNesting(query, entry, entries, terms)) {
            return;
        }
    }
}

}  // namespace acer
