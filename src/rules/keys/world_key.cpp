#include "rules/keys/world_key.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "rules/keys/facts.h"

namespace acer {
namespace {

// Where an attribute's value comes from, in the rows that one of an entry's rows can change.
struct Origin {
    bool is_known = true;
    bool is_column = true;  // the value is the only member of `columns`, unchanged
    std::set<int> columns = {};
};

// By attribute; empty if the entry bears on no row.
std::vector<Origin> Trace(const Influence& influence, const ColumnSet& columns, int attributes) {
    ACER_ASSERT(std::ranges::is_sorted(columns));
    const List* keys = pg::Call([&] {
        List* key = NIL;
        for (int column = 0; !columns.empty() && column <= columns.back(); ++column) {
            key = lappend(key, std::ranges::binary_search(columns, column) ? Placeholder(column) : nullptr);
        }
        return list_make1(key);
    });
    std::vector<Origin> origins;
    influence.Follow(keys, nullptr, [&](const List* outputs) {
        origins.resize(attributes);
        for (int i = 0; i < attributes; ++i) {
            const void* value = i < list_length(outputs) ? list_nth(outputs, i) : nullptr;
            const Bitmapset* behind = pg::Call([&] { return PlaceholdersBehind(value); });
            for (int column = -1; (column = bms_next_member(behind, column)) >= 0;) {
                origins[i].columns.insert(column);
            }
            origins[i].is_known &= value != nullptr;
            origins[i].is_column &= NumberOfPlaceholder(value) >= 0 && origins[i].columns.size() == 1;
        }
    });
    return origins;
}

// What the uncertain entries of a rule tell of its attributes.
struct Traces {
    Traces(const Query* bound, const KeySet& none);

    WorldKey KeyOfColumns() const;
    WorldKey ComputedKey() const;
    // The hashable attributes that have this property for every entry.
    ColumnSet AttributesThat(bool Origin::*property) const;

    const KeySet& events;
    std::vector<Influence> influences;
    std::vector<std::vector<Origin>> origins;  // by entry
};

Traces::Traces(const Query* bound, const KeySet& none) : events(none) {
    for (const auto* entry : Each<RangeTblEntry>(pg::Call([&] { return UncertainEntries(bound); }))) {
        ColumnSet all(list_length(entry->eref->colnames));
        std::iota(all.begin(), all.end(), 0);
        influences.push_back(
            pg::Call([&] { return Influence::OfEntry(bound, entry, Influence::Values::kVerbatim); }));
        origins.push_back(Trace(influences.back(), all, none.attribute_count()));
        origins.back().resize(none.attribute_count(), {.is_column = false});
    }
}

ColumnSet Traces::AttributesThat(bool Origin::*property) const {
    ColumnSet attributes;
    for (int attribute = 0; attribute < events.attribute_count() && !origins.empty(); ++attribute) {
        if (events.CanHash(attribute) &&
            std::ranges::all_of(origins, [&](const auto& entry) { return entry[attribute].*property; })) {
            attributes.push_back(attribute);
        }
    }
    return attributes;
}

WorldKey Traces::KeyOfColumns() const {
    WorldKey key{AttributesThat(&Origin::is_column), {}, {}};
    for (const std::vector<Origin>& entry : origins) {
        key.columns.emplace_back();
        for (const int attribute : key.attributes) {
            key.columns.back().push_back(*entry[attribute].columns.begin());
        }
    }
    return key;
}

WorldKey Traces::ComputedKey() const {
    WorldKey key{AttributesThat(&Origin::is_known), {}, influences};
    for (const std::vector<Origin>& entry : origins) {
        std::set<int> needed;
        for (const int attribute : key.attributes) {
            needed.insert(entry[attribute].columns.begin(), entry[attribute].columns.end());
        }
        key.columns.emplace_back(needed.begin(), needed.end());
    }
    return key;
}

}  // namespace

// A computed key costs more, and cannot separate rows that agree in its columns, so it must use more columns.
WorldKey WorldKey::Of(const Query* bound, const KeySet& none) {
    const Traces traces(bound, none);
    WorldKey plain = traces.KeyOfColumns();
    WorldKey computed = traces.ComputedKey();
    bool is_finer = false;
    for (size_t entry = 0; entry < plain.columns.size(); ++entry) {
        const std::set<int> used(plain.columns[entry].begin(), plain.columns[entry].end());
        is_finer |= computed.columns[entry].size() > used.size();
    }
    return is_finer ? computed : plain;
}

WorldKey WorldKey::OfColumns(const Query* bound, const KeySet& none) {
    return Traces(bound, none).KeyOfColumns();
}

std::optional<ColumnSet> AttributesToldBy(const Query* bound, const RangeTblEntry* entry,
                                          const ColumnSet& columns, int attributes) {
    const std::vector<Origin> origins =
        Trace(pg::Call([&] { return Influence::OfEntry(bound, entry); }), columns, attributes);
    if (origins.empty() && attributes > 0) {
        return std::nullopt;
    }
    ColumnSet told;
    for (int attribute = 0; attribute < attributes; ++attribute) {
        if (origins[attribute].is_known && !origins[attribute].columns.empty()) {
            told.push_back(attribute);
        }
    }
    return told;
}

}  // namespace acer
