// acer.check: compares an index with its table, both ways, under the locks of a query.
//
// The index's events are sorted by TID, each with a hash of its values, and merged with a scan of the table.
// The snapshot is taken before the index is read, so each row that it sees must have exactly one event.
#include "index/am/check_structure.h"
#include "index/am/inspection.h"
#include "index/storage/event_buffer.h"
#include "pg/internals/old_snapshot.h"
#include "pg/runtime/become_owner.h"

extern "C" {
#include "access/heapam.h"
#include "access/tableam.h"
#include "catalog/index.h"
#include "catalog/pg_operator_d.h"
#include "executor/tuptable.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"
}

namespace acer {
namespace {

struct Event {
    Tid tid;
    uint64_t hash;
};

// A string's key is a hash of it already.
uint64_t HashCells(const Schema& schema, const Cells& cells) {
    std::array<uint64_t, 2 * kMaxColumns> words{};
    for (int column = 0; column < schema.columns; ++column) {
        words[2 * column] = cells[column].tag;
        words[2 * column + 1] = cells[column].is_null() ? 0 : cells[column].key;
    }
    return HashString({reinterpret_cast<const char*>(words.data()), 2 * sizeof(uint64_t) * schema.columns});
}

// Sorts events by TID, within maintenance_work_mem. Its methods run inside pg::Call().
class EventSort {
public:
    void Begin() {
        TupleDesc shape = CreateTemplateTupleDesc(2);
        TupleDescInitEntry(shape, 1, "tid", INT8OID, -1, 0);
        TupleDescInitEntry(shape, 2, "hash", INT8OID, -1, 0);
        AttrNumber key = 1;
        Oid less = Int8LessOperator;
        Oid collation = InvalidOid;
        bool nulls_first = false;
        sort_ = tuplesort_begin_heap(shape, 1, &key, &less, &collation, &nulls_first, maintenance_work_mem,
                                     nullptr, TUPLESORT_NONE);
        slot_ = MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple);
    }
    void Put(const Event& event) {
        ExecClearTuple(slot_);
        slot_->tts_values[0] = UInt64GetDatum(event.tid);
        slot_->tts_values[1] = UInt64GetDatum(event.hash);
        slot_->tts_isnull[0] = slot_->tts_isnull[1] = false;
        tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(slot_));
    }
    void Sort() { tuplesort_performsort(sort_); }
    std::optional<Event> Next() {
        if (!tuplesort_gettupleslot(sort_, true, false, slot_, nullptr)) {
            return std::nullopt;
        }
        slot_getallattrs(slot_);
        return Event{DatumGetUInt64(slot_->tts_values[0]), DatumGetUInt64(slot_->tts_values[1])};
    }
    void End() {
        ExecDropSingleTupleTableSlot(slot_);
        tuplesort_end(sort_);
    }

private:
    Tuplesortstate* sort_ = nullptr;
    TupleTableSlot* slot_ = nullptr;
};

// Whether an index may point at `tid`: a row that starts a HOT chain, or what pruning left of one.
bool IsChainRoot(Relation table, ItemPointerData tid) {
    const Buffer buffer = ReadBuffer(table, ItemPointerGetBlockNumber(&tid));
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    Page page = BufferGetPage(buffer);
    ItemId item = tid.ip_posid <= PageGetMaxOffsetNumber(page) ? PageGetItemId(page, tid.ip_posid) : nullptr;
    const bool is_root =
        item != nullptr && ItemIdIsUsed(item) &&
        !(ItemIdIsNormal(item) &&
          HeapTupleHeaderIsHeapOnly(reinterpret_cast<HeapTupleHeader>(PageGetItem(page, item))));
    UnlockReleaseBuffer(buffer);
    return is_root;
}

class Checker {
public:
    Checker(const InspectedIndex& inspected, const IndexColumns& columns, Snapshot snapshot)
        : table_(inspected.table), index_(inspected.index), snapshot_(snapshot), maker_(columns) {}

    // Returns the number of rows that it compared.
    int64 Run() {
        ReadIndex();
        pg::Call([&] {
            events_.Sort();
            next_ = events_.Next();
            table_blocks_ = RelationGetNumberOfBlocks(table_);
            ScanTable();
        });
        MoveToBlock(InvalidBlockNumber);
        pg::Call([&] { events_.End(); });
        pg::CheckSnapshotAge(snapshot_, table_);
        return rows_;
    }

private:
    const Schema& schema() const { return maker_.columns().schema; }

    // `problem` ends a sentence.
    [[noreturn]] void ThrowMismatch(Tid tid, const char* problem) const {
        pg::CheckSnapshotAge(snapshot_, table_);
        throw Damage("Row (" + std::to_string(BlockOf(tid)) + "," + std::to_string(OffsetOf(tid)) + ") " +
                     problem);
    }

    void ReadIndex() {
        const auto put = [&](Tid tid, const Cells& cells) {
            pg::Call([&] { events_.Put({tid, HashCells(schema(), cells)}); });
        };
        const auto start_again = [&] {
            pg::Call([&] {
                events_.End();
                events_.Begin();
            });
        };
        const auto put_page = [&](BufferCursor& cursor) {
            cursor.ForEachEntry([&](Tid tid, const Cells& cells, size_t /*offset*/) {
                CheckStored(cursor.times().Contains(cells[schema().time_column()].key),
                            "A buffered event lies outside its page's times.");
                put(tid, cells);
            });
        };
        pg::Call([&] { events_.Begin(); });
        meta_ = ForEachBufferPage(index_, schema(), put_page, start_again);
        CheckClusters(index_, schema(), meta_, put);
    }

    void ScanTable() {
        IndexInfo* info = BuildIndexInfo(index_);
        // As a concurrent build does, take the rows that the snapshot sees, and no others.
        info->ii_Concurrent = true;
        TableScanDesc scan = table_beginscan_strat(table_, snapshot_, 0, nullptr, true, false);
        const auto callback = [](Relation /*index*/, ItemPointer tid, Datum* values, bool* is_null,
                                 bool /*is_alive*/, void* argument) {
            auto& self = *static_cast<Checker*>(argument);
            pg::Enter([&] {
                ReportingDamage(self.index_,
                                [&] { self.CheckRow(ToTid(*tid), self.maker_.Make(values, is_null)); });
            });
        };
        // With a scan of the caller's, allow_sync has no effect, but the server asserts that it is set.
        table_index_build_scan(table_, index_, info, true, false, callback, this, scan);
    }

    // The scan comes in order of blocks, but HOT chains disorder the TIDs within one.
    void CheckRow(Tid tid, const Cells& cells) {
        if (BlockOf(tid) != block_) {
            MoveToBlock(BlockOf(tid));
        }
        const auto found = std::ranges::lower_bound(unmatched_, tid, {}, &Event::tid);
        const auto count = std::ranges::upper_bound(unmatched_, tid, {}, &Event::tid) - found;
        if (count != 1) {
            ThrowMismatch(tid, count == 0 ? "is missing from the index." : "is in the index twice.");
        }
        if (found->hash != HashCells(schema(), cells)) {
            ThrowMismatch(tid, "has other values in the index than in the table.");
        }
        unmatched_.erase(found);
        ++rows_;
    }

    void MoveToBlock(uint64_t block) {
        for (const Event& event : unmatched_) {
            CheckUnmatched(event.tid);
        }
        unmatched_.clear();
        for (; next_ && BlockOf(next_->tid) <= block; next_ = pg::Call([&] { return events_.Next(); })) {
            if (BlockOf(next_->tid) == block && block != InvalidBlockNumber) {
                unmatched_.push_back(*next_);
            } else {
                CheckUnmatched(next_->tid);
            }
        }
        block_ = block;
    }

    // The scan gave no row for this event, which is right if its row is dead or too new.
    void CheckUnmatched(Tid tid) {
        host::PollInterrupts();
        ItemPointerData pointer = ToItemPointer(tid);
        const bool is_heap = table_->rd_tableam == GetHeapamTableAmRoutine();
        if (is_heap &&
            (BlockOf(tid) >= table_blocks_ || !pg::Call([&] { return IsChainRoot(table_, pointer); }))) {
            // VACUUM raises bulk_deletes before it frees a TID, so read the count after the table's page.
            if (ReadMeta(index_).bulk_deletes == meta_.bulk_deletes) {
                ThrowMismatch(tid, "is in the index, but not in the table.");
            }
        } else if (pg::Call(
                       [&] { return table_index_fetch_tuple_check(table_, &pointer, snapshot_, nullptr); })) {
            ThrowMismatch(tid, "is in the index, but does not satisfy its predicate.");
        }
    }

    Relation table_;
    Relation index_;
    Snapshot snapshot_;
    CellMaker maker_;
    Meta meta_;
    BlockNumber table_blocks_ = 0;
    EventSort events_;
    std::optional<Event> next_;
    uint64_t block_ = InvalidBlockNumber;
    Vector<Event> unmatched_;  // of block_, in order
    int64 rows_ = 0;
};

// An index that was built over broken HOT chains says nothing of the rows that an older snapshot sees.
void CheckSnapshotMayUse(Relation index, Snapshot snapshot) {
    if (IsolationUsesXactSnapshot() && index->rd_index->indcheckxmin &&
        !TransactionIdPrecedes(HeapTupleHeaderGetXmin(index->rd_indextuple->t_data), snapshot->xmin)) {
        ereport(
            ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("index \"%s\" is too new for this transaction's snapshot", RelationGetRelationName(index)),
            errhint("Check it in a new transaction."));
    }
}

}  // namespace

ACER_FUNCTION(acer_check) {
    const InspectedIndex inspected = OpenForInspection(PG_GETARG_OID(0));
    Snapshot snapshot = RegisterSnapshot(GetTransactionSnapshot());
    CheckSnapshotMayUse(inspected.index, snapshot);

    // The index's expressions are the owner's code, and must not run with the caller's rights.
    const Caller caller = BecomeOwner(inspected.table->rd_rel->relowner);

    int64 rows = 0;
    Inspect(inspected,
            [&](const IndexColumns& columns) { rows = Checker(inspected, columns, snapshot).Run(); });

    RestoreCaller(caller);
    UnregisterSnapshot(snapshot);
    CloseAfterInspection(inspected);
    PG_RETURN_INT64(rows);
}

}  // namespace acer
