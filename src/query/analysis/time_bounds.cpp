#include "query/analysis/time_bounds.h"

#include <cmath>

#include "expr/distance.h"
#include "expr/time_units.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
}

namespace acer {
namespace {

using pg::As;

class BoundFinder {
public:
    BoundFinder(const Viewpoint& viewpoint, bool descending, std::vector<FoundBound>& bounds)
        : viewpoint_(viewpoint), descending_(descending), bounds_(bounds) {}

    // Returns whether the term is one bound and no more.
    bool Search(Expr* term) {
        if (is_andclause(term)) {
            for (Expr* part : pg::Each<Expr>(As<BoolExpr>(term)->args)) {
                Search(part);
            }
            return false;
        }
        const std::string_view name = pg::BuiltinOperatorName(term);
        const bool at_most = name == "<" || name == "<=" || name == "=";
        const bool at_least = name == ">" || name == ">=" || name == "=";
        strict_ = name == "<" || name == ">";
        auto side = [&](int number) { return Uncast(list_nth(As<OpExpr>(term)->args, number)); };
        const bool forward = at_most && Compare(side(0), side(1));
        const bool backward = at_least && Compare(side(1), side(0));
        return (forward || backward) && name != "=";
    }

private:
    enum class Form : uint8_t { kSum, kAtMost, kAtLeast };

    bool Compare(Expr* small, Expr* big) {
        auto add_sum = [&](const void* greater, const void* lesser, const void* amount) {
            return Add({Uncast(greater), Uncast(lesser)}, amount, Form::kSum);
        };
        List* sum = OperandsOf(big, "+");
        List* difference = OperandsOf(small, "-");
        if ((sum != NIL &&
             (add_sum(small, linitial(sum), lsecond(sum)) || add_sum(small, lsecond(sum), linitial(sum)))) ||
            (difference != NIL && add_sum(linitial(difference), big, lsecond(difference)))) {
            return true;
        }
        if (std::optional<Distance> distance = ReadDistance(small)) {
            const bool added = Add(*distance, big, Form::kAtMost);
            if (distance->absolute) {
                std::swap(distance->greater, distance->lesser);
                Add(*distance, big, Form::kAtMost);
            }
            return added && !distance->absolute;
        }
        std::optional<Distance> distance = ReadDistance(big);
        if (!distance || distance->absolute) {
            return false;
        }
        std::swap(distance->greater, distance->lesser);
        return Add(*distance, small, Form::kAtLeast);
    }

    bool Add(const Distance& distance, const void* amount, Form form) {
        Expr* later = descending_ ? distance.lesser : distance.greater;
        Expr* earlier = descending_ ? distance.greater : distance.lesser;
        if (MarkerOf(later) != Marker::kPick || MarkerOf(earlier) != Marker::kPick) {
            return false;
        }
        FoundBound found{.time = pg::WithoutRelabel(ReadPick(later).value),
                         .bound = {.owner = viewpoint_.variable}};
        const Oid type = getBaseType(pg::TypeOf(found.time));
        const Const* constant = HasTimeUnit(type) ? ValueOf(amount) : nullptr;
        if (constant == nullptr || !equal(found.time, pg::WithoutRelabel(ReadPick(earlier).value)) ||
            !IsRowExpression(found.time) ||
            !Identify(Locate(ReadPick(later), viewpoint_), Locate(ReadPick(earlier), viewpoint_),
                      found.bound)) {
            return false;
        }
        const std::optional<Span> span = form == Form::kSum
                                             ? SpanOfSum(type, constant)
                                             : SpanOfDifference(distance.plain ? type : INT8OID, constant);
        // Other times round, and can be NaN, which is greater than any bound.
        const bool counted = IsCounted(type);
        if (!span || (form == Form::kAtLeast && !counted)) {
            return false;
        }
        double& most = found.bound.span;
        most = (form == Form::kAtLeast ? -span->most : span->most) * distance.unit + distance.error;
        if (span->exact && distance.plain && counted) {
            most -= strict_ ? 1 : 0;
            // A variable that is bound need not have a second row.
            found.surely = ReadPick(earlier).skip == 0 ? most : -1;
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

    bool Identify(const Locator& later, const Locator& earlier, TimeBound& bound) const {
        auto variable_of = [&](const Locator& row) -> VariableId {
            if (row.anchor == Locator::Anchor::kCurrent) {
                return viewpoint_.variable;
            }
            return row.variables.count() == 1 ? *Members(row.variables).begin() : -1;
        };
        bound.later = variable_of(later);
        bound.earlier = variable_of(earlier);
        bound.earlier_is_first = earlier.anchor == Locator::Anchor::kFirst && earlier.skip == 0;
        const bool from_start =
            bound.earlier_is_first && earlier.variables == viewpoint_.pattern->Resolve("");
        bound.earlier = from_start ? TimeBound::kFirstRow : bound.earlier;
        // FIRST(B.ts) in B's own condition says nothing of B's other rows.
        const bool each_row =
            bound.later != bound.owner || later.anchor == Locator::Anchor::kCurrent || viewpoint_.deferred;
        return later.shift == 0 && earlier.shift == 0 && bound.later >= 0 && each_row &&
               (from_start || bound.earlier >= 0);
    }

    const Viewpoint& viewpoint_;
    bool descending_;
    std::vector<FoundBound>& bounds_;
    bool strict_ = false;
};

}  // namespace

FoundBounds FindTimeBounds(Expr* term, const Viewpoint& viewpoint, bool descending) {
    FoundBounds found;
    found.whole = pg::Call([&] { return BoundFinder(viewpoint, descending, found.bounds).Search(term); });
    return found;
}

}  // namespace acer
