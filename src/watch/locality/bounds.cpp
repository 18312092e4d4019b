#include "watch/locality/bounds.h"

#include "pg/trees/nodes.h"

namespace acer {
namespace {

Bound* Find(const List* bounds, const Place& place) {
    for (Bound* bound : Each<Bound>(bounds)) {
        if (bound->place == place) {
            return bound;
        }
    }
    return nullptr;
}

// Carries one side of a bound across a gap. Returns whether that tightened the bound on `to`.
bool Tighten(List** bounds, const Place& from, const Place& to, double Bound::*side, double most) {
    const Bound* known = Find(*bounds, from);
    if (known == nullptr || !std::isfinite(known->*side)) {
        return false;
    }
    Bound* target = Find(*bounds, to);
    if (target == nullptr) {
        target = pg::New(Bound{to, known->scale});
        *bounds = lappend(*bounds, target);
    }
    if (target->scale != known->scale || target->*side <= known->*side + most) {
        return false;
    }
    target->*side = known->*side + most;
    return true;
}

}  // namespace

const Bound* FindBound(const List* bounds, const Place& place) {
    const Bound* bound = Find(bounds, place);
    return bound != nullptr && bound->is_closed() ? bound : nullptr;
}

// Shortest paths, by Bellman and Ford. It ends because no gap is negative.
List* Propagate(const List* bounds, const List* gaps, const Query* query, const Bitmapset* entries) {
    List* found = NIL;
    for (const Bound* bound : Each<Bound>(bounds)) {
        found = lappend(found, pg::New(*bound));
    }
    const auto is_open = [&](const Place& place) {
        return place.query == query && bms_is_member(place.entry, entries);
    };
    for (bool changed = true; changed;) {
        changed = false;
        for (const Gap* gap : Each<Gap>(gaps)) {
            CHECK_FOR_INTERRUPTS();
            ACER_ASSERT(!(gap->most < 0));
            changed |=
                is_open(gap->greater) && Tighten(&found, gap->lesser, gap->greater, &Bound::above, gap->most);
            changed |=
                is_open(gap->lesser) && Tighten(&found, gap->greater, gap->lesser, &Bound::below, gap->most);
            changed |=
                is_open(gap->lesser) && Tighten(&found, gap->greater, gap->lesser, &Bound::back, gap->most);
        }
    }
    return found;
}

List* EitherOf(const List* left, const List* right) {
    List* both = NIL;
    for (const Bound* one : Each<Bound>(left)) {
        const Bound* other = Find(right, one->place);
        if (other != nullptr && other->scale == one->scale) {
            both = lappend(
                both, pg::New(Bound{one->place, one->scale, std::max(one->below, other->below),
                                    std::max(one->above, other->above), std::max(one->back, other->back)}));
        }
    }
    return both;
}

}  // namespace acer
