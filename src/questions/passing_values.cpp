#include "questions/passing_values.h"

#include <algorithm>
#include <cmath>

#include "base/host.h"
#include "expr/operators.h"
#include "expr/time_units.h"
#include "pg/runtime/guard.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/query_tree.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "utils/array.h"
}

namespace acer {
namespace {

// The functions from here to ValueReader may raise a server error.

// The terms that all rows of a part of FROM meet.
List* TermsIn(const Node* item) {
    check_stack_depth();
    if (IsA(item, FromExpr)) {
        List* terms = TermsOf(As<FromExpr>(item)->quals);
        for (const Node* part : Each(As<FromExpr>(item)->fromlist)) {
            terms = list_concat(terms, TermsIn(part));
        }
        return terms;
    }
    const auto* join = As<JoinExpr>(item);
    return IsA(item, JoinExpr) && join->jointype == JOIN_INNER
               ? list_concat(TermsOf(join->quals), list_concat(TermsIn(join->larg), TermsIn(join->rarg)))
               : NIL;
}

bool IsAmongColumns(const void* expression, const List* columns) {
    const auto* own = As<Var>(pg::WithoutRelabel(expression));
    for (const Var* column : Each<Var>(IsA(own, Var) && own->varlevelsup == 0 ? columns : NIL)) {
        if (column->varno == own->varno && column->varattno == own->varattno) {
            return true;
        }
    }
    return false;
}

// The column, and those of its type that the terms equate with it.
List* EqualColumns(Var* column, const List* terms) {
    List* columns = list_make1(column);
    for (int known = 0; known < list_length(columns);) {
        known = list_length(columns);
        for (const Expr* term : Each<Expr>(terms)) {
            for (int side = 0; side < 2 && IsEquality(term); ++side) {
                Expr* other = pg::WithoutRelabel(list_nth(As<OpExpr>(term)->args, 1 - side));
                if (IsAmongColumns(list_nth(As<OpExpr>(term)->args, side), columns) && IsA(other, Var) &&
                    As<Var>(other)->varlevelsup == 0 && pg::BaseTypeOf(other) == column->vartype &&
                    !IsAmongColumns(other, columns)) {
                    columns = lappend(columns, other);
                }
            }
        }
    }
    return columns;
}

// Null unless it is the same throughout the statement.
const Const* ConstantValue(const void* expression) {
    const bool varies = ContainsDeep(expression, [](const Node* node, int) {
        return IsA(node, Var) || IsA(node, Param) || IsA(node, SubLink) || IsA(node, Aggref) ||
               IsA(node, GroupingFunc);
    });
    return varies ? nullptr
                  : As<Const>(evaluate_expr(expression_planner(pg::Copy(As<Expr>(expression))),
                                            pg::TypeOf(expression), -1, exprCollation(As(expression))));
}

// The column is less than, equal to or greater than one of some values.
struct Comparison {
    int orders = 0;  // none if the term is no such comparison
    Oid type = InvalidOid;
    Datum* values = nullptr;
    bool* nulls = nullptr;
    int count = 0;
};

Comparison ComparisonOf(const Node* term, const List* columns, Oid type) {
    const auto* test = As<ScalarArrayOpExpr>(term);
    const bool is_any = IsA(term, ScalarArrayOpExpr) && test->useOr;
    if (is_any) {
        term = As(make_opclause(test->opno, BOOLOID, false, As<Expr>(linitial(test->args)),
                                As<Expr>(lsecond(test->args)), InvalidOid, test->inputcollid));
    }
    const int orders = IsEquality(As<Expr>(term)) ? pg::kEqual
                       : IsOnAxis(type)           ? pg::OrdersAccepted(term)
                                                  : 0;
    for (int side = 0; side < (is_any ? 1 : 2) && (is_any ? orders == pg::kEqual : orders != 0); ++side) {
        const List* operands = As<OpExpr>(term)->args;
        const Const* value = IsAmongColumns(list_nth(operands, side), columns)
                                 ? ConstantValue(list_nth(operands, 1 - side))
                                 : nullptr;
        if (value == nullptr) {
            continue;
        }
        Comparison found{side == 0 ? orders : pg::MirroredOrders(orders), getBaseType(value->consttype),
                         pg::New(value->constvalue), pg::New(value->constisnull), 1};
        if (is_any && !value->constisnull) {
            ArrayType* array = DatumGetArrayTypeP(value->constvalue);
            int16 length = 0;
            bool is_by_value = false;
            char alignment = 0;
            get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &is_by_value, &alignment);
            deconstruct_array(array, ARR_ELEMTYPE(array), length, is_by_value, alignment, &found.values,
                              &found.nulls, &found.count);
            found.type = getBaseType(ARR_ELEMTYPE(array));
        }
        const bool fits = IsOnAxis(type) ? IsOnAxis(found.type) && IsTime(type) == IsTime(found.type)
                                         : AreEquatedAlike(type, found.type);
        return fits ? found : Comparison();
    }
    return {};
}

class ValueReader {
public:
    ValueReader(const List* columns, ValueSet& values) : columns_(columns), values_(values) {}

    // Adds the values that can pass all the terms. If it returns false, any may, and it has added only some.
    bool Read(const List* terms) {
        Range range{-INFINITY, INFINITY};
        for (const Node* term : Each(terms)) {
            if (is_orclause(term) && ReadEach(As<BoolExpr>(term)->args)) {
                return true;
            }
            const Comparison comparison =
                pg::Call([&] { return ComparisonOf(term, columns_, values_.type()); });
            if (comparison.orders == pg::kEqual && AddPoints(comparison)) {
                return true;
            }
            if (comparison.orders != 0 && comparison.orders != pg::kEqual && !comparison.nulls[0]) {
                const Range near = RangeOf(comparison, 0);
                range.low = (comparison.orders & pg::kLess) != 0 ? range.low : std::max(range.low, near.low);
                range.high =
                    (comparison.orders & pg::kGreater) != 0 ? range.high : std::min(range.high, near.high);
            }
        }
        const bool is_bounded = std::isfinite(range.low) || std::isfinite(range.high);
        if (is_bounded && range.low <= range.high) {
            values_.AddRange(range);
        }
        return is_bounded;
    }

private:
    bool ReadEach(const List* ways) {
        pg::Call(check_stack_depth);
        bool is_bounded = true;
        for (const Node* way : Each(ways)) {
            is_bounded = is_bounded && Read(pg::Call([&] { return TermsOf(way); }));
        }
        return is_bounded;
    }

    // Where on the axis the column's equals of a value lie.
    Range RangeOf(const Comparison& comparison, int number) const {
        const double point = pg::Call([&] { return ToAxis(comparison.type, comparison.values[number]); });
        const bool crosses_zones = (comparison.type == TIMESTAMPTZOID) != (values_.type() == TIMESTAMPTZOID);
        const double slack = crosses_zones ? 8.0 * USECS_PER_DAY : 0;  // a zone can be a week from UTC
        return std::isfinite(point) ? Range{point - slack, point + slack} : Range{-INFINITY, INFINITY};
    }

    bool AddPoints(const Comparison& comparison) {
        for (int i = 0; i < comparison.count; ++i) {
            host::PollInterrupts();
            if (comparison.nulls[i]) {
                continue;
            }
            if (!IsOnAxis(values_.type())) {
                pg::Call([&] { values_.Add({comparison.values[i], false}); });
            } else if (const Range near = RangeOf(comparison, i); std::isfinite(near.low)) {
                values_.AddRange(near);
            } else {
                return false;
            }
        }
        return true;
    }

    const List* columns_;
    ValueSet& values_;
};

}  // namespace

ValueSet PassingValues(const Query* query, int entry, AttrNumber column, Oid type) {
    const List* terms = pg::Call([&] { return TermsIn(As(query->jointree)); });
    const List* columns =
        pg::Call([&] { return EqualColumns(makeVar(entry, column, type, -1, InvalidOid, 0), terms); });
    ValueSet found(type);
    if (!ValueReader(columns, found).Read(terms)) {
        found.AddEverything();
    }
    // This allows for rounding on the axis.
    ValueSet padded(type);
    padded.AddNear(found, 1, 0);
    return padded;
}

}  // namespace acer
