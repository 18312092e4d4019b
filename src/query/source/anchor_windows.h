// AnchorWindows turns the rows of the anchor, a variable that every match has, into the windows that can hold
// a match. They come in order, and do not overlap. It lives in CurrentMemoryContext, and apart from the
// constructor every method may raise a server error.
#pragma once

#include <array>

#include "expr/time_units.h"
#include "query/rows/row_copy.h"
#include "query/source/source_plans.h"

namespace acer {

class AnchorWindows {
public:
    // The times, in their type's unit, from `low` through `high`. Rows without a time count as the latest.
    struct Times {
        int64_t low;
        int64_t high;
        bool has_null_times;
    };

    // With a `slice`, only its partitions have windows. Throws server errors.
    AnchorWindows(const Analysis& analysis, const SourcePlans& plans, const Slice* slice);

    // Moves on by the plan of the anchor's rows. False at the end.
    bool Advance();
    // If there is no such plan, each row of a stream is taken for the anchor's. `lead` is the first that no
    // window has had, or null.
    bool AdvanceTo(const TupleTableSlot* lead);
    void NoteLeadTaken(NullableDatum time) { latest_lead_ = time; }
    // Whether a lead that the window has had needs later rows than it holds.
    bool must_go_on() const {
        return !latest_lead_.isnull && anchor_.needs_later &&
               Shift(ToTime(latest_lead_.value), true) > window_.high;
    }
    // A row that has only the window's partition keys.
    const TupleTableSlot* keys() const { return window_keys_.row(); }
    bool is_first_of_partition() const { return is_first_of_partition_; }
    // Meaningless if the window is its whole partition.
    const Times& times() const { return window_; }

    // UINT64_MAX if there is none.
    uint64_t span() const { return span_; }
    int64_t latest_time() const { return latest_time_; }
    int64_t ToTime(Datum value) const { return ToInteger(time_type_, value); }
    // Whether no later window of the partition can have a row without a time.
    bool is_done_with_null_times() const { return window_.has_null_times || skips_null_times_; }

private:
    bool ReadAnchor();
    bool FindAround();
    Times Around(int64_t first, int64_t last, bool is_last_null) const;
    int64_t Shift(int64_t time, bool up) const;

    const PlannedAnchor& anchor_;
    const RowLayout& layout_;
    const SubPlanState* plan_;
    const Slice* slice_;
    Oid time_type_ = InvalidOid;
    int64_t latest_time_ = INT64_MAX;
    uint64_t span_ = UINT64_MAX;
    bool skips_null_times_ = false;

    // Of the latest rows of the plan:
    TupleTableSlot* input_ = nullptr;
    RowCopy partition_keys_;
    bool is_in_new_partition_ = true;  // one that has had no window
    int64_t rows_in_partition_ = 0;
    std::array<NullableDatum, kMostAnchorRows> recent_times_{};  // a ring
    bool is_started_ = false;
    bool has_upcoming_ = false;
    Times upcoming_{};

    NullableDatum latest_lead_{0, true};  // the time of the last that the window has had

    RowCopy window_keys_;
    bool is_first_of_partition_ = true;
    Times window_{};
};

}  // namespace acer
