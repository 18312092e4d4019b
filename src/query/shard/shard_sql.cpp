#include "query/shard/shard_sql.h"

#include "pg/internals/foreign.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "utils/guc.h"
#include "utils/ruleutils.h"
}

namespace acer {
namespace {

// Appends a SELECT from the remote table that gives `columns` their local names, types and collations.
void AppendRows(StringInfo sql, Oid source, const Bitmapset* columns, Oid table) {
    const char* separator = " ";
    appendStringInfoString(sql, "SELECT");
    for (int column = -1; (column = bms_next_member(columns, column)) >= 0; separator = ", ") {
        const char* name = get_attname(source, static_cast<AttrNumber>(column), false);
        Oid type = InvalidOid;
        int32 typmod = -1;
        Oid collation = InvalidOid;
        get_atttypetypmodcoll(source, static_cast<AttrNumber>(column), &type, &typmod, &collation);
        appendStringInfo(sql, "%s%s::%s", separator, quote_identifier(pg::RemoteColumnName(table, name)),
                         format_type_with_typemod(type, typmod));
        if (collation != get_typcollation(type)) {
            appendStringInfo(sql, " COLLATE %s", generate_collation_name(collation));
        }
        appendStringInfo(sql, " AS %s", quote_identifier(name));
    }
    appendStringInfo(sql, " FROM %s", pg::RemoteTableName(table));
}

}  // namespace

int BeginWritingForShards() {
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

List* MatchQueries(const RemotePattern& pattern, const ShippabilityCheck& shippability, List* shards) {
    ACER_ASSERT(shippability.obstacle == nullptr);
    const int level = BeginWritingForShards();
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
            AppendRows(sql, pattern.table, shippability.columns, list_nth_oid(tables, i));
        }
        appendStringInfo(sql, ") source%s GROUP BY true::boolean HAVING %s UNION ALL SELECT -%d%s", filter,
                         having, number, nulls->data);
        queries = lappend(queries, makeString(sql->data));
    }
    AtEOXact_GUC(true, level);
    return queries;
}

}  // namespace acer
