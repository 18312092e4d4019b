#include "query/source/merged_streams.h"

#include "pg/internals/subplans.h"
#include "pg/runtime/guard.h"
#include "query/analysis/shared_keys.h"

namespace acer {

namespace {

using Role = PlannedScan::Role;

// The layout's columns in which all rows of a match agree, by PARTITION BY or by DEFINE. Throws server
// errors.
std::vector<int> KeyColumnsOf(const Analysis& analysis, const RowLayout& layout) {
    std::vector<int> columns(layout.partition_keys());
    for (int key = 0; key < layout.partition_keys(); ++key) {
        columns[key] = layout.order().column(key);
    }
    const List* shared = FindSharedKeys(analysis);
    pg::Call([&] {
        for (int number = 0; number < list_length(layout.expressions()); ++number) {
            if (list_member(shared, list_nth(layout.expressions(), number))) {
                columns.push_back(kHeaderColumns + number);
            }
        }
    });
    return columns;
}

}  // namespace

void MergedStreams::Stream::Start(const NullableDatum* parameters, const LeadFilter* filter) {
    is_started_ = true;
    reader_.Restart(parameters);
    if (!reader_.scan().is_ordered) {
        sorter_.Start(role() == Role::kProbe || role() == Role::kNullTimes);
        while (TupleTableSlot* row = Read()) {
            if (filter == nullptr || filter->MayBeNear(row)) {
                sorter_.Add(row);
            }
        }
        sorter_.Sort();
    }
    Advance();
}

TupleTableSlot* MergedStreams::Stream::ReadInSlice() const {
    while (TupleTableSlot* row = reader_.Next()) {
        const int place = slice_->PlaceOf(row);
        if (place == 0 || (place > 0 && reader_.scan().is_ordered)) {
            return place == 0 ? row : nullptr;
        }
    }
    return nullptr;
}

MergedStreams::MergedStreams(const Analysis& analysis, SourcePlans& plans, const Slice* slice)
    : layout_(plans.layout()),
      anchor_(plans.anchor()),
      backward_(plans.backward()),
      parameters_(layout_.partition_keys() + 2) {
    for (PlanReader& reader : plans.readers()) {
        streams_.emplace_back(reader, layout_, slice);
    }
    for (int variable = 0; variable < kMaskBits; ++variable) {
        required_variables_ |= analysis.plan.shape.required[variable] ? uint64_t{1} << variable : 0;
    }
    active_.reserve(streams_.size());
    lead_ = Find(Role::kLead);
    if (lead_ != nullptr) {
        key_columns_ = KeyColumnsOf(analysis, layout_);
    }
    onward_ = Find(Role::kOnward);
    null_times_ = Find(Role::kNullTimes);
    null_keys_ = Find(Role::kNullKeys);
    if (plans.anchors() != nullptr || lead_ != nullptr) {
        windows_.emplace(analysis, plans, slice);
    }
}

void MergedStreams::Close() {
    for (Stream& stream : streams_) {
        stream.Close();
    }
}

MergedStreams::Stream* MergedStreams::Find(Role role) {
    const auto found = std::ranges::find(streams_, role, &Stream::role);
    return found != streams_.end() ? &*found : nullptr;
}

TupleTableSlot* MergedStreams::Next() {
    if (std::exchange(has_given_row_, false)) {
        Stream& taken = *active_.front();
        if (&taken == lead_ && !is_whole_partition_) {
            windows_->NoteLeadTaken(TimeOf(taken.row()));
        }
        taken.Advance();
        if (!HasRowInWindow(taken)) {
            active_.front() = active_.back();
            active_.pop_back();
            if (&taken == onward_ && taken.row() == nullptr) {
                OpenNullTimes();
            }
        }
    }
    while (active_.empty()) {
        if (!OpenNextWindow()) {
            return nullptr;
        }
    }
    for (size_t other = 1; other < active_.size(); ++other) {
        if (layout_.order().Compare(active_[other]->row(), active_.front()->row(), layout_.leading_keys()) <
            0) {
            std::swap(active_[other], active_.front());
        }
    }
    has_given_row_ = true;
    starts_window_ = std::exchange(is_in_new_window_, false) && anchor_.parts_windows;
    return active_.front()->row();
}

NullableDatum MergedStreams::TimeOf(const TupleTableSlot* row) const {
    const int column = layout_.order().column(layout_.partition_keys());
    return {row->tts_values[column], row->tts_isnull[column]};
}

inline bool MergedStreams::IsInPartition(const TupleTableSlot* row) const {
    return row != nullptr && layout_.order().Compare(row, windows_->keys(), layout_.partition_keys()) == 0;
}

inline bool MergedStreams::HasRowInWindow(const Stream& stream) {
    const TupleTableSlot* row = stream.row();
    if (row == nullptr || !windows_ || stream.role() == Role::kProbe || &stream == null_times_) {
        return row != nullptr;
    }
    if (&stream == onward_) {
        return TakesOnward(row);
    }
    if (!IsInPartition(row)) {
        return false;
    }
    if (is_whole_partition_) {
        return true;
    }
    const NullableDatum time = TimeOf(row);
    return time.isnull ? windows_->times().has_null_times && null_times_ == nullptr
                       : windows_->ToTime(time.value) <= windows_->times().high;
}

void MergedStreams::Activate(Stream& stream) {
    if (HasRowInWindow(stream)) {
        active_.push_back(&stream);
    }
}

bool MergedStreams::FindNextWindow() {
    if (lead_ == nullptr) {
        return windows_->Advance();
    }
    if (!lead_->is_started()) {
        lead_->Start(nullptr);
        if (const auto rows = lead_->rows_in_memory()) {
            lead_filter_.emplace(layout_, key_columns_, *rows, anchor_, windows_->span());
        }
        return windows_->AdvanceTo(lead_->row());
    }
    // Pass the rows that another plan has given in its place, or that can be in no match.
    while (IsInPartition(lead_->row()) &&
           (is_whole_partition_ || (TimeOf(lead_->row()).isnull && windows_->is_done_with_null_times()))) {
        CHECK_FOR_INTERRUPTS();
        lead_->Advance();
    }
    if (!windows_->must_go_on() && !IsInPartition(lead_->row())) {
        SkipPartitionsWithoutMatch();
    }
    return windows_->AdvanceTo(lead_->row());
}

// Passes the lead's rows in the partitions where some required variable has none.
void MergedStreams::SkipPartitionsWithoutMatch() {
    for (Stream& stream : streams_) {
        const bool is_required = stream.role() == Role::kStream && stream.is_started() &&
                                 (stream.variables() & required_variables_) != 0;
        while (is_required && lead_->row() != nullptr) {
            CHECK_FOR_INTERRUPTS();
            const int order = stream.row() == nullptr ? 1
                                                      : layout_.order().Compare(stream.row(), lead_->row(),
                                                                                layout_.partition_keys());
            if (order == 0) {
                break;
            }
            (order < 0 ? stream : *lead_).Advance();
        }
    }
}

bool MergedStreams::OpenNextWindow() {
    if (!windows_) {
        if (std::exchange(is_started_, true)) {
            return false;
        }
        for (Stream& stream : streams_) {
            stream.Start(nullptr);
            Activate(stream);
        }
        return true;
    }
    if (!FindNextWindow()) {
        return false;
    }
    bool has_null_key = false;
    for (int key = 0; key < layout_.partition_keys(); ++key) {
        const int column = layout_.order().column(key);
        parameters_[key] = {windows_->keys()->tts_values[column], windows_->keys()->tts_isnull[column]};
        has_null_key |= parameters_[key].isnull;
    }
    const bool reads_null_keys = has_null_key && null_keys_ != nullptr;
    is_whole_partition_ = anchor_.reach == PlannedAnchor::Reach::kPartition || reads_null_keys;
    if (reads_null_keys) {
        SkipToWindow(*null_keys_);
    } else if (onward_ != nullptr) {
        OpenNeighbours();
    } else {
        is_in_new_window_ = true;
        const AnchorWindows::Times& times = windows_->times();
        for (Stream& stream : streams_) {
            if (stream.role() == Role::kStream || &stream == lead_) {
                SkipToWindow(stream);
            } else if (stream.role() == Role::kProbe || (&stream == null_times_ && times.has_null_times)) {
                Probe(stream, times.low, times.high);
            }
        }
    }
    return true;
}

// A time of any width is a Datum as a bigint is.
void MergedStreams::Probe(Stream& stream, int64_t low, int64_t high) {
    parameters_[layout_.partition_keys()] = {Int64GetDatum(low), false};
    parameters_[layout_.partition_keys() + 1] = {Int64GetDatum(high), false};
    stream.Start(parameters_.data());
    Activate(stream);
}

void MergedStreams::SkipToWindow(Stream& stream) {
    if (!stream.is_started()) {
        stream.Start(nullptr, lead_filter_ && stream.role() == Role::kStream ? &*lead_filter_ : nullptr);
    }
    for (; stream.row() != nullptr; stream.Advance()) {
        CHECK_FOR_INTERRUPTS();
        const int order = layout_.order().Compare(stream.row(), windows_->keys(), layout_.partition_keys());
        if (order > 0) {
            return;
        }
        if (order == 0 && (is_whole_partition_ || TimeOf(stream.row()).isnull ||
                           windows_->ToTime(TimeOf(stream.row()).value) >= windows_->times().low)) {
            Activate(stream);
            return;
        }
    }
}

// The window with so many rows on each side. If those reach back to the rows already taken, it goes on from
// there.
void MergedStreams::OpenNeighbours() {
    if (windows_->is_first_of_partition()) {
        latest_taken_.reset();
        has_taken_all_ = false;
    }
    if (has_taken_all_) {
        return;
    }
    int64_t low = windows_->times().low;
    if (!latest_taken_ || low > *latest_taken_) {
        low = EarliestNeighbour(low);
    }
    rows_owed_ = anchor_.rows_after;
    const bool goes_on = latest_taken_ && low <= *latest_taken_;
    is_in_new_window_ |= !goes_on;
    if (goes_on && *latest_taken_ == windows_->latest_time()) {
        OpenNullTimes();
        return;
    }
    Probe(*onward_, goes_on ? *latest_taken_ + 1 : low, 0);
    if (onward_->row() == nullptr) {
        OpenNullTimes();
    }
}

int64_t MergedStreams::EarliestNeighbour(int64_t time) {
    if (backward_ == nullptr) {
        return time;
    }
    parameters_[layout_.partition_keys()] = {Int64GetDatum(time), false};
    pg::RestartSubPlan(backward_, parameters_.data());
    for (int count = 0; count < anchor_.rows_before; ++count) {
        TupleTableSlot* row = pg::NextRowOf(backward_->planstate);
        if (row == nullptr) {
            break;
        }
        bool is_null = false;
        time = windows_->ToTime(slot_getattr(row, 1, &is_null));
    }
    return time;
}

// Rows that tie are taken together, since their order is not known yet.
bool MergedStreams::TakesOnward(const TupleTableSlot* row) {
    const int64_t time = windows_->ToTime(TimeOf(row).value);
    const bool is_inside = time <= windows_->times().high;
    if (!is_inside && rows_owed_ == 0 && time != latest_taken_) {
        return false;
    }
    rows_owed_ -= !is_inside && rows_owed_ > 0 ? 1 : 0;
    latest_taken_ = time;
    return true;
}

// For when `onward_` has no more rows of the partition.
void MergedStreams::OpenNullTimes() {
    if (null_times_ != nullptr && (rows_owed_ > 0 || windows_->times().has_null_times)) {
        has_taken_all_ = true;
        Probe(*null_times_, 0, 0);
    }
}

}  // namespace acer
