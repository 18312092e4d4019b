#include "expr/operators.h"

#include "expr/time_units.h"
#include "lowered/markers.h"
#include "pg/internals/compat.h"

extern "C" {
#include "optimizer/clauses.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"
}

namespace acer {

namespace {

// One of PostgreSQL's own casts to a wider number or to text. From numeric to a float can overflow.
bool IsWideningCast(const Node* node) {
    const auto* call = As<FuncExpr>(node);
    return IsA(node, FuncExpr) && call->funcformat == COERCE_IMPLICIT_CAST &&
           call->funcid < FirstGenbkiObjectId &&
           (call->funcresulttype == TEXTOID ||
            (IsNumber(call->funcresulttype) && pg::TypeOf(linitial(call->args)) != NUMERICOID));
}

// Common functions of events' properties that raise no error, though the server does not call them leakproof.
bool IsTotalFunction(const Node* node) {
    const Oid function = IsA(node, OpExpr)     ? get_opcode(As<OpExpr>(node)->opno)
                         : IsA(node, FuncExpr) ? As<FuncExpr>(node)->funcid
                                               : InvalidOid;
    switch (function) {
        case F_JSONB_OBJECT_FIELD:
        case F_JSONB_OBJECT_FIELD_TEXT:
        case F_JSONB_EXTRACT_PATH:
        case F_JSONB_EXTRACT_PATH_TEXT:
        case F_JSONB_EXISTS:
        case F_JSONB_CONTAINS:
            return true;
        case F_LOWER_TEXT:
        case F_UPPER_TEXT:
            return OidIsValid(exprInputCollation(node));
        default:
            return false;
    }
}

}  // namespace

bool AreEquatedAlike(Oid left, Oid right) {
    const Oid equals = lookup_type_cache(left, TYPECACHE_EQ_OPR)->eq_opr;
    return OidIsValid(equals) && equals == lookup_type_cache(right, TYPECACHE_EQ_OPR)->eq_opr;
}

bool IsDeterministic(Oid collation) {
    return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}

bool IsOwnEquality(Oid operator_id, Oid type) {
    return operator_id == lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;
}

bool IsEquality(const Expr* condition) {
    const auto* call = As<OpExpr>(condition);
    return IsA(condition, OpExpr) && list_length(call->args) == 2 && IsDeterministic(call->inputcollid) &&
           IsOwnEquality(call->opno, pg::TypeOf(linitial(call->args)));
}

bool CannotFail(Expr* term) {
    bool safe = true;
    pg::Walk(term, [&](Node* node) {
        if (IsA(node, List) || IsA(node, TargetEntry) || MarkerOf(node) == Marker::kPick) {
            return true;
        }
        if (!contain_leaked_vars(node)) {
            return false;
        }
        const Oid comparison = IsA(node, OpExpr) || IsA(node, DistinctExpr) ? As<OpExpr>(node)->opno
                               : IsA(node, ScalarArrayOpExpr) ? As<ScalarArrayOpExpr>(node)->opno
                                                              : InvalidOid;
        return safe &= IsA(node, BoolExpr) || IsA(node, RelabelType) || IsA(node, NullTest) ||
                       IsA(node, BooleanTest) || IsWideningCast(node) || IsTotalFunction(node) ||
                       (OidIsValid(comparison) && pg::OrderingRolesOf(comparison) != NIL);
    });
    return safe;
}

}  // namespace acer
