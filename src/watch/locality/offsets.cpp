#include "watch/locality/offsets.h"

#include <cmath>

#include "expr/distance.h"
#include "expr/operators.h"
#include "expr/time_units.h"
#include "lowered/markers.h"
#include "pg/trees/nodes.h"
#include "rules/storage/hypertables.h"

extern "C" {
#include "parser/parsetree.h"
#include "parser/scansup.h"
#include "pgtime.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
}

namespace acer {
namespace {

constexpr double kDay = USECS_PER_DAY;
// No zone is further from UTC, and no clock has been moved further.
constexpr double kAnyZone = 26.0 * USECS_PER_HOUR;

double ZoneSlack() {
    long offset = 0;
    return pg_get_timezone_offset(session_timezone, &offset)
               ? std::abs(static_cast<double>(offset)) * USECS_PER_SEC
               : kAnyZone;
}

// How far apart two times of these types can lie, and be equal.
double SlackBetween(Oid left, Oid right) {
    return (left == TIMESTAMPTZOID) != (right == TIMESTAMPTZOID) ? ZoneSlack() : 0;
}

// The length of date_trunc's unit. Not finite if unknown.
double UnitLength(const void* expression) {
    const Const* name = ValueOf(expression);
    const char* written = name != nullptr ? TextDatumGetCString(name->constvalue) : "";
    int unit = 0;
    if (DecodeUnits(0, downcase_truncate_identifier(written, static_cast<int>(strlen(written)), false),
                    &unit) != UNITS) {
        return NAN;
    }
    constexpr std::pair<int, double> kLengths[] = {
        {DTK_MICROSEC, 1},           {DTK_MILLISEC, 1000},
        {DTK_SECOND, USECS_PER_SEC}, {DTK_MINUTE, USECS_PER_MINUTE},
        {DTK_HOUR, USECS_PER_HOUR},  {DTK_DAY, kDay},
        {DTK_WEEK, 7 * kDay},        {DTK_MONTH, 31 * kDay},
        {DTK_QUARTER, 92 * kDay},    {DTK_YEAR, 366 * kDay}};
    const auto* found = std::ranges::find(kLengths, unit, &std::pair<int, double>::first);
    return found != std::end(kLengths) ? found->second : NAN;
}

// The Offset of an expression e, given that `inner` lies within `distance` of e times `factor`.
std::optional<Offset> Moved(const void* inner, const QueryLevel& level, double distance, double factor = 1) {
    std::optional<Offset> offset = IsOnAxis(pg::BaseTypeOf(inner)) ? OffsetOf(inner, level) : std::nullopt;
    if (!offset || !std::isfinite(distance) || !std::isnormal(offset->scale * factor)) {
        return std::nullopt;
    }
    offset->radius += distance * offset->scale;
    offset->back += distance * offset->scale;
    offset->scale *= factor;
    return offset;
}

// Moved(), for an expression that rounds `inner` down, and so exceeds it by at most `slack`.
std::optional<Offset> RoundedDown(const void* inner, const QueryLevel& level, double distance,
                                  double slack = 0, double factor = 1) {
    std::optional<Offset> offset = Moved(inner, level, distance, factor);
    if (offset) {
        offset->back -= (distance - slack) * offset->scale / factor;
    }
    return offset;
}

std::optional<Offset> OfColumn(const Var* column, const QueryLevel& level) {
    const QueryLevel* home = level.Above(column->varlevelsup);
    if (column->varattno <= 0 || !IsDeterministic(column->varcollid)) {
        return std::nullopt;
    }
    const RangeTblEntry* entry = rt_fetch(column->varno, home->query->rtable);
    if (entry->rtekind == RTE_JOIN) {
        return OffsetOf(list_nth(entry->joinaliasvars, column->varattno - 1), *home);
    }
    return Offset{{home->query, static_cast<int>(column->varno), column->varattno}};
}

std::optional<Offset> OfAggregate(const Aggref* call, const QueryLevel& level) {
    if (call->agglevelsup != 0) {
        return std::nullopt;
    }
    if (MarkerOf(call) == Marker::kPick) {
        const Pick pick = ReadPick(call);
        const bool has_row = level.pattern != nullptr && level.pattern->AlwaysHasRow(pick);
        std::optional<Offset> offset = has_row ? OffsetOf(pick.value, level) : std::nullopt;
        if (offset) {
            offset->is_earliest = level.pattern->IsEarliest(pick);
        }
        return offset;
    }
    const std::string_view name = call->aggfnoid < FirstGenbkiObjectId ? get_func_name(call->aggfnoid) : "";
    const bool is_extreme = (name == "min" || name == "max") && call->aggfilter == nullptr;
    return is_extreme ? OffsetOf(linitial_node(TargetEntry, call->args)->expr, level) : std::nullopt;
}

// The x of an expression that gives extract(epoch FROM x) / n rounded, times n; else null.
const Expr* EpochBucketOf(const Expr* expression, double* seconds) {
    const auto bare = [](const void* value) {
        const Expr* inner = Uncast(value);
        const Expr* converted =
            ArgumentOf(inner, {F_FLOAT8_NUMERIC, F_FLOAT8_INT8, F_INT8_NUMERIC, F_INT8_FLOAT8});
        return converted != nullptr ? Uncast(converted) : inner;
    };
    const List* product = OperandsOf(bare(expression), "*");
    if (product == NIL) {
        return nullptr;
    }
    const Expr* floored = ArgumentOf(bare(linitial(product)),
                                     {F_FLOOR_FLOAT8, F_FLOOR_NUMERIC, F_ROUND_FLOAT8, F_ROUND_NUMERIC});
    const List* quotient = OperandsOf(bare(floored != nullptr ? floored : linitial(product)), "/");
    const auto number = [](const void* value) {
        const Const* constant = ValueOf(value);
        return constant != nullptr && IsOnAxis(constant->consttype)
                   ? ToAxis(constant->consttype, constant->constvalue)
                   : NAN;
    };
    *seconds = number(lsecond(product));
    return quotient != NIL && number(lsecond(quotient)) == *seconds ? EpochArgument(bare(linitial(quotient)))
                                                                    : nullptr;
}

// For TimescaleDB's time_bucket(width, time, ...). Whatever its origin or offset, a bucket holds its time.
std::optional<Offset> OfTimeBucket(const FuncExpr* call, const QueryLevel& level) {
    const Oid type = call->funcresulttype;
    if (!IsOnAxis(type) || IsA(lsecond(call->args), NamedArgExpr) ||
        pg::TypeOf(lsecond(call->args)) != type) {
        return std::nullopt;
    }
    bool has_zone = false;
    for (const Node* argument : Each(list_copy_tail(call->args, 2))) {
        const void* value = IsA(argument, NamedArgExpr) ? As(As<NamedArgExpr>(argument)->arg) : argument;
        if (ValueOf(value) == nullptr) {
            return std::nullopt;
        }
        has_zone |= pg::TypeOf(value) == TEXTOID;
    }
    const double width = MostMoved(IsTime(type) ? TIMESTAMPOID : type, ValueOf(linitial(call->args)));
    // An offset is taken off and added again, and months differ in length.
    constexpr double kAnyMonthEnd = 4.0 * USECS_PER_DAY;
    const double slack = (has_zone ? kAnyZone : 0) +
                         (list_length(call->args) > (has_zone ? 3 : 2) && IsTime(type) ? kAnyMonthEnd : 0);
    return RoundedDown(lsecond(call->args), level, width + slack, slack);
}

std::optional<Offset> OfCall(const FuncExpr* call, const QueryLevel& level) {
    if (IsTimeBucket(call->funcid)) {
        return OfTimeBucket(call, level);
    }
    const Oid type = call->funcresulttype;
    if (call->funcid >= FirstGenbkiObjectId || call->args == NIL || !IsOnAxis(type)) {
        return std::nullopt;
    }
    const std::string_view name = get_func_name(call->funcid);
    const void* first = linitial(call->args);
    const Oid first_type = pg::BaseTypeOf(first);
    if (name == "date_trunc") {
        const double length = UnitLength(first);
        const double slack = type != TIMESTAMPTZOID || length < kDay ? 0
                             : list_length(call->args) == 3          ? kAnyZone
                                                                     : ZoneSlack();
        const bool has_zone = list_length(call->args) == 2 || ValueOf(lthird(call->args)) != nullptr;
        return has_zone ? RoundedDown(lsecond(call->args), level, length + slack) : std::nullopt;
    }
    if (name == "date_bin" && ValueOf(lthird(call->args)) != nullptr) {
        return RoundedDown(lsecond(call->args), level, MostMoved(TIMESTAMPOID, ValueOf(first)));
    }
    if (double seconds = 0; call->funcid == F_TO_TIMESTAMP_FLOAT8) {
        const Expr* time = EpochBucketOf(As<Expr>(first), &seconds);
        return time != nullptr ? Moved(time, level, (2 * std::abs(seconds) + 2) * USECS_PER_SEC)
                               : std::nullopt;
    }
    if (name == "timezone" && first_type == TEXTOID && ValueOf(first) != nullptr) {
        return Moved(lsecond(call->args), level, kAnyZone);
    }
    const bool is_cast = call->funcformat == COERCE_IMPLICIT_CAST ||
                         call->funcformat == COERCE_EXPLICIT_CAST || name == "date";
    const bool rounds = list_length(call->args) == 1 &&
                        (name == "floor" || name == "ceil" || name == "round" || name == "trunc");
    if (!(is_cast || rounds) || IsTime(type) != IsTime(first_type)) {
        return std::nullopt;
    }
    const bool is_exact = is_cast && list_length(call->args) == 1 && HasIntegerUnits(first_type) &&
                          type != FLOAT8OID && type != DATEOID;
    // A numeric's typmod can round to tens and more.
    const double rounding = is_exact                       ? 0
                            : list_length(call->args) == 1 ? AxisUnit(type)
                            : IsTime(type)                 ? USECS_PER_SEC
                                                           : NAN;
    const double slack = SlackBetween(type, first_type);
    return type == DATEOID || name == "floor" ? RoundedDown(first, level, rounding + slack, slack)
                                              : Moved(first, level, rounding + slack);
}

std::optional<Offset> OfOperator(const OpExpr* call, const QueryLevel& level) {
    const std::string_view name = pg::BuiltinOperatorName(call);
    if (name.empty() || !IsOnAxis(call->opresulttype)) {
        return std::nullopt;
    }
    const auto* left = As<Expr>(linitial(call->args));
    const auto* right = As<Expr>(lsecond(call->args));
    if ((name == "+" || name == "*") && ValueOf(left) != nullptr) {
        std::swap(left, right);
    }
    const Oid type = pg::BaseTypeOf(left);
    if (IsTime(type) != IsTime(call->opresulttype)) {
        return std::nullopt;
    }
    const List* remainder = name == "-" ? OperandsOf(right, "%") : NIL;
    if (remainder != NIL && equal(linitial(remainder), left)) {
        return RoundedDown(left, level, MostMoved(type, ValueOf(lsecond(remainder))));
    }
    const double amount = MostMoved(type, ValueOf(right));
    if (name == "+" || name == "-") {
        return Moved(left, level, amount);
    }
    const bool scales = (name == "*" || name == "/") && std::isfinite(amount) &&
                        ToAxis(pg::BaseTypeOf(right), ValueOf(right)->constvalue) > 0;
    if (!scales) {
        return std::nullopt;
    }
    return name == "/" ? RoundedDown(left, level, amount, 0, amount)
                       : Moved(left, level, HasIntegerUnits(type) ? 0 : 1, 1 / amount);
}

bool IsMeasured(Oid type) {
    return IsOnAxis(type) || type == INTERVALOID;
}

void AddGap(List*& gaps, const QueryLevel& level, const void* greater, const void* lesser, double most) {
    const std::optional<Offset> high = OffsetOf(greater, level);
    const std::optional<Offset> low = OffsetOf(lesser, level);
    if (high && low && high->scale == low->scale) {
        gaps = lappend(
            gaps, pg::New(Gap{high->place, low->place, most * high->scale + high->radius + low->radius}));
    }
}

void AddDistance(List*& gaps, const QueryLevel& level, const DistanceLimit& limit) {
    const Oid type = pg::BaseTypeOf(limit.distance.greater);
    const Oid other = pg::BaseTypeOf(limit.distance.lesser);
    const bool suits = IsOnAxis(type) && IsOnAxis(other) &&
                       (type == other || !(IsTime(type) || IsTime(other))) &&
                       (!limit.is_negated || HasIntegerUnits(other));
    const Const* constant = suits ? ValueOf(limit.limit) : nullptr;
    if (const std::optional<Span> span = constant != nullptr ? limit.SpanFor(type, constant) : std::nullopt) {
        AddGap(gaps, level, limit.distance.greater, limit.distance.lesser,
               std::max(0.0, span->most) * AxisUnit(type) * (1 + 0x1p-16));
    }
}

}  // namespace

const QueryLevel* QueryLevel::Above(Index levels) const {
    const QueryLevel* level = this;
    for (; levels > 0; --levels) {
        ACER_ASSERT(level->outer != nullptr);
        level = level->outer;
    }
    return level;
}

std::optional<Offset> OffsetOf(const void* expression, const QueryLevel& level) {
    check_stack_depth();
    switch (expression != nullptr ? nodeTag(expression) : T_Invalid) {
        case T_Var:
            return OfColumn(As<Var>(expression), level);
        case T_RelabelType: {
            const auto* cast = As<RelabelType>(expression);
            const bool alike = AreEquatedAlike(cast->resulttype, pg::TypeOf(cast->arg)) &&
                               IsDeterministic(cast->resultcollid);
            return alike ? OffsetOf(cast->arg, level) : std::nullopt;
        }
        case T_CoerceToDomain:
            return IsDeterministic(exprCollation(As(expression)))
                       ? OffsetOf(As<CoerceToDomain>(expression)->arg, level)
                       : std::nullopt;
        case T_Aggref:
            return OfAggregate(As<Aggref>(expression), level);
        case T_FuncExpr:
            return MarkerOf(expression) == Marker::kOutput
                       ? OffsetOf(linitial(As<FuncExpr>(expression)->args), level)
                       : OfCall(As<FuncExpr>(expression), level);
        case T_OpExpr:
            return OfOperator(As<OpExpr>(expression), level);
        default:
            return std::nullopt;
    }
}

List* GapsOf(const Expr* condition, const QueryLevel& level) {
    List* gaps = NIL;
    for (const Inequality* inequality : Each<Inequality>(InequalitiesOf(condition))) {
        const Oid small = pg::BaseTypeOf(inequality->small);
        const Oid big = pg::BaseTypeOf(inequality->big);
        if ((IsOnAxis(small) && IsOnAxis(big)) || (inequality->is_own_equality && small != INTERVALOID)) {
            AddGap(gaps, level, inequality->small, inequality->big, SlackBetween(small, big));
        }
        for (const DistanceLimit* limit : Each<DistanceLimit>(
                 IsMeasured(small) && IsMeasured(big) ? DistanceLimitsOf(*inequality) : NIL)) {
            AddDistance(gaps, level, *limit);
        }
    }
    return gaps;
}

}  // namespace acer
