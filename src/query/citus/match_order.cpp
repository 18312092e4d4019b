#include "query/citus/match_order.h"

#include "lowered/markers.h"
#include "pg/internals/compat.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/query_tree.h"
#include "query/citus/sent_form.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
}

namespace acer::citus {
namespace {

// The entry of the one subquery whose rows the query passes on in their order, or 0.
int PassedEntry(const Query* query) {
    const List* from = query->jointree != nullptr ? query->jointree->fromlist : NIL;
    if (query->commandType != CMD_SELECT || list_length(from) != 1 || !IsA(linitial(from), RangeTblRef) ||
        IsGrouped(query) || query->hasWindowFuncs || query->hasTargetSRFs || query->sortClause != NIL ||
        query->distinctClause != NIL) {
        return 0;
    }
    const int entry = linitial_node(RangeTblRef, from)->rtindex;
    return rt_fetch(entry, query->rtable)->rtekind == RTE_SUBQUERY ? entry : 0;
}

bool ReadsWholeRow(const Query* query, int entry) {
    return ContainsDeep(list_make2(query->targetList, query->jointree), [&](const Node* node, int level) {
        const auto* column = As<Var>(node);
        return IsA(node, Var) && static_cast<int>(column->varlevelsup) == level && column->varno == entry &&
               column->varattno == InvalidAttrNumber;
    });
}

// The number of the first member that equals the value, or 0.
int NumberAmong(const List* values, const void* value) {
    for (int i = 0; i < list_length(values); ++i) {
        if (equal(list_nth(values, i), value)) {
            return i + 1;
        }
    }
    return 0;
}

// The columns of the query's FROM that hold the partition keys. Those that a subquery on the way leaves out
// are added to it.
List* KeyColumnsOf(const Query* query) {
    check_stack_depth();
    const int number = PassedEntry(query);
    if (number == 0) {
        return NIL;
    }
    RangeTblEntry* entry = rt_fetch(number, query->rtable);
    Query* inner = entry->subquery;
    const FuncExpr* recognize = IsInSentForm(inner) ? As<FuncExpr>(inner->havingQual) : nullptr;
    const List* outputs =
        recognize != nullptr ? SentOutputsOf(inner) : get_tlist_exprs(inner->targetList, false);
    const bool may_add = recognize == nullptr && !ReadsWholeRow(query, number);
    List* columns = NIL;
    for (const Expr* key :
         Each<Expr>(recognize != nullptr ? PartitionPicksOf(recognize) : KeyColumnsOf(inner))) {
        int column = NumberAmong(outputs, key);
        if (column == 0 && may_add) {
            TargetEntry* added = AddOutput(inner, key);
            added->resname = psprintf("acer key %d", column = added->resno);
            entry->eref->colnames = lappend(entry->eref->colnames, makeString(added->resname));
        }
        columns = column != 0 ? lappend(columns, ColumnOf(query, number, column)) : columns;
    }
    return columns;
}

}  // namespace

void KeepOrderOfMatches(Query* statement) {
    List* keys = KeyColumnsOf(statement);
    if (keys == NIL) {
        return;
    }
    for (Expr* key : Each<Expr>(lappend(keys, CallInternal("_next_number", INT8OID, NIL)))) {
        const auto number = static_cast<AttrNumber>(list_length(statement->targetList) + 1);
        TargetEntry* target = makeTargetEntry(key, number, nullptr, true);
        SortGroupClause* clause = pg::MakeSortClause(key, false, false);
        clause->tleSortGroupRef = target->ressortgroupref = number;
        statement->targetList = lappend(statement->targetList, target);
        statement->sortClause = lappend(statement->sortClause, clause);
    }
}

ACER_FUNCTION(acer_next_number) {
    static int64 last = 0;
    PG_RETURN_INT64(++last);
}

}  // namespace acer::citus
