// A KeyPredicate is a qual translated into tests on an event's keys, so that the index can evaluate it.
//
// There is no NOT, so a lossy test, which passes too many rows, cannot make an enclosing test lose rows. The
// methods recurse, so whoever builds a predicate must bound its depth.
#pragma once

#include <string>
#include <vector>

#include "cluster/encoding/event.h"
#include "cluster/format/summary.h"

namespace acer {

struct KeyPredicate {
    enum class Kind : uint8_t {
        kAll,      // each of `parts`; true if there are none
        kAny,      // one of `parts`; false if there are none
        kNull,     // the column is null
        kKeys,     // the column is not null, and its key is in `keys`
        kStrings,  // the column is not null, and is in `strings` (not in them, if `negated`)
    };

    Kind kind = Kind::kAll;
    int column = 0;
    bool negated = false;
    Intervals keys = {};               // for kStrings, their hashes
    Vector<std::string> strings = {};  // sorted, as cells hold them
    std::vector<KeyPredicate> parts = {};

    static KeyPredicate Constant(bool value) { return {value ? Kind::kAll : Kind::kAny}; }
    static KeyPredicate Null(int column) { return {Kind::kNull, column}; }
    static KeyPredicate NotNull(const Schema& schema, int column);
    static KeyPredicate Keys(int column, Intervals keys);
    static KeyPredicate Strings(int column, Vector<std::string> strings, bool negated);

    bool IsConstant(bool value) const { return kind == (value ? Kind::kAll : Kind::kAny) && parts.empty(); }
    // Adds a part to a kAll or kAny. Ranges of one column become one test, which reads its slices once.
    void Add(KeyPredicate part);

    bool Passes(const Cells& cells) const;
    // A guess at the share of a cluster's rows that pass. It is zero only if certainly none does.
    double Selectivity(const Schema& schema, const Summary& summary) const;
};

}  // namespace acer
