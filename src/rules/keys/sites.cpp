#include "rules/keys/sites.h"

#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"
#include "rules/keys/influence.h"
#include "rules/run/groundability.h"
#include "rules/run/pattern_extent.h"
#include "rules/run/uncertainty_mark.h"
#include "rules/storage/relations.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace acer {
namespace {

struct Site {
    const Query* query;
    List* keys;
    List* given_up = NIL;  // the values of the keys, for each such part
};

List* QueriesWhere(const Query* tree, bool (*test)(const Query*)) {
    List* found = NIL;
    WalkDeep(tree, [&](Node* node, int) {
        found = IsA(node, Query) && test(As<Query>(node)) ? lappend(found, node) : found;
        return true;
    });
    return found;
}

bool IsSite(const Query* query) {
    return query->hasAggs && IsUncertain(query);
}

List* PartitionKeys(const FuncExpr* recognize) {
    List* keys = NIL;
    for (const FuncExpr* part : Each<FuncExpr>(ReadParts(recognize))) {
        keys = MarkerOf(part) == Marker::kPartitionBy ? lappend(keys, ReadPick(linitial(part->args)).value)
                                                      : keys;
    }
    return keys;
}

// A subquery is run for one value after another of the outer columns that it names, so those are keys too.
List* GroupKeys(const Query* query) {
    List* keys = get_sortgrouplist_exprs(query->groupClause, query->targetList);
    WalkDeep(query, [&](Node* node, int level) {
        if (IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) >= level &&
            As<Var>(node)->varattno > 0) {
            Var* outer = pg::Copy(As<Var>(node));
            outer->varlevelsup -= level - 1;
            pg::Intern(&keys, outer);
        }
        return true;
    });
    return keys;
}

}  // namespace

Sites::Sites(const Query* bound, Query* copy) : bound_(bound), memory_(CurrentMemoryContext) {
    const List* copies = QueriesWhere(copy, IsSite);
    for (const Query* query : Each<Query>(QueriesWhere(bound, IsSite))) {
        const FuncExpr* recognize = PatternOf(query);
        List* keys = recognize != nullptr ? PartitionKeys(recognize) : GroupKeys(query);
        auto* number = As<Expr>(pg::MakeInteger(list_length(sites_)));
        Expr* tag = recognize != nullptr ? number : MakeRecord(lcons(number, pg::Copy(keys)));
        List*& targets = list_nth_node(Query, copies, list_length(sites_))->targetList;
        targets = lappend(
            targets, makeTargetEntry(tag, static_cast<AttrNumber>(list_length(targets) + 1), nullptr, true));
        sites_ = lappend(sites_, pg::New(Site{query, keys}));
    }
}

Expr* Sites::TakeTag(Query* site) {
    ACER_ASSERT(llast_node(TargetEntry, site->targetList)->resjunk);
    Expr* tag = llast_node(TargetEntry, site->targetList)->expr;
    site->targetList = list_delete_last(site->targetList);
    return tag;
}

bool Sites::NoteGivenUp(int site, const List* keys) {
    Site* found = site >= 0 && site < list_length(sites_) ? As<Site>(list_nth(sites_, site)) : nullptr;
    bool fits = found != nullptr && list_length(keys) == list_length(found->keys);
    for (int i = 0; fits && i < list_length(keys); ++i) {
        fits = pg::BaseTypeOf(list_nth(keys, i)) == pg::BaseTypeOf(list_nth(found->keys, i));
    }
    if (fits) {
        MemoryContext caller = MemoryContextSwitchTo(memory_);
        found->given_up = lappend(found->given_up, pg::Copy(keys));
        MemoryContextSwitchTo(caller);
        any_given_up_ = true;
    }
    return fits;
}

void Sites::AddAffected(KeySet& events, Lookups& lookups) const {
    for (const Site* site : Each<Site>(sites_)) {
        if (site->given_up != NIL) {
            const Influence influence =
                pg::Call([&] { return Influence::OfGroups(bound_, site->query, site->keys); });
            influence.Follow(site->given_up, &lookups, [&](const List* key) { events.Add(key); });
        }
    }
}

// Partitioning changes the order of the matches, on which a second pattern might rely.
bool PartitionBySharedKeys(Query* bound) {
    const List* patterns =
        QueriesWhere(bound, [](const Query* query) { return PatternOf(query) != nullptr; });
    if (list_length(patterns) != 1 || !IsUncertain(linitial(patterns))) {
        return false;
    }
    FuncExpr* recognize = PatternOf(linitial_node(Query, patterns));
    const List* keys = PatternExtent::Of(linitial_node(Query, patterns))->keys;
    const List* present = PartitionKeys(recognize);
    List* added = NIL;
    for (Expr* key : Each<Expr>(keys)) {
        if (IsA(key, Var) && !list_member(present, key) && IsSortableType(pg::TypeOf(key))) {
            added = lappend(added,
                            MakeMarker(Marker::kPartitionBy, BOOLOID, list_make1(MakePick({pg::Copy(key)}))));
        }
    }
    lsecond(recognize->args) = MakeParts(list_concat_copy(added, ReadParts(recognize)));
    return added != NIL;
}

}  // namespace acer
