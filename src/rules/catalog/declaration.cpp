#include "rules/catalog/declaration.h"

#include "pg/runtime/arguments.h"
#include "rules/catalog/independence.h"
#include "rules/catalog/store.h"
#include "rules/storage/relations.h"

namespace acer {
namespace {

void CheckDeclarable(Oid relation) {
    const char* name = get_rel_name(relation);
    const char kind = get_rel_relkind(relation);
    if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_VIEW &&
        kind != RELKIND_MATVIEW && kind != RELKIND_FOREIGN_TABLE) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("cannot declare relation \"%s\" uncertain", name),
                errdetail_relkind_not_supported(kind));
    }
    if (get_rel_persistence(relation) == RELPERSISTENCE_TEMP) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot declare temporary relation \"%s\" uncertain", name),
                errdetail("Declarations are shared by all sessions."), errhint("Use an unlogged table."));
    }
    if (store::IsProduced(relation)) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("cannot declare table \"%s\" uncertain, because a rule produces it", name),
                errhint("Keep the explicit events in another table, and add a rule that selects them."));
    }
}

}  // namespace

void CheckDeclaration(const Declaration& declaration) {
    const auto [relation, probability, id] = declaration;
    const bool has_id = id != InvalidAttrNumber;
    const bool has_probability = ColumnExists(relation, probability);
    if (!has_probability || (has_id && !ColumnExists(relation, id))) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("uncertain relation %s has lost its %s column", QualifiedName(relation),
                       has_probability ? "id" : "probability"),
                errhint("Call acer.declare_uncertain again, or acer.declare_certain."));
    }
    if (const Oid type = get_atttype(relation, probability); !IsNumericType(type)) {
        ereport(
            ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("probability column \"%s\" of relation \"%s\" cannot be of type %s",
                   get_attname(relation, probability, false), get_rel_name(relation), format_type_be(type)),
            errhint("Use a numeric type, such as double precision."));
    }
    if (has_id && !IsSortableType(get_atttype(relation, id))) {
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("id column \"%s\" of relation \"%s\" cannot be of type %s",
                       get_attname(relation, id, false), get_rel_name(relation),
                       format_type_be(get_atttype(relation, id))),
                errhint("Use a type that can be sorted."));
    }
}

ACER_FUNCTION(acer_declare_uncertain) {
    PreventCommandIfReadOnly("acer.declare_uncertain()");
    const Oid relation = DatumGetObjectId(pg::Enter([&] { return RequiredArgument(fcinfo, 0, "events"); }));
    const Name probability =
        DatumGetName(pg::Enter([&] { return RequiredArgument(fcinfo, 1, "probability_column"); }));
    LockOwnRelation(relation, kDefinitionLock);
    CheckDeclarable(relation);

    Declaration declaration = {relation, ColumnNamed(relation, NameStr(*probability)), InvalidAttrNumber};
    if (!PG_ARGISNULL(2)) {
        declaration.id = ColumnNamed(relation, NameStr(*PG_GETARG_NAME(2)));
    }
    if (declaration.id == declaration.probability) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("column \"%s\" cannot be both the probability and the id", NameStr(*probability)));
    }
    CheckDeclaration(declaration);
    store::Put(declaration);
    pg::Enter([&] { CheckNewlyUncertain(RuleSet::Load({relation}), relation); });
    PG_RETURN_VOID();
}

ACER_FUNCTION(acer_declare_certain) {
    PreventCommandIfReadOnly("acer.declare_certain()");
    const Oid relation = DatumGetObjectId(pg::Enter([&] { return RequiredArgument(fcinfo, 0, "events"); }));
    LockOwnRelation(relation, kDefinitionLock);
    if (store::IsProduced(relation)) {
        ereport(
            ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("cannot declare table \"%s\" certain, because a rule produces it", get_rel_name(relation)),
            errhint("Drop its rules, which acer.rules lists."));
    }
    store::MakeCertain(relation);
    PG_RETURN_VOID();
}

}  // namespace acer
