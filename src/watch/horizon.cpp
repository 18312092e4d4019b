#include "watch/horizon.h"

#include <cmath>

#include "pg/guard.h"
#include "rules/query_tree.h"
#include "watch/axis.h"
#include "watch/conditions.h"

extern "C" {
#include "utils/array.h"
}

namespace acer {
namespace {

// On the axis of what the dimension's ties are to.
double FinalBefore(const Dimension& dimension, Oid column_type, double at) {
    double reach = 0;
    for (const auto& [source, tie] : dimension.ties) {
        // Integer division rounds a negative number up.
        const bool rounds_down = IsTime(column_type) || at > 0;
        reach = std::max(reach, (rounds_down ? std::min(tie.back, tie.radius) : tie.radius) / tie.scale);
    }
    return at + reach;
}

Expr* From(Oid table, AttrNumber column, double point) {
    Var* variable = ColumnOfTable(table, column);
    const Oid type = BaseTypeOf(table, column);
    return pg::Call([&] {
        return make_orclause(list_make2(
            CompareWith(variable, BTGreaterEqualStrategyNumber, ValueFrom(type, point)), IsNull(variable)));
    });
}

}  // namespace

StoredHorizon HorizonAt(const Locality& locality, const Dimension& dimension, const Tie& tie, double point) {
    const Oid type = BaseTypeOf(tie.table, tie.column);
    const double at = point / tie.scale;
    const EventColumns columns = EventColumns::Of(locality.type);
    return {type, point, at,
            OidIsValid(dimension.lookup.table) ? -INFINITY : FinalBefore(dimension, type, at),
            pg::Call([&] { return AttributeName::Of(columns, dimension.attribute); })};
}

// The rules may have been replaced since. What was final stays so, and a wider window makes more so.
Horizon::Horizon(const Locality& locality, const StoredHorizon* stored) : locality_(locality) {
    const AttrNumber attribute = stored->attribute.FindIn(EventColumns::Of(locality.type));
    final_before_ = stored->final_before;
    const auto found = std::ranges::find(locality.dimensions, attribute, &Dimension::attribute);
    const bool was_by_id = !std::isfinite(stored->final_before);
    if (found != locality.dimensions.end() && OidIsValid(found->lookup.table) == was_by_id) {
        dimension_ = &*found;
        final_before_ = std::max(final_before_, FinalBefore(*found, stored->type, stored->at));
    }
    if (attribute == InvalidAttrNumber || !std::isfinite(final_before_)) {
        return;
    }
    const Oid type =
        was_by_id ? BaseTypeOf(found->lookup.table, found->lookup.via) : BaseTypeOf(locality.type, attribute);
    if (IsOnAxis(type) && IsTime(type) == IsTime(stored->type)) {
        attribute_ = attribute;
        deleted_ids_ = was_by_id ? std::optional(ValueSet(found->type)) : std::nullopt;
    }
}

void Horizon::Note(Oid source, std::span<ValueSet> columns) {
    if (!deleted_ids_ || source != dimension_->lookup.table) {
        return;
    }
    const std::vector<AttrNumber> numbers = locality_.ColumnsOf(source);
    const auto values_of = [&](AttrNumber column) -> ValueSet& {
        return columns[std::ranges::find(numbers, column) - numbers.begin()];
    };
    if (numbers.size() == columns.size() && values_of(dimension_->lookup.via).LiesFrom(final_before_) &&
        !values_of(dimension_->lookup.id).is_everything()) {
        ValueSet more = *deleted_ids_;
        more.AddNear(values_of(dimension_->lookup.id), 1, 0);
        deleted_ids_ = more.is_everything() ? deleted_ids_ : std::move(more);
    }
}

bool Horizon::Covers(Region& region) const {
    return attribute_ != InvalidAttrNumber && dimension_ != nullptr && !deleted_ids_ && !region.is_empty() &&
           region.attribute(dimension_ - locality_.dimensions.data()).LiesBelow(final_before_);
}

Expr* Horizon::OpenEvents(const RuleSet& rules, const TableConditions* conditions) {
    if (attribute_ == InvalidAttrNumber) {
        return nullptr;
    }
    return deleted_ids_ ? OpenIds(rules, conditions) : From(locality_.type, attribute_, final_before_);
}

// Those that have a late enough row, or had one until now.
Expr* Horizon::OpenIds(const RuleSet& rules, const TableConditions* conditions) {
    const Lookup& lookup = dimension_->lookup;
    Expr* is_late = From(lookup.table, lookup.via, final_before_);
    if (conditions != nullptr && conditions->contains(lookup.table)) {
        Narrow(is_late, conditions->at(lookup.table));
    }
    const Oid id_type = BaseTypeOf(lookup.table, lookup.id);
    ArrayBuildState* ids =
        pg::Call([&] { return initArrayResult(dimension_->type, CurrentMemoryContext, true); });
    ReadColumn(rules, lookup.table, lookup.id, is_late, Rows::kAll, [&](NullableDatum id) {
        if (!id.isnull) {
            pg::Call([&] {
                const Datum value = id_type == dimension_->type || !IsOnAxis(id_type)
                                        ? id.value
                                        : ValueFrom(dimension_->type, ToAxis(id_type, id.value))->constvalue;
                accumArrayResult(ids, value, false, ids->element_type, CurrentMemoryContext);
            });
        }
    });
    Var* attribute = ColumnOfTable(locality_.type, attribute_);
    Expr* was_deleted = deleted_ids_->ConditionOn(attribute);
    return pg::Call([&] {
        return make_orclause(list_make3(IsAmong(attribute, {ids->dvalues, static_cast<size_t>(ids->nelems)}),
                                        was_deleted, IsNull(attribute)));
    });
}

}  // namespace acer
