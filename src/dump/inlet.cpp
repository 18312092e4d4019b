#include "dump/inlet.h"

#include "pg/internals/compat.h"
#include "rules/storage/own_table.h"

extern "C" {
#include "catalog/namespace.h"
#include "executor/spi.h"
}

namespace acer {

InletRow::InletRow(FunctionCallInfo fcinfo) {
    const auto* trigger = As<TriggerData>(fcinfo->context);
    if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event) ||
        RelationGetNamespace(trigger->tg_relation) != store::Schema()) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be called as a trigger of acer's"));
    }
    store::CheckUpdated();
    table_ = trigger->tg_relation;
    tuple_ = trigger->tg_trigtuple;
}

NullableDatum InletRow::OptionalValue(const char* column) const {
    const TupleDesc shape = RelationGetDescr(table_);
    bool is_null = true;
    const Datum value = SPI_getbinval(tuple_, shape, SPI_fnumber(shape, column), &is_null);
    return {value, is_null};
}

Datum InletRow::Value(const char* column) const {
    const auto [value, is_null] = OptionalValue(column);
    if (is_null) {
        ereport(ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
                errmsg("column \"%s\" of \"%s\" must not be null", column, RelationGetRelationName(table_)));
    }
    return value;
}

const char* InletRow::OptionalText(const char* column) const {
    return SPI_getvalue(tuple_, RelationGetDescr(table_), SPI_fnumber(RelationGetDescr(table_), column));
}

const char* InletRow::Text(const char* column) const {
    return TextDatumGetCString(Value(column));
}

Oid InletRow::RelationIn(const char* column) const {
    return RangeVarGetRelid(makeRangeVarFromNameList(pg::ParseQualifiedName(Text(column))), NoLock, true);
}

Oid InletRow::LockRelationIn(const char* column) const {
    LockInlets();
    const Oid relation = RelationIn(column);
    if (OidIsValid(relation)) {
        LockOwnRelation(relation, kDefinitionLock);
    }
    return relation;
}

void LockInlets() {
    LockName(store::OidOf("dumped_labels"), "restore");
}

}  // namespace acer
