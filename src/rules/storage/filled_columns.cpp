// A policy holds a whole statement and is costly to read, so each backend caches a table's filled columns
// until the policies' catalog rows change.
#include "rules/storage/filled_columns.h"

#include <array>

#include "rules/storage/own_table.h"
#include "rules/storage/rule_policy.h"

extern "C" {
#include "catalog/pg_policy.h"
}

namespace acer {
namespace {

struct Remembered {
    Oid table;
    uint64 versions;  // see VersionsOfRules()
    Bitmapset* columns;
};

// A direct-mapped cache, indexed by the table's OID. The size is a prime.
std::array<Remembered, 2039> remembered;

uint64 VersionsOfRules(Oid table) {
    const char* prefix = PolicyNameOf("");
    uint64 versions = 0;
    CatalogScan scan(PolicyRelationId, PolicyPolrelidPolnameIndexId, nullptr,
                     {Anum_pg_policy_polrelid, table});
    while (HeapTuple tuple = scan.Next()) {
        const std::string_view name = NameStr(reinterpret_cast<Form_pg_policy>(GETSTRUCT(tuple))->polname);
        versions += name.starts_with(prefix) ? VersionOfRow(tuple) : 0;
    }
    return versions;
}

}  // namespace

Bitmapset* FilledColumns(Oid table) {
    Remembered& known = remembered[table % remembered.size()];
    if (known.table == table && known.versions == VersionsOfRules(table)) {
        return bms_copy(known.columns);
    }
    uint64 versions = 0;
    Bitmapset* columns = nullptr;
    for (const RulePolicy* policy : Each<RulePolicy>(RulePoliciesOn(table, nullptr))) {
        versions += policy->version;
        for (int i = 0; i < list_length(policy->body.targets); ++i) {
            columns = bms_add_member(columns, list_nth_int(policy->body.targets, i));
        }
    }
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    Bitmapset* kept = bms_copy(columns);
    MemoryContextSwitchTo(caller);
    bms_free(known.columns);
    known = {table, versions, kept};
    return columns;
}

}  // namespace acer
