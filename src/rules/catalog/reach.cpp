#include "rules/catalog/reach.h"

#include "pg/internals/compat.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/stored_tree.h"
#include "rules/storage/own_table.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteSupport.h"
#include "utils/regproc.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

// Calls `visit` on each node of the statement, and of the queries that `expand` returns. `expand` is called
// once for each relation, and may return null.
template <typename Expand, typename Visit>
void WalkThroughViews(const Query* statement, Expand expand, Visit visit) {
    List* queries = list_make1(As(statement));
    List* seen = NIL;
    auto step = [&](Node* node, int) {
        visit(node);
        const auto* entry = As<RangeTblEntry>(node);
        if (IsA(node, RangeTblEntry) && entry->rtekind == RTE_RELATION &&
            !list_member_oid(seen, entry->relid)) {
            seen = lappend_oid(seen, entry->relid);
            queries = lappend(queries, expand(entry->relid));
        }
        return true;
    };
    for (int i = 0; i < list_length(queries); ++i) {
        WalkDeep(list_nth(queries, i), step);
    }
}

bool IsView(Oid relation) {
    return get_rel_relkind(relation) == RELKIND_VIEW;
}

template <typename IsOpaque>
List* ReadThroughViews(const Query* statement, const IsOpaque& is_opaque, Snapshot snapshot) {
    List* reads = NIL;
    auto expand = [&](Oid relation) -> Query* {
        if (IsView(relation) && !is_opaque(relation)) {
            return StoredQueryOf(relation, snapshot);
        }
        reads = lappend_oid(reads, relation);
        return nullptr;
    };
    WalkThroughViews(statement, expand, [](Node*) {});
    list_sort(reads, list_oid_cmp);
    return reads;
}

// The relation whose rows a call of acer.infer or acer.match reads; InvalidOid for any other call.
Oid RelationGivenTo(const FuncExpr* call) {
    if (get_func_namespace(call->funcid) != store::Schema()) {
        return InvalidOid;
    }
    const std::string_view name = get_func_name(call->funcid);
    if (name == "infer") {
        return get_typ_typrelid(call->funcresulttype);
    }
    const auto* source = name == "match" ? As<Const>(linitial(call->args)) : nullptr;
    return source != nullptr && IsA(source, Const) ? DatumGetObjectId(source->constvalue) : InvalidOid;
}

// The body of a function that is written with BEGIN ATOMIC or RETURN; null for any other.
Node* ParsedBodyOf(Oid function) {
    HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
    bool is_null = true;
    const Datum body =
        tuple != nullptr ? SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosqlbody, &is_null) : 0;
    return is_null ? nullptr : pg::ReadStoredTree(tuple, body);
}

// For check_functions_in_node(), with the rule's name.
bool RefuseVolatile(Oid function, void* rule) {
    if (OidIsValid(function) && func_volatile(function) == PROVOLATILE_VOLATILE) {
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("rule \"%s\" cannot call volatile function %s", static_cast<const char*>(rule),
                       format_procedure(function)),
                errhint("Give chance as the rule's probability column. If the function's result depends only "
                        "on its arguments and the database, mark it STABLE."));
    }
    // An aggregate is labelled immutable whatever it is made of.
    if (HeapTuple tuple = SearchSysCacheCopy1(AGGFNOID, ObjectIdGetDatum(function))) {
        const auto* aggregate = reinterpret_cast<Form_pg_aggregate>(GETSTRUCT(tuple));
        RefuseVolatile(aggregate->aggtransfn, rule);
        RefuseVolatile(aggregate->aggfinalfn, rule);
    }
    return false;
}

void CheckNodeRepeatable(const char* rule, Node* node) {
    check_functions_in_node(node, RefuseVolatile, const_cast<char*>(rule));
    if (IsA(node, FuncExpr)) {
        WalkDeep(DefaultArguments(As<FuncExpr>(node)), [&](Node* inner, int) {
            CheckNodeRepeatable(rule, inner);
            return true;
        });
    } else if (IsA(node, Query) && As<Query>(node)->rowMarks != NIL) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("rule \"%s\" cannot lock rows", rule),
                errhint("Rules run read-only. Leave out FOR UPDATE and FOR SHARE."));
    } else if (IsA(node, TableSampleClause) && As<TableSampleClause>(node)->repeatable == nullptr) {
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("rule \"%s\" cannot use TABLESAMPLE without REPEATABLE", rule),
                errhint("Give chance as the rule's probability column."));
    }
}

}  // namespace

List* DefaultArguments(const FuncExpr* call) {
    HeapTuple function = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->funcid));
    if (function == nullptr ||
        list_length(call->args) >= reinterpret_cast<Form_pg_proc>(GETSTRUCT(function))->pronargs) {
        return NIL;
    }
    return list_difference_ptr(expand_function_arguments(call->args, false, call->funcresulttype, function),
                               call->args);
}

Query* StoredQueryOf(Oid view, Snapshot snapshot) {
    CatalogScan scan(RewriteRelationId, RewriteRelRulenameIndexId, snapshot, {Anum_pg_rewrite_ev_class, view},
                     {Anum_pg_rewrite_rulename, InvalidOid, ViewSelectRuleName});
    Query* query = nullptr;
    while (HeapTuple tuple = scan.Next()) {
        bool is_null = false;
        const Datum action = heap_getattr(tuple, Anum_pg_rewrite_ev_action, scan.catalog()->rd_att, &is_null);
        query = linitial_node(Query, As<List>(pg::ReadStoredTree(tuple, action)));
    }
    return query;
}

List* RelationsRead(const Query* statement, const List* opaque, Snapshot snapshot) {
    return ReadThroughViews(
        statement, [&](Oid view) { return list_member_oid(opaque, view); }, snapshot);
}

List* RelationsRead(const Query* statement, const std::function<bool(Oid view)>& is_opaque,
                    Snapshot snapshot) {
    return ReadThroughViews(statement, is_opaque, snapshot);
}

List* RelationsBeneath(Oid view) {
    List* trees = list_make1(StoredQueryOf(view, nullptr));
    List* beneath = NIL;
    List* functions = NIL;
    const auto add_relation = [&](Oid relation) {
        // Before 16 a view's query has entries for the view itself.
        if (OidIsValid(relation) && relation != view && !list_member_oid(beneath, relation)) {
            beneath = lappend_oid(beneath, relation);
            trees = lappend(trees, StoredQueryOf(relation, nullptr));
        }
    };
    for (int i = 0; i < list_length(trees); ++i) {
        WalkDeep(list_nth(trees, i), [&](Node* node, int) {
            const auto* call = As<FuncExpr>(node);
            if (IsA(node, RangeTblEntry) && As<RangeTblEntry>(node)->rtekind == RTE_RELATION) {
                add_relation(As<RangeTblEntry>(node)->relid);
            } else if (IsA(node, FuncExpr) && call->funcid >= FirstNormalObjectId) {
                add_relation(RelationGivenTo(call));
                if (!list_member_oid(functions, call->funcid)) {
                    functions = lappend_oid(functions, call->funcid);
                    trees = lappend(trees, ParsedBodyOf(call->funcid));
                }
            }
            return true;
        });
    }
    return beneath;
}

void CheckRepeatable(const char* rule, const Query* statement) {
    auto expand = [](Oid relation) -> Query* {
        if (!IsView(relation)) {
            return nullptr;
        }
        LockRelationOid(relation, AccessShareLock);
        return StoredQueryOf(relation, nullptr);
    };
    WalkThroughViews(statement, expand, [&](Node* node) { CheckNodeRepeatable(rule, node); });
}

void CheckReadable(const Query* statement) {
    WalkDeep(QueryRewrite(pg::Copy(statement)), [](Node* node, int) {
        if (IsA(node, Query)) {
            pg::CheckPrivileges(As<Query>(node));
        }
        return true;
    });
}

}  // namespace acer
