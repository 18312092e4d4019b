#include "watch/locality/open_gaps.h"

#include "expr/distance.h"
#include "expr/time_units.h"
#include "pg/runtime/guard.h"
#include "pg/runtime/memory.h"
#include "pg/trees/query_tree.h"
#include "query/analysis/analysis.h"
#include "rules/run/pattern_extent.h"

extern "C" {
#include "parser/parse_oper.h"
#include "utils/fmgroids.h"
}

// The functions of this namespace may raise a server error.
namespace acer {
namespace {

Expr* OfFirstRow(const Expr* value) {
    return MakePick({.value = pg::Copy(value), .anchor = Pick::Anchor::kFirst});
}

Const* MakeDouble(double value) {
    return makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8), Float8GetDatum(value), false,
                     FLOAT8PASSBYVAL);
}

Expr* LastTime(const void* limit, double shift, bool is_included) {
    return CallInternal(
        "_last_time", FLOAT8OID,
        list_make3(pg::Copy(As(limit)), MakeDouble(shift), makeBoolConst(is_included, false)));
}

Expr* EndOfWindow(const Wait& wait, const Const* width) {
    Expr* first = OfFirstRow(wait.time);
    // The + operators of these types could overflow, or wrap at midnight, so the sum is taken on the axis.
    if (IsInteger(wait.type) || wait.type == TIMEOID || wait.type == TIMETZOID) {
        return LastTime(first, ToAxis(width->consttype, width->constvalue), true);
    }
    return LastTime(make_op(make_parsestate(nullptr),
                            list_make2(makeString(pstrdup("pg_catalog")), makeString(pstrdup("+"))),
                            As(first), As(pg::Copy(width)), nullptr, -1),
                    0, true);
}

// Reads the terms of one negated variable.
class BoundReader {
public:
    BoundReader(const Wait& wait, const EvaluationContext& evaluation)
        : wait_(wait), evaluation_(evaluation) {}

    // The last time that the condition allows; null if it sets none.
    Expr* Read(const Expr* condition) const {
        const int orders = pg::OrdersAccepted(condition);
        for (int side = 0; side < 2 && orders != 0; ++side) {
            const List* sides = As<OpExpr>(condition)->args;
            const bool is_at_most = (orders & (side == 0 ? pg::kGreater : pg::kLess)) == 0;
            if (Expr* last = is_at_most ? ReadAtMost(list_nth(sides, side), list_nth(sides, 1 - side),
                                                     (orders & pg::kEqual) != 0)
                                        : nullptr) {
                return last;
            }
        }
        return nullptr;
    }

private:
    Expr* ReadAtMost(const void* small, const void* big, bool is_included) const {
        if (IsOwnTime(small)) {
            return IsLimit(big) ? LastTime(big, 0, is_included) : nullptr;
        }
        const std::optional<Distance> distance = ReadDistance(small);
        if (!distance || distance->error != 0 || !IsOwnTime(distance->greater) ||
            !IsLimit(distance->lesser) || !IsFixedByMatch(big) || !IsClockType(pg::BaseTypeOf(big))) {
            return nullptr;
        }
        // lesser + big * unit
        const Oid lesser_type = pg::BaseTypeOf(distance->lesser);
        const bool counts_days = wait_.type == DATEOID && lesser_type == DATEOID;
        Const* unit = MakeDouble(distance->unit * (counts_days ? USECS_PER_DAY : 1));
        Expr* last = LastTime(distance->lesser, 0, is_included);
        lsecond(As<FuncExpr>(last)->args) =
            makeFuncExpr(F_FLOAT8MUL, FLOAT8OID, list_make2(LastTime(big, 0, true), unit), InvalidOid,
                         InvalidOid, COERCE_EXPLICIT_CALL);
        return last;
    }

    bool IsOwnRow(const void* pick) const {
        return RowReferenceOf(ReadPick(pick), evaluation_).anchor == RowReference::Anchor::kCurrent;
    }

    bool IsOwnTime(const void* expression) const {
        const Expr* bare = Uncast(expression);
        return MarkerOf(bare) == Marker::kPick && IsOwnRow(bare) && ReadPick(bare).shift == 0 &&
               equal(pg::WithoutRelabel(ReadPick(bare).value), wait_.time);
    }

    // Whether the rows already in the match determine the expression's value.
    bool IsFixedByMatch(const void* expression) const {
        bool is_fixed = true;
        pg::Walk(expression, [&](Node* node) {
            const Marker marker = MarkerOf(node);
            is_fixed &= !IsA(node, SubLink) && !IsA(node, Param) && !IsA(node, SQLValueFunction) &&
                        !(IsA(node, FuncExpr) && As<FuncExpr>(node)->args == NIL) &&
                        marker != Marker::kOver &&
                        (marker != Marker::kPick || (!IsOwnRow(node) && ReadPick(node).shift == 0));
            return is_fixed;
        });
        return is_fixed;
    }

    bool IsLimit(const void* expression) const {
        const Oid type = pg::BaseTypeOf(expression);
        const bool are_local =
            IsTime(type) && IsTime(wait_.type) && type != TIMESTAMPTZOID && wait_.type != TIMESTAMPTZOID;
        return (type == wait_.type || are_local || (IsNumber(type) && IsNumber(wait_.type))) &&
               IsFixedByMatch(expression);
    }

    const Wait& wait_;
    const EvaluationContext& evaluation_;
};

OpenGap* GapOf(const Wait& wait, const Analysis& analysis, VariableId variable) {
    MinMaxExpr* least = makeNode(MinMaxExpr);
    least->minmaxtype = FLOAT8OID;
    least->op = IS_LEAST;
    least->location = -1;
    least->args = list_make1(EndOfWindow(wait, analysis.windows[0].width()));
    for (const Term& term : analysis.terms) {
        if (term.evaluation.variable != variable) {
            continue;
        }
        for (const Expr* condition : Each<Expr>(make_ands_implicit(term.expression))) {
            Expr* last = BoundReader(wait, term.evaluation).Read(condition);
            least->args = last != nullptr ? lappend(least->args, last) : least->args;
        }
    }
    return pg::New(OpenGap{pstrdup(analysis.pattern().variables[variable].name.c_str()), As<Expr>(least)});
}

// The first row's value of each column that the pattern reads.
List* MarksOf(const SimplifiedPattern& clause) {
    List* columns = NIL;
    pg::Walk(list_make2(clause.recognize, clause.outputs), [&](Node* node) {
        if (IsA(node, Var) && As<Var>(node)->varlevelsup == 0 && As<Var>(node)->varattno > 0) {
            pg::Intern(&columns, node);
        }
        return true;
    });
    List* marks = NIL;
    for (const Expr* column : Each<Expr>(columns)) {
        marks = lappend(marks, pg::New(Mark{OfFirstRow(column), column}));
    }
    return marks;
}

}  // namespace

Wait* FindOpenGaps(const Wait& level) {
    const SimplifiedPattern clause = pg::Call([&] { return SimplifiedPatternOf(level.query); });
    if (clause.recognize == nullptr) {
        return nullptr;
    }
    const pg::MemoryScope scope(CurrentMemoryContext);
    const Analysis analysis(clause.recognize, clause.outputs);
    // In descending order, what follows a match is already past.
    if (!analysis.looks_after_match || analysis.windows.empty() || !analysis.windows[0].has_width() ||
        analysis.order_by[0].descending) {
        return nullptr;
    }
    return pg::Call([&] {
        Wait* wait = pg::New(level);
        wait->time = analysis.windows[0].time();
        wait->type = pg::BaseTypeOf(wait->time);
        wait->marks = MarksOf(clause);
        const std::vector<PatternNode>& steps = analysis.pattern().root.children;
        for (auto step = steps.rbegin(); step != steps.rend() && IsNullable(*step); ++step) {
            if (step->kind == PatternNode::Kind::kNegation) {
                wait->gaps = lappend(wait->gaps, GapOf(*wait, analysis, step->variable));
            }
        }
        return wait;
    });
}

}  // namespace acer
