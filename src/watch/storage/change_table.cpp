#include "watch/storage/change_table.h"

#include "pg/runtime/freshness.h"
#include "pg/runtime/guard.h"
#include "rules/storage/own_table.h"

extern "C" {
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/tableam.h"
#include "catalog/indexing.h"
#include "storage/bufmgr.h"
#include "utils/snapmgr.h"
}

namespace acer::change_table {
namespace {

constexpr store::Table kEntries = {"watch_changes", 4, 1};
constexpr store::Table kMarks = {"watch_change_pages", 3, 1};
constexpr store::Path kMarksByType = {kMarks, "watch_change_pages_event_type_idx", 1};

// Only TOAST needs one, but a server of version 18 asserts it for any row of a table that has TOAST.
#ifdef USE_ASSERT_CHECKING
constexpr bool kEveryInsertNeedsSnapshot = true;
#else
constexpr bool kEveryInsertNeedsSnapshot = false;
#endif

// The columns of an entry that have a fixed width. None is ever null.
struct EntryStart {
    Oid type;
    Oid source;
    int64 rows;
};

const EntryStart& StartOf(HeapTuple entry) {
    return *reinterpret_cast<const EntryStart*>(GETSTRUCT(entry));
}

HeapTuple TupleIn(TupleTableSlot* slot) {
    return ExecFetchSlotHeapTuple(slot, false, nullptr);
}

// The table's OID is remembered, since every commit needs it.
Relation OpenForAppending() {
    static Oid table = InvalidOid;
    static pg::CatalogMoment as_of;
    if (OidIsValid(table)) {
        // Taking the lock brings the catalogs up to date.
        LockRelationOid(table, RowExclusiveLock);
        if (as_of == pg::CatalogMoment::Now()) {
            return table_open(table, NoLock);
        }
    }
    table = InvalidOid;
    as_of = pg::CatalogMoment::Now();
    Relation entries = store::Open(kEntries, RowExclusiveLock);
    table = RelationGetRelid(entries);
    return entries;
}

// Whether an entry that was just added shares its page with one whose mark serves for both.
bool IsMarked(Relation entries, HeapTuple added) {
    const BlockNumber block = ItemPointerGetBlockNumber(&added->t_self);
    const Buffer buffer = ReadBuffer(entries, block);
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    Page page = BufferGetPage(buffer);
    HeapTupleData other = *added;
    bool is_marked = false;
    for (OffsetNumber offset = FirstOffsetNumber;
         offset < ItemPointerGetOffsetNumber(&added->t_self) && !is_marked; ++offset) {
        ItemId item = PageGetItemId(page, offset);
        if (!ItemIdIsNormal(item)) {
            continue;
        }
        other.t_data = reinterpret_cast<HeapTupleHeader>(PageGetItem(page, item));
        other.t_len = ItemIdGetLength(item);
        ItemPointerSet(&other.t_self, block, offset);
        is_marked = (other.t_data->t_infomask & HEAP_XMAX_INVALID) != 0 &&
                    StartOf(&other).type == StartOf(added).type &&
                    HeapTupleSatisfiesVisibility(&other, SnapshotSelf, buffer);
    }
    UnlockReleaseBuffer(buffer);
    return is_marked;
}

void AddMark(Relation entries, Oid type, BlockNumber page) {
    const Oid file = entries->rd_rel->relfilenode;
    store::Insert(kMarks, {{ObjectIdGetDatum(type), ObjectIdGetDatum(file), Int64GetDatum(page)}});
}

// The pages that a mark stands for.
struct Pages {
    BlockNumber first = 0;
    BlockNumber last = MaxBlockNumber;

    static Pages Of(const store::Row& mark, Relation entries) {
        const auto page = static_cast<BlockNumber>(DatumGetInt64(mark.values[2]));
        return DatumGetObjectId(mark.values[1]) == entries->rd_rel->relfilenode ? Pages{page, page} : Pages{};
    }
    bool is_one() const { return first == last; }
};

// Calls `visit` with a slot for each of the type's entries, in the order of their pages.
template <typename Visit>
void Scan(Relation entries, Pages pages, Oid type, Snapshot snapshot, Visit visit) {
    ItemPointerData first;
    ItemPointerData last;
    ItemPointerSet(&first, pages.first, FirstOffsetNumber);
    ItemPointerSet(&last, pages.last, MaxOffsetNumber);
    TupleTableSlot* slot = table_slot_create(entries, nullptr);
    TableScanDesc scan = table_beginscan_tidrange(entries, snapshot, &first, &last);
    while (table_scan_getnextslot_tidrange(scan, ForwardScanDirection, slot)) {
        if (StartOf(TupleIn(slot)).type == type) {
            visit(slot);
        }
    }
    table_endscan(scan);
    ExecDropSingleTupleTableSlot(slot);
}

// The same for the entries that are not deleted, whether or not they have been committed.
template <typename Visit>
void ScanRemaining(Relation entries, Pages pages, Oid type, Visit visit) {
    SnapshotData dirty;
    InitDirtySnapshot(dirty);
    Scan(entries, pages, type, &dirty, visit);
}

// A page may have two marks, so this must pass over what it has deleted, which the snapshot still sees.
template <typename Visit>
void TakeFrom(Relation entries, Pages pages, Oid type, Snapshot snapshot, const Visit& visit) {
    MemoryContext entry_memory =
        AllocSetContextCreate(CurrentMemoryContext, "acer change", ALLOCSET_DEFAULT_SIZES);
    ScanRemaining(entries, pages, type, [&](TupleTableSlot* slot) {
        if (!table_tuple_satisfies_snapshot(entries, slot, snapshot)) {
            return;
        }
        HeapTuple entry = TupleIn(slot);
        MemoryContext caller = MemoryContextSwitchTo(entry_memory);
        const EntryStart& start = StartOf(entry);
        visit({type, start.source, start.rows, store::Row::Of(entries, entry).values[3]});
        store::DeleteTuple(entries, entry);
        MemoryContextSwitchTo(caller);
        MemoryContextReset(entry_memory);
    });
    MemoryContextDelete(entry_memory);
}

bool HasRemaining(Relation entries, Pages pages, Oid type) {
    bool has_any = false;
    ScanRemaining(entries, pages, type, [&](TupleTableSlot*) { has_any = true; });
    return has_any;
}

void MarkRemaining(Relation entries, Oid type) {
    BlockNumber marked = InvalidBlockNumber;
    ScanRemaining(entries, Pages{}, type, [&](TupleTableSlot* slot) {
        const BlockNumber page = ItemPointerGetBlockNumber(&slot->tts_tid);
        if (std::exchange(marked, page) != page) {
            AddMark(entries, type, page);
        }
    });
}

// The marks are read as of now, since another consumer may have removed some that the snapshot still sees.
template <typename Visit>
void TakeMarked(Oid type, Snapshot snapshot, const Visit& visit) {
    Relation entries = store::Open(kEntries, AccessShareLock);
    bool has_read_all = false;
    store::Scan(kMarksByType, ObjectIdGetDatum(type), nullptr, [&](Relation marks, HeapTuple mark) {
        const Pages pages = Pages::Of(store::Row::Of(marks, mark), entries);
        if (pages.is_one()) {
            TakeFrom(entries, pages, type, snapshot, visit);
        } else if (!std::exchange(has_read_all, true)) {
            TakeFrom(entries, pages, type, snapshot, visit);
            MarkRemaining(entries, type);
        }
        if (!pages.is_one() || !HasRemaining(entries, pages, type)) {
            store::DeleteTuple(marks, mark);
        }
        return true;
    });
    table_close(entries, AccessShareLock);
}

int64 CountChangedRows(Oid type, Snapshot snapshot) {
    Relation entries = store::Open(kEntries, AccessShareLock);
    int64 rows = 0;
    Bitmapset* counted = nullptr;
    store::Scan(kMarksByType, ObjectIdGetDatum(type), snapshot, [&](Relation marks, HeapTuple mark) {
        const Pages pages = Pages::Of(store::Row::Of(marks, mark), entries);
        if (!pages.is_one()) {
            rows = 0;
        } else if (bms_is_member(static_cast<int>(pages.first), counted)) {
            return true;
        }
        Scan(entries, pages, type, snapshot,
             [&](TupleTableSlot* slot) { rows += StartOf(TupleIn(slot)).rows; });
        counted = bms_add_member(counted, static_cast<int>(pages.first));
        return pages.is_one();
    });
    bms_free(counted);
    table_close(entries, AccessShareLock);
    return rows;
}

}  // namespace

void Append(const Entry& entry) {
    Relation entries = OpenForAppending();
    store::Row row{{ObjectIdGetDatum(entry.type), ObjectIdGetDatum(entry.source), Int64GetDatum(entry.rows),
                    entry.changes}};
    HeapTuple tuple = heap_form_tuple(RelationGetDescr(entries), row.values, row.nulls);
    const bool needs_snapshot = tuple->t_len > TOAST_TUPLE_THRESHOLD || kEveryInsertNeedsSnapshot;
    if (needs_snapshot) {
        PushActiveSnapshot(GetTransactionSnapshot());
    }
    // It has an index until ALTER EXTENSION. Without one, spare each commit the executor's state.
    if (RelationGetIndexList(entries) != NIL) {
        CatalogTupleInsert(entries, tuple);
    } else {
        simple_heap_insert(entries, tuple);
    }
    if (needs_snapshot) {
        PopActiveSnapshot();
    }
    // ALTER EXTENSION marks the entries that were written before it.
    if (!IsMarked(entries, tuple) && store::IsUpdated()) {
        AddMark(entries, entry.type, ItemPointerGetBlockNumber(&tuple->t_self));
    }
    table_close(entries, NoLock);
}

void Take(Oid type, Snapshot snapshot, const Visitor& visit) {
    TakeMarked(type, snapshot, visit);
}

void Clear(Oid type) {
    TakeMarked(type, SnapshotSelf, [](const Entry&) {});
}

// Skips from type to type along the index, since a type that cannot be refreshed may have many marks.
List* Types() {
    const store::Path later_types = {kMarks, kMarksByType.index, kMarksByType.column, F_OIDGT,
                                     BTGreaterStrategyNumber};
    List* types = NIL;
    for (bool found = true; found;) {
        CHECK_FOR_INTERRUPTS();
        found = false;
        store::Scan(later_types, ObjectIdGetDatum(types != NIL ? llast_oid(types) : InvalidOid), nullptr,
                    [&](Relation marks, HeapTuple mark) {
                        types = lappend_oid(types, store::Row::Of(marks, mark).relation(0));
                        found = true;
                        return false;
                    });
    }
    return types;
}

ACER_FUNCTION(acer_count_changes) {
    PG_RETURN_INT64(CountChangedRows(PG_GETARG_OID(0), GetActiveSnapshot()));
}

}  // namespace acer::change_table
