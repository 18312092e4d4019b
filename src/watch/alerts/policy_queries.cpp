#include "watch/alerts/policy_queries.h"

#include "pg/internals/compat.h"
#include "pg/trees/query_tree.h"
#include "rules/catalog/store.h"

extern "C" {
#include "catalog/pg_operator.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "rewrite/rowsecurity.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

bool AppliesToUser(const RowSecurityPolicy* policy) {
    const std::span roles(reinterpret_cast<const Oid*>(ARR_DATA_PTR(policy->roles)),
                          ARR_DIMS(policy->roles)[0]);
    return std::ranges::any_of(
        roles, [](Oid role) { return role == ACL_ID_PUBLIC || has_privs_of_role(GetUserId(), role); });
}

// The policies' quals, combined as the server does: some permissive policy, and every restrictive one.
List* TermsFor(Relation table, char command) {
    List* permissive = list_make1(makeBoolConst(false, false));
    List* terms = NIL;
    for (const RowSecurityPolicy* policy :
         Each<RowSecurityPolicy>(table->rd_rsdesc != nullptr ? table->rd_rsdesc->policies : NIL)) {
        if ((policy->polcmd == command || policy->polcmd == '*') && policy->qual != nullptr &&
            AppliesToUser(policy)) {
            List*& kind = policy->permissive ? permissive : terms;
            kind = lappend(kind, pg::Copy(policy->qual));
        }
    }
    return lappend(terms, make_orclause(permissive));
}

const FormData_pg_attribute* AttributeOf(Relation table, AttrNumber column) {
    return TupleDescAttr(RelationGetDescr(table), column - 1);
}

Expr* ParameterFor(const FormData_pg_attribute* column, size_t index) {
    Param* parameter = makeNode(Param);
    parameter->paramkind = PARAM_EXTERN;
    parameter->paramid = static_cast<int>(index) + 1;
    parameter->paramtype = column->atttypid;
    parameter->paramtypmod = column->atttypmod;
    parameter->paramcollid = column->attcollation;
    parameter->location = -1;
    return As<Expr>(parameter);
}

// Calls `visit` with the number of each of the table's columns that the expression reads.
template <typename Visit>
void ForEachColumn(const void* expression, Visit visit) {
    WalkDeep(expression, [&](Node* node, int level) {
        if (IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) == level) {
            visit(As<Var>(node)->varattno);
        }
        return true;
    });
}

// The table's row, as far as an event tells it.
class KnownRow {
public:
    KnownRow(Relation table, std::span<const AttrNumber> columns)
        : values_(palloc0_array(Expr*, RelationGetNumberOfAttributes(table) + 1)),
          width_(static_cast<AttrNumber>(RelationGetNumberOfAttributes(table))) {
        const AttrNumber probability = store::TypeIn(Labels::Of(RelationGetRelid(table))).probability;
        if (probability != InvalidAttrNumber && AttributeOf(table, probability)->atttypid == FLOAT8OID) {
            values_[probability] = ParameterFor(AttributeOf(table, probability), columns.size());
        }
        for (size_t i = 0; i < columns.size(); ++i) {
            if (columns[i] != InvalidAttrNumber) {
                values_[columns[i]] = ParameterFor(AttributeOf(table, columns[i]), i);
            }
        }
        for (AttrNumber column = 1; column <= width_; ++column) {
            if (AttributeOf(table, column)->attgenerated != '\0' &&
                !AttributeOf(table, column)->attisdropped) {
                values_[column] = Generated(table, column);
            }
        }
    }

    // AND and OR are monotonic, so the result is never true unless the condition is.
    Expr* WithoutUnknownTerms(const Expr* condition, bool* is_complete) const {
        check_stack_depth();
        if (is_andclause(condition) || is_orclause(condition)) {
            List* terms = NIL;
            for (const Expr* term : Each<Expr>(As<BoolExpr>(condition)->args)) {
                terms = lappend(terms, WithoutUnknownTerms(term, is_complete));
            }
            return makeBoolExpr(As<BoolExpr>(condition)->boolop, terms, -1);
        }
        const bool is_known = Suffices(condition);
        *is_complete = *is_complete && is_known;
        return is_known ? pg::Copy(condition) : As<Expr>(makeBoolConst(false, false));
    }

    Bitmapset* ParametersRead(const Expr* condition) const {
        Bitmapset* read = nullptr;
        ForEachColumn(condition, [&](AttrNumber column) {
            pg::Walk(values_[column], [&](Node* node) {
                read = IsA(node, Param) ? bms_add_member(read, As<Param>(node)->paramid - 1) : read;
                return true;
            });
        });
        return read;
    }

    Query* Select() const {
        Query* row = MakeSelect();
        for (int column = 1; column <= width_; ++column) {
            AddOutput(row, values_[column] != nullptr ? As(values_[column])
                                                      : As(makeNullConst(INT4OID, -1, InvalidOid)));
        }
        return row;
    }

private:
    bool Suffices(const void* expression) const {
        bool suffices = true;
        ForEachColumn(expression, [&](AttrNumber column) {
            suffices = suffices && column > 0 && values_[column] != nullptr;
        });
        return suffices;
    }

    Expr* Generated(Relation table, AttrNumber column) const {
        Node* expression = build_column_default(table, column);
        if (expression == nullptr || !Suffices(expression)) {
            return nullptr;
        }
        // The column's own collation is the one that a policy compares it in.
        return As<Expr>(makeRelabelType(
            pg::Rebuild(As<Expr>(expression),
                        [&](Node* node) {
                            return IsA(node, Var) ? pg::Copy(values_[As<Var>(node)->varattno]) : nullptr;
                        }),
            AttributeOf(table, column)->atttypid, AttributeOf(table, column)->atttypmod,
            AttributeOf(table, column)->attcollation, COERCE_IMPLICIT_CAST));
    }

    Expr** values_;  // by attribute number; null where it is unknown
    AttrNumber width_;
};

// SELECT FROM (row) WHERE condition. The tables that a policy reads get their own policies here.
Query* Rewritten(Query* row, Expr* condition) {
    Query* query = MakeSelect();
    AddToFrom(query, SubqueryEntry(row));
    query->jointree->quals = As(condition);
    query->hasSubLinks = checkExprHasSubLink(As(condition));
    AcquireRewriteLocks(query, true, false);
    return pg::RewriteForEditing(query);
}

// column = value, by the type's own operator, which an index on the column serves. FALSE if there is none.
Expr* AreEqual(void* column, Expr* value) {
    const Oid collation = exprCollation(As(column));
    HeapTuple tuple = SearchSysCacheCopy1(
        OPEROID, ObjectIdGetDatum(lookup_type_cache(pg::TypeOf(column), TYPECACHE_EQ_OPR)->eq_opr));
    if (tuple == nullptr) {
        return As<Expr>(makeBoolConst(false, false));
    }
    const auto* equality = reinterpret_cast<Form_pg_operator>(GETSTRUCT(tuple));
    const auto operand = [&](void* expression) {
        return IsPolymorphicType(equality->oprleft) || equality->oprleft == RECORDOID
                   ? As<Expr>(expression)
                   : As<Expr>(applyRelabelType(As(expression), equality->oprleft, -1, collation,
                                               COERCE_IMPLICIT_CAST, -1, false));
    };
    return make_opclause(equality->oid, BOOLOID, false, operand(column), operand(value), InvalidOid,
                         collation);
}

// Whether to_jsonb() writes the column as null, as it does for both SQL's null and JSON's.
Expr* IsWrittenAsNull(Var* column) {
    if (getBaseType(column->vartype) != JSONBOID) {
        return IsNull(column);
    }
    Const* json_null = makeConst(JSONBOID, -1, InvalidOid, -1,
                                 DirectFunctionCall1(jsonb_in, CStringGetDatum("null")), false, false);
    return make_orclause(list_make2(IsNull(column), AreEqual(pg::Copy(column), As<Expr>(json_null))));
}

// Whether the column has the event's value. Arrays and rows are compared as JSON, which cannot tell an array
// of arrays from an array of JSON arrays, and their like.
Expr* IsWrittenAs(Var* column, Expr* value) {
    const Oid type = getBaseType(column->vartype);
    if (!type_is_array(type) && !type_is_rowtype(type)) {
        return AreEqual(column, value);
    }
    const auto as_json = [](void* given) {
        return As<Expr>(makeFuncExpr(F_TO_JSONB, JSONBOID, list_make1(given), InvalidOid, InvalidOid,
                                     COERCE_EXPLICIT_CALL));
    };
    return AreEqual(as_json(column), as_json(value));
}

}  // namespace

Expr* PolicyCondition(Relation table, bool to_delete) {
    return make_andclause(
        list_concat(TermsFor(table, ACL_SELECT_CHR), to_delete ? TermsFor(table, ACL_DELETE_CHR) : NIL));
}

QueryOnValues QueryOnEvent(Relation table, const Expr* condition, std::span<const AttrNumber> columns) {
    const KnownRow row(table, columns);
    bool is_complete = true;
    Expr* known = row.WithoutUnknownTerms(condition, &is_complete);
    Bitmapset* parameters = row.ParametersRead(known);
    Query* query = Rewritten(row.Select(), known);
    pg::FinishEditing(query);
    return {query, parameters, is_complete};
}

Query* QueryOnTable(Relation table, const Expr* condition, std::span<const AttrNumber> columns,
                    const Bitmapset* nulls) {
    // The table comes in afterwards, or the rewriter would add its policies again.
    Query* query = Rewritten(MakeSelect(), pg::Copy(condition));
    linitial(query->rtable) = TableEntry(RelationGetRelid(table));
    for (size_t i = 0; i < columns.size(); ++i) {
        Var* column = ColumnOf(query, 1, columns[i]);
        AddCondition(query, bms_is_member(static_cast<int>(i), nulls)
                                ? IsWrittenAsNull(column)
                                : IsWrittenAs(column, ParameterFor(AttributeOf(table, columns[i]), i)));
    }
    pg::FinishEditing(query);
    return query;
}

}  // namespace acer
