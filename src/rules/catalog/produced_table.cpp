#include "rules/catalog/produced_table.h"

#include "pg/internals/compat.h"
#include "pg/trees/nodes.h"
#include "query/frontend/result_shape.h"
#include "query/frontend/view.h"
#include "rules/catalog/store.h"
#include "rules/storage/filled_columns.h"
#include "rules/storage/relations.h"
#include "rules/storage/replica_identity.h"
#include "rules/storage/witness.h"

extern "C" {
#include "catalog/namespace.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/ruleutils.h"
}

namespace acer {
namespace {

bool IsNamed(const TargetEntry* output, const char* name) {
    return strcmp(output->resname, name) == 0;
}

void CheckOutputNames(const char* rule, const Query* statement) {
    List* names = NIL;
    for (const TargetEntry* output : Each<TargetEntry>(OutputsOf(statement))) {
        if (IsNamed(output, kLowName) || IsNamed(output, kHighName)) {
            ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_DEFINITION),
                    errmsg("rule \"%s\" cannot give column \"%s\"", rule, output->resname),
                    errhint("Inference fills it in. Leave it out, or rename it with AS."));
        }
        const int earlier = list_length(names);
        if (pg::Intern(&names, makeString(output->resname)) < earlier) {
            ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
                    errmsg("rule \"%s\" gives two columns named \"%s\"", rule, output->resname),
                    errhint("Rename one with AS."));
        }
    }
}

void CreateTable(const char* rule, Oid schema, const char* name, const Query* statement) {
    StringInfo attributes = makeStringInfo();
    for (const TargetEntry* output : Each<TargetEntry>(OutputsOf(statement))) {
        if (IsNamed(output, kProbabilityName)) {
            continue;
        }
        const Oid type = pg::TypeOf(output->expr);
        CheckAttributeType(rule, output->resname, type);
        appendStringInfo(attributes, "%s %s", quote_identifier(output->resname),
                         format_type_with_typemod(type, exprTypmod(As(output->expr))));
        if (const Oid collation = exprCollation(As(output->expr)); OidIsValid(collation)) {
            appendStringInfo(attributes, " COLLATE %s", generate_collation_name(collation));
        }
        appendStringInfoString(attributes, ", ");
    }
    RunUtility(psprintf("CREATE TABLE %s (%s%s double precision, %s double precision, %s double precision)",
                        quote_qualified_identifier(get_namespace_name(schema), name), attributes->data,
                        kProbabilityName, kLowName, kHighName));
    GiveReplicaIdentity(get_relname_relid(name, schema));
}

void CheckProducible(const char* rule, Oid table) {
    const char* name = get_rel_name(table);
    const char kind = get_rel_relkind(table);
    if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("rule \"%s\" cannot produce \"%s\", which is not a table", rule, name),
                errdetail_relkind_not_supported(kind));
    }
    if (get_rel_persistence(table) == RELPERSISTENCE_TEMP) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("rule \"%s\" cannot produce temporary table \"%s\"", rule, name),
                errdetail("Rules are shared by all sessions."), errhint("Use an unlogged table."));
    }
    if (store::FindDeclaration(table) != nullptr || HasWitness(table)) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("rule \"%s\" cannot produce table \"%s\", which is declared uncertain", rule, name),
                errhint("Produce another table, and add a rule that selects this one's events."));
    }
}

// The analyser has made text of each bare literal in the select list.
void RetypeLiteral(TargetEntry* output, const FormData_pg_attribute* column) {
    const auto* literal = As<Const>(output->expr);
    if (!IsA(output->expr, Const) || literal->consttype != TEXTOID || output->ressortgroupref != 0) {
        return;
    }
    const char* written = literal->constisnull ? nullptr : TextDatumGetCString(literal->constvalue);
    Const* unknown =
        makeConst(UNKNOWNOID, -1, InvalidOid, -2, CStringGetDatum(written), literal->constisnull, false);
    // To the base type and with no length, since the cast becomes an explicit one when it is written out.
    Node* value = coerce_to_specific_type(nullptr, As(unknown), getBaseType(column->atttypid), "rule");
    assign_expr_collations(nullptr, value);
    output->expr = As<Expr>(value);
}

}  // namespace

Oid OpenProducedTable(const char* rule, const char* name, const Query* statement) {
    CheckOutputNames(rule, statement);
    RangeVar* named = makeRangeVarFromNameList(pg::ParseQualifiedName(name));
    auto find = [&] {
        return RangeVarGetRelidExtended(named, kDefinitionLock, RVR_MISSING_OK, RangeVarCallbackOwnsRelation,
                                        nullptr);
    };
    Oid table = find();
    if (!OidIsValid(table)) {
        // Of two rules that would make one table, the second waits here and then finds it.
        const Oid schema = RangeVarGetAndCheckCreationNamespace(named, NoLock, nullptr);
        LockName(schema, named->relname);
        table = find();
        if (!OidIsValid(table)) {
            CreateTable(rule, schema, named->relname, statement);
            table = get_relname_relid(named->relname, schema);
        }
    }
    CheckProducible(rule, table);
    return table;
}

List* MatchColumns(const char* rule, Query* statement, Oid table, const EventColumns& columns,
                   bool replaces) {
    if (columns.probability == InvalidAttrNumber) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("rule \"%s\" cannot produce table \"%s\", which has no column \"%s\"", rule,
                       get_rel_name(table), kProbabilityName),
                errhint("Add one of type double precision."));
    }
    const Bitmapset* filled = FilledColumns(table);
    List* targets = NIL;
    for (TargetEntry* output : Each<TargetEntry>(OutputsOf(statement))) {
        AttrNumber column = columns.probability;
        if (!IsNamed(output, kProbabilityName)) {
            column = get_attnum(table, output->resname);
            if (column <= 0 || column == columns.probability || column == columns.low ||
                column == columns.high) {
                ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                        errmsg("rule \"%s\" gives column \"%s\", which is not an attribute of table \"%s\"",
                               rule, output->resname, get_rel_name(table)),
                        errhint("The statement's columns fit the table's by name. Rename it with AS."));
            }
            if (filled != nullptr && !bms_is_member(column, filled)) {
                ereport(
                    replaces ? WARNING : ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("rule \"%s\" gives column \"%s\", which the other rules of table \"%s\" do not",
                           rule, output->resname, get_rel_name(table)),
                    errdetail("A type cannot be inferred unless all of its rules fill the same columns."),
                    errhint("Add the column to each of them, with replace => true."));
            }
        }
        RetypeLiteral(output, TupleDescAttr(columns.shape, column - 1));
        targets = lappend_int(targets, column);
    }
    return list_append_unique_int(targets, columns.probability);
}

void CheckAttributeType(const char* rule, const char* column, Oid type) {
    if (get_typtype(type) == TYPTYPE_PSEUDO || !IsSortableType(type)) {
        ereport(
            ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
            errmsg("column \"%s\" of rule \"%s\" cannot be of type %s", column, rule, format_type_be(type)),
            errdetail("Events with equal attributes are one event, so attributes must be sortable."),
            errhint("Use a type such as text or jsonb."));
    }
}

}  // namespace acer
