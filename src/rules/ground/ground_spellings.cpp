// Grounds the choice of the row that stands for a group whose keys can have several spellings.
#include "pg/trees/query_tree.h"
#include "rules/ground/ground_query.h"
#include "rules/run/spellings.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace acer {

// The group's first `columns` are those of one of its rows. If it splits the group, the result has one more
// column: the lineage under which that row stands for it.
//
// SELECT s.*, g.others FROM (groups, with an array of the rows) AS g, _spellings(g.rows) AS s
Query* Grounder::SplitOnSpellings(Query* groups, int columns, const Expr* row_lineage) {
    List* keys = NIL;
    for (const Expr* key : Each<Expr>(get_sortgrouplist_exprs(groups->groupClause, groups->targetList))) {
        keys = HasSpellings(key) ? lappend(keys, pg::Copy(key)) : keys;
    }
    if (keys == NIL || !by_spelling_) {
        for (const Expr* key : Each<Expr>(keys)) {
            const Expr* is_checked = make_notclause(IsNull(InternalAggregate("_alike", INT8OID, key)));
            groups->havingQual = make_and_qual(groups->havingQual, As(is_checked));
        }
        return groups;
    }
    List* fields = NIL;
    for (int column = 1; column <= columns; ++column) {
        fields = lappend(fields, pg::Copy(OutputAt(groups, column)->expr));
    }
    fields = lappend(fields, pg::Copy(row_lineage));
    AddOutput(groups, ArrayAggregate(MakeRecord(list_concat_copy(fields, keys))));

    Query* split = Wrap(groups);
    Expr* call =
        CallInternal("_spellings", RECORDOID, list_make2(runner_.HandleOf(nullptr), LastOutput(split)->expr));
    const int entry = AddToFrom(split, LateralFunctionEntry(call, fields));
    for (int column = 1; column <= columns; ++column) {
        OutputAt(split, column)->expr = As<Expr>(ColumnOf(split, entry, column));
    }
    LastOutput(split)->expr = As<Expr>(LastColumnOf(split, entry));
    return split;
}

// For a query that is grouped by all of its columns but the last, which is the group's lineage.
Query* Grounder::MergeEqualRows(Query* groups, const Expr* row_lineage) {
    const int columns = OutputCount(groups);
    Query* split = SplitOnSpellings(groups, columns - 1, row_lineage);
    if (split != groups) {
        Expr* lineage = AllOf(list_make2(OutputAt(split, columns)->expr, LastOutput(split)->expr));
        split->targetList = list_delete_last(split->targetList);
        LastOutput(split)->expr = lineage;
        AddCondition(split, IsPossible(lineage));
    }
    return split;
}

}  // namespace acer
