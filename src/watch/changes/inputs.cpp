#include "watch/changes/inputs.h"

#include "expr/time_units.h"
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

// The version of files that are new in this transaction, which TRUNCATE would empty in place.
constexpr uint64_t kUnsettled = 0;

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

// Adds the columns of the table's own rows to the sets. Returns whether it has any.
bool AddHeapRows(Oid table, std::span<const AttrNumber> columns, std::span<ValueSet> values) {
    Relation relation = table_open(table, NoLock);
    TupleTableSlot* row = table_slot_create(relation, nullptr);
    TableScanDesc scan = table_beginscan(relation, GetActiveSnapshot(), 0, nullptr);
    MemoryContext row_memory =
        AllocSetContextCreate(CurrentMemoryContext, "acer change", ALLOCSET_DEFAULT_SIZES);
    bool has_rows = false;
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
    table_close(relation, NoLock);
    return has_rows;
}

const char* WhyNotNoted(Oid type, Oid table) {
    const char* name = get_rel_name(table);
    if (get_rel_relkind(table) != RELKIND_RELATION || table < FirstNormalObjectId) {
        return psprintf("\"%s\" is not an ordinary table, so its changes cannot be noted", name);
    }
    if (pg_class_aclcheck(table, GetUserId(), ACL_TRIGGER) != ACLCHECK_OK) {
        return psprintf("the owner of the type lacks the TRIGGER privilege on \"%s\"", name);
    }
    if (IsHypertable(table) && !MayCopyTriggers(table, type)) {
        return psprintf("the owner of \"%s\" lacks the USAGE privilege on the type's schema", name);
    }
    return psprintf("\"%s\" lacks the watch's triggers; call acer.watch again", name);
}

Inputs::Hypertable DescribeHypertable(Oid table, const List* family) {
    Inputs::Hypertable hypertable{table, pg::Call([&] { return TimeColumnOf(table); }), {}};
    for (const Oid chunk : pg::OidsIn(family)) {
        if (chunk != table) {
            hypertable.chunks[chunk] =
                pg::Call([&] { return KnownChunk::Of(table, hypertable.time_column, chunk); });
        }
    }
    return hypertable;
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
        if (pg::Call([&] { return IsHypertable(source); })) {
            hypertables_.push_back(DescribeHypertable(source, family.second));
            pg::Call([&] {
                for (const ChunkStorage* storage : Each<ChunkStorage>(StorageOfChunks(source))) {
                    if (FindChunk(storage->chunk) != nullptr) {
                        AddChunkFiles(*storage);
                    }
                }
            });
        }
        pg::Call([&] {
            if (obstacle_.empty() && IsRemoteTable(TableEntry(source))) {
                obstacle_ = psprintf("the rows of \"%s\" lie in shards, whose changes cannot be noted",
                                     get_rel_name(source));
            }
            // TimescaleDB looks only at the hypertable's triggers before it takes a shortcut past them.
            if (const List* above = AncestorsOf(source);
                obstacle_.empty() && above != NIL && IsHypertable(linitial_oid(above))) {
                obstacle_ =
                    psprintf("\"%s\" is a chunk, whose changes can be noted only for its whole hypertable",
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
        obstacle_ = obstacle_.empty() ? WhyNotNoted(locality_.type, table) : obstacle_.c_str();
        return;
    }
    const KnownChunk* chunk = FindChunk(table);
    uint64_t version = chunk != nullptr
                           ? KeyOfBytes({reinterpret_cast<const char*>(&chunk->times), sizeof(ChunkTimes)})
                           : VersionOf(SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(table)));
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
    has_new_storage_ |= chunk == nullptr && pg::HasNewStorage(relation);
    table_close(relation, NoLock);
    parts_.push_back({source, table, version});
}

// Runs inside pg::Call().
void Inputs::AddChunkFiles(const ChunkStorage& storage) {
    // A write changes a compressed chunk's row in the catalog, so that counts only for other chunks.
    uint64_t version = OidIsValid(storage.compressed_table) ? storage.compressed_table : storage.version;
    bool is_new = false;
    for (const Oid table : {storage.chunk, storage.compressed_table}) {
        if (Relation relation = OidIsValid(table) ? try_table_open(table, AccessShareLock) : nullptr) {
            version = MixKey(version, relation->rd_rel->relfilenode);
            is_new |= pg::HasNewStorage(relation);
            table_close(relation, NoLock);
        }
    }
    if (OidIsValid(storage.compressed_table)) {
        compressed_tables_.push_back(storage.compressed_table);
    }
    has_new_chunk_storage_ |= is_new;
    parts_.push_back({InvalidOid, storage.chunk, is_new ? kUnsettled : version});
}

void Inputs::AddChangesSince(const bytea* saved, const RuleSet& rules, Region& region) const {
    std::vector<Part> before(saved != nullptr ? VARSIZE_ANY_EXHDR(saved) / sizeof(Part) : 0);
    if (!before.empty()) {
        std::memcpy(before.data(), VARDATA_ANY(saved), before.size() * sizeof(Part));
    }
    if (before.empty() || !obstacle_.empty()) {
        region.AddEverything();
        return;
    }
    for (const Part& part : before) {
        const bool is_files = !OidIsValid(part.source) && OidIsValid(part.table);
        if (!std::ranges::binary_search(parts_, part) || (is_files && part.version == kUnsettled)) {
            if (!is_files || FindChunk(part.table) == nullptr) {
                region.AddEverything();
                return;
            }
            AddTimesOf(*FindChunk(part.table), region);
        }
    }
    for (const Part& part : parts_) {
        if (OidIsValid(part.source) && !std::ranges::binary_search(before, part)) {
            AddRowsOf(part, rules, region);
        }
    }
}

const KnownChunk* Inputs::FindChunk(Oid table) const {
    for (const Hypertable& hypertable : hypertables_) {
        if (const auto found = hypertable.chunks.find(table); found != hypertable.chunks.end()) {
            return &found->second;
        }
    }
    return nullptr;
}

// New files mostly mean compression, which changes no row. But TRUNCATE of a compressed chunk fires no
// trigger, and compression can cover its traces. Either way, only the chunk's times are in doubt.
void Inputs::AddTimesOf(const KnownChunk& chunk, Region& region) const {
    const AttrNumber time = std::ranges::find(hypertables_, chunk.source, &Hypertable::table)->time_column;
    std::vector<ValueSet> values;
    for (const AttrNumber column : locality_.ColumnsOf(chunk.source)) {
        ValueSet& set = values.emplace_back(BaseTypeOf(chunk.source, column));
        if (column == time && IsOnAxis(set.type())) {
            set.AddRange({chunk.times.lower, chunk.times.upper});
        } else {
            set.AddEverything();
        }
    }
    region.Add(chunk.source, values);
}

// A new partition may have been attached with rows in it, and a new chunk may be compressed already.
void Inputs::AddRowsOf(const Part& part, const RuleSet& rules, Region& region) const {
    const bool is_chunk = FindChunk(part.table) != nullptr;
    if (!is_chunk && pg::Call([&] { return ScanWouldBeReplaced(part.table, false); })) {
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
    if (is_chunk) {
        ReadColumns(rules, part.table, columns, nullptr, Rows::kAll, [&](const TupleTableSlot* row) {
            has_rows = true;
            for (size_t i = 0; i < values.size(); ++i) {
                values[i].Add({row->tts_values[i], row->tts_isnull[i]});
            }
        });
    } else {
        has_rows = pg::Call([&] { return AddHeapRows(part.table, columns, values); });
    }
    if (has_rows) {
        region.Add(part.source, values);
    }
}

// No lock of ours keeps a partition from being attached meanwhile, and it could go again before the next
// refresh. A chunk that was made with working triggers is known, so its loss would be seen.
bool Inputs::HasGainedUnnotedTables() const {
    for (const Oid source : NotedTables(locality_)) {
        const std::vector<AttrNumber> columns = locality_.ColumnsOf(source);
        for (const Oid table : pg::OidsIn(pg::Call([&] { return LockFamily(source); }))) {
            const auto place = [](const Part& part) { return std::pair(part.source, part.table); };
            if (!std::ranges::binary_search(parts_, std::pair(source, table), {}, place) && pg::Call([&] {
                    return std::ranges::count(hypertables_, source, &Hypertable::table) > 0
                               ? WatchTriggers::Of(locality_.type).Working(source, columns, table) == NIL
                               : HoldsRows(table);
                })) {
                return true;
            }
        }
    }
    return false;
}

const bytea* Inputs::Save() const {
    if (!obstacle_.empty() || has_new_storage_ || HasGainedUnnotedTables()) {
        return nullptr;
    }
    // An old snapshot may lack rows that were written before the triggers were there, or see a table that was
    // rewritten since as empty.
    const auto is_past_snapshot = [](TransactionId writer) {
        return TransactionIdIsNormal(writer) && (TransactionIdIsCurrentTransactionId(writer) ||
                                                 XidInMVCCSnapshot(writer, GetActiveSnapshot()));
    };
    return pg::Call([&]() -> const bytea* {
        if (IsolationUsesXactSnapshot() && std::ranges::any_of(writers_, is_past_snapshot)) {
            return nullptr;
        }
        return cstring_to_text_with_len(reinterpret_cast<const char*>(parts_.data()),
                                        static_cast<int>(parts_.size() * sizeof(Part)));
    });
}

}  // namespace acer
