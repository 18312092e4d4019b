#include "query/citus/citus_tables.h"

#include <string_view>

#include "pg/trees/deep_walk.h"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "common/hashfn.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
}

namespace acer::citus {

bool IsLoaded() {
    return GetConfigOption("citus.version", true, false) != nullptr;
}

bool IsCitusTable(Oid table) {
    const Oid catalog_id =
        IsLoaded() ? get_relname_relid("pg_dist_partition", PG_CATALOG_NAMESPACE) : InvalidOid;
    if (!OidIsValid(catalog_id)) {
        return false;
    }
    const Oid index = get_relname_relid("pg_dist_partition_logical_relid_index", PG_CATALOG_NAMESPACE);
    ScanKeyData key;
    ScanKeyInit(&key, get_attnum(catalog_id, "logicalrelid"), BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(table));
    Relation catalog = table_open(catalog_id, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, index, OidIsValid(index), nullptr, 1, &key);
    const bool is_listed = systable_getnext(scan) != nullptr;
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return is_listed;
}

bool ReadsCitusTable(const void* tree) {
    return IsLoaded() && ContainsDeep(tree, [](const Node* node, int) {
               const auto* entry = As<RangeTblEntry>(node);
               return IsA(node, RangeTblEntry) && entry->rtekind == RTE_RELATION &&
                      IsCitusTable(entry->relid);
           });
}

// Until then, the new table's name ends in a hash of the old one's.
bool IsBeingReplaced(Oid schema, const char* table) {
    const std::string_view suffix = psprintf(
        "_%u", hash_bytes(reinterpret_cast<const unsigned char*>(table), static_cast<int>(strlen(table))));
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_class_relnamespace, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(schema));
    Relation catalog = table_open(RelationRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, nullptr, 1, &key);
    bool has_successor = false;
    while (HeapTuple row = systable_getnext(scan)) {
        const std::string_view name = NameStr(reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relname);
        has_successor |= name.ends_with(suffix);
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return has_successor;
}

}  // namespace acer::citus
