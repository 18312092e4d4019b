// postgres.h for C++, and the one place for tests of the server's version. Include it before any
// other server header, and those inside extern "C".
#pragma once

// port.h redefines printf, snprintf, strerror and qsort, so the headers that declare them come first.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

extern "C" {
#include "postgres.h"
}

// Before 16 this is empty, and our symbols are hidden by default.
#if PG_VERSION_NUM < 160000
#undef PGDLLEXPORT
#define PGDLLEXPORT __attribute__((visibility("default")))
#endif

extern "C" {
#include "catalog/pg_class.h"
#include "commands/vacuum.h"
#include "fmgr.h"
#include "nodes/nodeFuncs.h"
#include "postmaster/autovacuum.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
}

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 160000
#error "acer needs PostgreSQL 15"
#endif

// Declares a function that SQL can call. The body follows, as it would after a signature.
#define ACER_FUNCTION(name)                   \
    extern "C" {                              \
    PGDLLEXPORT Datum name(PG_FUNCTION_ARGS); \
    PG_FUNCTION_INFO_V1(name);                \
    }                                         \
    Datum name(PG_FUNCTION_ARGS)

namespace acer::pg {

// The server declares tree walkers and mutators without prototypes, which C++ reads as "no arguments".
template <typename Result, typename Context>
auto TreeCallback(Result (*callback)(Node*, Context*)) {
    return reinterpret_cast<Result (*)()>(reinterpret_cast<void (*)()>(callback));
}

inline bool MayCreateIn(Oid schema, Oid role) {
    return pg_namespace_aclcheck(schema, role, ACL_CREATE) == ACLCHECK_OK;
}

inline AclResult CheckFunctionAcl(Oid function, Oid role) {
    return pg_proc_aclcheck(function, role, ACL_EXECUTE);
}

// If the rewriter has made this entry of a view: the one that has the view's OID and privileges.
inline RangeTblEntry* ExpandedView(const RangeTblEntry* entry) {
    List* inside = entry->rtekind == RTE_SUBQUERY ? entry->subquery->rtable : NIL;
    RangeTblEntry* old = inside != NIL ? linitial_node(RangeTblEntry, inside) : nullptr;
    return old != nullptr && old->rtekind == RTE_RELATION && old->relkind == RELKIND_VIEW &&
                   old->requiredPerms != 0
               ? old
               : nullptr;
}

// Adds a page of zeros to a fork, and returns it locked exclusively.
inline Buffer ExtendRelation(Relation relation, ForkNumber fork) {
    LockRelationForExtension(relation, ExclusiveLock);
    const Buffer buffer = ReadBufferExtended(relation, fork, P_NEW, RBM_ZERO_AND_LOCK, nullptr);
    UnlockRelationForExtension(relation, ExclusiveLock);
    return buffer;
}

// If so, TRUNCATE empties it in place, and leaves no trace in the catalogs.
inline bool HasNewStorage(Relation relation) {
    return relation->rd_createSubid != InvalidSubTransactionId ||
           relation->rd_newRelfilenodeSubid != InvalidSubTransactionId;
}

inline void VacuumDelayPoint() {
    vacuum_delay_point();
}

inline bool InAutovacuumWorker() {
    return IsAutoVacuumWorkerProcess();
}

}  // namespace acer::pg
