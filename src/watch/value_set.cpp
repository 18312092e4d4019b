#include "watch/value_set.h"

#include <cmath>

#include "pg/guard.h"
#include "rules/query_tree.h"
#include "rules/row_image.h"
#include "watch/axis.h"

extern "C" {
#include "access/stratnum.h"
#include "access/tupmacs.h"
#include "utils/builtins.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

using pg::As;

constexpr size_t kMostKeys = 10'000;
constexpr size_t kMostKeyBytes = 1 << 20;
// A condition has so many groups of so many ranges, so that a row is tested against few of them.
constexpr size_t kRangesInGroup = 16;

// Far more than arithmetic in doubles loses, ours or a rule's.
Range Padded(Range range) {
    const double error = std::max(std::abs(range.low), std::abs(range.high)) * 0x1p-40 + 1e-300;
    return {range.low - error, range.high + error};
}

template <typename T>
void Append(std::string& bytes, const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

std::string_view TakeBytes(std::string_view& bytes, size_t count) {
    if (count > bytes.size()) {
        throw Error(sqlstate::kInternalError, "a row of acer.watch_changes is cut short");
    }
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

template <typename T>
T TakeValue(std::string_view& bytes) {
    T value;
    std::memcpy(&value, TakeBytes(bytes, sizeof(T)).data(), sizeof(T));
    return value;
}

// The rest of this namespace may raise a server error.

Expr* Compare(Var* column, StrategyNumber strategy, Const* limit) {
    const Oid type = limit->consttype;
    const Oid family = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    auto* value = As<Expr>(pg::Copy(column));
    value = column->vartype != type
                ? As<Expr>(makeRelabelType(value, type, -1, InvalidOid, COERCE_IMPLICIT_CAST))
                : value;
    return make_opclause(get_opfamily_member(family, type, type, static_cast<int16>(strategy)), BOOLOID,
                         false, value, As<Expr>(limit), InvalidOid, InvalidOid);
}

List* Between(Var* column, Oid type, Range range) {
    return list_make2(Compare(column, BTGreaterEqualStrategyNumber, ValueFrom(type, range.low)),
                      Compare(column, BTLessEqualStrategyNumber, ValueUpTo(type, range.high)));
}

Expr* InRanges(Var* column, Oid type, std::span<const Range> ranges) {
    List* terms = Between(column, type, {ranges.front().low, ranges.back().high});
    const size_t step = ranges.size() > kRangesInGroup ? kRangesInGroup : 1;
    List* groups = NIL;
    for (size_t first = 0; first < ranges.size() && ranges.size() > 1; first += step) {
        groups = lappend(
            groups, InRanges(column, type, ranges.subspan(first, std::min(step, ranges.size() - first))));
    }
    return make_andclause(groups != NIL ? lappend(terms, make_orclause(groups)) : terms);
}

// Null unless each range holds at most one value.
Expr* InPoints(Var* column, Oid type, std::span<const Range> ranges) {
    const auto is_point = [&](Range range) {
        return std::ceil(range.low / AxisUnit(type)) >= std::floor(range.high / AxisUnit(type));
    };
    if (!IsCounted(type) || !std::ranges::all_of(ranges, is_point)) {
        return nullptr;
    }
    Datum* points = palloc_array(Datum, ranges.size());
    std::ranges::transform(ranges, points,
                           [&](Range range) { return ValueFrom(type, range.low)->constvalue; });
    return IsAmong(column, {points, ranges.size()});
}

}  // namespace

ValueSet::ValueSet(Oid type) : type_(type), is_on_axis_(IsOnAxis(type)) {
    pg::Call([&] { get_typlenbyval(type, &storage_.attlen, &storage_.attbyval); });
}

// Writers come here for each row, so the usual values go without a guard.
void ValueSet::Add(NullableDatum value) {
    if (value.isnull || is_everything_) {
        has_null_ |= value.isnull;
        return;
    }
    const Datum datum = value.value;
    if (!is_on_axis_) {
        const bool is_toasted = storage_.attlen == -1 && (VARATT_IS_EXTERNAL(DatumGetPointer(datum)) ||
                                                          VARATT_IS_COMPRESSED(DatumGetPointer(datum)));
        AddKey(is_toasted ? pg::Call([&] { return BytesOf(datum, storage_); }) : BytesOf(datum, storage_));
        return;
    }
    const double point =
        storage_.attbyval ? ToAxis(type_, datum) : pg::Call([&] { return ToAxis(type_, datum); });
    if (std::isfinite(point)) {
        ranges_.Add({point, point});
    } else {
        AddEverything();
    }
}

void ValueSet::AddKey(std::string_view bytes) {
    if (is_everything_ || keys_.contains(bytes)) {
        return;
    }
    key_bytes_ += bytes.size();
    if (keys_.size() == kMostKeys || key_bytes_ > kMostKeyBytes) {
        AddEverything();
    } else {
        keys_.emplace(bytes);
    }
}

void ValueSet::AddEverything() {
    is_everything_ = true;
    ranges_ = {};
    keys_ = {};
}

void ValueSet::AddNear(ValueSet& other, double scale, double radius) {
    has_null_ |= other.has_null_;
    for (const std::string& key : other.keys_) {
        AddKey(key);
    }
    bool is_finite = true;
    for (const Range range : other.ranges_.Reduce()) {
        const Range near = Padded({range.low * scale - radius, range.high * scale + radius});
        is_finite &= std::isfinite(near.low) && std::isfinite(near.high);
        if (is_finite) {
            ranges_.Add(near);
        }
    }
    if (is_everything_ || other.is_everything_ || !is_finite) {
        AddEverything();
    }
}

Datum ValueSet::DatumOf(const std::string& key) const {
    if (storage_.attlen == -1) {
        return PointerGetDatum(cstring_to_text_with_len(key.data(), static_cast<int>(key.size())));
    }
    return fetch_att(std::memcpy(palloc(key.size()), key.data(), key.size()), storage_.attbyval,
                     storage_.attlen);
}

// If that closes gaps, the set itself grows to match.
Expr* ValueSet::ConditionOn(Var* column) {
    return pg::Call([&] {
        List* ways = has_null_ ? list_make1(IsNull(column)) : NIL;
        if (!ranges_.empty()) {
            Expr* points = InPoints(column, type_, ranges_.Reduce());
            ways =
                lappend(ways, points != nullptr
                                  ? points
                                  : InRanges(column, type_, ranges_.Reduce(kRangesInGroup * kRangesInGroup)));
        } else if (!keys_.empty()) {
            Datum* values = palloc_array(Datum, keys_.size());
            std::ranges::transform(keys_, values, [&](const std::string& key) { return DatumOf(key); });
            ways = lappend(ways, IsAmong(column, {values, keys_.size()}));
        }
        return ways == NIL              ? As<Expr>(makeBoolConst(false, false))
               : list_length(ways) == 1 ? As<Expr>(linitial(ways))
                                        : make_orclause(ways);
    });
}

void ValueSet::AppendTo(std::string& bytes) {
    const std::span<const Range> ranges = ranges_.Reduce();
    Append(bytes, type_);
    Append(bytes, is_everything_);
    Append(bytes, has_null_);
    Append(bytes, static_cast<uint32>(ranges.size() + keys_.size()));
    for (const Range& range : ranges) {
        Append(bytes, range);
    }
    for (const std::string& key : keys_) {
        Append(bytes, static_cast<uint32>(key.size()));
        bytes += key;
    }
}

ValueSet ValueSet::Take(std::string_view& bytes) {
    const Oid type = TakeValue<Oid>(bytes);
    if (!pg::Call([&] { return get_typisdefined(type); })) {
        // No column has this type, so whoever gets the set will take everything for changed.
        bytes = {};
        return ValueSet(VOIDOID);
    }
    ValueSet set(type);
    set.is_everything_ = TakeValue<bool>(bytes);
    set.has_null_ = TakeValue<bool>(bytes);
    for (auto count = TakeValue<uint32>(bytes); count > 0; --count) {
        if (set.is_on_axis_) {
            set.ranges_.Add(TakeValue<Range>(bytes));
        } else {
            set.AddKey(TakeBytes(bytes, TakeValue<uint32>(bytes)));
        }
    }
    return set;
}

}  // namespace acer
