#include "query/source/anchor_windows.h"

#include <cmath>

#include "pg/internals/subplans.h"
#include "pg/trees/nodes.h"

namespace acer {

using Reach = PlannedAnchor::Reach;

AnchorWindows::AnchorWindows(const Analysis& analysis, const SourcePlans& plans, const Slice* slice)
    : anchor_(plans.anchor()), layout_(plans.layout()), plan_(plans.anchors()), slice_(slice) {
    ACER_ASSERT(anchor_.fewest_rows >= 1 && anchor_.fewest_rows <= kMostAnchorRows);
    pg::Call([&] {
        input_ = ExecStoreAllNullTuple(MakeSingleTupleTableSlot(layout_.shape(), &TTSOpsVirtual));
        partition_keys_ = RowCopy(layout_.shape());
        window_keys_ = RowCopy(layout_.shape());
        if (anchor_.reach != Reach::kPartition) {
            time_type_ = pg::BaseTypeOf(analysis.order_by[0].value);
            latest_time_ = INT64_MAX >> (64 - 8 * get_typlen(time_type_));
        }
    });
    if (anchor_.reach == Reach::kSpan && !analysis.windows.empty()) {
        // A double may have rounded a wide span down.
        const double span = std::ceil(analysis.windows[0].span().value_or(INFINITY) * (1 + 0x1p-50));
        span_ = span < 0x1p63 ? static_cast<uint64_t>(std::max(span, 0.0)) : UINT64_MAX;
        skips_null_times_ = analysis.windows[0].has_width();
    }
}

// By the span, as far as the type goes.
int64_t AnchorWindows::Shift(int64_t time, bool up) const {
    const int64_t end = up ? latest_time_ : -latest_time_ - 1;
    const uint64_t room = up ? static_cast<uint64_t>(end) - time : static_cast<uint64_t>(time) - end;
    return room <= span_ ? end : static_cast<int64_t>(up ? time + span_ : time - span_);
}

// For the matches whose first anchor rows have these times.
AnchorWindows::Times AnchorWindows::Around(int64_t first, int64_t last, bool is_last_null) const {
    // If the window has gone since the plan was made, any match may run on into the null times.
    return {anchor_.needs_earlier ? Shift(last, false) : first,
            anchor_.needs_later ? Shift(first, true) : last,
            !skips_null_times_ && (is_last_null || (span_ == UINT64_MAX && anchor_.needs_later))};
}

// Reads a row into `recent_times_`, which it empties if the row starts a partition.
bool AnchorWindows::ReadAnchor() {
    const int keys = layout_.partition_keys();
    TupleTableSlot* row = nullptr;
    for (int place = -1; place != 0; place = slice_ != nullptr ? slice_->PlaceOf(input_) : 0) {
        row = place < 0 ? pg::NextRowOf(plan_->planstate) : nullptr;
        if (row == nullptr) {
            return false;
        }
        slot_getallattrs(row);
        for (int key = 0; key < keys; ++key) {
            input_->tts_values[layout_.order().column(key)] = row->tts_values[key];
            input_->tts_isnull[layout_.order().column(key)] = row->tts_isnull[key];
        }
    }
    if (rows_in_partition_ == 0 || layout_.order().Compare(partition_keys_.row(), input_, keys) != 0) {
        partition_keys_.Keep(input_);
        is_in_new_partition_ = true;
        rows_in_partition_ = 0;
    }
    recent_times_[rows_in_partition_++ % kMostAnchorRows] =
        anchor_.reach != Reach::kPartition ? NullableDatum{row->tts_values[keys], row->tts_isnull[keys]}
                                           : NullableDatum{0, true};
    return true;
}

// Sets `upcoming_` to the times of the matches whose first anchor rows are the next that come close enough
// together.
bool AnchorWindows::FindAround() {
    while (ReadAnchor()) {
        if (rows_in_partition_ < anchor_.fewest_rows) {
            continue;
        }
        if (anchor_.reach == Reach::kPartition) {
            return true;
        }
        const NullableDatum& earliest =
            recent_times_[(rows_in_partition_ - anchor_.fewest_rows) % kMostAnchorRows];
        const NullableDatum& latest = recent_times_[(rows_in_partition_ - 1) % kMostAnchorRows];
        const int64_t first = earliest.isnull ? latest_time_ : ToTime(earliest.value);
        const int64_t last = latest.isnull ? latest_time_ : ToTime(latest.value);
        if (anchor_.reach == Reach::kRows) {
            upcoming_ = {first, first, earliest.isnull};
            return true;
        }
        if (!(latest.isnull && skips_null_times_) && static_cast<uint64_t>(last) - first <= span_) {
            upcoming_ = Around(first, last, latest.isnull);
            return true;
        }
    }
    return false;
}

bool AnchorWindows::Advance() {
    if (!std::exchange(is_started_, true)) {
        pg::RestartSubPlan(plan_, nullptr);
        has_upcoming_ = FindAround();
    }
    if (!has_upcoming_) {
        return false;
    }
    window_ = upcoming_;
    is_first_of_partition_ = std::exchange(is_in_new_partition_, false);
    if (is_first_of_partition_) {
        window_keys_.Keep(partition_keys_.row());
    }
    for (has_upcoming_ = FindAround(); has_upcoming_ && !is_in_new_partition_ &&
                                       (anchor_.reach == Reach::kPartition || upcoming_.low <= window_.high);
         has_upcoming_ = FindAround()) {
        window_.high = std::max(window_.high, upcoming_.high);
        window_.has_null_times |= upcoming_.has_null_times;
    }
    return true;
}

bool AnchorWindows::AdvanceTo(const TupleTableSlot* lead) {
    const bool goes_on = must_go_on();
    const NullableDatum taken = std::exchange(latest_lead_, {0, true});
    if (goes_on) {
        window_ = {window_.high + 1, Shift(ToTime(taken.value), true), false};
        is_first_of_partition_ = false;
        return true;
    }
    if (lead == nullptr) {
        return false;
    }
    is_first_of_partition_ = !std::exchange(is_started_, true) ||
                             layout_.order().Compare(window_keys_.row(), lead, layout_.partition_keys()) != 0;
    if (is_first_of_partition_) {
        window_keys_.Keep(lead);
    }
    if (anchor_.reach == Reach::kSpan) {
        const int column = layout_.order().column(layout_.partition_keys());
        const int64_t time = lead->tts_isnull[column] ? latest_time_ : ToTime(lead->tts_values[column]);
        const int64_t done = std::exchange(window_, Around(time, time, lead->tts_isnull[column])).high;
        if (!is_first_of_partition_ && done == latest_time_) {
            window_ = {done, done - 1, window_.has_null_times};
        } else if (!is_first_of_partition_) {
            window_.low = std::max(window_.low, done + 1);
        }
    }
    return true;
}

}  // namespace acer
