#include "query/analysis/window.h"

#include <cmath>

#include "base/error.h"
#include "expr/distance.h"
#include "expr/time_units.h"
#include "lowered/markers.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "access/nbtree.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/float.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

// The type of WITHIN's width for a key, or none. Integer keys take fractions too, unlike a RANGE frame.
Oid WidthType(Oid key_type) {
    if (IsNumber(key_type)) {
        return key_type == FLOAT4OID || key_type == FLOAT8OID ? FLOAT8OID : NUMERICOID;
    }
    const bool is_time = IsTimestamp(key_type) || key_type == DATEOID || key_type == TIMEOID ||
                         key_type == TIMETZOID || key_type == INTERVALOID;
    return is_time ? INTERVALOID : InvalidOid;
}

Const* EvaluateWidth(Expr* width) {
    const int location = exprLocation(As(width));
    const Oid type = pg::TypeOf(width);
    Const* value = EvaluateIfConstant(width);
    if (value == nullptr) {
        throw Error(sqlstate::kFeatureNotSupported, "WITHIN must be a constant or a parameter")
            .At(location)
            .Hint("Write a bound that varies in DEFINE, as in B.ts - A.ts <= A.timeout.");
    }
    const bool valid =
        !value->constisnull &&
        (type == INTERVALOID ? Microseconds(DatumGetIntervalP(value->constvalue), DAYS_PER_MONTH) >= 0
                             : ToDouble(type, value->constvalue) >= 0);
    if (!valid) {
        throw Error(
            value->constisnull ? sqlstate::kNullValueNotAllowed : sqlstate::kInvalidPrecedingOrFollowingSize,
            "WITHIN must not be null, negative or NaN")
            .At(location)
            .Hint("Give the most that a match's last row may follow its first, or leave WITHIN out.");
    }
    return value;
}

}  // namespace

Node* CoerceWindowWidth(ParseState* parser, Oid key_type, Node* width) {
    const int location = exprLocation(width);
    const Oid wanted = WidthType(getBaseType(key_type));
    const Oid given = getBaseType(exprType(width));
    const char* key_name = format_type_be(key_type);
    const char* given_name = format_type_be(given);
    if (!OidIsValid(wanted)) {
        throw Error(sqlstate::kDatatypeMismatch,
                    std::string("WITHIN cannot measure an ORDER BY key of type ") + key_name)
            .At(location)
            .Hint("Order by a date, a time or a number first.");
    }
    if (given != UNKNOWNOID && (wanted == INTERVALOID ? given != INTERVALOID : !IsNumber(given))) {
        throw Error(sqlstate::kDatatypeMismatch, std::string("WITHIN of type ") + given_name +
                                                     " does not fit an ORDER BY key of type " + key_name)
            .At(location)
            .Hint(wanted == INTERVALOID ? "Write an interval, such as WITHIN INTERVAL '10 minutes'."
                                        : "Write a number in the key's own unit, such as WITHIN 600.");
    }
    width = coerce_to_specific_type(parser, width, wanted, "WITHIN");
    assign_expr_collations(parser, width);
    EvaluateWidth(As<Expr>(width));
    return width;
}

MatchWindow::MatchWindow(Expr* time, bool descending, Expr* width, std::optional<double> inferred)
    : time_(time),
      key_type_(pg::BaseTypeOf(time)),
      descending_(descending),
      inferred_(inferred),
      span_(inferred) {
    if (width != nullptr) {
        TakeWidth(width);
    } else if (inferred) {
        // The terms that it came from are still checked.
        SetLimits(*inferred + 1, *inferred + 1);
    }
    if (steps_ && !descending) {
        limits_ = {*steps_, *steps_};
    }
}

// Only for widths that a double holds exactly, and that no infinite time is near enough to meet.
void MatchWindow::SetLimits(double inside, double outside) {
    if (HasIntegerUnits(key_type_) && !descending_ && inside >= 0 &&
        outside < (key_type_ == DATEOID ? 0x1p20 : 0x1p52)) {
        limits_ = {static_cast<uint64_t>(inside), static_cast<uint64_t>(outside)};
    }
}

void MatchWindow::TakeWidth(Expr* width) {
    const Oid type = pg::TypeOf(width);
    if (type != WidthType(key_type_)) {
        RaiseMalformed();
    }
    width_ = EvaluateWidth(width);
    generous_width_ = width_->constvalue;
    const std::optional<Span> span = HasTimeUnit(key_type_) ? SpanOfSum(key_type_, width_) : std::nullopt;
    if (span) {
        span_ = std::min(inferred_.value_or(INFINITY), std::max(0.0, span->most));
        SetLimits(span->least, span->most);
    }
    if (IsInteger(key_type_)) {
        // By way of text, since the distance between two bigints need not fit one.
        const Datum whole = DirectFunctionCall1(numeric_floor, width_->constvalue);
        const Datum most =
            DirectFunctionCall3(numeric_in, CStringGetDatum("18446744073709551615"), 0, Int32GetDatum(-1));
        steps_ = strtou64(DatumGetCString(DirectFunctionCall1(
                              numeric_out, DirectFunctionCall2(numeric_smaller, whole, most))),
                          nullptr, 10);
        return;
    }
    const Oid family = lookup_type_cache(key_type_, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
    fmgr_info(get_opfamily_proc(family, key_type_, type, BTINRANGE_PROC), &in_range_);
    if (type != INTERVALOID) {
        return;
    }
    if (IsTimestamp(key_type_) && span && span->exact) {
        steps_ = static_cast<uint64_t>(span->most);
    }
    const Interval margin{.time = 0, .day = 5, .month = 0};
    generous_width_ = DirectFunctionCall2(interval_pl, width_->constvalue, IntervalPGetDatum(&margin));
}

bool MatchWindow::InOrder(Datum earlier, Datum later) const {
    ACER_ASSERT(HasTimeUnit(key_type_) && !descending_);
    if (key_type_ == NUMERICOID) {
        return DatumGetBool(DirectFunctionCall2(numeric_le, earlier, later));
    }
    if (key_type_ == FLOAT4OID || key_type_ == FLOAT8OID) {
        return float8_le(ToDouble(key_type_, earlier), ToDouble(key_type_, later));
    }
    return ToInteger(key_type_, earlier) <= ToInteger(key_type_, later);
}

bool MatchWindow::Follows(Datum first, Datum key) const {
    if (inferred_) {
        // Rounded outward: the terms that this came from are still checked. NaN compares as false.
        const double from = ToDouble(key_type_, first);
        const double distance = std::abs(ToDouble(key_type_, key) - from);
        const double rounding = key_type_ == FLOAT4OID ? 0x1p-16 : 0x1p-45;
        if (distance > *inferred_ + (std::abs(from) + *inferred_) * rounding) {
            return false;
        }
    }
    return width_ == nullptr ||
           (steps_ ? Distance(first, key) <= *steps_ : InRange(key, first, width_->constvalue, false));
}

bool MatchWindow::Precedes(Datum last, Datum key, bool or_later) const {
    if (!has_width()) {
        return Follows(last, key);  // an inferred window is the same in both directions
    }
    return steps_ ? Distance(key, last) <= *steps_
                  : InRange(key, last, or_later ? generous_width_ : width_->constvalue, true);
}

uint64_t MatchWindow::Distance(Datum earlier, Datum later) const {
    const auto from = static_cast<uint64_t>(ToInteger(key_type_, earlier));
    const auto to = static_cast<uint64_t>(ToInteger(key_type_, later));
    return descending_ ? from - to : to - from;
}

bool MatchWindow::InRange(Datum key, Datum base, Datum width, bool preceding) const {
    const bool subtract = preceding != descending_;
    return DatumGetBool(
        FunctionCall5(&in_range_, key, base, width, BoolGetDatum(subtract), BoolGetDatum(!subtract)));
}

}  // namespace acer
