#include "watch/locality/open_gaps.h"

#include "expr/operators.h"
#include "expr/time_units.h"
#include "pg/runtime/guard.h"
#include "pg/runtime/memory.h"
#include "pg/trees/query_tree.h"
#include "query/analysis/analysis.h"
#include "query/analysis/time_limits.h"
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

// Whether the rows of the match determine the value, so that it can be noted as a time to wake.
bool IsFixedByMatch(const void* expression) {
    bool is_fixed = true;
    pg::Walk(expression, [&](Node* node) {
        const Marker marker = MarkerOf(node);
        return is_fixed &= !IsA(node, SubLink) && !IsA(node, Param) && !IsA(node, SQLValueFunction) &&
                           !(IsA(node, FuncExpr) && As<FuncExpr>(node)->args == NIL) &&
                           marker != Marker::kOver && (marker != Marker::kPick || ReadPick(node).shift == 0);
    });
    return is_fixed;
}

Expr* Calculate(Oid function, Expr* left, double right) {
    return As<Expr>(makeFuncExpr(function, FLOAT8OID, list_make2(left, MakeDouble(right)), InvalidOid,
                                 InvalidOid, COERCE_EXPLICIT_CALL));
}

Expr* LastTimeOf(const TimeLimit& limit) {
    Expr* last = LastTime(limit.base, limit.shift, limit.is_included);
    if (limit.amount != nullptr) {
        lsecond(As<FuncExpr>(last)->args) = Calculate(
            F_FLOAT8PL, Calculate(F_FLOAT8MUL, LastTime(limit.amount, 0, true), limit.scale), limit.shift);
    }
    return last;
}

// A limit that can fail is computed only where the terms ahead of it hold. Where one does not, no row can
// come.
Expr* GuardedLastTimeOf(const TimeLimit& limit, const List* guards) {
    const TimeLimit folded = limit.Folded();
    if (guards == NIL || CannotFail(As<Expr>(list_make2(folded.base, folded.amount)))) {
        return LastTimeOf(limit);
    }
    Expr* last = LastTimeOf(limit);
    for (int i = list_length(guards) - 1; i >= 0; --i) {
        auto* guarded = As<CaseExpr>(pg::NullUnless(pg::Copy(As<Expr>(list_nth(guards, i))), last));
        guarded->defresult = As<Expr>(MakeDouble(-INFINITY));
        last = As<Expr>(guarded);
    }
    return last;
}

bool ReadsOwnRow(const Term& term) {
    return std::ranges::any_of(term.references.rows, [&](const RowReference& row) {
        return row.anchor == RowReference::Anchor::kCurrent || row.variables[term.evaluation.variable];
    });
}

OpenGap* GapOf(const Wait& wait, const Analysis& analysis, VariableId variable) {
    MinMaxExpr* least = makeNode(MinMaxExpr);
    least->minmaxtype = FLOAT8OID;
    least->op = IS_LEAST;
    least->location = -1;
    if (!analysis.windows.empty() && analysis.windows[0].has_width()) {
        least->args = list_make1(EndOfWindow(wait, analysis.windows[0].width()));
    }
    List* guards = NIL;
    for (const Term& term : analysis.terms) {
        if (term.evaluation.variable != variable) {
            continue;
        }
        for (const TimeLimit* limit :
             Each<TimeLimit>(TimeLimitsOf(term.expression, term.evaluation, variable, wait.time))) {
            if (limit->is_upper && std::isfinite(limit->shift) &&
                IsFixedByMatch(list_make2(limit->base, limit->amount))) {
                least->args = lappend(least->args, GuardedLastTimeOf(*limit, guards));
            }
        }
        if (!ReadsOwnRow(term) && term.references.labels.empty() && IsFixedByMatch(term.expression)) {
            guards = lappend(guards, term.expression);
        }
    }
    const Variable& negated = analysis.pattern().variables[variable];
    if (least->args == NIL) {
        ereport(
            ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("a watch cannot tell how long to wait for NOT %s", negated.label.c_str()),
            errdetail("The bound on its time has a subquery, an aggregate, PREV, NEXT or the current time."),
            errhint("Add WITHIN, or bound it by the columns of matched rows and by constants."));
    }
    return pg::New(OpenGap{pstrdup(negated.name.c_str()), As<Expr>(least)});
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
    if (!analysis.looks_after_match || analysis.order_by.empty() || analysis.order_by[0].descending) {
        return nullptr;
    }
    return pg::Call([&] {
        Wait* wait = pg::New(level);
        wait->time = pg::WithoutRelabel(analysis.order_by[0].value);
        wait->type = pg::BaseTypeOf(wait->time);
        wait->marks = MarksOf(clause);
        for (const VariableId variable : Members(analysis.plan.shape.trailing_nots)) {
            wait->gaps = lappend(wait->gaps, GapOf(*wait, analysis, variable));
        }
        return wait;
    });
}

}  // namespace acer
