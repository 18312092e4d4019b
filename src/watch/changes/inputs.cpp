#include "watch/changes/inputs.h"

#include "inference/circuit/circuit.h"
#include "pg/internals/compat.h"
#include "pg/runtime/guard.h"
#include "pg/trees/oid_list.h"
#include "pg/trees/query_tree.h"
#include "query/analysis/replaced_paths.h"
#include "rules/run/remote_table.h"
#include "rules/run/value_key.h"
#include "rules/storage/relations.h"
#include "watch/locality/conditions.h"

extern "C" {
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "executor/tuptable.h"
#include "pgstat.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

// A crash empties unlogged tables, and leaves no trace of that but statistics that start afresh.
uint64_t LastCrash() {
    return pgstat_fetch_stat_archiver()->stat_reset_timestamp;
}

List* LockFamily(Oid source) {
    return find_all_inheritors(source, AccessShareLock, nullptr);
}

bool HoldsRows(Oid table) {
    return get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE;
}

const char* WhyNotNoted(Oid table) {
    const char* name = get_rel_name(table);
    if (get_rel_relkind(table) != RELKIND_RELATION || table < FirstNormalObjectId) {
        return psprintf("\"%s\" is not an ordinary table, so its changes cannot be noted", name);
    }
    if (pg_class_aclcheck(table, GetUserId(), ACL_TRIGGER) != ACLCHECK_OK) {
        return psprintf("the owner of the type lacks the TRIGGER privilege on \"%s\"", name);
    }
    return psprintf("\"%s\" lacks the watch's triggers; call acer.watch again", name);
}

}  // namespace

Inputs::Inputs(const Locality& locality)
    : locality_(locality),
      parts_{{InvalidOid, InvalidOid, locality.definition}},
      obstacle_(locality.obstacle) {
    std::vector<std::pair<Oid, const List*>> families;
    for (const Oid source : NotedTables(locality)) {
        families.emplace_back(source, pg::Call([&] { return LockFamily(source); }));
    }
    const WatchTriggers triggers = pg::Call([&] { return WatchTriggers::Of(locality.type); });
    for (const auto& family : families) {
        const Oid source = family.first;
        const std::vector<AttrNumber> columns = locality.ColumnsOf(source);
        pg::Call([&] {
            if (obstacle_.empty() && IsRemoteTable(TableEntry(source))) {
                obstacle_ = psprintf("the rows of \"%s\" lie in shards, whose changes cannot be noted",
                                     get_rel_name(source));
            }
            for (int i = 0; i < list_length(family.second); ++i) {
                tables_.push_back(list_nth_oid(family.second, i));
                if (HoldsRows(tables_.back())) {
                    AddPart(triggers, source, columns, tables_.back());
                }
            }
        });
    }
    std::ranges::sort(parts_);
}

bool Inputs::LockAgain() const {
    for (const Oid source : NotedTables(locality_)) {
        pg::Call([&] { LockFamily(source); });
    }
    return !last_crash_ || *last_crash_ == pg::Call(LastCrash);
}

uint64_t Inputs::VersionOf(HeapTuple row) {
    writers_.insert(HeapTupleHeaderGetXmin(row->t_data));
    return VersionOfRow(row);
}

// Runs inside pg::Call().
void Inputs::AddPart(const WatchTriggers& all, Oid source, std::span<const AttrNumber> columns, Oid table) {
    const List* triggers = all.Working(source, columns, table);
    if (triggers == NIL) {
        obstacle_ = obstacle_.empty() ? WhyNotNoted(table) : obstacle_.c_str();
        return;
    }
    uint64_t version = VersionOf(SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table)));
    for (HeapTuple trigger : Each<HeapTupleData>(triggers)) {
        version = MixKey(version, VersionOf(trigger));
    }
    Relation relation = table_open(table, AccessShareLock);
    for (int i = 0; i < RelationGetNumberOfAttributes(relation); ++i) {
        const Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);
        version = MixKey(MixKey(version, column->atttypid), KeyOfBytes(NameStr(column->attname)));
    }
    // Setting a virtual column's expression changes every row, and writes none.
    if (const List* expressions = VirtualColumnsOf(source)) {
        version = MixKey(version, KeyOfBytes(nodeToString(expressions)));
    }
    if (!RelationIsPermanent(relation)) {
        last_crash_ = LastCrash();
        version = MixKey(version, *last_crash_);
    }
    has_new_storage_ |= pg::HasNewStorage(relation);
    table_close(relation, NoLock);
    parts_.push_back({source, table, version});
}

void Inputs::AddChangesSince(const bytea* saved, Region& region) const {
    std::vector<Part> before(saved != nullptr ? VARSIZE_ANY_EXHDR(saved) / sizeof(Part) : 0);
    if (!before.empty()) {
        std::memcpy(before.data(), VARDATA_ANY(saved), before.size() * sizeof(Part));
    }
    if (before.empty() || !obstacle_.empty() || !std::ranges::includes(parts_, before)) {
        region.AddEverything();
        return;
    }
    for (const Part& part : parts_) {
        if (!std::ranges::binary_search(before, part)) {
            AddRowsOf(part, region);
        }
    }
}

// A new partition may have been attached with rows in it.
void Inputs::AddRowsOf(const Part& part, Region& region) const {
    if (pg::Call([&] { return ScanWouldBeReplaced(part.table, false); })) {
        region.AddEverything();
        return;
    }
    std::vector<AttrNumber> columns = locality_.ColumnsOf(part.source);
    std::vector<ValueSet> values;
    for (AttrNumber& column : columns) {
        values.emplace_back(BaseTypeOf(part.source, column));
        column = pg::Call([&] { return ColumnInChild(part.source, column, part.table); });
    }
    bool has_rows = false;
    pg::Call([&] {
        Relation table = table_open(part.table, NoLock);
        TupleTableSlot* row = table_slot_create(table, nullptr);
        TableScanDesc scan = table_beginscan(table, GetActiveSnapshot(), 0, nullptr);
        MemoryContext row_memory =
            AllocSetContextCreate(CurrentMemoryContext, "acer change", ALLOCSET_DEFAULT_SIZES);
        while (table_scan_getnextslot(scan, ForwardScanDirection, row)) {
            CHECK_FOR_INTERRUPTS();
            has_rows = true;
            MemoryContext caller = MemoryContextSwitchTo(row_memory);
            for (size_t i = 0; i < columns.size(); ++i) {
                NullableDatum value{};
                value.value = slot_getattr(row, columns[i], &value.isnull);
                values[i].Add(value);
            }
            MemoryContextSwitchTo(caller);
            MemoryContextReset(row_memory);
        }
        MemoryContextDelete(row_memory);
        table_endscan(scan);
        ExecDropSingleTupleTableSlot(row);
        table_close(table, NoLock);
    });
    if (has_rows) {
        region.Add(part.source, values);
    }
}

const bytea* Inputs::Save() const {
    // No lock of ours keeps a partition from being attached meanwhile.
    size_t tables = 1;
    for (const Oid source : NotedTables(locality_)) {
        const std::vector<Oid> family = pg::OidsIn(pg::Call([&] { return LockFamily(source); }));
        tables += pg::Call([&] { return std::ranges::count_if(family, HoldsRows); });
    }
    // An old snapshot may lack rows that were written before the triggers were there, or see a table that was
    // rewritten since as empty.
    const auto is_past_snapshot = [](TransactionId writer) {
        return TransactionIdIsNormal(writer) && (TransactionIdIsCurrentTransactionId(writer) ||
                                                 XidInMVCCSnapshot(writer, GetActiveSnapshot()));
    };
    return pg::Call([&]() -> const bytea* {
        if (!obstacle_.empty() || tables != parts_.size() || has_new_storage_ ||
            (IsolationUsesXactSnapshot() && std::ranges::any_of(writers_, is_past_snapshot))) {
            return nullptr;
        }
        return cstring_to_text_with_len(reinterpret_cast<const char*>(parts_.data()),
                                        static_cast<int>(parts_.size() * sizeof(Part)));
    });
}

}  // namespace acer
