#include "pg/internals/range_tables.h"

#include "pg/internals/compat.h"
#include "pg/trees/nodes.h"

namespace acer::pg {

void CopyPermissions([[maybe_unused]] const Query* from, [[maybe_unused]] Query* to) {
#if PG_VERSION_NUM >= 160000
    to->rteperminfos = Copy(from->rteperminfos);
#endif
}

void DropGroupEntry([[maybe_unused]] Query* query) {
#if PG_VERSION_NUM >= 180000
    if (query->hasGroupRTE && llast_node(RangeTblEntry, query->rtable)->rtekind == RTE_GROUP) {
        query->targetList = WithGroupedExpressions(query, query->targetList);
        query->havingQual = As(linitial(WithGroupedExpressions(query, list_make1(query->havingQual))));
        query->rtable = list_delete_last(query->rtable);
        query->hasGroupRTE = false;
    }
#endif
}

}  // namespace acer::pg
