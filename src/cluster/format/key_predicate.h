// A condition on an event's keys: the form in which the index understands a query's terms.
//
// There is no NOT, so a test that passes too many rows still does when it is part of another. Whoever
// makes a test bounds its depth.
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
        kKeys,     // it is not, and its key is in `keys`
        kStrings,  // it is not, and it is one of `strings`, or with `negated` none of them
    };

    Kind kind = Kind::kAll;
    int column = 0;
    bool negated = false;
    Intervals keys;               // for kStrings, their hashes
    Vector<std::string> strings;  // sorted, as cells hold them
    std::vector<KeyPredicate> parts;

    static KeyPredicate Constant(bool value);
    static KeyPredicate Null(int column);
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
