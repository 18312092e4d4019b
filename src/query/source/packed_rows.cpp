#include "query/source/packed_rows.h"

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
      unranked_(unranked_pager_),
      sorter_({words_, packer_.header().tied, MemoryFor(packer_), scans.expected_rows()}),
      ties_(packer_, sorter_) {
    if (analysis.pattern().output != Output::kWithUnmatched) {
        required_variables_ =
            (analysis.plan.shape.required & VariableSet(analysis.single_row_variables)).to_ullong();
    }
}

void PackedRows::Close() {
    unranked_pager_.Close();
    sorter_.Close();
    ties_.Close();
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
                sorter_.Add(rows);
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
        sorter_.Add(rows);
    }
}

// Returns false at the end.
bool PackedRows::SortMore() {
    rest_ = ties_.Next();
    words_sorted_ += rest_.size();
    return !rest_.empty();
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
