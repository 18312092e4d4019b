#include "watch/refresh/splitting.h"

#include <numeric>

#include "expr/time_units.h"
#include "pg/runtime/guard.h"
#include "pg/runtime/subtransaction.h"
#include "pg/trees/nodes.h"
#include "watch/locality/conditions.h"

namespace acer {
namespace {

// Each ValueSet holds up to 10,000 keys.
constexpr size_t kMostSets = 200;

// Gathers an attribute's values in as many sets as they need.
class ValueList {
public:
    explicit ValueList(Oid type) : sets_(1, ValueSet(type)) {}

    void Add(NullableDatum value) { AddNear(ValueSet(sets_[0].type(), value), 1, 0); }

    void AddNear(ValueSet&& values, double scale, double radius) {
        if (sets_.back().is_full() && sets_.size() < kMostSets) {
            sets_.emplace_back(sets_[0].type());
        }
        sets_.back().AddNear(values, scale, radius);
    }

    // None if they are too many.
    std::vector<ValueSet> Take() {
        return std::ranges::any_of(sets_, &ValueSet::is_everything) ? std::vector<ValueSet>()
                                                                    : std::move(sets_);
    }

private:
    std::vector<ValueSet> sets_;
};

// All the values that the attribute has, or can come to have, among the events that meet `others`, which are
// the conditions of the region's other dimensions.
std::vector<ValueSet> ListValues(const RuleSet& rules, const Locality& locality, InferenceOptions options,
                                 const Dimension& dimension, Region::Conditions others) {
    ValueList list(dimension.type);
    const auto add_near = [&](const ColumnDependency& dependency) {
        const Oid type = BaseTypeOf(dependency.table, dependency.column);
        const auto known = others.on_sources.find(dependency.table);
        ReadColumn(rules, dependency.table, dependency.column,
                   known != others.on_sources.end() ? known->second : nullptr,
                   IsOnAxis(type) ? Rows::kAll : Rows::kDistinct, [&](NullableDatum value) {
                       list.AddNear(ValueSet(type, value), 1 / dependency.scale,
                                    dependency.radius / dependency.scale);
                   });
    };
    if (OidIsValid(dimension.lookup.table)) {
        add_near({dimension.lookup.table, dimension.lookup.id});
    }
    for (const auto& [source, dependency] : dimension.dependencies) {
        if (!OidIsValid(dimension.lookup.table)) {
            add_near(dependency);
        }
        others.on_sources[source] = pg::Call([] { return As<Expr>(makeBoolConst(false, false)); });
    }
    ReadColumn(rules, locality.type, dimension.attribute, others.on_events, Rows::kDistinct,
               [&](NullableDatum value) { list.Add(value); });
    // Some events may need no row of those sources, so infer with the sources empty. If the rules fail even
    // then, dividing this dimension would not help.
    options.conditions = &others.on_sources;
    InferType(rules, locality.type, options, [&](const TupleTableSlot* event) {
        list.Add({event->tts_values[dimension.attribute - 1], event->tts_isnull[dimension.attribute - 1]});
    });
    return list.Take();
}

// A bad row spoils the events for this far on either side, so much finer parts would gain little.
double LeastWidth(const Dimension& dimension) {
    double radius = 0;
    for (const auto& [source, dependency] : dimension.dependencies) {
        radius = std::max(radius, dependency.radius / dependency.scale);
    }
    return OidIsValid(dimension.lookup.table) ? 0 : radius / 2;
}

}  // namespace

std::vector<Region> Split(const RuleSet& rules, const Locality& locality, const InferenceOptions& options,
                          Region region, bool keys_only) {
    std::vector<size_t> order(locality.dimensions.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t i) {
        return std::pair(locality.dimensions[i].has_window(), IsTime(locality.dimensions[i].type));
    });
    region.LookUpIds(rules);
    for (const size_t i : order) {
        const Dimension& dimension = locality.dimensions[i];
        std::vector<ValueSet> parts;
        if (keys_only && dimension.has_window()) {
            continue;
        }
        if (!region.attribute(i).is_everything()) {
            parts = region.attribute(i).Halves(LeastWidth(dimension));
        } else if (const std::exception_ptr failure = pg::TryInSubtransaction(
                       pg::OnSuccess::kCommit,
                       [&] {
                           parts = ListValues(rules, locality, options, dimension,
                                              Region(region).MakeConditions(rules, Region::Fit::kTightest));
                       });
                   failure != nullptr && !pg::MayBeCausedByData(failure)) {
            std::rethrow_exception(failure);
        }
        std::vector<Region> regions(parts.size(), region);
        for (size_t part = 0; part < parts.size(); ++part) {
            regions[part].attribute(i) = std::move(parts[part]);
        }
        if (!regions.empty()) {
            return regions;
        }
    }
    return {};
}

}  // namespace acer
