// ambuild: makes clusters straight from one pass over the table, with no buffer and no sort of the whole.
#include "index/am/routines.h"
#include "index/storage/columns.h"
#include "index/storage/operation.h"
#include "index/storage/options.h"
#include "index/storage/seal.h"

extern "C" {
#include "access/tableam.h"
#include "access/xloginsert.h"
#include "commands/progress.h"
#include "pgstat.h"
}

namespace acer {
namespace {

// Clusters are also written during the scan, whenever memory is full.
enum Phase : int64 { kScanning = PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE + 1, kWritingClusters, kLogging };

struct BuildState {
    CellMaker maker;
    ClusterBuilder builder;
    int64 events = 0;
};

// A row that is dead may still be visible to an older snapshot, so it is indexed like any other.
void AddRow(Relation /*index*/, ItemPointer tid, Datum* values, bool* is_null, bool /*is_alive*/,
            void* argument) {
    auto& state = *static_cast<BuildState*>(argument);
    pg::Enter([&] { state.builder.Add(ToTid(*tid), state.maker.Make(values, is_null)); });
    pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, ++state.events);
}

void BuildClusters(Relation table, Relation index, IndexInfo* info, IndexBuildResult& result) {
    const IndexColumns columns = DescribeColumns(index, EventTypeOption(index));
    const Schema& schema = columns.schema;
    pg::Call([&] {
        if (RelationGetNumberOfBlocks(index) != 0) {
            elog(ERROR, "index \"%s\" already contains data", RelationGetRelationName(index));
        }
        CreateFirstPages(index, MAIN_FORKNUM, schema.columns, schema.has_type);
    });

    Meta meta = ReadMeta(index);
    ExtentWriter writer(index, meta, false);
    Entries clusters;
    BuildState state{CellMaker(columns), StoringBuilder(index, schema, writer, clusters)};
    pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, kScanning);
    // No synchronized scan: it would start in the middle of the table, and so spoil the rows' order in time.
    result.heap_tuples = pg::Call(
        [&] { return table_index_build_scan(table, index, info, false, true, AddRow, &state, nullptr); });
    result.index_tuples = static_cast<double>(state.events);
    pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_TOTAL, state.events);
    pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, kWritingClusters);
    state.builder.Finish();

    PageReader pages(index, false);
    meta.root = ExtendDirectory(pages, writer, schema, {}, std::move(clusters));
    Publish(index, meta, writer);
    pg::Call([&] {
        if (RelationNeedsWAL(index)) {
            pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, kLogging);
            log_newpage_range(index, MAIN_FORKNUM, 0, RelationGetNumberOfBlocks(index), true);
        }
    });
}

}  // namespace

IndexBuildResult* Build(Relation table, Relation index, IndexInfo* info) {
    auto* result = static_cast<IndexBuildResult*>(palloc0(sizeof(IndexBuildResult)));
    pg::Enter([&] { WithOwnMemory([&] { BuildClusters(table, index, info, *result); }); });
    return result;
}

char* BuildPhaseName(int64 phase) {
    switch (phase) {
        case PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE:
            return pstrdup("initializing");
        case kScanning:
            return pstrdup("scanning table");
        case kWritingClusters:
            return pstrdup("writing clusters");
        case kLogging:
            return pstrdup("writing WAL");
        default:
            return nullptr;
    }
}

void BuildEmpty(Relation index) {
    CreateFirstPages(index, INIT_FORKNUM, IndexRelationGetNumberOfKeyAttributes(index),
                     EventTypeOption(index));
}

}  // namespace acer
