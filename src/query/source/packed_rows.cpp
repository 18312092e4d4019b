#include "query/source/packed_rows.h"

#include <numeric>

#include "expr/time_units.h"
#include "pg/runtime/guard.h"

namespace acer {
namespace {

constexpr size_t kRowsRankedAtOnce = 2048;

// While the keys are ranked, the rows are held in two places.
size_t MemoryFor(const RowPacker& packer) {
    return static_cast<size_t>(work_mem) * 1024 / (packer.has_ranked_keys() ? 2 : 1);
}

}  // namespace

PackedRows::PackedRows(const Analysis& analysis, const RowLayout& layout, ColumnScans& scans)
    : scans_(scans),
      packer_(analysis, layout, scans),
      words_(packer_.format().words),
      unranked_pager_(MemoryFor(packer_)),
      unranked_(unranked_pager_) {
    sorter_.emplace(
        PackedSorter::Plan{words_, packer_.header().tied, MemoryFor(packer_), scans.expected_rows()});
    if (analysis.pattern().output != Output::kWithUnmatched) {
        required_variables_ =
            (analysis.plan.shape.required & VariableSet(analysis.single_row_variables)).to_ullong();
    }
}

void PackedRows::Close() {
    unranked_pager_.Close();
    sorter_->Close();
    scans_.CountHeapFetches(packer_.heap().visits());
    pg::Call([&] { packer_.heap().Close(); });
}

bool PackedRows::Fill() {
    Vector<uint64_t> rows;
    for (size_t table = 0; table < scans_.size(); ++table) {
        ColumnScan& scan = scans_.Start(table, packer_.ColumnsOf(table));
        while (const ColumnBatch* batch = scan.NextBatch()) {
            if (!packer_.Pack(table, scan, *batch, rows)) {
                return false;
            }
            rows_read_ += static_cast<int64_t>(batch->size());
            if (packer_.has_ranked_keys()) {
                unranked_.Append(rows.data(), rows.size() * sizeof(uint64_t));
            } else {
                sorter_->Add(rows);
            }
        }
    }
    SortRanked();
    return true;
}

void PackedRows::SortRanked() {
    packer_.RankKeys();
    Vector<uint64_t> rows;
    for (uint64_t offset = 0; offset < unranked_.size(); offset += rows.size() * sizeof(uint64_t)) {
        rows.resize(std::min(kRowsRankedAtOnce * words_, (unranked_.size() - offset) / sizeof(uint64_t)));
        unranked_.DiscardBefore(offset);
        unranked_.Read(offset, rows.data(), rows.size() * sizeof(uint64_t));
        packer_.WriteRanks(rows);
        sorter_->Add(rows);
    }
}

// Returns false at the end.
bool PackedRows::SortMore() {
    const std::span<uint64_t> rows = sorter_->Next();
    if (const std::optional<RowPrefix> tied = packer_.header().tied) {
        const size_t words = words_;
        for (size_t first = 0, past = words; past < rows.size(); first = past, past += words) {
            if (tied->IsEqualIn(&rows[first], &rows[past])) [[unlikely]] {
                while (past < rows.size() && tied->IsEqualIn(&rows[first], &rows[past])) {
                    past += words;
                }
                OrderTies(rows.subspan(first, past - first));
            }
        }
        pg::Call([&] { packer_.heap().Leave(); });
    }
    words_sorted_ += rows.size();
    rest_ = rows;
    return !rows.empty();
}

// Sorts the rows by what only the table has: the keys that were not packed, and their true positions.
void PackedRows::OrderTies(std::span<uint64_t> rows) {
    const std::vector<RowPacker::LateKey>& late_keys = packer_.late_keys();
    const size_t count = rows.size() / words_;
    const size_t key_words = 2 * late_keys.size() + 1;
    keys_.resize(count * key_words);
    pg::Call([&] {
        uint64_t* key = keys_.data();
        for (size_t row = 0; row < count; ++row) {
            CHECK_FOR_INTERRUPTS();
            const uint64_t position =
                packer_.heap().Visit(packer_.header().position.Read(&rows[row * words_]));
            for (const auto& [column, type] : late_keys) {
                const NullableDatum value = packer_.heap().Read(column);
                *key++ = value.isnull ? 1 : 0;
                *key++ = value.isnull ? 0 : IntegerKey(ToInteger(type, value.value));
            }
            *key++ = position;
        }
    });
    const auto precedes = [&](size_t left, size_t right) {
        const std::span<const uint64_t> keys = keys_;
        return std::ranges::lexicographical_compare(keys.subspan(left * key_words, key_words),
                                                    keys.subspan(right * key_words, key_words));
    };
    order_.resize(count);
    std::iota(order_.begin(), order_.end(), 0);
    if (std::ranges::is_sorted(order_, precedes)) {
        return;
    }
    std::ranges::sort(order_, [&](size_t left, size_t right) {
        host::PollInterrupts();
        return precedes(left, right);
    });
    keys_.assign(rows.begin(), rows.end());
    for (size_t row = 0; row < count; ++row) {
        std::copy_n(&keys_[order_[row] * words_], words_, &rows[row * words_]);
    }
}

std::span<const uint64_t> PackedRows::Peek(size_t fewest) {
    ACER_ASSERT(run_.empty());
    for (bool has_more = true; has_more && rest_.size() < fewest * words_;) {
        if (rest_.empty()) {
            has_more = SortMore();
            continue;
        }
        if (rest_.data() + rest_.size() == joined_.data() + joined_.size()) {
            joined_.erase(joined_.begin(), joined_.end() - std::ssize(rest_));
        } else {
            joined_.assign(rest_.begin(), rest_.end());
        }
        has_more = SortMore();
        joined_.resize(joined_.size() + rest_.size());
        std::ranges::copy(rest_, joined_.end() - std::ssize(rest_));
        rest_ = joined_;
    }
    return rest_;
}

// Moves the first partition's rows from `rest_` to `run_`. Returns the variables that they have.
inline uint64_t PackedRows::TakeRun() {
    const RowPrefix partition = packer_.header().partition;
    const PackedField field = variables();
    const size_t words = words_;
    const uint64_t* first = rest_.data();
    const uint64_t* end = first + rest_.size();
    const uint64_t* past = first;
    uint64_t bits = 0;
    do {
        bits |= past[field.word];
        past += words;
    } while (past != end && partition.IsEqualIn(first, past));
    run_ = {first, past};
    rest_ = {past, end};
    if (past == end) {
        last_row_.assign(first, first + words);
    }
    return field.Extract(bits);
}

bool PackedRows::NextPartition() {
    ACER_ASSERT(run_.empty());
    while (!rest_.empty() || SortMore()) {
        // A partition that ends with the sorter's rows may go on in its next.
        if ((TakeRun() & required_variables_) == required_variables_ || rest_.empty()) {
            return true;
        }
    }
    return false;
}

std::span<const uint64_t> PackedRows::Read(size_t most) {
    if (run_.empty() && rest_.empty() && SortMore() &&
        packer_.header().partition.IsEqualIn(last_row_.data(), rest_.data())) {
        TakeRun();
    }
    const std::span<const uint64_t> rows = run_.first(std::min(most * words_, run_.size()));
    run_ = run_.subspan(rows.size());
    return rows;
}

}  // namespace acer
