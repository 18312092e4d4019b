#include "query/shard_layout.h"

#include "pg/compat.h"
#include "pg/nodes.h"

extern "C" {
#include "access/nbtree.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

using pg::As;
using pg::Each;

// In the order of their bounds.
List* LiveChildren(const PlannerInfo* root, const RelOptInfo* parent) {
    List* children = NIL;
    for (const AppendRelInfo* link : Each<AppendRelInfo>(root->append_rel_list)) {
        RelOptInfo* child = root->simple_rel_array[link->child_relid];
        if (link->parent_relid == parent->relid && child != nullptr &&
            child->cheapest_total_path != nullptr && !IS_DUMMY_REL(child)) {
            children = lappend(children, child);
        }
    }
    return children;
}

// Whether values that are equal are the same, so that any function of them is too. 1.0 and 1.00 are not.
bool EqualsAreAlike(const Expr* key) {
    const TypeCacheEntry* type = lookup_type_cache(getBaseType(pg::TypeOf(key)), TYPECACHE_BTREE_OPFAMILY);
    const Oid test =
        get_opfamily_proc(type->btree_opf, type->btree_opintype, type->btree_opintype, BTEQUALIMAGE_PROC);
    return OidIsValid(test) && type->btree_opintype != BPCHAROID &&
           DatumGetBool(
               OidFunctionCall1Coll(test, exprCollation(As(key)), ObjectIdGetDatum(type->btree_opintype)));
}

// Whether rows that are equal in the keys agree in one column of a table's partition key.
bool Determine(List* keys, const RelOptInfo* table, int column) {
    Expr* value = pg::WithoutRelabel(linitial(table->partexprs[column]));
    List* undetermined = pull_var_clause(As(value), 0);
    for (const Expr* key : Each<Expr>(keys)) {
        Expr* bare = pg::WithoutRelabel(key);
        const Oid equals = lookup_type_cache(getBaseType(pg::TypeOf(key)), TYPECACHE_EQ_OPR)->eq_opr;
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
    keys = IS_OTHER_REL(table) ? pg::OnChild(root, table, keys) : keys;
    bool separates = table->part_scheme != nullptr;
    for (int i = 0; separates && i < table->part_scheme->partnatts; ++i) {
        separates = Determine(keys, table, i);
    }
    return separates;
}

bool AreOnOneServer(const List* tables) {
    bool are = true;
    for (const RelOptInfo* table : Each<RelOptInfo>(tables)) {
        are &= table->serverid == linitial_node(RelOptInfo, tables)->serverid;
    }
    return are;
}

bool Divide(PlannerInfo* root, RelOptInfo* table, List* keys, List** shards) {
    check_stack_depth();
    const List* children = LiveChildren(root, table);
    if (list_length(children) == 1 || (children != NIL && SeparatesGroups(root, table, keys))) {
        bool is_divided = true;
        for (RelOptInfo* child : Each<RelOptInfo>(children)) {
            is_divided = is_divided && Divide(root, child, keys, shards);
        }
        return is_divided;
    }
    List* tables = LiveTables(root, table);
    *shards = tables != NIL ? lappend(*shards, tables) : *shards;
    return AreOnOneServer(tables);
}

}  // namespace

List* LiveTables(const PlannerInfo* root, RelOptInfo* source) {
    check_stack_depth();
    if (!planner_rt_fetch(source->relid, root)->inh) {
        return list_make1(source);
    }
    List* tables = NIL;
    for (RelOptInfo* child : Each<RelOptInfo>(LiveChildren(root, source))) {
        tables = list_concat(tables, LiveTables(root, child));
    }
    return tables;
}

List* DivideByKeys(PlannerInfo* root, RelOptInfo* source, List* keys) {
    List* shards = NIL;
    return Divide(root, source, keys, &shards) ? shards : NIL;
}

}  // namespace acer
