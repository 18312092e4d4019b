// Turns "column operator constants" into a test on the column's keys.
//
// Operators are recognised by their B-tree family, never by name. Where the constant has another type than
// the column, or the column is cast, the bound is found by bisecting the keys with the family's own
// comparison function, so that it rounds exactly as the operator would.
#pragma once

#include <optional>
#include <span>

#include "cluster/format/key_predicate.h"
#include "index/storage/columns.h"

namespace acer {

struct Translation {
    KeyPredicate test;   // passes every row for which the term is true ...
    bool exact = false;  // ... and, with this, no other
};

// An index column as one side of an operator.
struct Operand {
    int column;
    Oid type;              // as in ColumnType
    Oid declared_type;     // as the table has it
    const FuncExpr* cast;  // a cast of the column that IsMonotoneCast(), or null
    bool on_left;
};

bool IsMonotoneCast(Oid function);

class Comparison {
public:
    // None if the index cannot serve the operator.
    static std::optional<Comparison> Recognize(const Operand& operand, Oid operator_id, Oid collation);

    // The test that the operator holds for any, or for all, of some constants, none of which is null.
    // `scratch` is reset.
    Translation Translate(std::span<const Datum> constants, bool all, MemoryContext scratch);
    // The same for the elements of an array, which may be null.
    Translation TranslateArray(Datum constants, bool all, MemoryContext scratch);

private:
    // The first key that may be at least a constant, and the first that is surely above it, if any.
    struct Bounds {
        std::optional<Key> at_least;
        std::optional<Key> above;
        bool exact = true;
    };

    explicit Comparison(const Operand& operand) : operand_(operand) {}

    Translation TranslateStrings(std::span<const Datum> constants, bool all) const;
    Intervals EnumKeys(Datum constant);
    Bounds FindBounds(Datum constant);
    Bounds Bisect(Datum constant);
    int Compare(Key key, Datum constant);
    Intervals KeysFrom(const Bounds& bounds) const;

    Operand operand_;
    Oid constant_type_ = InvalidOid;
    int strategy_ = 0;      // with the column on the left
    bool negated_ = false;  // <>, whose strategy is that of =
    FmgrInfo compare_{};
    FmgrInfo cast_{};
};

}  // namespace acer
