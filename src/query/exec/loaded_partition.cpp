#include "query/exec/loaded_partition.h"

#include "expr/time_units.h"
#include "lowered/lineage.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "executor/executor.h"
}

namespace acer {
namespace {

// Rows are loaded this many at a time, to spread the cost of each call.
constexpr int kBatch = 64;
constexpr size_t kPackedBatch = 256;

}  // namespace

LoadedPartition::LoadedPartition(Pager& pager, const Analysis& analysis, const RowLayout& layout,
                                 const std::vector<int>& time_columns, OrderedRows& source,
                                 instr_time* reading_time)
    : Partition(pager, analysis.single_row_variables, analysis.plan.SoughtVariables()),
      analysis_(analysis),
      layout_(layout),
      time_columns_(time_columns),
      source_(source),
      reading_time_(reading_time),
      rows_(pager, layout.shape(), layout.stored_columns()),
      memory_(CurrentMemoryContext),
      scratch_(pg::Call(
          [] { return AllocSetContextCreate(CurrentMemoryContext, "acer times", ALLOCSET_SMALL_SIZES); })),
      first_row_(pg::Call([&] { return MakeSingleTupleTableSlot(layout.shape(), &TTSOpsVirtual); })) {
    for (size_t i = 0; i < analysis.windows.size() && !analysis.order_by.empty(); ++i) {
        active_windows_.push_back({&analysis.windows[i], time_columns[i]});
        plain_width_ = analysis.windows[i].plain_width();
    }
}

template <typename Body>
auto LoadedPartition::Timed(Body body) {
    if (reading_time_ == nullptr) {
        return body();
    }
    instr_time start{};
    instr_time end{};
    INSTR_TIME_SET_CURRENT(start);
    const auto result = body();
    INSTR_TIME_SET_CURRENT(end);
    INSTR_TIME_ACCUM_DIFF(*reading_time_, end, start);
    return result;
}

PackedRows* LoadedPartition::Start(int searched_columns) {
    packed_ = Timed([&] { return source_.TryPacking(searched_columns); });
    if (packed_ != nullptr) {
        rows_.Adopt(packed_->format());
    }
    return packed_;
}

bool LoadedPartition::Advance() {
    ACER_ASSERT(time_columns_.size() == analysis_.windows.size());
    const bool is_first = !std::exchange(started_, true);
    if (packed_ != nullptr ? !Timed([&] { return packed_->NextPartition(); })
                           : !is_first && upcoming_ == nullptr) {
        return false;
    }
    complete_ = false;
    StartPartition();
    rows_.DiscardBefore(begin());
    window_end_ = begin();
    if (analysis_.order_by.empty()) {
        FindWindowsThatHold();
    }
    return Has(begin());
}

// Without ORDER BY, a window holds only where its time never decreases.
void LoadedPartition::FindWindowsThatHold() {
    active_windows_.clear();
    for (size_t i = 0; i < analysis_.windows.size(); ++i) {
        const TimeColumn times{&analysis_.windows[i], time_columns_[i]};
        if (source_.time_is_ordered() ? times.window == source_.indexes().window()
                                      : pg::Call([&] { return NeverDecreases(times); })) {
            active_windows_.push_back(times);
        }
    }
}

List* LoadedPartition::Keys() const {
    List* keys = NIL;
    for (int key = 0; key < std::ssize(analysis_.partition_by); ++key) {
        const int column = layout_.order().column(key);
        keys = lappend(keys, ConstantOf(*TupleDescAttr(layout_.shape(), column),
                                        {first_row_->tts_values[column], first_row_->tts_isnull[column]}));
    }
    return keys;
}

bool LoadedPartition::LoadMore() {
    if (complete_) {
        return false;
    }
    host::PollInterrupts();
    return Timed([&] {
        const Row before = loaded();
        packed_ != nullptr ? LoadPacked() : LoadSlots();
        return loaded() > before;
    });
}

inline void LoadedPartition::LoadPacked() {
    const std::span<const uint64_t> words = packed_->Read(kPackedBatch);
    complete_ = words.empty() || packed_->is_at_partition_end();
    rows_.Append(words);
    const PackedField variables = packed_->variables();
    const size_t row_words = packed_->format().words;
    AddRows(words.size() / row_words, [&](size_t row) { return variables.Read(&words[row * row_words]); });
}

void LoadedPartition::LoadSlots() {
    const Row before = loaded();
    pg::Call([&] {
        // NEXT can ask for a row in the middle of an expression, whose memory is soon reset.
        MemoryContext caller = MemoryContextSwitchTo(memory_);
        while (loaded() < before + kBatch) {
            TupleTableSlot* row = upcoming_ != nullptr ? std::exchange(upcoming_, nullptr) : source_.Next();
            if (row == nullptr || (loaded() > begin() && source_.starts_partition())) {
                upcoming_ = row;
                complete_ = true;
                break;
            }
            if (analysis_.lineage != nullptr && loaded() == begin()) {
                ExecCopySlot(first_row_, row);
            }
            rows_.Append(row);
            AddRow(DatumGetUInt64(row->tts_values[kMask]));
        }
        MemoryContextSwitchTo(caller);
    });
}

template <typename Body>
bool LoadedPartition::WithTimes(const TimeColumn& times, Body body) {
    host::PollInterrupts();
    if (times.window->is_native()) {
        return body();
    }
    return pg::Call([&] {
        MemoryContext caller = MemoryContextSwitchTo(scratch_);
        const bool result = body();
        MemoryContextSwitchTo(caller);
        MemoryContextReset(scratch_);
        return result;
    });
}

bool LoadedPartition::NeverDecreases(const TimeColumn& times) {
    bool ordered = true;
    for (Row row = begin(); ordered && Has(row); ++row) {
        ordered = WithTimes(times, [&] {
            const NullableDatum time = rows_.Get(row, times.column);
            return !time.isnull &&
                   (row == begin() ||
                    times.window->InOrder(rows_.Get(row - 1, times.column).value, time.value));
        });
    }
    return ordered;
}

bool LoadedPartition::Follows(Row first, Row row) {
    return std::ranges::all_of(active_windows_, [&](const TimeColumn& times) {
        return WithTimes(times, [&] {
            const NullableDatum from = rows_.Get(first, times.column);
            const NullableDatum to = rows_.Get(row, times.column);
            // A bound in DEFINE says nothing of a match of one row, which may have no time.
            return from.isnull || to.isnull ? row == first && !times.window->has_width()
                                            : times.window->Follows(from.value, to.value);
        });
    });
}

// The row store extends the sign of a narrow time.
inline Row LoadedPartition::PlainWindowEnd(Row first) {
    const RowStore::Column times = rows_.PackedColumnOf(time_columns_[0]);
    const NullableDatum from = times[first];
    if (from.isnull) {
        return first;
    }
    Row end = first < std::exchange(window_start_, first) ? first + 1 : std::max(window_end_, first + 1);
    for (const uint64_t width = *plain_width_; Has(end); ++end) {
        const NullableDatum to = times[end];
        if (to.isnull || to.value - from.value > width) {
            break;
        }
    }
    return window_end_ = end;
}

Row LoadedPartition::WindowEnd(Row first) {
    if (active_windows_.empty()) {
        return kNoRow;
    }
    if (plain_width_) {
        return PlainWindowEnd(first);
    }
    // The end moves back where a month is short, or after a row with no time.
    for (window_end_ = std::max(window_end_, first);
         window_end_ > first && !Follows(first, window_end_ - 1);) {
        --window_end_;
    }
    while (Has(window_end_) && Follows(first, window_end_)) {
        ++window_end_;
    }
    return window_end_;
}

// Of the rows in [from, until), the first that lies within the window's width before `last`; else `until`.
Row LoadedPartition::FirstWithinWidth(Row last, Row from, Row until, bool or_later) {
    while (from < until && !active_windows_.empty()) {
        const Row middle = from + (until - from) / 2;
        const TimeColumn& times = active_windows_.at(0);
        const bool inside = WithTimes(times, [&] {
            const NullableDatum base = rows_.Get(last, times.column);
            const NullableDatum time = rows_.Get(middle, times.column);
            return !base.isnull && !time.isnull && times.window->Precedes(base.value, time.value, or_later);
        });
        from = inside ? from : middle + 1;
        until = inside ? middle : until;
    }
    return from;
}

Row LoadedPartition::WindowBegin(Row last, Row first) {
    return FirstWithinWidth(last, std::max(first_kept(), window_floor_), first, false);
}

// The rows in question are seldom far, so it gallops.
Row LoadedPartition::FirstFrom(int column, double point, bool skips_equal, Row from, Row end) {
    const SortKey& key = analysis_.order_by[0];
    const Oid type = pg::BaseTypeOf(key.value);
    const auto is_before = [&](Row row) {
        if (row >= end || !Has(row)) {
            return false;
        }
        const NullableDatum value = rows_.Get(row, column);
        const double time = value.isnull ? 0 : ToAxis(type, value.value);
        return value.isnull       ? key.nulls_first
               : std::isnan(time) ? key.descending
               : time == point    ? skips_equal
                                  : (time < point) != key.descending;
    };
    Row until = from;
    for (Row stride = 1; is_before(until); stride *= 2) {
        from = until + 1;
        until += stride;
    }
    while (from < until) {
        const Row middle = from + (until - from) / 2;
        if (is_before(middle)) {
            from = middle + 1;
        } else {
            until = middle;
        }
    }
    return from;
}

void LoadedPartition::ReleaseBefore(Row start) {
    window_floor_ = analysis_.looks_before_match
                        ? FirstWithinWidth(start, std::max(first_kept(), window_floor_), start, true)
                        : start;
    const Row kept = std::max(first_kept(), window_floor_ - analysis_.rows_behind);
    DiscardBefore(kept);
    rows_.DiscardBefore(kept);
}

}  // namespace acer
