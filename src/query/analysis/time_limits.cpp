#include "query/analysis/time_limits.h"

#include "expr/distance.h"
#include "expr/time_units.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace acer {
namespace {

// rest + sign * amount
struct Sum {
    Expr* rest;
    Expr* amount;
    double sign;
};

// The ways to read an expression as a Sum.
List* SumsOf(const Expr* expression) {
    if (List* sides = OperandsOf(expression, "+")) {
        return list_make2(pg::New(Sum{Uncast(linitial(sides)), Uncast(lsecond(sides)), 1}),
                          pg::New(Sum{Uncast(lsecond(sides)), Uncast(linitial(sides)), 1}));
    }
    List* sides = OperandsOf(expression, "-");
    return sides != NIL ? list_make1(pg::New(Sum{Uncast(linitial(sides)), Uncast(lsecond(sides)), -1})) : NIL;
}

// How far on the axis a Sum lies from its `rest`.
struct Movement {
    double least = -INFINITY;
    double most = INFINITY;
    bool is_exact = false;
};

Movement MovementOf(const Sum& sum) {
    const Oid type = pg::BaseTypeOf(sum.rest);
    const Const* amount = HasTimeUnit(type) ? ValueOf(sum.amount) : nullptr;
    const std::optional<Span> span = amount != nullptr ? SpanOfSum(type, amount) : std::nullopt;
    if (!span) {
        return {};
    }
    const bool is_interval = amount->consttype == INTERVALOID;
    const double most =
        (is_interval ? span->most : ToDouble(amount->consttype, amount->constvalue)) * AxisUnit(type);
    const double least = is_interval && !span->exact ? span->least * AxisUnit(type) : most;
    return sum.sign > 0 ? Movement{least, most, least == most} : Movement{-most, -least, least == most};
}

class LimitReader {
public:
    LimitReader(const EvaluationContext& context, VariableId variable, const Expr* time, LimitUse use)
        : context_(context),
          use_(use),
          variable_(variable),
          time_(pg::WithoutRelabel(time)),
          type_(pg::BaseTypeOf(time)) {}

    List* limits() const { return limits_; }

    void Read(const Inequality& inequality) {
        for (const bool is_upper : {true, false}) {
            ReadSide(Uncast(is_upper ? inequality.small : inequality.big),
                     {is_upper, !inequality.is_strict, inequality.is_whole_condition,
                      is_upper ? inequality.big : inequality.small});
        }
        for (const DistanceLimit* limit : Each<DistanceLimit>(DistanceLimitsOf(inequality))) {
            ReadDistanceLimit(*limit, inequality);
        }
    }

private:
    // `side` is what the limit bounds.
    void ReadSide(const Expr* side, TimeLimit limit) {
        if (!IsBase(limit.base)) {
            return;
        }
        if (IsOwnTime(side)) {
            Add(limit);
        }
        for (const Sum* sum : Each<Sum>(HasTimeUnit(type_) ? SumsOf(side) : NIL)) {
            const Oid amount_type = pg::BaseTypeOf(sum->amount);
            if (!IsOwnTime(sum->rest) || !IsFixed(sum->amount)) {
                continue;
            }
            if (amount_type == INTERVALOID) {
                const Movement movement = MovementOf(*sum);
                limit.shift = -(limit.is_upper ? movement.least : movement.most);
                limit.is_exact &= movement.is_exact;
                Add(limit);
            } else if (IsNumber(amount_type)) {
                limit.amount = sum->amount;
                limit.scale = -sum->sign * AxisUnit(type_);
                Add(limit);
            }
        }
    }

    void ReadDistanceLimit(const DistanceLimit& limit, const Inequality& inequality) {
        const Distance& distance = limit.distance;
        const bool is_upper = IsOwnTime(distance.greater);
        Expr* base = is_upper ? distance.lesser : distance.greater;
        // A NaN comes after all other times, and its distance from any is greater than every limit.
        const bool nan_may_pass = is_upper && limit.is_negated && !HasIntegerUnits(type_);
        if (!(is_upper || IsOwnTime(distance.lesser)) || !IsBase(base) || !IsFixed(limit.limit) ||
            !IsClockType(pg::BaseTypeOf(limit.limit)) || nan_may_pass) {
            return;
        }
        const double sign = is_upper ? 1 : -1;
        const bool counts_days = type_ == DATEOID && pg::BaseTypeOf(base) == DATEOID;
        const double unit = counts_days ? USECS_PER_DAY : 1;
        Add({is_upper, !inequality.is_strict || distance.error != 0,
             inequality.is_whole_condition && distance.error == 0 && !distance.absolute, base, limit.limit,
             (limit.is_negated ? -sign : sign) * distance.unit * unit, sign * distance.error * unit});
    }

    void Add(const TimeLimit& limit) {
        bool reads_match = false;
        pg::Walk(list_make2(limit.base, limit.amount), [&](Node* node) {
            return !(reads_match |= MarkerOf(node) == Marker::kPick || MarkerOf(node) == Marker::kOver);
        });
        limits_ = reads_match ? lappend(limits_, pg::New(limit)) : limits_;
    }

    bool IsOwnTime(const void* expression) const {
        const Expr* bare = Uncast(expression);
        if (MarkerOf(bare) != Marker::kPick || !equal(pg::WithoutRelabel(ReadPick(bare).value), time_)) {
            return false;
        }
        const RowReference row = RowReferenceOf(ReadPick(bare), context_);
        return context_.deferred
                   ? row == RowReference{RowReference::Anchor::kLast, VariableSet().set(variable_)}
                   : row == RowReference{};
    }

    bool IsOfFixedRow(const Pick& pick) const {
        using Anchor = RowReference::Anchor;
        const RowReference row = RowReferenceOf(pick, context_);
        if (row.anchor != Anchor::kCurrent && !row.variables[variable_]) {
            return true;
        }
        if (use_ == LimitUse::kAtNextRow) {
            return row.anchor == Anchor::kCurrent ? row.shift < 0
                                                  : row.anchor == Anchor::kLast && row.skip > 0;
        }
        // A limit is looked up only once the match has its first row.
        return row.anchor == Anchor::kFirst && row.skip == 0 && *pick.variable == '\0';
    }

    // Whether its value is the same for each row that the variable may take next.
    bool IsFixed(const Expr* expression) const {
        bool is_fixed = !contain_volatile_functions(As(expression));
        pg::Walk(expression, [&](Node* node) {
            if (MarkerOf(node) == Marker::kPick) {
                is_fixed &= IsOfFixedRow(ReadPick(node));
            } else if (MarkerOf(node) == Marker::kOver) {
                is_fixed &= !ResolveVariables(ReadOver(node).variable, *context_.pattern)[variable_];
            }
            return is_fixed &= MarkerOf(node) != Marker::kClassifier && MarkerOf(node) != Marker::kRowNumber;
        });
        return is_fixed;
    }

    bool IsBase(const Expr* expression) const {
        const Oid type = pg::BaseTypeOf(expression);
        const bool are_local =
            IsTime(type) && IsTime(type_) && type != TIMESTAMPTZOID && type_ != TIMESTAMPTZOID;
        return IsClockType(type) && (type == type_ || are_local || (IsNumber(type) && IsNumber(type_))) &&
               IsFixed(expression);
    }

    const EvaluationContext& context_;
    LimitUse use_;
    VariableId variable_;
    const Expr* time_;
    Oid type_;
    List* limits_ = NIL;
};

}  // namespace

TimeLimit TimeLimit::Folded() const {
    check_stack_depth();
    TimeLimit folded = *this;
    folded.base = Uncast(base);
    if (const Const* constant = amount != nullptr ? ValueOf(amount) : nullptr) {
        folded.shift += ToAxis(getBaseType(constant->consttype), constant->constvalue) * scale;
        folded.amount = nullptr;
    }
    for (const Sum* sum : Each<Sum>(SumsOf(folded.base))) {
        if (const Movement movement = MovementOf(*sum); std::isfinite(movement.least + movement.most)) {
            folded.base = sum->rest;
            folded.shift += is_upper ? movement.most : movement.least;
            folded.is_exact &= movement.is_exact;
            return folded.Folded();
        }
    }
    return folded;
}

bool TimeLimit::IsFromMatchedRow(const Expr* time) const {
    return amount == nullptr && std::isfinite(shift) && MarkerOf(base) == Marker::kPick &&
           ReadPick(base).shift == 0 &&
           equal(pg::WithoutRelabel(ReadPick(base).value), pg::WithoutRelabel(time));
}

List* TimeLimitsOf(const Expr* term, const EvaluationContext& context, VariableId variable, const Expr* time,
                   LimitUse use) {
    LimitReader reader(context, variable, time, use);
    for (const Inequality* inequality : Each<Inequality>(InequalitiesOf(term))) {
        reader.Read(*inequality);
    }
    return reader.limits();
}

}  // namespace acer
