// The text form of acer.regcolumn. A column that is gone is written "-", as the server's own such types do.
#include "rules/regcolumn.h"

#include "pg/compat.h"
#include "rules/relations.h"

extern "C" {
#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
}

namespace acer {

ACER_FUNCTION(acer_regcolumn_in) {
    const char* text = PG_GETARG_CSTRING(0);
    if (strcmp(text, "-") == 0) {
        return RegcolumnDatum(InvalidOid, kLostColumn);
    }
    List* names = pg::ParseQualifiedName(text);
    if (list_length(names) < 2) {
        ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("column name \"%s\" must be qualified", text));
    }
    const char* column = strVal(llast(names));
    const Oid relation = RangeVarGetRelid(makeRangeVarFromNameList(list_delete_last(names)), NoLock, false);
    return RegcolumnDatum(relation, ColumnNamed(relation, column));
}

ACER_FUNCTION(acer_regcolumn_out) {
    const Oid relation = RegcolumnRelation(PG_GETARG_DATUM(0));
    const AttrNumber column = RegcolumnNumber(PG_GETARG_DATUM(0));
    if (!ColumnExists(relation, column)) {
        PG_RETURN_CSTRING(pstrdup("-"));
    }
    PG_RETURN_CSTRING(
        psprintf("%s.%s", QualifiedName(relation), quote_identifier(get_attname(relation, column, false))));
}

}  // namespace acer
