#include "cluster/filter/column_stream.h"

#include "cluster/filter/partition_filter.h"

namespace acer {
namespace {

// Few enough for their columns to stay in the processor's cache.
constexpr size_t kBatchEvents = 2048;

// The AVX2 kernel has an instruction for this.
size_t CountRows(std::span<const SelectedChunk> chunks) {
    return RunWithKernel(BestKernel(), [=] {
        size_t count = 0;
        for (const SelectedChunk& selected : chunks) {
            for (const uint64_t word : selected.mask) {
                count += std::popcount(word);
            }
        }
        return count;
    });
}

}  // namespace

void ColumnBatch::Keep(std::span<const uint32_t> events) {
    KeepRows(tids, events);
    KeepRows(variables, events);
    cells.Keep(events);
}

ColumnStream::ColumnStream(ClusterSet& clusters, ColumnPlan plan)
    : clusters_(clusters), plan_(std::move(plan)), counts_(clusters.tests()), batch_(clusters.schema()) {}

bool ColumnStream::OpenNextCluster() {
    if (!passing_.empty()) {
        clusters_.Close(cluster_);
        passing_.clear();
    }
    while (passing_.empty() && next_cluster_ < clusters_.size()) {
        cluster_ = next_cluster_++;
        for (const int test : plan_.wanted) {
            if (clusters_.MayPass(test, cluster_) &&
                !(plan_.skip_null_times && clusters_[cluster_].timeless)) {
                host::PollInterrupts();
                const Selection& rows = clusters_.FilterWhole(test, cluster_);
                if (!std::ranges::all_of(rows, &SelectedChunk::empty)) {
                    passing_.push_back({test, rows});
                }
            }
        }
        if (passing_.empty()) {
            clusters_.Close(cluster_);
        }
    }
    next_chunk_ = 0;
    any_ = passing_.empty() ? Selection() : passing_.front().rows;
    for (const Passing& passing : passing_) {
        counts_[passing.test].first_phase += static_cast<int64_t>(CountRows(passing.rows));
        for (size_t chunk = 0; chunk < any_.size(); ++chunk) {
            std::ranges::transform(any_[chunk].mask, passing.rows[chunk].mask, any_[chunk].mask.begin(),
                                   std::bit_or());
        }
    }
    for (Passing& passing : passing_) {
        passing.has_all =
            std::ranges::equal(passing.rows, any_, {}, &SelectedChunk::mask, &SelectedChunk::mask);
    }
    return !passing_.empty();
}

// Some rows of `cluster_`, or none at the end.
std::span<uint32_t> ColumnStream::NextRows() {
    while (next_chunk_ < any_.size() || OpenNextCluster()) {
        host::PollInterrupts();
        const size_t first = next_chunk_;
        size_t count = 0;
        while (next_chunk_ < any_.size() && count < kBatchEvents) {
            count += CountRows({&any_[next_chunk_++], 1});
        }
        if (count > 0) {
            return ListRows(std::span(any_).subspan(first, next_chunk_ - first), rows_);
        }
    }
    return {};
}

void ColumnStream::ReadPartitions(std::span<const uint32_t> rows, bool with_times) {
    ClusterReader& reader = clusters_.Open(cluster_);
    partitions_.assign(rows.size(), 0);
    for (const int column : plan_.partition_columns) {
        batch_.cells.Clear();
        reader.ReadColumn(column, rows, batch_.cells);
        const bool is_string = clusters_.schema().IsString(column);
        const uint64_t* values = batch_.cells.column(column).values.data();
        for (size_t i = 0; i < rows.size(); ++i) {
            partitions_[i] =
                HashPartition(partitions_[i], is_string ? batch_.cells.cell(column, i).key : values[i]);
        }
    }
    if (with_times) {
        times_ = reader.TimesAt(rows);
    }
}

void ColumnStream::AddAllTo(AnchorFilter& filter) {
    for (std::span<const uint32_t> rows = NextRows(); !rows.empty(); rows = NextRows()) {
        ReadPartitions(rows, filter.reads_time());
        filter.Add(partitions_, times_);
    }
}

void ColumnStream::MarkVariables(std::span<const uint32_t> rows) {
    const auto bit_of = [](const Passing& passing) {
        return passing.test < 64 ? uint64_t{1} << passing.test : 0;
    };
    uint64_t of_all = 0;
    for (const Passing& passing : passing_) {
        of_all |= passing.has_all ? bit_of(passing) : 0;
    }
    batch_.variables.assign(rows.size(), of_all);
    for (const Passing& passing : passing_) {
        uint64_t count = passing.has_all ? rows.size() : 0;
        for (size_t i = 0; i < rows.size() && !passing.has_all; ++i) {
            const ChunkMask& mask = passing.rows[rows[i] / kChunkRows].mask;
            const uint64_t passes = mask[rows[i] / kWordRows % kChunkWords] >> rows[i] % kWordRows & 1;
            batch_.variables[i] |= passes * bit_of(passing);
            count += passes;
        }
        counts_[passing.test].second_phase += static_cast<int64_t>(count);
    }
}

ColumnBatch* ColumnStream::Next() {
    for (std::span<uint32_t> rows = NextRows(); !rows.empty(); rows = NextRows()) {
        // An event without a time is near no other, and can be a match by itself.
        if (plan_.filter != nullptr && !(plan_.filter->reads_time() && clusters_[cluster_].timeless)) {
            ReadPartitions(rows, plan_.filter->reads_time());
            rows = rows.first(plan_.filter->Keep(partitions_, times_, rows));
        }
        if (rows.empty()) {
            continue;
        }
        ClusterReader& reader = clusters_.Open(cluster_);
        batch_.tids = reader.TidsAt(rows);
        MarkVariables(rows);
        batch_.cells.Clear();
        for (const int column : plan_.columns) {
            reader.ReadColumn(column, rows, batch_.cells);
        }
        return &batch_;
    }
    return nullptr;
}

}  // namespace acer
