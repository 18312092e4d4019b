#include "watch/storage/queue.h"

#include <array>
#include <cmath>

#include "pg/runtime/guard.h"
#include "rules/run/value_key.h"
#include "rules/storage/own_table.h"

extern "C" {
#include "access/xact.h"
#include "utils/snapmgr.h"
}

namespace acer::queue {
namespace {

enum Column : uint8_t { kType, kLine, kDue, kDigest, kContent, kColumns };

constexpr store::Table kQueue = {"watch_queue", kColumns, kType + 1};
constexpr store::Path kByType = {kQueue, "watch_queue_pkey", kType + 1};

constexpr int kMostCounted = 10'000;

// The index has the table's first columns.
std::array<ScanKeyData, 4> KeysOf(Line line) {
    std::array<ScanKeyData, 4> keys{};
    ScanKeyInit(keys.data(), kType + 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(line.type));
    ScanKeyInit(&keys[1], kLine + 1, BTEqualStrategyNumber, F_INT4EQ, Int32GetDatum(line.number));
    return keys;
}

// Visits entries by due time. LockWatch() keeps out other writers, so any new enough snapshot will do.
template <typename Visit>
void Scan(Line line, double from, double until, Visit visit) {
    std::array<ScanKeyData, 4> keys = KeysOf(line);
    ScanKeyInit(&keys[2], kDue + 1, BTGreaterEqualStrategyNumber, F_FLOAT8GE, Float8GetDatum(from));
    ScanKeyInit(&keys[3], kDue + 1, BTLessStrategyNumber, F_FLOAT8LT, Float8GetDatum(until));
    Relation table = store::Open(kQueue, AccessShareLock);
    Relation index = index_open(store::OidOf(kByType.index), AccessShareLock);
    SysScanDesc scan = systable_beginscan_ordered(table, index, SnapshotSelf, keys.size(), keys.data());
    for (bool goes_on = true; goes_on;) {
        HeapTuple entry = systable_getnext_ordered(scan, ForwardScanDirection);
        goes_on = entry != nullptr && visit(table, entry);
    }
    systable_endscan_ordered(scan);
    index_close(index, AccessShareLock);
    table_close(table, AccessShareLock);
}

}  // namespace

Writer::Writer()
    : table_(store::Open(kQueue, RowExclusiveLock)),
      index_(index_open(store::OidOf(kByType.index), RowExclusiveLock)),
      indexes_(CatalogOpenIndexes(table_)) {}

void Writer::Add(Line line, double due, std::string_view content) {
    CHECK_FOR_INTERRUPTS();
    ACER_ASSERT(line.number >= Line::kHeld && !std::isnan(due));
    const Datum digest = UInt64GetDatum(KeyOfBytes(content));
    std::array<ScanKeyData, 4> keys = KeysOf(line);
    ScanKeyInit(&keys[2], kDue + 1, BTEqualStrategyNumber, F_FLOAT8EQ, Float8GetDatum(due));
    ScanKeyInit(&keys[3], kDigest + 1, BTEqualStrategyNumber, F_INT8EQ, digest);
    SysScanDesc scan = systable_beginscan_ordered(table_, index_, SnapshotSelf, keys.size(), keys.data());
    const bool is_there = systable_getnext_ordered(scan, ForwardScanDirection) != nullptr;
    systable_endscan_ordered(scan);
    if (!is_there) {
        store::Row row{
            {ObjectIdGetDatum(line.type), Int32GetDatum(line.number), Float8GetDatum(due), digest,
             PointerGetDatum(cstring_to_text_with_len(content.data(), static_cast<int>(content.size())))}};
        CatalogTupleInsertWithInfo(table_, heap_form_tuple(RelationGetDescr(table_), row.values, row.nulls),
                                   indexes_);
    }
}

void Writer::Close() {
    CatalogCloseIndexes(indexes_);
    index_close(index_, NoLock);
    table_close(table_, NoLock);
    CommandCounterIncrement();
}

void Take(Line line, double from, double until, const std::function<void(std::string_view)>& visit,
          int64 most) {
    ACER_ASSERT(most > 0);
    MemoryContext entry_memory =
        AllocSetContextCreate(CurrentMemoryContext, "acer queue", ALLOCSET_DEFAULT_SIZES);
    Scan(line, from, until, [&](Relation table, HeapTuple entry) {
        MemoryContext caller = MemoryContextSwitchTo(entry_memory);
        const bytea* content = DatumGetByteaPP(store::Row::Of(table, entry).values[kContent]);
        pg::Enter([&] { visit({VARDATA_ANY(content), VARSIZE_ANY_EXHDR(content)}); });
        store::DeleteTuple(table, entry);
        MemoryContextSwitchTo(caller);
        MemoryContextReset(entry_memory);
        return --most > 0;
    });
    MemoryContextDelete(entry_memory);
    CommandCounterIncrement();
}

std::optional<double> FirstDue(Line line, double from) {
    std::optional<double> first;
    Scan(line, from, INFINITY, [&](Relation table, HeapTuple entry) {
        first = DatumGetFloat8(store::Row::Of(table, entry).values[kDue]);
        return false;
    });
    return first;
}

int Count(Line line) {
    int count = 0;
    Scan(line, -INFINITY, INFINITY, [&](Relation, HeapTuple) { return ++count < kMostCounted; });
    return count;
}

void Clear(Oid type) {
    store::Delete(kByType, ObjectIdGetDatum(type));
}

}  // namespace acer::queue
