#include "query/frontend/result_shape.h"

#include "pg/trees/nodes.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/fmgroids.h"
}

namespace acer {
namespace {

void AddField(RowExpr* row, const char* name, void* value) {
    row->args = lappend(row->args, value);
    row->colnames = lappend(row->colnames, makeString(pstrdup(name)));
}

[[noreturn]] void RaiseColumnMismatch(const Query* query, int code, const char* detail) {
    ereport(ERROR, errcode(code), errmsg("column list does not fit the statement"),
            errdetail_internal("%s", detail),
            errhint("The statement's columns are (%s).", ColumnList(query)));
}

Node* Bind(const Query* query, const FormData_pg_attribute* wanted) {
    const char* name = NameStr(wanted->attname);
    TargetEntry* found = nullptr;
    for (TargetEntry* column : Each<TargetEntry>(OutputsOf(query))) {
        if (strcmp(column->resname, name) != 0) {
            continue;
        }
        if (found != nullptr) {
            RaiseColumnMismatch(query, ERRCODE_AMBIGUOUS_COLUMN,
                                psprintf("The statement has two columns \"%s\".", name));
        }
        found = column;
    }
    if (found == nullptr) {
        RaiseColumnMismatch(query, ERRCODE_DATATYPE_MISMATCH,
                            psprintf("The statement has no column \"%s\".", name));
    }
    Var* given = makeVarFromTargetEntry(OUTER_VAR, found);
    Node* value = coerce_to_target_type(nullptr, As(given), given->vartype, wanted->atttypid,
                                        wanted->atttypmod, COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
    if (value == nullptr) {
        RaiseColumnMismatch(query, ERRCODE_DATATYPE_MISMATCH,
                            psprintf("Column \"%s\" is of type %s, which cannot be assigned to type %s.",
                                     name, format_type_be(given->vartype), format_type_be(wanted->atttypid)));
    }
    assign_expr_collations(nullptr, value);
    return value;
}

}  // namespace

List* OutputsOf(const Query* query) {
    List* columns = NIL;
    for (TargetEntry* column : Each<TargetEntry>(query->targetList)) {
        columns = column->resjunk ? columns : lappend(columns, column);
    }
    return columns;
}

void CheckNamesDiffer(const Query* query) {
    List* names = NIL;
    for (const TargetEntry* column : Each<TargetEntry>(OutputsOf(query))) {
        const int earlier = list_length(names);
        if (pg::Intern(&names, makeString(column->resname)) < earlier) {
            ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
                    errmsg("statement has two columns named \"%s\"", column->resname),
                    errhint("Rename one with AS. ALL ROWS PER MATCH puts out the source's columns beside the "
                            "measures."));
        }
    }
}

const char* ColumnList(const Query* query) {
    StringInfo list = makeStringInfo();
    for (const TargetEntry* column : Each<TargetEntry>(OutputsOf(query))) {
        appendStringInfo(list, "%s%s %s", list->len > 0 ? ", " : "", quote_identifier(column->resname),
                         format_type_with_typemod(pg::TypeOf(column->expr), exprTypmod(As(column->expr))));
    }
    return list->data;
}

Expr* AsRecord(const Query* query) {
    RowExpr* row = pg::MakeRow(NIL, NIL);
    for (TargetEntry* column : Each<TargetEntry>(OutputsOf(query))) {
        AddField(row, column->resname, makeVarFromTargetEntry(OUTER_VAR, column));
    }
    return As<Expr>(row);
}

Expr* AsJson(const Query* query) {
    CheckNamesDiffer(query);
    return As<Expr>(makeFuncExpr(F_TO_JSONB, JSONBOID, list_make1(AsRecord(query)), InvalidOid, InvalidOid,
                                 COERCE_EXPLICIT_CALL));
}

Expr* AsRowOf(const Query* query, TupleDesc wanted) {
    RowExpr* row = pg::MakeRow(NIL, NIL, wanted->tdtypeid);
    for (int i = 0; i < wanted->natts; ++i) {
        const Form_pg_attribute attribute = TupleDescAttr(wanted, i);
        AddField(
            row, NameStr(attribute->attname),
            attribute->attisdropped ? As(makeNullConst(INT4OID, -1, InvalidOid)) : Bind(query, attribute));
    }
    return As<Expr>(row);
}

}  // namespace acer
