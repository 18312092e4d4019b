// What acer knows of a user's relation is kept in security labels on it and on its columns:
//
//     SECURITY LABEL FOR acer ON TABLE readings IS '{uncertain,has_id}'
//     SECURITY LABEL FOR acer ON COLUMN readings.belief IS 'probability'
//
// So only the owner can change it, it follows renames, and it is in every dump that has the relation. No
// other attachment fits tables, views, materialized views and foreign tables alike.
//
// The relation's label is an array of items, each a name or name=value, as its reloptions are. Dumps hold
// these labels, so an item never changes its meaning. Everything here may raise a server error.
#pragma once

#include <array>

#include "pg/runtime/server.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace acer {

inline constexpr const char* kLabelProvider = "acer";

enum class ColumnRole : uint8_t { kProbability, kLow, kHigh, kId };
// The label of a column in each role.
inline constexpr std::array kColumnLabels = {"probability", "probability_low", "probability_high", "id"};

struct Labels {
    // As the snapshot sees them; with none, as of now.
    static Labels Of(Oid relation, Snapshot snapshot = nullptr);
    // A list of Labels: those of every relation that has any.
    static List* All(Snapshot snapshot);
    // The sorted OIDs of the relations that now have such an item; without a value, any of that name. It is
    // far quicker than All().
    static List* RelationsWith(const char* name, const char* value = nullptr);
    // A hash that changes whenever any relation's labels do.
    static uint64_t VersionOfAll();

    // Replaces the relation's labels. The caller holds kDefinitionLock on it, and has checked its owner.
    void Write() const;

    // The relation's own label, or null if it has no items.
    const char* Text() const;
    void Parse(const char* text);

    bool Has(const char* name) const;
    // The value of the first item of that name; null if there is none.
    const char* Value(const char* name) const;
    // The values of all items of that name, as C strings.
    List* Values(const char* name) const;
    void Add(const char* name, const char* value = nullptr);
    // Without a value, removes every item of that name.
    void Remove(const char* name, const char* value = nullptr);

    AttrNumber& column(ColumnRole role) { return columns[static_cast<size_t>(role)]; }
    AttrNumber column(ColumnRole role) const { return columns[static_cast<size_t>(role)]; }

    Oid relation;
    List* items = NIL;                                          // DefElems
    std::array<AttrNumber, kColumnLabels.size()> columns = {};  // InvalidAttrNumber where none has the role
};

}  // namespace acer
