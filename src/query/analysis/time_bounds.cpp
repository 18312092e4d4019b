#include "query/analysis/time_bounds.h"

#include <cmath>

#include "expr/distance.h"
#include "expr/time_units.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "optimizer/optimizer.h"
}

namespace acer {
namespace {

class BoundFinder {
public:
    BoundFinder(const EvaluationContext& context, bool descending, std::vector<FoundBound>& bounds)
        : context_(context), descending_(descending), bounds_(bounds) {}

    // Adds the bounds that the inequality implies. Returns whether it is equivalent to one of them.
    bool Read(const Inequality& inequality) {
        strict_ = inequality.is_strict;
        Expr* small = Uncast(inequality.small);
        Expr* big = Uncast(inequality.big);
        auto add_sum = [&](const void* greater, const void* lesser, const void* amount) {
            return Add({{Uncast(greater), Uncast(lesser)}, As<Expr>(amount), false}, Form::kSum);
        };
        List* sum = OperandsOf(big, "+");
        List* difference = OperandsOf(small, "-");
        if ((sum != NIL &&
             (add_sum(small, linitial(sum), lsecond(sum)) || add_sum(small, lsecond(sum), linitial(sum)))) ||
            (difference != NIL && add_sum(linitial(difference), big, lsecond(difference)))) {
            return true;
        }
        bool is_all = false;
        for (DistanceLimit* limit : Each<DistanceLimit>(DistanceLimitsOf(inequality))) {
            limit->limit = Uncast(limit->limit);
            is_all |= Add(*limit, Form::kDifference) && !limit->distance.absolute;
        }
        return is_all;
    }

private:
    // An interval of months is added to a time by the calendar, but compared with a difference as 30 days
    // each.
    enum class Form : uint8_t { kSum, kDifference };

    bool Add(const DistanceLimit& limit, Form form) {
        const Distance& distance = limit.distance;
        Expr* later = descending_ ? distance.lesser : distance.greater;
        Expr* earlier = descending_ ? distance.greater : distance.lesser;
        if (MarkerOf(later) != Marker::kPick || MarkerOf(earlier) != Marker::kPick) {
            return false;
        }
        FoundBound found{.time = pg::WithoutRelabel(ReadPick(later).value),
                         .bound = {.owner = context_.variable}};
        const Oid type = pg::BaseTypeOf(found.time);
        const Const* constant = HasTimeUnit(type) ? ValueOf(limit.limit) : nullptr;
        if (constant == nullptr || !equal(found.time, pg::WithoutRelabel(ReadPick(earlier).value)) ||
            !IsRowExpression(found.time) ||
            !Identify(RowReferenceOf(ReadPick(later), context_), RowReferenceOf(ReadPick(earlier), context_),
                      found.bound)) {
            return false;
        }
        const std::optional<Span> span =
            form == Form::kSum ? SpanOfSum(type, constant) : limit.SpanFor(type, constant);
        if (!span) {
            return false;
        }
        double& most = found.bound.span = span->most;
        // Arithmetic on the remaining types can round, so their bounds get a margin instead.
        if (span->exact && HasIntegerUnits(type)) {
            most -= strict_ ? 1 : 0;
            // A variable that is bound need not have a second row.
            found.implied_within = ReadPick(earlier).skip == 0 ? most : -1;
        } else {
            most += std::abs(most) * 0x1p-18;
        }
        bounds_.push_back(found);
        return true;
    }

    static bool IsRowExpression(Expr* time) {
        bool plain = !contain_volatile_functions(As(time));
        pg::Walk(time, [&](Node* node) { return plain &= MarkerOf(node) == Marker::kNone; });
        return plain;
    }

    bool Identify(const RowReference& later, const RowReference& earlier, TimeBound& bound) const {
        auto variable_of = [&](const RowReference& row) -> VariableId {
            if (row.anchor == RowReference::Anchor::kCurrent) {
                return context_.variable;
            }
            return row.variables.count() == 1 ? *Members(row.variables).begin() : -1;
        };
        bound.later = variable_of(later);
        bound.earlier = variable_of(earlier);
        bound.earlier_is_first = earlier.anchor == RowReference::Anchor::kFirst && earlier.skip == 0;
        const bool from_start = bound.earlier_is_first && earlier.variables == context_.pattern->Resolve("");
        bound.earlier = from_start ? TimeBound::kFirstRow : bound.earlier;
        // FIRST(B.ts) in B's own condition says nothing of B's other rows.
        const bool each_row =
            bound.later != bound.owner || later.anchor == RowReference::Anchor::kCurrent || context_.deferred;
        return later.shift == 0 && earlier.shift == 0 && bound.later >= 0 && each_row &&
               (from_start || bound.earlier >= 0);
    }

    const EvaluationContext& context_;
    bool descending_;
    std::vector<FoundBound>& bounds_;
    bool strict_ = false;
};

}  // namespace

FoundBounds FindTimeBounds(Expr* term, const EvaluationContext& context, bool descending) {
    FoundBounds found;
    BoundFinder finder(context, descending, found.bounds);
    pg::Call([&] {
        for (const Inequality* inequality : Each<Inequality>(InequalitiesOf(term))) {
            found.whole = finder.Read(*inequality) && inequality->is_whole_condition;
        }
    });
    return found;
}

}  // namespace acer
