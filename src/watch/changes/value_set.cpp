#include "watch/changes/value_set.h"

#include <array>
#include <cfloat>
#include <cmath>

#include "expr/time_units.h"
#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"
#include "rules/run/row_image.h"

extern "C" {
#include "access/tupmacs.h"
#include "catalog/pg_collation_d.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

constexpr size_t kMostKeys = 10'000;
constexpr size_t kMostKeyBytes = 1 << 20;
// A condition has at most this many groups of this many ranges, so that a row is tested against few ranges.
constexpr size_t kRangesInGroup = 16;

// Far more than arithmetic in doubles loses, ours or a rule's.
double ErrorOf(Range range) {
    const auto size = [](double end) { return std::isinf(end) ? 0 : std::abs(end); };
    return std::max(size(range.low), size(range.high)) * 0x1p-40 + 1e-300;
}

template <typename... T>
void Append(std::string& bytes, const T&... values) {
    std::array<char, (sizeof(T) + ...)> joined;
    char* end = joined.data();
    ((end = std::copy_n(reinterpret_cast<const char*>(&values), sizeof(T), end)), ...);
    bytes.append(joined.data(), joined.size());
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

Expr* InRanges(Var* column, Oid type, std::span<const Range> ranges) {
    ACER_ASSERT(!ranges.empty());
    List* terms = NIL;
    if (const double low = ranges.front().low; !std::isinf(low)) {
        terms = lappend(terms, CompareWith(column, BTGreaterEqualStrategyNumber, ValueFrom(type, low)));
    }
    if (const double high = ranges.back().high; !std::isinf(high)) {
        terms = lappend(terms, CompareWith(column, BTLessEqualStrategyNumber, ValueUpTo(type, high)));
    }
    const size_t step = ranges.size() > kRangesInGroup ? kRangesInGroup : 1;
    List* groups = NIL;
    for (size_t first = 0; first < ranges.size() && ranges.size() > 1; first += step) {
        groups = lappend(
            groups, InRanges(column, type, ranges.subspan(first, std::min(step, ranges.size() - first))));
    }
    return make_ands_explicit(groups != NIL ? lappend(terms, make_orclause(groups)) : terms);
}

// Null unless each range holds at most one value.
Expr* InPoints(Var* column, Oid type, std::span<const Range> ranges) {
    const auto is_point = [&](Range range) {
        return std::ceil(range.low / AxisUnit(type)) >= std::floor(range.high / AxisUnit(type));
    };
    if (!HasIntegerUnits(type) || !std::ranges::all_of(ranges, is_point)) {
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

ValueSet::ValueSet(Oid type, NullableDatum only_value) : type_(type), is_on_axis_(IsOnAxis(type)) {
    pg::Call([&] {
        get_typlenbyval(type, &storage_.attlen, &storage_.attbyval);
        Add(only_value);
    });
}

// Writers call this for each row, so the usual values, which cannot raise an error, avoid pg::Call().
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

void ValueSet::Clear() {
    is_everything_ = has_null_ = false;
    ranges_.Clear();
    keys_.clear();
    key_bytes_ = 0;
}

void ValueSet::AddNear(ValueSet& other, double scale, double radius) {
    ACER_ASSERT(&other != this);
    has_null_ |= other.has_null_;
    for (const std::string& key : other.keys_) {
        AddKey(key);
    }
    bool is_finite = true;
    for (const Range range : other.ranges_.Reduce()) {
        const Range exact = {range.low * scale - radius, range.high * scale + radius};
        const Range near = {exact.low - ErrorOf(exact), exact.high + ErrorOf(exact)};
        is_finite &= (std::isfinite(near.low) || range.low == -INFINITY) &&
                     (std::isfinite(near.high) || range.high == INFINITY) && std::isfinite(radius);
        if (is_finite) {
            ranges_.Add(near);
        }
    }
    if (is_everything_ || other.is_everything_ || !is_finite) {
        AddEverything();
    }
}

bool ValueSet::is_full() const {
    return keys_.size() == kMostKeys || key_bytes_ > kMostKeyBytes / 2;
}

bool ValueSet::LiesBelow(double point) {
    return !is_everything_ && !has_null_ && (ranges_.empty() || ranges_.Reduce().back().high < point);
}

std::vector<ValueSet> ValueSet::Halves(double width) {
    ACER_ASSERT(!is_everything_);
    std::vector<ValueSet> halves(2, ValueSet(type_));
    const std::span<const Range> ranges = ranges_.Reduce();
    if (has_null_ && count() > 0) {
        halves[0] = *this;
        std::swap(halves[0].has_null_, halves[1].has_null_);
    } else if (count() > 1) {
        for (const std::string& key : keys_) {
            halves[halves[0].keys_.size() < keys_.size() / 2 ? 0 : 1].AddKey(key);
        }
        for (size_t i = 0; i < ranges.size(); ++i) {
            halves[i < ranges.size() / 2 ? 0 : 1].ranges_.Add(ranges[i]);
        }
    } else if (ranges.empty()) {
        return {};
    } else {
        const double unit = HasIntegerUnits(type_) ? AxisUnit(type_) : 0;
        const auto [low, high] =
            unit > 0 ? Range{std::ceil(ranges[0].low / unit) * unit, std::floor(ranges[0].high / unit) * unit}
                     : ranges[0];
        if (high - low <= std::max(width, 4 * ErrorOf(ranges[0]))) {
            return {};
        }
        const double middle = unit > 0 ? std::floor((low / 2 + high / 2) / unit) * unit : low / 2 + high / 2;
        halves[0].ranges_.Add({low, middle});
        halves[1].ranges_.Add({middle + unit, high});
    }
    return halves;
}

double ValueSet::PlaceOf(Oid type, NullableDatum value) {
    if (value.isnull) {
        return DBL_MAX;
    }
    if (IsOnAxis(type)) {
        const double point = ToAxis(type, value.value);
        return std::isfinite(point) ? point : DBL_MAX;
    }
    FmgrInfo* hash = &lookup_type_cache(type, TYPECACHE_HASH_PROC_FINFO)->hash_proc_finfo;
    return OidIsValid(hash->fn_oid) ? DatumGetUInt32(FunctionCall1Coll(hash, C_COLLATION_OID, value.value))
                                    : 0;
}

std::vector<Range> ValueSet::Places() {
    if (is_everything_) {
        return {{-DBL_MAX, DBL_MAX}};
    }
    RangeSet places = ranges_;
    for (const std::string& key : keys_) {
        const double place = pg::Call([&] { return PlaceOf(type_, {DatumOf(key), false}); });
        places.Add({place, place});
    }
    if (has_null_) {
        places.Add({DBL_MAX, DBL_MAX});
    }
    const std::span<const Range> ranges = places.Reduce();
    return {ranges.begin(), ranges.end()};
}

Datum ValueSet::DatumOf(const std::string& key) const {
    if (storage_.attlen == -1) {
        return PointerGetDatum(cstring_to_text_with_len(key.data(), static_cast<int>(key.size())));
    }
    return fetch_att(std::memcpy(palloc(key.size()), key.data(), key.size()), storage_.attbyval,
                     storage_.attlen);
}

double ValueSet::Breadth() {
    auto breadth = static_cast<double>(count());
    for (const Range& range : ranges_.Reduce()) {
        breadth += range.high - range.low;
    }
    return breadth;
}

// If ranges are merged to keep the condition short, the set itself grows to match.
Expr* ValueSet::ConditionOn(Var* column) {
    ACER_ASSERT(!is_everything_);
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
    Append(bytes, type_, is_everything_, has_null_, static_cast<uint32>(ranges.size() + keys_.size()));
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
        // The type was dropped. No column is void, so Region::Add() will count everything as changed.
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

std::vector<ValueSet> ValueSet::TakeAll(std::string_view bytes) {
    std::vector<ValueSet> sets;
    while (!bytes.empty()) {
        sets.push_back(Take(bytes));
    }
    return sets;
}

}  // namespace acer
