// acer.index_stats: what an index holds, and where its bytes go. It reads the buffer, the directory and the
// headers of each cluster, and makes no writer wait.
#include <bit>

#include "cluster/format/cluster_reader.h"
#include "index/am/inspection.h"
#include "index/storage/directory.h"
#include "index/storage/event_buffer.h"

extern "C" {
#include "access/htup_details.h"
#include "access/xlog.h"
#include "funcapi.h"
}

namespace acer {
namespace {

// In the order of the function's columns.
struct Stats {
    uint64_t clusters = 0;
    uint64_t clustered_events = 0;
    uint64_t buffered_events = 0;
    uint64_t dead_events = 0;
    uint64_t time_bytes = 0;
    uint64_t tid_bytes = 0;
    uint64_t value_bytes = 0;
    uint64_t directory_bytes = 0;
    uint64_t buffer_bytes = 0;
    uint64_t overhead_bytes = 0;
    uint64_t free_bytes = 0;
    uint64_t total_bytes = 0;
};

constexpr size_t kStatsColumns = sizeof(Stats) / sizeof(uint64_t);

Stats GatherStats(Relation index, const Schema& schema) {
    Stats stats;
    const auto count_page = [&](BufferCursor& cursor) {
        stats.buffer_bytes += BLCKSZ;
        stats.dead_events += cursor.ForEachEntry(
            [&](Tid /*tid*/, const Cells& /*cells*/, size_t /*offset*/) { ++stats.buffered_events; });
    };
    const Meta meta = ForEachBufferPage(index, schema, count_page, [&] { stats = {}; });

    PageReader pages(index, RecoveryInProgress());
    uint64_t used_bytes = BLCKSZ + stats.buffer_bytes;
    stats.overhead_bytes = BLCKSZ;
    const auto count_extent = [&](const ExtentRef& extent) {
        const uint64_t bytes = extent.exists() ? ExtentSource(pages, extent).Blocks().size() * BLCKSZ : 0;
        used_bytes += bytes;
        stats.overhead_bytes += bytes - extent.size;
        return extent.size;
    };
    stats.directory_bytes += count_extent(meta.root);
    for (const Entry& segment : ReadEntries(pages, schema, meta.root)) {
        stats.directory_bytes += count_extent(segment.data);
        for (const Entry& cluster : ReadEntries(pages, schema, segment.data)) {
            ++stats.clusters;
            stats.clustered_events += cluster.summary.rows - cluster.dead_rows;
            stats.dead_events += cluster.dead_rows;
            stats.directory_bytes += count_extent(cluster.dead);
            ExtentSource source(pages, cluster.data);
            ClusterReader reader(schema, source);
            stats.time_bytes += reader.TimeBytes();
            stats.tid_bytes += reader.TidBytes();
            stats.value_bytes += count_extent(cluster.data) - reader.TimeBytes() - reader.TidBytes();
        }
    }
    pages.Release();
    stats.total_bytes = uint64_t{pg::Call([&] { return RelationGetNumberOfBlocks(index); })} * BLCKSZ;
    stats.free_bytes = stats.total_bytes - used_bytes;
    return stats;
}

}  // namespace

ACER_FUNCTION(acer_index_stats) {
    TupleDesc shape = nullptr;
    if (get_call_result_type(fcinfo, nullptr, &shape) != TYPEFUNC_COMPOSITE ||
        shape->natts != kStatsColumns) {
        elog(ERROR, "acer.index_stats has the wrong result type");
    }
    const InspectedIndex inspected = OpenForInspection(PG_GETARG_OID(0));
    Stats stats;
    Inspect(inspected,
            [&](const IndexColumns& columns) { stats = GatherStats(inspected.index, columns.schema); });
    CloseAfterInspection(inspected);

    std::array<Datum, kStatsColumns> values{};
    std::array<bool, kStatsColumns> nulls{};
    std::ranges::transform(std::bit_cast<std::array<int64, kStatsColumns>>(stats), values.begin(),
                           [](int64 number) { return Int64GetDatum(number); });
    PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(shape), values.data(), nulls.data())));
}

}  // namespace acer
