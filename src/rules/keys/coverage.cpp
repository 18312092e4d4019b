#include "rules/keys/coverage.h"

#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "rules/keys/influence.h"
#include "rules/keys/world_key.h"

namespace acer {
namespace {

const List* EntriesOf(const Query* bound) {
    return pg::Call([&] { return UncertainEntries(bound); });
}

// Adds the events that the entry's rows with these keys can bear on.
void AddInfluence(const Query* bound, const RangeTblEntry* entry, const List* keys, Lookups& lookups,
                  KeySet& events) {
    const Influence influence = pg::Call([&] { return Influence::OfEntry(bound, entry); });
    influence.Follow(keys, &lookups, [&](const List* outputs) { events.Add(outputs); });
}

// The first key, with the second's values where it has none.
List* Filled(const List* key, const List* other) {
    List* filled = NIL;
    for (int i = 0; i < list_length(key); ++i) {
        filled = lappend(filled, list_nth(list_nth(key, i) != nullptr ? key : other, i));
    }
    return filled;
}

}  // namespace

void Coverage::NoteChoice(const ColumnSet& columns) {
    ACER_ASSERT(std::ranges::is_sorted(columns));
    if (!chosen_by) {
        chosen_by = columns;
    }
    std::erase_if(*chosen_by, [&](int column) { return !std::ranges::binary_search(columns, column); });
}

void Coverage::Add(const Coverage& other) {
    gaps.AddAll(other.gaps);
    if (other.chosen_by) {
        NoteChoice(*other.chosen_by);
    }
}

Coverage InheritedCoverage(const Query* bound, const KeySet& none, Lookups& lookups,
                           const std::function<const Coverage&(Oid type)>& coverage_of) {
    Coverage inherited{none};
    for (const RangeTblEntry* entry : Each<RangeTblEntry>(EntriesOf(bound))) {
        if (entry->rtekind != RTE_NAMEDTUPLESTORE || !OidIsValid(entry->relid)) {
            continue;
        }
        const Coverage& read = coverage_of(entry->relid);
        if (!read.gaps.empty()) {
            AddInfluence(bound, entry, read.gaps.keys(), lookups, inherited.gaps);
        }
        if (const auto told = read.chosen_by
                                  ? AttributesToldBy(bound, entry, *read.chosen_by, none.attribute_count())
                                  : std::nullopt) {
            inherited.NoteChoice(*told);
        }
    }
    // A key may get lost on the way, as in a join with too many rows.
    if (!inherited.gaps.empty()) {
        inherited.NoteChoice(inherited.gaps.FixedColumns());
    }
    return inherited;
}

KeySet VaryingAmong(const KeySet& events, const Query* bound, Lookups& lookups) {
    KeySet varying = events.None();
    for (const RangeTblEntry* entry : Each<RangeTblEntry>(EntriesOf(bound))) {
        AddInfluence(bound, entry, pg::Call([] { return list_make1(NIL); }), lookups, varying);
    }
    KeySet both = events.None();
    for (const List* key : Each<List>(events.keys())) {
        if (varying.Contains(key)) {
            both.Add(key);
            continue;
        }
        for (const List* other : Each<List>(varying.keys())) {
            both.Add(pg::Call([&] { return Filled(key, other); }));
        }
    }
    return both;
}

}  // namespace acer
