#include "index/am/check_structure.h"

#include "cluster/format/cluster_reader.h"

extern "C" {
#include "access/xlog.h"
}

namespace acer {
namespace {

// A query skips what a summary rules out, so one that is too narrow loses matches.
bool Admits(const Summary& summary, int column, const Cell& cell) {
    const KeyInterval& keys = summary.keys[column];
    return cell.is_null() ? summary.HasNulls(column)
                          : summary.HasValues(column) && keys.low <= cell.key && cell.key <= keys.high;
}

void CheckCluster(PageReader& pages, const Schema& schema, const Entry& cluster, const EventVisitor& visit) {
    // Copying it reads every page, even one that holds only dead rows.
    const Bytes bytes = ExtentSource(pages, cluster.data).Copy({0, cluster.data.size});
    MemorySource source(bytes);
    ClusterReader reader(schema, source);
    CheckStored(reader.rows() == cluster.summary.rows, "The directory miscounts a cluster's rows.");
    reader.CheckKeyLists();
    std::pair<Key, Tid> last{0, 0};
    reader.ForEachEvent(LiveRows(pages, cluster), [&](Tid tid, const Cells& cells) {
        const std::pair place(cells[schema.time_column()].key, tid);
        CheckStored(std::exchange(last, place) < place, "A cluster's events are out of order.");
        for (int column = 0; column < schema.columns; ++column) {
            CheckStored(Admits(cluster.summary, column, cells[column]),
                        "An event lies outside its cluster's summary.");
        }
        visit(tid, cells);
    });
}

}  // namespace

void CheckClusters(Relation index, const Schema& schema, const Meta& meta, const EventVisitor& visit) {
    ForgetVerifiedPages();
    PageReader pages(index, RecoveryInProgress());
    for (const Entry& segment : ReadEntries(pages, schema, meta.root)) {
        Summary sum;
        uint64_t dead_rows = 0;
        for (const Entry& cluster : ReadEntries(pages, schema, segment.data)) {
            CheckStored(std::max({segment.data.id, cluster.data.id, cluster.dead.id}) < meta.next_extent_id,
                        "An extent has an id that is yet to be given out.");
            CheckCluster(pages, schema, cluster, visit);
            sum.Include(cluster.summary);
            dead_rows += cluster.dead_rows;
        }
        const Summary& stored = segment.summary;
        CheckStored(sum.rows == stored.rows && dead_rows == segment.dead_rows && sum.keys == stored.keys &&
                        sum.has_nulls == stored.has_nulls && sum.has_values == stored.has_values,
                    "A segment's summary is not that of its clusters.");
    }
    pages.Release();
}

}  // namespace acer
