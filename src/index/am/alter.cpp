// An event trigger that refuses an ALTER INDEX which would make the next rebuild fail. amoptions cannot do
// that, since it never sees the index.
#include "index/am/routines.h"
#include "index/storage/columns.h"
#include "index/storage/options.h"
#include "pg/runtime/arguments.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "access/relation.h"
#include "catalog/namespace.h"
}

ACER_FUNCTION(acer_after_alter_index) {
    namespace pg = acer::pg;
    const auto* command = pg::As<AlterTableStmt>(acer::EventTriggerCommand(fcinfo));
    if (!IsA(command, AlterTableStmt)) {
        PG_RETURN_VOID();
    }
    // The command holds the lock.
    const Oid relation = RangeVarGetRelid(command->relation, NoLock, true);
    if (!OidIsValid(relation) || get_rel_relkind(relation) != RELKIND_INDEX) {
        PG_RETURN_VOID();
    }
    Relation index = relation_open(relation, NoLock);
    if (index->rd_indam->ambuild == acer::Build) {
        pg::Enter([&] { acer::DescribeColumns(index, acer::EventTypeOption(index)); });
    }
    relation_close(index, NoLock);
    PG_RETURN_VOID();
}
