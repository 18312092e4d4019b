// Bitmap scans, by which ordinary queries use the index. The scan keys become one KeyPredicate, and only the
// first phase of filtering runs.
//
// Like other access methods, the index keeps no pin once the bitmap is made. The heap scan that follows has
// an MVCC snapshot, to which a reused TID is invisible.
#include "index/am/routines.h"
#include "index/scan/comparison.h"
#include "index/scan/index_view.h"
#include "index/storage/operation.h"
#include "pg/internals/compat.h"
#include "pg/internals/old_snapshot.h"

extern "C" {
#include "access/genam.h"
#include "access/relscan.h"
#include "access/table.h"
#include "nodes/tidbitmap.h"
}

namespace acer {
namespace {

Translation TranslateKey(IndexScanDesc scan, const IndexColumns& columns, const ScanKeyData& key,
                         MemoryContext scratch) {
    const int column = key.sk_attno - 1;
    ACER_ASSERT(column >= 0 && column < columns.schema.columns);
    if ((key.sk_flags & SK_ISNULL) != 0) {
        // Any key but a test for null has a strict operator.
        return {(key.sk_flags & SK_SEARCHNULL) != 0      ? KeyPredicate::Null(column)
                : (key.sk_flags & SK_SEARCHNOTNULL) != 0 ? KeyPredicate::NotNull(columns.schema, column)
                                                         : KeyPredicate::Constant(false),
                true};
    }
    Relation index = scan->indexRelation;
    const Oid type = columns.types[column];
    const Oid operator_id = pg::Call([&] {
        return get_opfamily_member(index->rd_opfamily[column], type,
                                   OidIsValid(key.sk_subtype) ? key.sk_subtype : type,
                                   static_cast<int16>(key.sk_strategy));
    });
    const Operand operand{column, type, TupleDescAttr(RelationGetDescr(index), column)->atttypid, nullptr,
                          true};
    std::optional<Comparison> comparison = Comparison::Recognize(operand, operator_id, key.sk_collation);
    if (!comparison) {
        return {};
    }
    return (key.sk_flags & SK_SEARCHARRAY) != 0
               ? comparison->TranslateArray(key.sk_argument, false, scratch)
               : comparison->Translate({&key.sk_argument, 1}, false, scratch);
}

Translation TranslateKeys(IndexScanDesc scan, const IndexColumns& columns) {
    MemoryContext scratch = pg::Call(
        [] { return AllocSetContextCreate(CurrentMemoryContext, "acer scan keys", ALLOCSET_SMALL_SIZES); });
    Translation all{KeyPredicate::Constant(true), true};
    for (const ScanKeyData& key : std::span(scan->keyData, scan->numberOfKeys)) {
        Translation translation = TranslateKey(scan, columns, key, scratch);
        all.test.Add(std::move(translation.test));
        all.exact = all.exact && translation.exact;
    }
    return all;
}

int64 FillBitmap(IndexScanDesc scan, TIDBitmap* bitmap) {
    Relation index = scan->indexRelation;
    const IndexColumns columns = ReadColumns(index);
    const Translation keys = TranslateKeys(scan, columns);
    if (keys.test.IsConstant(false)) {
        return 0;
    }
    IndexView view(index, columns.schema, {&keys.test, 1}, scan->xs_snapshot->takenDuringRecovery);
    view.ReadBuffer();

    int64 count = 0;
    Vector<ItemPointerData> pointers;
    for (uint32_t cluster = 0; cluster < view.clusters().size(); ++cluster) {
        host::PollInterrupts();
        const Vector<Tid> tids = view.clusters().PassingTids(0, cluster);
        pointers.resize(tids.size());
        std::ranges::transform(tids, pointers.begin(), ToItemPointer);
        pg::Call(
            [&] { tbm_add_tuples(bitmap, pointers.data(), static_cast<int>(tids.size()), !keys.exact); });
        count += std::ssize(tids);
    }
    view.Close();
    // A bitmap scan is not told its table, which the query has locked.
    Relation table = pg::Call([&] { return table_open(index->rd_index->indrelid, NoLock); });
    pg::CheckSnapshotAge(scan->xs_snapshot, table);
    table_close(table, NoLock);
    return count;
}

}  // namespace

void Rescan(IndexScanDesc scan, ScanKey keys, int /*count*/, ScanKey /*order_keys*/, int /*order_count*/) {
    if (keys != nullptr && scan->numberOfKeys > 0) {
        std::memmove(scan->keyData, keys, scan->numberOfKeys * sizeof(ScanKeyData));
    }
}

int64 GetBitmap(IndexScanDesc scan, TIDBitmap* bitmap) {
    pg::CountIndexScan(scan);
    // The inner side of a join is rescanned many times in one memory context, so leave nothing there.
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "acer bitmap scan", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    const int64 count = pg::Enter([&] {
        const pg::MemoryScope scope(memory);
        return ReportingDamage(scan->indexRelation, [&] { return FillBitmap(scan, bitmap); });
    });
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    return count;
}

void EndScan(IndexScanDesc /*scan*/) {}

}  // namespace acer
