#include "watch/changes/indexes.h"

#include <span>

#include "expr/time_units.h"
#include "pg/internals/compat.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "query/frontend/view.h"
#include "rules/storage/relations.h"

extern "C" {
#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "commands/comment.h"
#include "commands/defrem.h"
#include "utils/typcache.h"
}

// The functions of this namespace may raise a server error.
namespace acer {
namespace {

// This comment marks an index as ours, and survives renames and dumps.
constexpr const char* kComment = "made by acer.watch";
// A table of fewer pages is scanned in less time than a refresh takes anyway.
constexpr int kPagesWorthIndex = 100;

List* IndexesOf(Oid table) {
    Relation relation = table_open(table, AccessShareLock);
    List* indexes = RelationGetIndexList(relation);
    table_close(relation, NoLock);
    return indexes;
}

bool HasIndexOn(Oid table, AttrNumber column, bool as_first) {
    const List* indexes = IndexesOf(table);
    bool found = false;
    for (int i = 0; i < list_length(indexes); ++i) {
        Relation index = index_open(list_nth_oid(indexes, i), AccessShareLock);
        const std::span<const int16> keys(index->rd_index->indkey.values,
                                          as_first ? 1 : index->rd_index->indnkeyatts);
        found |= index->rd_index->indisvalid && std::ranges::count(keys, column) > 0;
        index_close(index, AccessShareLock);
    }
    return found;
}

void DropOwnIndexes(Oid type) {
    const List* indexes = IndexesOf(type);
    for (int i = 0; i < list_length(indexes); ++i) {
        const char* comment = GetComment(list_nth_oid(indexes, i), RelationRelationId, 0);
        if (comment != nullptr && strcmp(comment, kComment) == 0) {
            RunUtility(psprintf("DROP INDEX %s", QualifiedName(list_nth_oid(indexes, i))));
        }
    }
}

// Whether some large table among the source and its partitions has none of these columns in an index.
bool NeedsIndex(Oid source, std::span<const AttrNumber> columns) {
    const List* tables = find_all_inheritors(source, AccessShareLock, nullptr);
    bool needs = false;
    for (int i = 0; i < list_length(tables); ++i) {
        const Oid table = list_nth_oid(tables, i);
        Relation relation = table_open(table, NoLock);
        needs |= relation->rd_rel->relkind == RELKIND_RELATION &&
                 RelationGetNumberOfBlocks(relation) >= kPagesWorthIndex &&
                 std::ranges::none_of(columns, [&](AttrNumber column) {
                     return HasIndexOn(table, ColumnInChild(source, column, table), false);
                 });
        table_close(relation, NoLock);
    }
    return needs;
}

}  // namespace

void IndexType(const Locality& locality) {
    pg::Call([&] {
        const Oid type = locality.type;
        const Oid schema = get_rel_namespace(type);
        if (locality.dimensions.empty() || HasIndexOn(type, locality.dimensions[0].attribute, true) ||
            !pg::MayCreateIn(schema, GetUserId())) {
            return;
        }
        // A B-tree would refuse a long value, and so stop the watch.
        const Oid key_type = locality.dimensions[0].type;
        const bool may_be_long = get_typlen(key_type) < 0 && !IsOnAxis(key_type);
        if (may_be_long && !OidIsValid(lookup_type_cache(key_type, TYPECACHE_HASH_PROC)->hash_proc)) {
            return;
        }
        DropOwnIndexes(type);
        const char* column = get_attname(type, locality.dimensions[0].attribute, false);
        const char* name = ChooseRelationName(get_rel_name(type), column, "watch", schema, false);
        RunUtility(psprintf("CREATE INDEX %s ON %s USING %s (%s)", quote_identifier(name),
                            QualifiedName(type), may_be_long ? "hash" : "btree", quote_identifier(column)));
        CreateComments(get_relname_relid(name, schema), RelationRelationId, 0, kComment);
    });
}

void DropTypeIndex(Oid type) {
    pg::Call([&] { DropOwnIndexes(type); });
}

void ReportUnindexedSources(const Locality& locality) {
    const auto report = [&](Oid source, std::span<const AttrNumber> columns) {
        if (!columns.empty() && NeedsIndex(source, columns)) {
            ereport(NOTICE,
                    errmsg("each refresh of \"%s\" will scan \"%s\"", get_rel_name(locality.type),
                           get_rel_name(source)),
                    errhint("Create an index on its column \"%s\".", get_attname(source, columns[0], false)));
        }
    };
    for (const Oid source : locality.sources) {
        std::vector<AttrNumber> columns;
        for (const Dimension& dimension : locality.dimensions) {
            if (const auto dependency = dimension.dependencies.find(source);
                dependency != dimension.dependencies.end()) {
                columns.push_back(dependency->second.column);
            }
            if (dimension.lookup.table == source) {
                pg::Call([&] { report(source, {&dimension.lookup.id, 1}); });
            }
        }
        pg::Call([&] { report(source, columns); });
    }
}

}  // namespace acer
