#include "query/shard_sql.h"

#include "pg/foreign.h"
#include "pg/nodes.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_enum.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/guc.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

using pg::As;
using pg::Each;

// Names and constants must read back the same under the settings that postgres_fdw gives its connections.
int BeginWriting() {
    const int level = NewGUCNestLevel();
    for (const auto& [name, value] : {std::pair("search_path", "pg_catalog"),
                                      {"datestyle", "ISO"},
                                      {"intervalstyle", "postgres"},
                                      {"extra_float_digits", "3"},
                                      {"standard_conforming_strings", "on"}}) {
        set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
    }
    return level;
}

// As literals, in order.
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

// With the names, types and collations that they have here.
void AppendRows(StringInfo sql, Oid source, const Bitmapset* columns, Oid table) {
    const char* separator = " ";
    appendStringInfoString(sql, "SELECT");
    for (int column = -1; (column = bms_next_member(columns, column)) >= 0; separator = ", ") {
        const char* name = get_attname(source, static_cast<AttrNumber>(column), false);
        Oid type = InvalidOid;
        int32 typmod = -1;
        Oid collation = InvalidOid;
        get_atttypetypmodcoll(source, static_cast<AttrNumber>(column), &type, &typmod, &collation);
        appendStringInfo(sql, "%s%s::%s", separator, pg::RemoteColumnName(table, name),
                         format_type_with_typemod(type, typmod));
        if (collation != get_typcollation(type)) {
            appendStringInfo(sql, " COLLATE %s", generate_collation_name(collation));
        }
        appendStringInfo(sql, " AS %s", quote_identifier(name));
    }
    appendStringInfo(sql, " FROM %s", pg::RemoteTableName(table));
}

}  // namespace

const char* ReadinessQuery(const Shipment& shipment) {
    const int level = BeginWriting();
    StringInfo sql = makeStringInfo();
    appendStringInfoString(
        sql,
        "SELECT NULL FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace "
        "WHERE nspname = 'acer' AND proname = '_time_zone' AND has_schema_privilege(n.oid, 'USAGE') "
        "AND has_function_privilege(p.oid, 'EXECUTE') AND current_setting('standard_conforming_strings') = "
        "'on'");
    for (int i = 0; i < list_length(shipment.enums); ++i) {
        const Oid type = list_nth_oid(shipment.enums, i);
        appendStringInfo(
            sql,
            " AND ARRAY[%s]::name[] = ARRAY(SELECT enumlabel FROM pg_enum JOIN pg_type t ON t.oid = "
            "enumtypid "
            "WHERE format_type(t.oid, NULL) = %s AND has_schema_privilege(typnamespace, 'USAGE') "
            "ORDER BY enumsortorder)",
            LabelsOf(type), quote_literal_cstr(format_type_be(type)));
    }
    AtEOXact_GUC(true, level);
    return sql->data;
}

List* MatchQueries(const RemotePattern& pattern, const Shipment& shipment, List* shards) {
    const int level = BeginWriting();
    List* context = deparse_context_for("source", pattern.table);
    const auto write = [&](const Expr* expression) {
        return deparse_expression(As(expression), context, false, true);
    };
    StringInfo outputs = makeStringInfo();
    StringInfo nulls = makeStringInfo();
    for (const Expr* output : Each<Expr>(pattern.outputs)) {
        appendStringInfo(outputs, ", %s", write(output));
        appendStringInfoString(nulls, ", NULL");
    }
    const char* filter =
        pattern.filter != NIL ? psprintf(" WHERE %s", write(make_ands_explicit(pattern.filter))) : "";
    const char* having = write(pattern.recognize);

    List* queries = NIL;
    for (const List* tables : Each<List>(shards)) {
        const int number = list_length(queries) + 1;
        StringInfo sql = makeStringInfo();
        appendStringInfo(sql, "SELECT %d%s FROM (", number, outputs->data);
        for (int i = 0; i < list_length(tables); ++i) {
            appendStringInfoString(sql, i > 0 ? " UNION ALL " : "");
            AppendRows(sql, pattern.table, shipment.columns, list_nth_oid(tables, i));
        }
        appendStringInfo(sql, ") source%s GROUP BY true::boolean HAVING %s UNION ALL SELECT -%d%s", filter,
                         having, number, nulls->data);
        queries = lappend(queries, makeString(sql->data));
    }
    AtEOXact_GUC(true, level);
    return queries;
}

}  // namespace acer
