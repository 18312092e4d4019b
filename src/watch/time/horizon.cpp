#include "watch/time/horizon.h"

#include "expr/time_units.h"
#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"
#include "watch/locality/conditions.h"

namespace acer {

double ReachBack(const Dimension& dimension, Oid column_type, double at) {
    double reach = 0;
    for (const auto& [source, dependency] : dimension.dependencies) {
        // Integer division rounds a negative number up.
        const bool rounds_down = IsTime(column_type) || at > 0;
        reach =
            std::max(reach, (rounds_down ? std::min(dependency.back, dependency.radius) : dependency.radius) /
                                dependency.scale);
    }
    return reach;
}

StoredHorizon HorizonAt(const Locality& locality, const Dimension& dimension,
                        const ColumnDependency& dependency, double point) {
    ACER_ASSERT(dependency.holds() && OidIsValid(dependency.table));
    const Oid type = BaseTypeOf(dependency.table, dependency.column);
    const double at = point / dependency.scale;
    const EventColumns columns = EventColumns::Of(locality.type);
    return {type, point, at,
            OidIsValid(dimension.lookup.table) ? -INFINITY : at + ReachBack(dimension, type, at),
            pg::Call([&] { return AttributeName::Of(columns, dimension.attribute); })};
}

Horizons::Horizons(const Locality& locality) : locality_(locality) {
    for (const StoredHorizon* stored :
         Each<StoredHorizon>(pg::Call([&] { return store::HorizonsOf(locality.type); }))) {
        Add(*stored);
    }
}

// The rules may have been replaced since. Final events stay final, and a wider window makes more final.
void Horizons::Add(const StoredHorizon& stored) {
    if (stored.is_by_dating()) {
        if (locality_.datings.empty() || IsTime(locality_.datings[0].time_type) == IsTime(stored.type)) {
            least_open_date_ = stored.at;
        }
        return;
    }
    Limit limit{stored.attribute.FindIn(EventColumns::Of(locality_.type)), std::nullopt, stored.final_before};
    const Oid type =
        limit.attribute != InvalidAttrNumber ? BaseTypeOf(locality_.type, limit.attribute) : InvalidOid;
    if (!IsOnAxis(type) || IsTime(type) != IsTime(stored.type)) {
        return;
    }
    const auto found = std::ranges::find(locality_.dimensions, limit.attribute, &Dimension::attribute);
    if (found != locality_.dimensions.end() && !OidIsValid(found->lookup.table)) {
        limit.dimension = found - locality_.dimensions.begin();
        limit.final_before =
            std::max(limit.final_before, stored.at + ReachBack(*found, stored.type, stored.at));
    }
    limits_.push_back(limit);
}

bool Horizons::Cover(Region& region) const {
    return !region.is_empty() && std::ranges::any_of(limits_, [&](const Limit& limit) {
        return limit.dimension && region.attribute(*limit.dimension).LiesBelow(limit.final_before);
    });
}

Expr* Horizons::OpenEvents() const {
    Expr* open = nullptr;
    for (const Limit& limit : limits_) {
        Var* time = ColumnOfTable(locality_.type, limit.attribute);
        const Oid type = BaseTypeOf(locality_.type, limit.attribute);
        Narrow(open, pg::Call([&] {
                   return make_orclause(list_make2(
                       CompareWith(time, BTGreaterEqualStrategyNumber, ValueFrom(type, limit.final_before)),
                       IsNull(time)));
               }));
    }
    return open;
}

}  // namespace acer
