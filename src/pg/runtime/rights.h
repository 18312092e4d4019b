// Tests whether the current user may see a whole relation.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "utils/rls.h"
}

namespace acer::pg {

// Whether no privilege and no policy hides any row or column of the relation. May raise a server error.
inline bool MayReadAllRows(Oid relation) {
    return pg_class_aclcheck(relation, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
           check_enable_rls(relation, InvalidOid, true) != RLS_ENABLED;
}

}  // namespace acer::pg
