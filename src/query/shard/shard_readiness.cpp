#include "query/shard/shard_readiness.h"

#include "pg/internals/foreign.h"
#include "pg/trees/nodes.h"
#include "query/shard/shard_sql.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_enum.h"
#include "executor/spi.h"
#include "utils/catcache.h"
#include "utils/guc.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

constexpr const char* kHasAcer =
    "EXISTS (SELECT FROM pg_proc WHERE proname = '_time_zone' AND pronamespace = to_regnamespace('acer') "
    "AND has_schema_privilege(pronamespace, 'USAGE') AND has_function_privilege(oid, 'EXECUTE')) "
    "AND current_setting('standard_conforming_strings') = 'on'";

// Otherwise a null in an array's literal is read as a word.
constexpr const char* kReadsArraysAlike = "current_setting('array_nulls') = 'on'";

// By way of JSON, since the catalog's columns differ between versions. UTF-8 may also be spelled utf8.
constexpr const char* kDefaultCollation =
    "SELECT replace(concat_ws('/', encoding, datcollate, datctype, j->>'datlocprovider', j->>'daticulocale', "
    "j->>'datlocale', j->>'daticurules'), 'UTF-8', 'utf8') "
    "FROM pg_database d, to_jsonb(d) j WHERE datname = current_database()";

// An enum's labels, as SQL literals in their sort order.
const char* LabelsOf(Oid type) {
    CatCList* rows = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));
    Form_pg_enum* labels = palloc_array(Form_pg_enum, rows->n_members);
    for (int i = 0; i < rows->n_members; ++i) {
        labels[i] = reinterpret_cast<Form_pg_enum>(GETSTRUCT(&rows->members[i]->tuple));
    }
    std::ranges::sort(labels, labels + rows->n_members, {}, &FormData_pg_enum::enumsortorder);
    StringInfo text = makeStringInfo();
    for (int i = 0; i < rows->n_members; ++i) {
        appendStringInfo(text, "%s%s", i > 0 ? ", " : "", quote_literal_cstr(NameStr(labels[i]->enumlabel)));
    }
    ReleaseSysCacheList(rows);
    return text->data;
}

const char* HasEnum(Oid type) {
    return psprintf(
        "ARRAY[%s]::name[] = ARRAY(SELECT enumlabel FROM pg_enum JOIN pg_type t ON t.oid = enumtypid "
        "WHERE format_type(t.oid, NULL) = %s AND has_schema_privilege(typnamespace, 'USAGE') "
        "ORDER BY enumsortorder)",
        LabelsOf(type), quote_literal_cstr(format_type_be(type)));
}

const char* HasOurDefaultCollation() {
    StringInfo condition = makeStringInfo();
    SPI_connect();
    SPI_execute(kDefaultCollation, true, 1);
    appendStringInfo(condition, "(%s) = %s", kDefaultCollation,
                     quote_literal_cstr(SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1)));
    SPI_finish();
    return condition->data;
}

// The names of the types whose values compare as this one's do, and keep their text when they are cast to it.
// Without the cast, an integer of another width would overflow and shift otherwise.
List* TypesLike(Oid type, bool is_cast) {
    switch (type) {
        case INT2OID:
        case INT4OID:
        case INT8OID:
            return is_cast
                       ? list_make3(format_type_be(INT2OID), format_type_be(INT4OID), format_type_be(INT8OID))
                       : list_make1(format_type_be(type));
        case TEXTOID:
        case VARCHAROID:
            return list_make2(format_type_be(TEXTOID), format_type_be(VARCHAROID));
        default:
            return list_make1(format_type_be(type));
    }
}

// A condition that the remote table has `columns` with matching types and collations. Each remote column is
// described twice, with its typmod and without, and either may match. Only built-in collations are sent, and
// those have the same OID on every server.
const char* HasOurColumns(Oid source, const Bitmapset* columns, Oid table, bool are_cast) {
    StringInfo wanted = makeStringInfo();
    for (int column = -1; (column = bms_next_member(columns, column)) >= 0;) {
        const auto number = static_cast<AttrNumber>(column);
        Oid type = InvalidOid;
        int32 typmod = -1;
        Oid collation = InvalidOid;
        get_atttypetypmodcoll(source, number, &type, &typmod, &collation);
        const char* name = pg::RemoteColumnName(table, get_attname(source, number, false));
        for (const char* like : Each<char>(TypesLike(type, are_cast))) {
            appendStringInfo(wanted, "%s%s", wanted->len > 0 ? ", " : "",
                             quote_literal_cstr(psprintf("%s/%d/%u/%s", like, typmod, collation, name)));
        }
    }
    return psprintf(
        "%d = cardinality(ARRAY(SELECT 1 FROM pg_attribute WHERE attrelid = to_regclass(%s) AND ARRAY["
        "concat_ws('/', format_type(atttypid, NULL), atttypmod, attcollation, attname), "
        "concat_ws('/', format_type(atttypid, NULL), -1, attcollation, attname)] && ARRAY[%s]))",
        bms_num_members(columns), quote_literal_cstr(pg::RemoteTableName(table)), wanted->data);
}

// postgres_fdw reads in UTC, but a pattern that is sent a time zone also reads its source in that zone. Rows
// that are computed as they are read, by a view, a policy or a foreign table, might then differ.
const char* HasOnlyStoredRows(Oid table) {
    return psprintf(
        "NOT EXISTS (WITH RECURSIVE family(member) AS (SELECT to_regclass(%s)::oid "
        "UNION SELECT inhrelid FROM pg_inherits, family WHERE inhparent = member) "
        "SELECT FROM family WHERE (SELECT relkind NOT IN ('r', 'p', 'm') OR relrowsecurity "
        "FROM pg_class c WHERE c.oid = member))",
        quote_literal_cstr(pg::RemoteTableName(table)));
}

}  // namespace

List* PrerequisitesOf(const ShippabilityCheck& shippability, Oid source, const List* tables,
                      bool is_pattern) {
    List* all = NIL;
    const auto add = [&](const char* condition, const char* failure) {
        all = lappend(all, pg::New(Prerequisite{condition, failure}));
    };
    const int level = BeginWritingForShards();
    if (is_pattern) {
        add(kHasAcer, "lacks acer");
    }
    add(kReadsArraysAlike, "has array_nulls off");
    for (int i = 0; i < list_length(shippability.enums); ++i) {
        add(HasEnum(list_nth_oid(shippability.enums, i)), "lacks the same enum types");
    }
    if (shippability.needs_default_collation) {
        add(HasOurDefaultCollation(), "has another default collation");
    }
    for (int i = 0; i < list_length(tables); ++i) {
        const Oid table = list_nth_oid(tables, i);
        if (!bms_is_empty(shippability.columns)) {
            add(HasOurColumns(source, shippability.columns, table, is_pattern),
                psprintf("has other types or collations than \"%s\" declares", get_rel_name(table)));
        }
        if (is_pattern && shippability.needs_time_zone()) {
            add(HasOnlyStoredRows(table),
                psprintf("computes the rows of \"%s\" in UTC, and the pattern needs the time zone",
                         get_rel_name(table)));
        }
    }
    AtEOXact_GUC(true, level);
    return all;
}

const char* ReadinessQuery(const List* prerequisites) {
    StringInfo sql = makeStringInfo();
    appendStringInfoString(sql, "SELECT NULL WHERE true");
    for (const Prerequisite* prerequisite : Each<Prerequisite>(prerequisites)) {
        appendStringInfo(sql, " AND %s", prerequisite->condition);
    }
    return sql->data;
}

}  // namespace acer
