// KeySet is a set of a type's events, given by keys such as "card = 7, with any other attributes". Everything
// here throws server errors.
#pragma once

#include <cstdint>
#include <set>
#include <unordered_map>
#include <vector>

#include "base/vector.h"
#include "pg/runtime/server.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace acer {

// Attributes, by their numbers from 0, in ascending order.
using ColumnSet = std::vector<int>;

// A key is a List with a cell for each attribute: a Const, or null for any value.
//
// A set allocates in the current memory context and heap, so it must always be filled under the same ones.
class KeySet {
public:
    // The attributes are the first so many of the shape's columns.
    KeySet(TupleDesc shape, int attributes) : shape_(shape), attributes_(attributes) {}

    // An empty set of the same type's events.
    KeySet None() const { return {shape_, attributes_}; }
    int attribute_count() const { return attributes_; }
    const FormData_pg_attribute& attribute(int column) const { return *TupleDescAttr(shape_, column); }

    // Copies the key. Values that cannot be hashed, and missing cells at the end, count as "any value".
    void Add(const List* key);
    void AddEverything() { Add(NIL); }
    void AddAll(const KeySet& other);

    bool empty() const { return keys_ == NIL; }
    const List* keys() const { return keys_; }
    // The attributes for which every key has a value.
    ColumnSet FixedColumns() const;
    // The least set that includes this one, and whose keys have values for these attributes at most.
    KeySet Widened(const ColumnSet& columns) const;

    bool Contains(const TupleTableSlot* event) const;
    // Whether some key of the set covers all the events of `key`.
    bool Contains(const List* key) const;

    bool CanHash(int column) const;
    // `value_of` maps an index into `columns` to a NullableDatum. Equal values have equal hashes, but so have
    // many others, such as the bigints 1 and 2^32, or the numerics 1 and -1.
    template <typename ValueOf>
    uint64_t Hash(const ColumnSet& columns, ValueOf value_of) const {
        uint64_t hash = 0;
        for (size_t i = 0; i < columns.size(); ++i) {
            hash = Mix(hash, columns[i], value_of(i));
        }
        return hash;
    }
    // Whether the key has those values.
    template <typename ValueOf>
    bool Matches(const List* key, const ColumnSet& columns, ValueOf value_of) const {
        for (size_t i = 0; i < columns.size(); ++i) {
            if (!HasValue(key, columns[i], value_of(i))) {
                return false;
            }
        }
        return true;
    }

private:
    // Whether there is a key with values for just these attributes, and with these values.
    template <typename ValueOf>
    bool HasKey(const ColumnSet& form, ValueOf value_of) const;
    bool HasValue(const List* key, int column, NullableDatum value) const;
    uint64_t Mix(uint64_t hash, int column, NullableDatum value) const;

    TupleDesc shape_;
    int attributes_;
    List* keys_ = NIL;
    std::set<ColumnSet> forms_;  // which attributes the keys have values for
    std::unordered_multimap<uint64_t, const List*, std::hash<uint64_t>, std::equal_to<>,
                            HostAllocator<std::pair<const uint64_t, const List*>>>
        by_hash_;
};

}  // namespace acer
