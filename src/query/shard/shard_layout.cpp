#include "query/shard/shard_layout.h"

#include "pg/trees/nodes.h"
#include "query/analysis/live_tables.h"

extern "C" {
#include "access/nbtree.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "partitioning/partbounds.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

// Whether equal values are identical, so that any function of them is equal too. 1.0 and 1.00 are not.
bool EqualsAreAlike(const Expr* key) {
    const TypeCacheEntry* type = lookup_type_cache(pg::BaseTypeOf(key), TYPECACHE_BTREE_OPFAMILY);
    const Oid test =
        get_opfamily_proc(type->btree_opf, type->btree_opintype, type->btree_opintype, BTEQUALIMAGE_PROC);
    return OidIsValid(test) && type->btree_opintype != BPCHAROID &&
           DatumGetBool(
               OidFunctionCall1Coll(test, exprCollation(As(key)), ObjectIdGetDatum(type->btree_opintype)));
}

// Whether rows that are equal in the keys agree in one column of a table's partition key.
bool KeysDetermine(List* keys, const RelOptInfo* table, int column) {
    Expr* value = pg::WithoutRelabel(linitial(table->partexprs[column]));
    List* undetermined = pull_var_clause(As(value), 0);
    for (const Expr* key : Each<Expr>(keys)) {
        Expr* bare = pg::WithoutRelabel(key);
        const Oid equals = lookup_type_cache(pg::BaseTypeOf(key), TYPECACHE_EQ_OPR)->eq_opr;
        if (equal(bare, value) && exprCollation(As(key)) == table->part_scheme->partcollation[column] &&
            op_in_opfamily(equals, table->part_scheme->partopfamily[column])) {
            return true;
        }
        if (pg::TypeOf(bare) == pg::TypeOf(key) && EqualsAreAlike(key)) {
            undetermined = list_difference(undetermined, list_make1(bare));
        }
    }
    return undetermined == NIL;
}

bool SeparatesGroups(PlannerInfo* root, const RelOptInfo* table, List* keys) {
    keys = OnTable(root, table, keys);
    bool separates = table->part_scheme != nullptr;
    for (int i = 0; separates && i < table->part_scheme->partnatts; ++i) {
        separates = KeysDetermine(keys, table, i);
    }
    return separates;
}

// The partition key of a table that separates groups, in the source's own columns.
List* KeyOnSource(PlannerInfo* root, const RelOptInfo* table, List* keys) {
    List* columns = pull_var_clause(As(keys), 0);
    List* own_columns = OnTable(root, table, columns);
    List* key = NIL;
    for (int i = 0; i < table->part_scheme->partnatts; ++i) {
        key = lappend(key, linitial(table->partexprs[i]));
    }
    return pg::Rebuild(key, [&](Node* node) -> void* {
        for (int i = 0; IsA(node, Var) && i < list_length(columns); ++i) {
            if (equal(node, list_nth(own_columns, i))) {
                return list_nth(columns, i);
            }
        }
        return nullptr;
    });
}

// Whether all the tables route a PARTITION BY group to their partition of the same number. Any of them that
// is partitioned must pass SeparatesGroups().
bool AreSplitAlike(PlannerInfo* root, const List* tables, List* keys) {
    const RelOptInfo* first = linitial_node(RelOptInfo, tables);
    const PartitionScheme scheme = first->part_scheme;
    bool are = scheme != nullptr;
    for (const RelOptInfo* table : Each<RelOptInfo>(tables)) {
        are = are && table->part_scheme == scheme && table->nparts == first->nparts &&
              partition_bounds_equal(scheme->partnatts, scheme->parttyplen, scheme->parttypbyval,
                                     table->boundinfo, first->boundinfo) &&
              equal(KeyOnSource(root, table, keys), KeyOnSource(root, first, keys));
    }
    return are;
}

// Replaces each table that is partitioned by something other than the keys, such as time, by its children,
// recursively.
List* DescendToKeyLevel(PlannerInfo* root, const List* tables, List* keys) {
    check_stack_depth();
    List* found = NIL;
    for (RelOptInfo* table : Each<RelOptInfo>(tables)) {
        found = planner_rt_fetch(table->relid, root)->inh && !SeparatesGroups(root, table, keys)
                    ? list_concat(found, DescendToKeyLevel(root, LiveChildren(root, table), keys))
                    : lappend(found, table);
    }
    return found;
}

bool AreOnOneServer(const List* tables) {
    bool are = true;
    for (const RelOptInfo* table : Each<RelOptInfo>(tables)) {
        are &= table->serverid == linitial_node(RelOptInfo, tables)->serverid;
    }
    return are;
}

// Appends to `shards` the lists that `tables` divide into. A group with rows in one of `tables` may have more
// in the others, but has none elsewhere. Returns false if a group can span servers.
bool Divide(PlannerInfo* root, List* tables, List* keys, List** shards) {
    check_stack_depth();
    tables = DescendToKeyLevel(root, tables, keys);
    if (tables != NIL && AreSplitAlike(root, tables, keys)) {
        bool is_divided = true;
        for (int i = 0; is_divided && i < linitial_node(RelOptInfo, tables)->nparts; ++i) {
            List* parts = NIL;
            for (const RelOptInfo* table : Each<RelOptInfo>(tables)) {
                parts = IsLive(table->part_rels[i]) ? lappend(parts, table->part_rels[i]) : parts;
            }
            is_divided = Divide(root, parts, keys, shards);
        }
        return is_divided;
    }
    List* leaves = NIL;
    for (RelOptInfo* table : Each<RelOptInfo>(tables)) {
        leaves = list_concat(leaves, LiveTables(root, table));
    }
    *shards = leaves != NIL ? lappend(*shards, leaves) : *shards;
    return AreOnOneServer(leaves);
}

}  // namespace

List* DivideByKeys(PlannerInfo* root, RelOptInfo* source, List* keys) {
    List* shards = NIL;
    return Divide(root, list_make1(source), keys, &shards) ? shards : NIL;
}

}  // namespace acer
