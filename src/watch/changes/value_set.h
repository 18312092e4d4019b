// A ValueSet is a superset of the values that a column had in changed rows, in bounded memory: ranges for a
// type that expr/time_units.h can map to a number, and otherwise the values themselves, called keys. A set
// that grows too large becomes "everything". Its methods throw server errors.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/range_set.h"
#include "pg/runtime/server.h"

namespace acer {

class ValueSet {
public:
    // `type` is no domain.
    explicit ValueSet(Oid type);
    ValueSet(Oid type, NullableDatum only_value);

    Oid type() const { return type_; }
    bool is_everything() const { return is_everything_; }
    // The number of keys, or of ranges.
    size_t count() { return keys_.size() + ranges_.Reduce().size(); }
    // That number, plus the widths of the ranges.
    double Breadth();

    void Add(NullableDatum value);
    // For a type that is on the axis. An end that is infinite is open, and takes in infinities and NaN.
    void AddRange(Range range) { ranges_.Add(range); }
    void AddEverything();
    // Keeps its memory.
    void Clear();
    // Adds each value within `radius` of one of the other's times `scale`. For types that are not on the
    // axis, it adds the other's values.
    void AddNear(ValueSet& other, double scale, double radius);

    // Whether one more key could make it everything.
    bool is_full() const;
    // For a type that is on the axis.
    bool LiesBelow(double point);

    // Two smaller sets that cover this one, which must not be everything. None if it has one value, or one
    // range no wider than `width`.
    std::vector<ValueSet> Halves(double width);

    // A finite number that is the same for equal values. May raise a server error.
    static double PlaceOf(Oid type, NullableDatum value);
    // Ranges that cover the PlaceOf() of every value in the set.
    std::vector<Range> Places();

    // A condition that holds at least where the column is in the set, which must not be everything.
    Expr* ConditionOn(Var* column);

    void AppendTo(std::string& bytes);
    // Reads one set that AppendTo() wrote, and removes it from the front of the bytes.
    static ValueSet Take(std::string_view& bytes);
    static std::vector<ValueSet> TakeAll(std::string_view bytes);

private:
    struct KeyHash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    void AddKey(std::string_view bytes);
    Datum DatumOf(const std::string& key) const;

    Oid type_;
    FormData_pg_attribute storage_{};  // only attlen and attbyval are set
    bool is_on_axis_;
    bool is_everything_ = false;
    bool has_null_ = false;
    RangeSet ranges_;
    std::unordered_set<std::string, KeyHash, std::equal_to<>> keys_;
    size_t key_bytes_ = 0;
};

}  // namespace acer
