#include "index/am/inspection.h"

#include "index/am/routines.h"

extern "C" {
#include "access/relation.h"
#include "access/table.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "utils/rls.h"
}

namespace acer {
namespace {

void CheckMayReadAll(Oid table) {
    const AclResult result = pg_class_aclcheck(table, GetUserId(), ACL_SELECT);
    if (result != ACLCHECK_OK) {
        aclcheck_error(result, OBJECT_TABLE, get_rel_name(table));
    }
    if (check_enable_rls(table, InvalidOid, true) == RLS_ENABLED) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied to inspect an index of table \"%s\"", get_rel_name(table)),
                errdetail("Row-level security applies to the current user."));
    }
}

void CheckReadable(Relation index) {
    const char* name = RelationGetRelationName(index);
    if (index->rd_rel->relkind == RELKIND_PARTITIONED_INDEX) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("index \"%s\" is partitioned", name),
                errhint("Name the index of a partition."));
    }
    if (index->rd_indam->ambuild != Build) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is not an acer index", name));
    }
    if (RELATION_IS_OTHER_TEMP(index)) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot access temporary indexes of other sessions"));
    }
    if (!RelationIsPermanent(index) && RecoveryInProgress()) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot access unlogged index \"%s\" during recovery", name));
    }
    if (!index->rd_index->indisvalid) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("index \"%s\" is not valid", name), errhint("Please REINDEX it."));
    }
}

}  // namespace

InspectedIndex OpenForInspection(Oid index) {
    // The table is locked first, as everywhere. The index may be dropped while we wait.
    const Oid table = IndexGetRelation(index, true);
    InspectedIndex inspected{};
    if (OidIsValid(table)) {
        CheckMayReadAll(table);
        inspected.table = table_open(table, AccessShareLock);
        inspected.index = try_relation_open(index, AccessShareLock);
    }
    if (inspected.index == nullptr || IndexGetRelation(index, true) != table) {
        const char* name = get_rel_name(index);
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                name != nullptr ? errmsg("\"%s\" is not an acer index", name)
                                : errmsg("index with OID %u does not exist", index));
    }
    CheckReadable(inspected.index);
    return inspected;
}

void CloseAfterInspection(const InspectedIndex& inspected) {
    relation_close(inspected.index, AccessShareLock);
    table_close(inspected.table, AccessShareLock);
}

}  // namespace acer
