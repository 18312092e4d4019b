#include "query/source/slice.h"

#include <cmath>

#include "expr/time_units.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace acer {
namespace {

// Where rows need a sort, every process reads them all. That pays only if one in so many is kept.
constexpr int64_t kMostReadPerRowKept = 10;
constexpr double kHuge = 0x1p62;

// Whether a match depends on nothing but the rows from its start to the end of its window.
bool MatchesAreLocal(const Analysis& analysis) {
    return analysis.WhyMatchesInteract() == nullptr && analysis.pattern().resume == Resume::kEveryMatch &&
           !analysis.reads_neighbours && !analysis.looks_before_match &&
           analysis.pattern().strategy != Strategy::kContiguous;
}

}  // namespace

Expr* Slice::KeyOf(const Analysis& analysis) {
    if (analysis.lineage != nullptr) {
        return nullptr;
    }
    if (!analysis.partition_by.empty()) {
        return analysis.partition_by[0].value;
    }
    if (analysis.order_by.empty() || analysis.windows.empty() || !MatchesAreLocal(analysis)) {
        return nullptr;
    }
    // Under WITHIN no match has a row without a time, so no slice needs those.
    const SortKey& time = analysis.order_by[0];
    const MatchWindow& window = analysis.windows[0];
    const bool fits = !time.descending && HasIntegerUnits(pg::TypeOf(time.value)) && window.has_width() &&
                      window.span().value_or(INFINITY) < kHuge;
    return fits ? time.value : nullptr;
}

Slice::Slice(const Analysis& analysis, const RowLayout& layout, Bounds bounds)
    : order_(layout.order()),
      by_time_(analysis.partition_by.empty()),
      key_column_(order_.column(0)),
      key_length_(TupleDescAttr(layout.shape(), key_column_)->attlen),
      key_type_(getBaseType(TupleDescAttr(layout.shape(), key_column_)->atttypid)),
      span_(by_time_ ? std::max(analysis.windows[0].span().value_or(0), 0.0) : 0),
      bounds_(bounds) {}

void Slice::EndWhenLong() {
    ACER_ASSERT(!bounds_.low && !bounds_.high);
    const double rows = parallel_setup_cost > 0 ? parallel_setup_cost / cpu_tuple_cost : 0;
    rows_until_long_ = static_cast<int64_t>(std::clamp(rows, 1.0, kHuge));
}

void Slice::EndIfLong(double rows) {
    if (rows_until_long_ >= 0 && rows >= static_cast<double>(std::exchange(rows_until_long_, -1))) {
        rest_ = Bounds{};
    }
}

Slice::Verdict Slice::Judge(const TupleTableSlot* row, int64_t rows_read, bool in_order) {
    ACER_ASSERT(by_time_ || !in_order);
    const NullableDatum key = BoundOf(row);
    if ((by_time_ && key.isnull) || (bounds_.low && Compare(key, *bounds_.low) < 0)) {
        return Verdict::kSkip;
    }
    if (bounds_.high && (by_time_ ? DatumGetInt64(key.value) > Reach() : Compare(key, *bounds_.high) >= 0)) {
        return in_order ? Verdict::kStop : Verdict::kSkip;
    }
    if (++taken_ !=
        (in_order ? (rows_until_long_ + kTrialsInLongRun - 1) / kTrialsInLongRun : rows_until_long_)) {
        return Verdict::kTake;
    }
    if (in_order && DatumGetInt64(key.value) < INT64_MAX) {
        bounds_.high = Int64GetDatum(DatumGetInt64(key.value) + 1);
        rest_ = {bounds_.high, std::nullopt};
    } else if (!in_order && (rows_read <= taken_ * kMostReadPerRowKept || parallel_setup_cost == 0)) {
        rest_ = Bounds{};
        return Verdict::kStop;
    }
    return Verdict::kTake;
}

std::optional<Intervals> Slice::Times() const {
    if (!by_time_ || is_whole()) {
        return std::nullopt;
    }
    Intervals times;
    times.push_back({bounds_.low ? IntegerKey(DatumGetInt64(*bounds_.low)) : 0,
                     bounds_.high ? IntegerKey(Reach()) : kMaxKey});
    return times;
}

std::optional<Intervals> Slice::PartitionKeys() const {
    if (by_time_ || is_whole() || !HasIntegerUnits(key_type_)) {
        return std::nullopt;
    }
    const auto key_of = [&](Datum bound) { return IntegerKey(ToInteger(key_type_, bound)); };
    Intervals keys;
    if (!bounds_.high || key_of(*bounds_.high) > 0) {
        keys.push_back(
            {bounds_.low ? key_of(*bounds_.low) : 0, bounds_.high ? key_of(*bounds_.high) - 1 : kMaxKey});
    }
    return keys;
}

// The latest time in any match of this slice.
int64_t Slice::Reach() const {
    ACER_ASSERT(by_time_ && bounds_.high);
    const auto span = static_cast<int64_t>(span_) + 1;
    return std::min(DatumGetInt64(*bounds_.high), INT64_MAX - span) + span;
}

}  // namespace acer
