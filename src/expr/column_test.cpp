#include "expr/column_test.h"

#include "expr/operators.h"
#include "expr/time_units.h"

extern "C" {
#include "utils/array.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
}

namespace acer {
namespace {

// The executor hashes a longer list.
constexpr int kMostStrings = 8;

std::string_view BytesOf(const text* value) {
    return {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

}  // namespace

std::optional<ColumnTest> ColumnTest::Of(const Expr* term) {
    const auto* list = IsA(term, ScalarArrayOpExpr) ? As<ScalarArrayOpExpr>(term) : nullptr;
    const List* operands = list != nullptr ? list->args : IsA(term, OpExpr) ? As<OpExpr>(term)->args : NIL;
    if (list_length(operands) != 2) {
        return std::nullopt;
    }
    const auto* column = As<Var>(pg::WithoutRelabel(linitial(operands)));
    const auto* constant = As<Const>(lsecond(operands));
    if (!IsA(column, Var) || column->varattno <= 0 || !IsA(constant, Const) || constant->constisnull) {
        return std::nullopt;
    }
    if (list != nullptr) {
        return list->useOr ? OfText(column, constant, get_opcode(list->opno), list->inputcollid, true)
                           : std::nullopt;
    }
    const Oid type = pg::TypeOf(linitial(operands));
    if (type == TEXTOID) {
        return OfText(column, constant, get_opcode(As<OpExpr>(term)->opno), As<OpExpr>(term)->inputcollid,
                      false);
    }
    const bool is_integer = (IsInteger(type) && IsInteger(constant->consttype)) ||
                            (HasIntegerUnits(type) && type == constant->consttype);
    ColumnTest test;
    test.kind_ = is_integer ? Kind::kInteger : Kind::kDouble;
    test.column_ = column->varattno;
    test.orders_ = pg::OrdersAccepted(term);
    test.constant_ = is_integer ? Int64GetDatum(ToInteger(constant->consttype, constant->constvalue))
                                : constant->constvalue;
    test.type_ = type;
    const bool is_double = type == FLOAT8OID && constant->consttype == FLOAT8OID;
    return test.orders_ != 0 && (is_integer || is_double) ? std::optional(test) : std::nullopt;
}

std::optional<ColumnTest> ColumnTest::OfText(const Var* column, const Const* constant, Oid function,
                                             Oid collation, bool is_list) {
    if ((function != F_TEXTEQ && (is_list || function != F_TEXTNE)) || !OidIsValid(collation) ||
        !IsDeterministic(collation)) {
        return std::nullopt;
    }
    Datum only = constant->constvalue;
    Datum* values = &only;
    bool* nulls = nullptr;
    int count = 1;
    if (is_list) {
        deconstruct_array(DatumGetArrayTypeP(only), ARR_ELEMTYPE(DatumGetArrayTypeP(only)), -1, false,
                          TYPALIGN_INT, &values, &nulls, &count);
    }
    if (count > kMostStrings || (is_list && std::count(nulls, nulls + count, true) > 0)) {
        return std::nullopt;
    }
    ColumnTest test;
    test.kind_ = Kind::kText;
    test.column_ = column->varattno;
    test.orders_ = function == F_TEXTEQ ? pg::kEqual : pg::kLess | pg::kGreater;
    test.strings_ = {palloc_array(std::string_view, count), static_cast<size_t>(count)};
    for (int i = 0; i < count; ++i) {
        test.strings_[i] = BytesOf(DatumGetTextPP(values[i]));
    }
    return test;
}

bool ColumnTest::Passes(TupleTableSlot* row) const {
    bool is_null = false;
    const Datum value = slot_getattr(row, column_, &is_null);
    if (is_null) {
        return false;
    }
    int order = 0;
    if (kind_ == Kind::kInteger) {
        const int64_t number = ToInteger(type_, value);
        order = static_cast<int>(number > DatumGetInt64(constant_)) -
                static_cast<int>(number < DatumGetInt64(constant_));
    } else if (kind_ == Kind::kDouble) {
        order = static_cast<int>(float8_gt(DatumGetFloat8(value), DatumGetFloat8(constant_))) -
                static_cast<int>(float8_lt(DatumGetFloat8(value), DatumGetFloat8(constant_)));
    } else {
        auto* stored = reinterpret_cast<text*>(DatumGetPointer(value));
        text* plain =
            VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored) ? DatumGetTextPP(value) : stored;
        order = std::ranges::find(strings_, BytesOf(plain)) == strings_.end() ? 1 : 0;
        if (plain != stored) {
            pfree(plain);
        }
    }
    return (orders_ & (order < 0 ? pg::kLess : order == 0 ? pg::kEqual : pg::kGreater)) != 0;
}

}  // namespace acer
