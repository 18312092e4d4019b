#include "watch/removal.h"

#include <cmath>
#include <span>

#include "pg/nodes.h"
#include "rules/relations.h"
#include "watch/axis.h"

extern "C" {
#include "access/table.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "partitioning/partdesc.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

using pg::As;
using pg::Each;

// In the order of their bounds, with a default one last.
List* PartitionsOf(Oid table) {
    Relation relation = table_open(table, AccessShareLock);
    const PartitionDescData* partitions = RelationGetPartitionDesc(relation, true);
    List* tables = NIL;
    for (const Oid partition : std::span(partitions->oids, partitions->nparts)) {
        tables = lappend_oid(tables, partition);
    }
    table_close(relation, NoLock);
    return tables;
}

// Minus infinity if it has none.
double UpperBoundOf(Oid partition) {
    HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(partition));
    bool is_null = true;
    const Datum stored =
        row != nullptr ? SysCacheGetAttr(RELOID, row, Anum_pg_class_relpartbound, &is_null) : 0;
    const List* limits =
        is_null ? NIL : As<PartitionBoundSpec>(stringToNode(TextDatumGetCString(stored)))->upperdatums;
    const auto* limit =
        limits != NIL ? As<Const>(linitial_node(PartitionRangeDatum, limits)->value) : nullptr;
    const double bound = limit != nullptr ? ToAxis(getBaseType(limit->consttype), limit->constvalue) : NAN;
    return std::isfinite(bound) ? bound : -INFINITY;
}

}  // namespace

AttrNumber RangeKeyOf(Oid table) {
    Relation relation = table_open(table, AccessShareLock);
    const PartitionKeyData* key = RelationGetPartitionKey(relation);
    const AttrNumber column = key != nullptr && key->strategy == PARTITION_STRATEGY_RANGE
                                  ? key->partattrs[0]
                                  : AttrNumber{InvalidAttrNumber};
    table_close(relation, NoLock);
    return column;
}

Removal::Removal(const Node* command) {
    const auto add = [&](const RangeVar* name) {
        const Oid table = RangeVarGetRelid(name, NoLock, true);
        if (OidIsValid(table) && get_rel_relispartition(table)) {
            tables_ = lappend_oid(tables_, table);
            ancestors_ = list_concat_unique_oid(ancestors_, AncestorsOf(table));
        }
    };
    for (List* name : Each<List>(IsA(command, DropStmt) ? As<DropStmt>(command)->objects : NIL)) {
        add(makeRangeVarFromNameList(name));
    }
    for (const AlterTableCmd* step :
         Each<AlterTableCmd>(IsA(command, AlterTableStmt) ? As<AlterTableStmt>(command)->cmds : NIL)) {
        if (step->subtype == AT_DetachPartition) {
            add(castNode(PartitionCmd, step->def)->name);
        }
    }
}

double Removal::BoundBeneath(Oid table, AttrNumber column) const {
    check_stack_depth();
    double bound = -INFINITY;
    if (!list_member_oid(ancestors_, table)) {
        return bound;
    }
    const bool is_by_time = RangeKeyOf(table) == column;
    const List* children = PartitionsOf(table);
    for (int i = 0; i < list_length(children); ++i) {
        const Oid child = list_nth_oid(children, i);
        if (list_member_oid(tables_, child)) {
            bound = is_by_time ? std::max(bound, UpperBoundOf(child)) : bound;
            continue;
        }
        bound = std::max(bound, BoundBeneath(child, ColumnInChild(table, column, child)));
        if (is_by_time) {
            break;
        }
    }
    return bound;
}

}  // namespace acer
