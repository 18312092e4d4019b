#include "watch/time/removal.h"

#include "expr/time_units.h"
#include "pg/trees/nodes.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "partitioning/partdesc.h"
#include "utils/fmgrprotos.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

// In the order of their bounds, with a default one last.
std::span<const Oid> PartitionsOf(Oid table) {
    Relation relation = table_open(table, AccessShareLock);
    const PartitionDescData* partitions = RelationGetPartitionDesc(relation, true);
    const std::span tables(palloc_array(Oid, partitions->nparts), partitions->nparts);
    std::copy_n(partitions->oids, partitions->nparts, tables.begin());
    table_close(relation, NoLock);
    return tables;
}

// Whether one of the table's own rows has a value of at least `from`. It reads the table
// directly, since no privilege or policy may hide a row from this test.
bool HasOwnRowFrom(Oid table, AttrNumber column, double from) {
    Relation relation =
        get_rel_relkind(table) == RELKIND_RELATION ? try_table_open(table, AccessShareLock) : nullptr;
    if (relation == nullptr) {
        return false;
    }
    const Oid type = getBaseType(get_atttype(table, column));
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    TupleTableSlot* row = table_slot_create(relation, nullptr);
    TableScanDesc scan = table_beginscan(relation, snapshot, 0, nullptr);
    bool is_found = false;
    while (!is_found && table_scan_getnextslot(scan, ForwardScanDirection, row)) {
        CHECK_FOR_INTERRUPTS();
        bool is_null = false;
        const Datum value = slot_getattr(row, column, &is_null);
        const double point = is_null ? NAN : ToAxis(type, value);
        is_found = std::isfinite(point) && point >= from;
    }
    table_endscan(scan);
    ExecDropSingleTupleTableSlot(row);
    UnregisterSnapshot(snapshot);
    table_close(relation, NoLock);
    return is_found;
}

// A foreign table is not read, and is taken to have rows.
bool MayHaveRows(Oid table, AttrNumber column) {
    check_stack_depth();
    if (get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE) {
        return get_rel_relkind(table) == RELKIND_FOREIGN_TABLE || HasOwnRowFrom(table, column, -INFINITY);
    }
    return std::ranges::any_of(PartitionsOf(table), [&](Oid child) {
        return MayHaveRows(child, ColumnInChild(table, column, child));
    });
}

}  // namespace

double NowOnAxis(Oid type) {
    const Datum now = TimestampTzGetDatum(GetCurrentTransactionStartTimestamp());
    return ToAxis(TIMESTAMPOID,
                  type == TIMESTAMPTZOID ? now : DirectFunctionCall1(timestamptz_timestamp, now));
}

Removal Removal::Below(Oid table, AttrNumber column, double bound) {
    Removal removal;
    removal.ancestors_ = list_make1_oid(table);
    removal.known_column_ = column;
    removal.known_bound_ = bound;
    return removal;
}

Removal::Removal(const Node* command) {
    const auto add = [&](const RangeVar* name) {
        tables_ = lappend_oid(tables_, RangeVarGetRelid(name, NoLock, true));
    };
    List* holders = NIL;
    if (IsA(command, DropStmt) && As<DropStmt>(command)->removeType == OBJECT_SCHEMA) {
        for (const String* name : Each<String>(As<DropStmt>(command)->objects)) {
            holders = lappend_oid(holders, get_namespace_oid(name->sval, true));
        }
        AddWhere(Anum_pg_class_relnamespace, As<DropStmt>(command)->behavior == DROP_CASCADE ? holders : NIL);
    } else if (IsA(command, DropOwnedStmt)) {
        for (const RoleSpec* role : Each<RoleSpec>(As<DropOwnedStmt>(command)->roles)) {
            holders = lappend_oid(holders, get_rolespec_oid(role, true));
        }
        AddWhere(Anum_pg_class_relowner, holders);
    } else if (IsA(command, DropStmt)) {
        for (List* name : Each<List>(As<DropStmt>(command)->objects)) {
            add(makeRangeVarFromNameList(name));
        }
    } else if (IsA(command, AlterTableStmt)) {
        for (const AlterTableCmd* step : Each<AlterTableCmd>(As<AlterTableStmt>(command)->cmds)) {
            // Under IF EXISTS, a command on a missing table succeeds, and does nothing.
            if (step->subtype == AT_DetachPartition &&
                OidIsValid(RangeVarGetRelid(As<AlterTableStmt>(command)->relation, NoLock, true))) {
                add(castNode(PartitionCmd, step->def)->name);
            }
        }
    }
    for (int i = 0; i < list_length(tables_); ++i) {
        const Oid table = list_nth_oid(tables_, i);
        const List* above = get_rel_relispartition(table) ? AncestorsOf(table) : NIL;
        // If the whole table goes, so do the rules that read it.
        if (above != NIL && !Takes(llast_oid(above))) {
            ancestors_ = list_concat_unique_oid(ancestors_, above);
        }
    }
}

// Adds the partitions and partitioned tables that have one of the values in a column of pg_class.
void Removal::AddWhere(AttrNumber column, const List* values) {
    for (int i = 0; i < list_length(values); ++i) {
        CatalogScan scan(RelationRelationId, InvalidOid, nullptr, {column, list_nth_oid(values, i)});
        while (HeapTuple row = scan.Next()) {
            const auto* form = reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
            if (form->relkind == RELKIND_PARTITIONED_TABLE ||
                (form->relispartition && form->relkind != RELKIND_INDEX &&
                 form->relkind != RELKIND_PARTITIONED_INDEX)) {
                tables_ = lappend_oid(tables_, form->oid);
            }
        }
    }
}

void Removal::Bounds::Add(const Bounds& other, double upper) {
    removed = std::max(removed, other.removed);
    if (other.has_any_left) {
        oldest_left = std::min({oldest_left, other.oldest_left, upper});
        has_any_left = true;
    }
}

// Whether such a row lies beneath the table, in a partition that stays.
bool Removal::KeepsRowFrom(Oid table, AttrNumber column, double from) const {
    check_stack_depth();
    if (Takes(table) || get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE) {
        return !Takes(table) && HasOwnRowFrom(table, column, from);
    }
    return std::ranges::any_of(PartitionsOf(table), [&](Oid child) {
        return KeepsRowFrom(child, ColumnInChild(table, column, child), from);
    });
}

// A horizon at the end of a range that is yet to be filled would silence the watch until then. No clock tells
// how far a number has come, so there only a range that no row has reached is known to lie ahead.
bool Removal::HasEnded(Oid table, AttrNumber column, Oid partition, double upper) const {
    const Oid type = getBaseType(get_atttype(table, column));
    return (IsTime(type) ? upper <= NowOnAxis(type)
                         : MayHaveRows(partition, ColumnInChild(table, column, partition))) ||
           KeepsRowFrom(table, column, upper);
}

// For partitions that follow each other in time. If they `have_peers`, they are those of one tenant among
// several. Should none be left, that tenant has gone, and the others' rows have not aged.
Removal::Bounds Removal::BoundsOfSeries(Oid table, AttrNumber column, const PartitionTimes& times,
                                        std::span<const Oid> series, bool have_peers) const {
    Bounds bounds;
    for (const Oid child : series) {
        const double upper = times.UpperBoundOf(child);
        if (!Takes(child)) {
            bounds.Add(BoundsBeneath(child, ColumnInChild(table, column, child), have_peers), upper);
        } else if (std::isfinite(upper) && HasEnded(table, column, child, upper)) {
            bounds.removed = std::max(upper, bounds.removed);
        }
        if (bounds.has_any_left) {
            return bounds;
        }
    }
    return have_peers ? Bounds{} : bounds;
}

Removal::Bounds Removal::BoundsBeneath(Oid table, AttrNumber column, bool has_peers) const {
    check_stack_depth();
    if (get_rel_relkind(table) != RELKIND_PARTITIONED_TABLE || Takes(table)) {
        return {.has_any_left = !Takes(table)};
    }
    const std::optional<PartitionTimes> times = PartitionTimes::Of(table, column);
    const std::span<const Oid> children = PartitionsOf(table);
    Bounds bounds;
    for (auto first = children.begin(), end = first; first != children.end(); first = end) {
        end = std::find_if_not(first + 1, children.end(),
                               [&](Oid child) { return times && times->HaveOneTenant(*first, child); });
        const bool have_peers = has_peers || end - first < std::ssize(children);
        bounds.Add(times ? BoundsOfSeries(table, column, *times, {first, end}, have_peers)
                         : BoundsBeneath(*first, ColumnInChild(table, column, *first), have_peers),
                   INFINITY);
    }
    return bounds;
}

double Removal::Bound(Oid table, AttrNumber column) const {
    if (column == known_column_ && list_member_oid(ancestors_, table)) {
        return known_bound_;
    }
    const Bounds bounds = list_member_oid(ancestors_, table) ? BoundsBeneath(table, column, false) : Bounds{};
    return bounds.removed <= bounds.oldest_left ? bounds.removed : -INFINITY;
}

}  // namespace acer
