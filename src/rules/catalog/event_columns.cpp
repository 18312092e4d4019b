// Tells a materialized type's attributes from its probability columns, and from the user's own.
#include "pg/runtime/guard.h"
#include "rules/catalog/catalog.h"
#include "rules/catalog/store.h"
#include "rules/storage/filled_columns.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/relation.h"
}

namespace acer {
namespace {

// A column keeps its role through renames. A vacant role goes to the column with its default name.
StoredType FindProbabilityColumns(Oid table) {
    StoredType type = store::TypeIn(Labels::Of(table));
    auto resolve = [&](AttrNumber& role, const char* name) {
        if (role == InvalidAttrNumber) {
            const AttrNumber named = get_attnum(table, name);
            const bool taken = named == type.probability || named == type.low || named == type.high;
            role = taken ? InvalidAttrNumber : named;
        }
        if (role != InvalidAttrNumber && get_atttype(table, role) != FLOAT8OID) {
            ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("column \"%s\" of table \"%s\" must be of type double precision",
                           get_attname(table, role, false), get_rel_name(table)),
                    errhint("Change its type with ALTER TABLE."));
        }
    };
    resolve(type.probability, kProbabilityName);
    resolve(type.low, kLowName);
    resolve(type.high, kHighName);
    return type;
}

}  // namespace

EventColumns EventColumns::Of(Oid table) {
    TupleDesc shape = pg::Call([&] { return LockAndCopyShape(table); });
    const StoredType type = pg::Call([&] { return FindProbabilityColumns(table); });
    const Bitmapset* filled = pg::Call([&] { return FilledColumns(table); });
    EventColumns columns = {shape, {}, type.probability, type.low, type.high};
    for (int column = 1; column <= shape->natts; ++column) {
        if (bms_is_member(column, filled) && column != type.probability && column != type.low &&
            column != type.high) {
            columns.attributes.push_back(column);
        }
    }
    return columns;
}

}  // namespace acer
