#include "rules/coverage.h"

#include "pg/deep_walk.h"
#include "pg/guard.h"
#include "pg/subtransaction.h"
#include "rules/standing.h"

extern "C" {
#include "utils/memutils.h"
}

namespace acer {
namespace {

using pg::As;
using pg::Each;

List* UncertainEntries(const Query* bound) {
    return pg::Call([&] {
        List* entries = NIL;
        WalkDeep(bound, [&](Node* node, int) {
            if (IsA(node, RangeTblEntry) && StandingOf(As<RangeTblEntry>(node)) == Standing::kUncertain) {
                entries = lappend(entries, node);
            }
            return true;
        });
        return entries;
    });
}

// Influence::Follow(), but an error only leaves all values unknown.
template <typename Consume>
void FollowEach(const Influence& influence, const List* keys, Consume consume) {
    MemoryContext scratch = pg::Call(
        [] { return AllocSetContextCreate(CurrentMemoryContext, "acer influence", ALLOCSET_DEFAULT_SIZES); });
    const std::exception_ptr failure = pg::TryInSubtransaction(pg::OnSuccess::kCommit, [&] {
        for (const List* key : Each<List>(keys)) {
            MemoryContextReset(scratch);
            const std::optional<List*> outputs = pg::Call([&] {
                MemoryContext caller = MemoryContextSwitchTo(scratch);
                const std::optional<List*> found = influence.Follow(key);
                MemoryContextSwitchTo(caller);
                return found;
            });
            if (outputs) {
                consume(*outputs);
            }
        }
    });
    if (failure != nullptr) {
        pg::MessageOf(failure);
        consume(NIL);
    }
    MemoryContextDelete(scratch);
}

// For each attribute of the query's rows, which of the entry's `columns` it is, from 0, or else -1. None if
// the entry bears on no row.
std::optional<std::vector<int>> Trace(const Query* bound, const RangeTblEntry* entry,
                                      const ColumnSet& columns, int attributes) {
    const Influence influence = pg::Call([&] { return Influence::OfEntry(bound, entry); });
    const List* keys = pg::Call([&] {
        List* key = NIL;
        for (int column = 0; !columns.empty() && column <= columns.back(); ++column) {
            key = lappend(key, std::ranges::binary_search(columns, column) ? Placeholder(column) : nullptr);
        }
        return list_make1(key);
    });
    std::optional<std::vector<int>> origins;
    FollowEach(influence, keys, [&](const List* outputs) {
        origins.emplace(attributes, -1);
        for (int i = 0; i < std::min(attributes, list_length(outputs)); ++i) {
            (*origins)[i] = NumberOfPlaceholder(list_nth(outputs, i));
        }
    });
    return origins;
}

ColumnSet KnownAmong(const std::vector<int>& origins) {
    ColumnSet known;
    for (int column = 0; column < std::ssize(origins); ++column) {
        if (origins[column] >= 0) {
            known.push_back(column);
        }
    }
    return known;
}

ColumnSet FirstColumns(int count) {
    return KnownAmong(std::vector<int>(count, 0));
}

}  // namespace

void Coverage::NoteChoice(const ColumnSet& columns) {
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

void AddInfluence(const Influence& influence, const List* keys, KeySet& events) {
    FollowEach(influence, keys, [&](const List* outputs) { events.Add(outputs); });
}

Coverage InheritedCoverage(const Query* bound, const KeySet& none,
                           const std::function<const Coverage&(Oid type)>& coverage_of) {
    Coverage inherited{none};
    for (const RangeTblEntry* entry : Each<RangeTblEntry>(UncertainEntries(bound))) {
        if (entry->rtekind != RTE_NAMEDTUPLESTORE || !OidIsValid(entry->relid)) {
            continue;
        }
        const Coverage& read = coverage_of(entry->relid);
        if (!read.gaps.empty()) {
            AddInfluence(pg::Call([&] { return Influence::OfEntry(bound, entry); }), read.gaps.keys(),
                         inherited.gaps);
        }
        if (const auto origins = read.chosen_by ? Trace(bound, entry, *read.chosen_by, none.attribute_count())
                                                : std::nullopt) {
            inherited.NoteChoice(KnownAmong(*origins));
        }
    }
    return inherited;
}

RuleKey RuleKey::Of(const Query* bound, const KeySet& none) {
    RuleKey key{{}, UncertainEntries(bound)};
    key.attributes = FirstColumns(key.entries != NIL ? none.attribute_count() : 0);
    std::erase_if(key.attributes, [&](int column) { return !none.CanHash(column); });
    std::vector<std::vector<int>> origins;
    for (const RangeTblEntry* entry : Each<RangeTblEntry>(key.attributes.empty() ? NIL : key.entries)) {
        const ColumnSet all = FirstColumns(list_length(entry->eref->colnames));
        origins.push_back(Trace(bound, entry, all, none.attribute_count())
                              .value_or(std::vector(none.attribute_count(), -1)));
        std::erase_if(key.attributes, [&](int column) { return origins.back()[column] < 0; });
    }
    pg::Call([&] {
        for (int entry = 0; entry < list_length(key.entries); ++entry) {
            List* own = NIL;
            for (const int attribute : key.attributes) {
                own = lappend_int(own, origins[entry][attribute] + 1);
            }
            key.columns = lappend(key.columns, own);
        }
    });
    return key;
}

const List* RuleKey::ColumnsOf(const RangeTblEntry* entry) const {
    for (int i = 0; i < list_length(entries); ++i) {
        if (list_nth(entries, i) == entry) {
            return As<List>(list_nth(columns, i));
        }
    }
    return NIL;
}

}  // namespace acer
