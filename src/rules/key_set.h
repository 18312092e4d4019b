// Sets of a type's events, given by keys such as "card = 7, whatever else". Everything here throws server
// errors.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "base/word_table.h"
#include "pg/server.h"

extern "C" {
#include "executor/tuptable.h"
#include "nodes/pg_list.h"
}

namespace acer {

// Attributes, by their numbers from 0, in ascending order.
using ColumnSet = std::vector<int>;

// A key is a List with a cell for each attribute: a Const, or null for any value. Events are told by their
// hashes, so with a chance of about 2^-64 one passes for a member that is none.
//
// It keeps to the memory context and the heap in which it is filled.
class KeySet {
public:
    // The attributes are the first so many of the shape's columns.
    KeySet(TupleDesc shape, int attributes) : shape_(shape), attributes_(attributes) {}

    // An empty set of the same type's events.
    KeySet None() const { return {shape_, attributes_}; }
    int attribute_count() const { return attributes_; }
    const FormData_pg_attribute& attribute(int column) const { return *TupleDescAttr(shape_, column); }

    // It copies the key, less the values that it cannot hash. One with too few cells has any value in the
    // rest.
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
    // Whether one of the keys includes all of this one's events.
    bool Contains(const List* key) const;

    bool CanHash(int column) const;
    // `value_of` takes a place in `columns`, and gives a NullableDatum. Equal values have one hash.
    template <typename ValueOf>
    uint64_t Hash(const ColumnSet& columns, ValueOf value_of) const {
        uint64_t hash = 0;
        for (size_t i = 0; i < columns.size(); ++i) {
            hash = Mix(hash, columns[i], value_of(i));
        }
        return hash;
    }

private:
    uint64_t Mix(uint64_t hash, int column, NullableDatum value) const;
    uint64_t HashOf(const List* key, const ColumnSet& columns) const;

    TupleDesc shape_;
    int attributes_;
    List* keys_ = NIL;
    std::set<ColumnSet> forms_;  // which attributes the keys have values for
    WordTable hashes_;
};

}  // namespace acer
