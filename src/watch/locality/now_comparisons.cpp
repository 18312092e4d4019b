#include "watch/locality/now_comparisons.h"

#include <cmath>

#include "expr/distance.h"
#include "expr/time_units.h"
#include "lowered/markers.h"
#include "pg/trees/query_tree.h"
#include "rules/run/groundability.h"

extern "C" {
#include "catalog/namespace.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_coerce.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
}

namespace acer {
namespace {

bool IsNow(const void* node) {
    if (IsA(node, SQLValueFunction)) {
        return IsTime(As<SQLValueFunction>(node)->type);
    }
    const Oid function = IsA(node, FuncExpr) ? As<FuncExpr>(node)->funcid : InvalidOid;
    return function == F_NOW || function == F_TRANSACTION_TIMESTAMP;
}

bool HasNow(const void* expression) {
    bool has = false;
    pg::Walk(expression, [&](Node* node) { return !(has = has || IsNow(node)); });
    return has;
}

Const* ConstantOf(const void* expression) {
    return HasNow(expression) ? nullptr : ValueOf(expression);
}

// Whether the expression is computed from now() and constants, and rises with now(), apart from daylight
// saving changes and the ends of months.
bool RisesWithNow(const void* expression) {
    check_stack_depth();
    const Expr* bare = pg::WithoutRelabel(expression);
    if (IsNow(bare)) {
        return true;
    }
    if (const Expr* time = EpochArgument(bare)) {
        return RisesWithNow(time);
    }
    const std::string_view sign = pg::BuiltinOperatorName(bare);
    if (sign == "+" || sign == "-" || sign == "*" || sign == "/") {
        const List* sides = As<OpExpr>(bare)->args;
        const int own = HasNow(linitial(sides)) || sign == "-" || sign == "/" ? 0 : 1;
        const Const* other = ConstantOf(list_nth(sides, 1 - own));
        return other != nullptr && RisesWithNow(list_nth(sides, own)) &&
               (sign == "+" || sign == "-" ||
                (IsNumber(other->consttype) && ToAxis(other->consttype, other->constvalue) > 0));
    }
    const auto* call = As<FuncExpr>(bare);
    if (!IsA(bare, FuncExpr) || call->funcid >= FirstGenbkiObjectId || !IsOnAxis(call->funcresulttype)) {
        return false;
    }
    constexpr std::string_view kRising[] = {"ceil",  "date",  "date_bin", "date_trunc",
                                            "floor", "round", "timezone", "trunc"};
    bool rises = call->funcformat == COERCE_IMPLICIT_CAST || call->funcformat == COERCE_EXPLICIT_CAST ||
                 std::ranges::count(kRising, std::string_view(get_func_name(call->funcid))) > 0;
    int varying = 0;
    for (const Node* argument : Each(call->args)) {
        varying += HasNow(argument) ? 1 : 0;
        rises = rises && (HasNow(argument) ? RisesWithNow(argument) : ConstantOf(argument) != nullptr);
    }
    return rises && varying == 1;
}

Expr* CastTo(Oid type, int32 typmod, const Expr* value) {
    return As<Expr>(coerce_to_target_type(nullptr, As(pg::Copy(value)), pg::TypeOf(value), type, typmod,
                                          COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1));
}

// Fills in what is compared, if the comparison has a form that is known.
bool TakeSides(Wait& wait, const Expr* moment, const Expr* reading) {
    const Oid moment_type = pg::BaseTypeOf(moment);
    wait.type = pg::BaseTypeOf(reading);
    if (HasNow(moment) || !RisesWithNow(reading) || !IsOnAxis(moment_type) || !IsOnAxis(wait.type) ||
        IsTime(moment_type) != IsTime(wait.type)) {
        return false;
    }
    wait.moment = As<Expr>(moment);
    wait.reading = pg::Rebuild(reading, [](Node* node) { return WithNowAs(node, NowParameter()); });
    // The server compares such times as instants.
    if (moment_type == TIMESTAMPTZOID) {
        wait.type = TIMESTAMPTZOID;
        wait.reading = CastTo(TIMESTAMPTZOID, -1, wait.reading);
    }
    return true;
}

// For now() - ts > limit, and its like.
bool TakeDifference(Wait& wait, const void* difference, const void* other) {
    const Const* limit = HasNow(difference) ? ConstantOf(other) : nullptr;
    const std::optional<Distance> distance = limit != nullptr ? ReadDistance(difference) : std::nullopt;
    if (!distance || distance->error != 0 || distance->absolute || !IsClockType(limit->consttype)) {
        return false;
    }
    const bool counts_up = TakeSides(wait, distance->lesser, distance->greater);
    if (!counts_up && !TakeSides(wait, distance->greater, distance->lesser)) {
        return false;
    }
    const double length = ToAxis(limit->consttype, limit->constvalue) * distance->unit * AxisUnit(wait.type);
    wait.shift = (counts_up ? 1 : -1) * (IsTime(wait.type) ? std::round(length) : length);
    return std::isfinite(length);
}

// For now() - ts > timeout and ts < now() - timeout, where each row has its own timeout. Returns the time
// from the rows, or null if the comparison has no such form.
const Expr* TakeMovingSide(Wait& wait, const Expr* moment, const Expr* moving) {
    const Expr* seconds_of = EpochArgument(Uncast(moving));
    const Expr* sum = seconds_of != nullptr ? seconds_of : moving;
    const List* subtracted = OperandsOf(sum, "-");
    const List* operands = subtracted != NIL ? subtracted : OperandsOf(sum, "+");
    if (list_length(operands) != 2 || HasNow(list_make2(As(moment), lsecond(operands))) ||
        contain_volatile_functions(As(wait.comparison))) {
        return nullptr;
    }
    const Expr* converted =
        ArgumentOf(As<Expr>(linitial(operands)), {F_TIMESTAMPTZ_TIMESTAMP, F_TIMESTAMP_TIMESTAMPTZ});
    const Expr* now = converted != nullptr ? converted : As<Expr>(linitial(operands));
    auto* operand = As<Expr>(lsecond(operands));
    const bool is_lag = pg::TypeOf(operand) == INTERVALOID && seconds_of == nullptr;
    const Oid moment_type = pg::BaseTypeOf(moment);
    if (!IsNow(now) || pg::TypeOf(now) == DATEOID || exprTypmod(As(now)) >= 0 || !IsClockType(moment_type) ||
        IsTime(moment_type) != is_lag || (!is_lag && pg::TypeOf(sum) != INTERVALOID)) {
        return nullptr;
    }
    wait.type = TIMESTAMPTZOID;
    wait.moment = As<Expr>(moment);
    wait.reading = NowParameter();
    wait.moving_side = As<Expr>(moving);
    wait.lag = is_lag ? operand : nullptr;
    wait.is_local = converted != nullptr || pg::TypeOf(now) == TIMESTAMPOID;
    return is_lag ? moment : operand;
}

// The expression of a subquery such as (SELECT now() - INTERVAL '1 hour'); otherwise null.
Expr* NowInSubquery(Node* node) {
    if (!IsA(node, SubLink) || As<SubLink>(node)->subLinkType != EXPR_SUBLINK) {
        return nullptr;
    }
    const auto* query = As<Query>(As<SubLink>(node)->subselect);
    Expr* value = linitial_node(TargetEntry, query->targetList)->expr;
    const bool is_plain = query->rtable == NIL && query->cteList == NIL &&
                          query->jointree->quals == nullptr && query->havingQual == nullptr &&
                          query->groupingSets == NIL && query->limitCount == nullptr &&
                          query->limitOffset == nullptr;
    return is_plain && !query->hasSubLinks && RisesWithNow(value) ? pg::Copy(value) : nullptr;
}

// Replaces age(a, b) by the difference of the two local times, if it is compared with a limit that is less
// than the shortest month. Within that month the two are equal, and past it both exceed the limit.
void ReplaceAge(ListCell* side, const void* other) {
    const auto* call = As<FuncExpr>(lfirst(side));
    const bool is_age = IsA(call, FuncExpr) && (call->funcid == F_AGE_TIMESTAMPTZ_TIMESTAMPTZ ||
                                                call->funcid == F_AGE_TIMESTAMP_TIMESTAMP);
    const Const* limit = is_age && HasNow(call) ? ConstantOf(other) : nullptr;
    if (limit != nullptr && limit->consttype == INTERVALOID &&
        std::abs(ToAxis(INTERVALOID, limit->constvalue)) < 27.0 * USECS_PER_DAY) {
        const auto local = [&](int argument) {
            return CastTo(TIMESTAMPOID, -1, As<Expr>(list_nth(call->args, argument)));
        };
        Expr* difference = make_opclause(
            OpernameGetOprid(list_make2(makeString(pstrdup("pg_catalog")), makeString(pstrdup("-"))),
                             TIMESTAMPOID, TIMESTAMPOID),
            INTERVALOID, false, local(0), local(1), InvalidOid, InvalidOid);
        set_opfuncid(As<OpExpr>(difference));
        lfirst(side) = difference;
    }
}

// Rewrites the comparisons into forms that mean the same, and that the rest of this file knows.
void Normalize(const void* tree) {
    pg::Walk(tree, [](Node* node) {
        if (pg::OrdersAccepted(node) != 0) {
            List*& sides = As<OpExpr>(node)->args;
            if (ContainsDeep(sides, [](Node* part, int) { return NowInSubquery(part) != nullptr; })) {
                sides = pg::Rebuild(sides, NowInSubquery);
            }
            ReplaceAge(list_nth_cell(sides, 0), lsecond(sides));
            ReplaceAge(list_nth_cell(sides, 1), linitial(sides));
        }
        return true;
    });
}

// Finds the comparisons with now() in one query level.
class ComparisonFinder {
public:
    explicit ComparisonFinder(const Wait& level)
        : level_(level), query_(level.query), is_pattern_(PatternOf(level.query) != nullptr) {}

    List* Find() {
        Normalize(list_make2(query_->jointree, query_->havingQual));
        // The server matches the copies of a GROUP BY key by equal(), which editing now() would break.
        if (!HasNow(list_make3(query_->jointree, query_->targetList, query_->havingQual)) || HasNow(Keys())) {
            return NIL;
        }
        Search(query_->jointree, false);
        Search(list_make2(query_->targetList, query_->havingQual), IsGrouped(query_));
        return waits_;
    }

private:
    List* Keys() const { return get_sortgrouplist_exprs(query_->groupClause, query_->targetList); }

    void Search(const void* tree, bool is_grouped) {
        pg::Walk(tree, [&](Node* node) {
            if (is_grouped && IsA(node, Aggref)) {
                Search(list_make2(As<Aggref>(node)->args, As<Aggref>(node)->aggfilter), false);
                return false;
            }
            return pg::OrdersAccepted(node) == 0 || !Add(As<OpExpr>(node), is_grouped);
        });
    }

    bool Add(OpExpr* comparison, bool is_grouped) {
        for (int side = 0; side < 2; ++side) {
            const auto* one = As<Expr>(list_nth(comparison->args, side));
            const auto* other = As<Expr>(list_nth(comparison->args, 1 - side));
            Wait wait = level_;
            wait.comparison = comparison;
            const Expr* time = nullptr;
            if (TakeSides(wait, one, other)) {
                wait.expires = (pg::OrdersAccepted(comparison) & ~pg::kEqual) ==
                                   (side == 0 ? pg::kGreater : pg::kLess) &&
                               list_member_ptr(TermsOf(query_->jointree->quals), comparison) &&
                               !checkExprHasSubLink(As(comparison));
            } else if (!TakeDifference(wait, one, other)) {
                time = TakeMovingSide(wait, one, other);
                if (time == nullptr) {
                    continue;
                }
            }
            time = time != nullptr ? time : wait.moment;
            wait.marks = !is_grouped ? MarksOfRow(time) : is_pattern_ ? MarksOfMatch(time) : MarksOfGroup();
            waits_ = lappend(waits_, pg::New(wait));
            return true;
        }
        return false;
    }

    // The columns that the query reads from the same entry as `column`, each as a Var modelled on `column`.
    List* SiblingsOf(const Var* column) const {
        List* siblings = NIL;
        Bitmapset* seen = nullptr;
        WalkDeep(query_, [&](Node* node, int level) {
            const auto* other = As<Var>(node);
            if (IsA(node, Var) && static_cast<int>(other->varlevelsup) == level - 1 &&
                other->varno == column->varno && other->varattno > 0 &&
                !bms_is_member(other->varattno, seen)) {
                seen = bms_add_member(seen, other->varattno);
                Var* sibling = pg::Copy(column);
                sibling->varlevelsup = 0;
                sibling->varattno = sibling->varattnosyn = other->varattno;
                sibling->varnosyn = column->varno;
                sibling->vartype = other->vartype;
                sibling->vartypmod = other->vartypmod;
                sibling->varcollid = other->varcollid;
                siblings = lappend(siblings, sibling);
            }
            return true;
        });
        return siblings;
    }

    // All the marks are of one entry: other columns would keep the planner from pushing the qual down.
    List* MarksOfRow(const Expr* moment) const {
        const Var* first = nullptr;
        WalkDeep(moment, [&](Node* node, int level) {
            const bool is_own = IsA(node, Var) && static_cast<int>(As<Var>(node)->varlevelsup) == level;
            first = first == nullptr && is_own ? As<Var>(node) : first;
            return first == nullptr;
        });
        const List* columns = first != nullptr   ? SiblingsOf(first)
                              : IsA(moment, Var) ? list_make1(As(moment))
                                                 : NIL;
        return MarksFrom(columns);
    }

    List* MarksOfGroup() const { return MarksFrom(query_->groupingSets == NIL ? Keys() : NIL); }

    List* MarksOfMatch(const Expr* moment) const {
        const Node* first = nullptr;
        pg::Walk(moment, [&](Node* node) {
            const bool is_column = MarkerOf(node) == Marker::kPick && IsA(ReadPick(node).value, Var);
            first = first == nullptr && is_column ? node : first;
            return first == nullptr;
        });
        List* marks = first != nullptr ? MarksFrom(SiblingsOf(As<Var>(ReadPick(first).value))) : NIL;
        for (Mark* mark : Each<Mark>(marks)) {
            Pick pick = ReadPick(first);
            pick.value = mark->value;
            mark->value = MakePick(pick);
        }
        return marks;
    }

    static List* MarksFrom(const List* values) {
        List* marks = NIL;
        for (Expr* value : Each<Expr>(values)) {
            marks = lappend(marks, pg::New(Mark{value, value}));
        }
        return marks;
    }

    const Wait& level_;
    Query* query_;
    bool is_pattern_;
    List* waits_ = NIL;
};

}  // namespace

List* FindNowComparisons(const Wait& level) {
    return ComparisonFinder(level).Find();
}

Expr* NowParameter() {
    Param* parameter = makeNode(Param);
    parameter->paramkind = PARAM_EXTERN;
    parameter->paramid = 1;
    parameter->paramtype = TIMESTAMPTZOID;
    parameter->paramtypmod = parameter->location = -1;
    return As<Expr>(parameter);
}

Expr* WithNowAs(const Node* node, const Expr* now) {
    return IsNow(node) ? CastTo(pg::TypeOf(node), exprTypmod(node), now) : nullptr;
}

}  // namespace acer
