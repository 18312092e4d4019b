#include "query/citus/fences.h"

#include <utility>

#include "pg/internals/range_tables.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/query_tree.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "rewrite/rewriteManip.h"
}

namespace acer::citus {

void Fence(Query* query) {
    if (query->limitOffset == nullptr) {
        query->limitOffset =
            As(makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(0), false, FLOAT8PASSBYVAL));
    }
}

void FenceSubqueries(Query* pattern) {
    pg::Walk(list_make2(pattern->targetList, pattern->havingQual), [](Node* node) {
        if (IsA(node, Query)) {
            Fence(As<Query>(node));
        }
        return true;
    });
}

void FenceSource(Query* pattern, List* filter) {
    Query* source = MakeSelect();
    source->rtable = std::exchange(pattern->rtable, NIL);
    source->jointree = std::exchange(pattern->jointree, makeFromExpr(NIL, nullptr));
    source->hasSubLinks = pattern->hasSubLinks;
    pg::CopyPermissions(pattern, source);
    IncrementVarSublevelsUp(As(source), 1, 1);
    if (filter != NIL) {
        AddCondition(source, make_ands_explicit(filter));
    }
    // Only the ORDER BY of a query that runs by itself holds across shards.
    WalkDeep(source, [](Node* node, int) {
        if (IsA(node, Query) && As<Query>(node)->sortClause != NIL) {
            Fence(As<Query>(node));
        }
        return true;
    });
    Fence(source);

    List* columns = NIL;
    pattern->targetList = pg::Copy(pattern->targetList);
    pattern->havingQual = pg::Copy(pattern->havingQual);
    WalkDeep(list_make2(pattern->targetList, pattern->havingQual), [&](Node* node, int level) {
        auto* column = As<Var>(node);
        if (IsA(node, Var) && static_cast<int>(column->varlevelsup) == level) {
            Var* read = pg::Copy(column);
            read->varlevelsup = 0;
            const auto number = static_cast<AttrNumber>(pg::Intern(&columns, read) + 1);
            *column = *makeVar(1, number, read->vartype, read->vartypmod, read->varcollid, level);
        }
        return true;
    });
    for (const Var* column : Each<Var>(columns)) {
        AddOutput(source, column);
    }
    AddToFrom(pattern, SubqueryEntry(source));
}

}  // namespace acer::citus
