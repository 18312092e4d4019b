// A Slice is a range of a clause's first sort key, and the unit of work in a parallel run. Concatenating the
// matches of consecutive slices gives the clause's matches in order.
//
// With PARTITION BY, a slice has whole partitions. Otherwise it has the matches that start in a range of
// time, and so reads one window past its end.
#pragma once

#include <cstdint>
#include <optional>

#include "cluster/encoding/intervals.h"
#include "query/rows/row_layout.h"

namespace acer {

// The methods may raise a server error.
class Slice {
public:
    // A partition's key, or a time as a bigint. The range includes `low` but not `high`.
    struct Bounds {
        std::optional<Datum> low;
        std::optional<Datum> high;
    };
    enum class Verdict : uint8_t { kTake, kSkip, kStop };

    // When rows come in order of time, their number can be estimated early. The first slice then ends after 1
    // / kTrialsInLongRun of the rows that make a run long.
    static constexpr int64_t kTrialsInLongRun = 4;

    // The key by which the clause can be sliced, or null.
    static Expr* KeyOf(const Analysis& analysis);

    Slice(const Analysis& analysis, const RowLayout& layout, Bounds bounds);

    // Makes a slice without bounds end once it has read enough rows to pay for workers. That way a short run
    // spends nothing on estimates, and a wrong estimate cannot start workers for one.
    void EndWhenLong();
    // For a source that knows its number of rows beforehand, or was planned to be long: ends the slice at
    // once if they make it so.
    void EndIfLong(double rows);
    // The range that is left, if the slice ended for that reason.
    const std::optional<Bounds>& rest() const { return rest_; }
    // Whether it ended with none of its rows searched, because they had yet to be sorted.
    bool abandoned() const { return rest_ && !rest_->low; }

    // Call for each row as it is read. `rows_read` is the work so far; `in_order` says that rows come by
    // time.
    Verdict Judge(const TupleTableSlot* row, int64_t rows_read, bool in_order);
    // For a range of partitions: whether a row lies before it, in it or past it, as -1, 0 or 1.
    int PlaceOf(const TupleTableSlot* row) const {
        const NullableDatum key = BoundOf(row);
        return bounds_.low && Compare(key, *bounds_.low) < 0      ? -1
               : bounds_.high && Compare(key, *bounds_.high) >= 0 ? 1
                                                                  : 0;
    }
    // For a range of time: whether the matches that start at this one belong to the slice.
    bool Owns(int64_t time) const { return !bounds_.high || time < DatumGetInt64(*bounds_.high); }

    // The index keys that the slice reads, if it is a range of time. Throws, rather than raising errors.
    std::optional<Intervals> Times() const;
    // The same for a range of partitions whose first key is an integer. The last of those has the null keys
    // too.
    std::optional<Intervals> PartitionKeys() const;
    bool is_last() const { return !bounds_.high; }
    bool is_whole() const { return !bounds_.low && !bounds_.high; }
    bool by_time() const { return by_time_; }
    // A value of the key as a bound, and the order of two bounds.
    Datum ToBound(Datum key) const {
        if (!by_time_ || key_length_ == sizeof(int64)) {
            return key;
        }
        return Int64GetDatum(key_length_ == sizeof(int32) ? DatumGetInt32(key) : DatumGetInt16(key));
    }
    int Compare(NullableDatum left, Datum right) const {
        if (!by_time_) {
            return order_.CompareKey(0, left, {right, false});
        }
        return DatumGetInt64(left.value) < DatumGetInt64(right) ? -1 : left.value != right ? 1 : 0;
    }

private:
    NullableDatum BoundOf(const TupleTableSlot* row) const {
        return {ToBound(row->tts_values[key_column_]), row->tts_isnull[key_column_]};
    }
    int64_t Reach() const;

    const SortOrder& order_;
    const bool by_time_;
    const int key_column_;
    const int16 key_length_;
    const Oid key_type_;
    double span_ = 0;
    Bounds bounds_;
    int64_t rows_until_long_ = -1;
    int64_t taken_ = 0;
    std::optional<Bounds> rest_;
};

}  // namespace acer
