#include "watch/changes/region.h"

#include <cmath>

#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"
#include "watch/locality/conditions.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_statistic.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

// Whether `count` is over half of the column's distinct values. Statistics give that number only if it does
// not grow with the table.
bool AreMostKeys(size_t count, const ColumnDependency& dependency) {
    return pg::Call([&] {
        HeapTuple row =
            SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(dependency.table),
                            Int16GetDatum(dependency.column), BoolGetDatum(has_subclass(dependency.table)));
        if (row == nullptr) {
            return false;
        }
        const double distinct = reinterpret_cast<Form_pg_statistic>(GETSTRUCT(row))->stadistinct;
        ReleaseSysCache(row);
        return distinct > 0 && static_cast<double>(count) > distinct / 2;
    });
}

// A list of most of the keys costs more to plan and test than it saves, if other conditions bound the rows.
bool NarrowsLittle(const Dimension& dimension, size_t count, const TableConditions& others) {
    return std::ranges::all_of(dimension.dependencies, [&](const auto& dependency) {
        return dependency.second.radius == 0 && others.contains(dependency.first) &&
               AreMostKeys(count, dependency.second);
    });
}

// Adds the `wanted` column of the table's rows whose `known` column is in the set.
void LookUp(const RuleSet& rules, Oid table, AttrNumber known, ValueSet& set, AttrNumber wanted,
            ValueSet& found) {
    if (set.is_everything()) {
        found.AddEverything();
        return;
    }
    ReadColumn(rules, table, wanted, set.ConditionOn(ColumnOfTable(table, known)), Rows::kAll,
               [&](NullableDatum value) { found.Add(value); });
}

}  // namespace

Region::Region(const Locality& locality, Sampling sampling) : locality_(&locality), sampling_(sampling) {
    for (const Dimension& dimension : locality.dimensions) {
        const Lookup& lookup = dimension.lookup;
        values_.emplace_back(OidIsValid(lookup.table) ? BaseTypeOf(lookup.table, lookup.via)
                                                      : dimension.type);
        if (OidIsValid(lookup.table)) {
            ACER_ASSERT(!ids_);  // only one dimension has a lookup
            ids_.emplace(dimension.type);
        }
    }
}

void Region::Add(Oid source, std::span<ValueSet> columns) {
    const std::vector<AttrNumber> numbers = locality_->ColumnsOf(source);
    is_empty_ = false;
    if (numbers.size() != columns.size() || locality_->WhyRecompute(source, sampling_) != nullptr) {
        AddEverything();
        return;
    }
    for (size_t i = 0; i < values_.size(); ++i) {
        const Dimension& dimension = locality_->dimensions[i];
        if (const auto dependency = dimension.dependencies.find(source);
            dependency != dimension.dependencies.end() && MayBound(sampling_, i)) {
            AddChanged(values_[i], dependency->second, columns);
        } else {
            values_[i].AddEverything();
        }
        if (ids_ && dimension.lookup.table == source) {
            AddChanged(*ids_, {source, dimension.lookup.id}, columns);
        }
    }
}

void Region::AddChanged(ValueSet& values, const ColumnDependency& dependency, std::span<ValueSet> columns) {
    const std::vector<AttrNumber> numbers = locality_->ColumnsOf(dependency.table);
    ACER_ASSERT(columns.size() == numbers.size() && std::ranges::binary_search(numbers, dependency.column));
    ValueSet& changed = columns[std::ranges::find(numbers, dependency.column) - numbers.begin()];
    if (changed.type() == BaseTypeOf(dependency.table, dependency.column)) {
        values.AddNear(changed, 1 / dependency.scale, dependency.radius / dependency.scale);
    } else {
        AddEverything();
    }
}

void Region::AddDue(int wait, std::span<ValueSet> marks) {
    const std::vector<AttrNumber> numbers = locality_->MarksOf(wait);
    is_empty_ = false;
    for (size_t i = 0; i < values_.size(); ++i) {
        const std::map<int, ColumnDependency>& dependencies = locality_->dimensions[i].wait_dependencies;
        const auto found = dependencies.find(wait);
        if (found == dependencies.end() || !MayBound(sampling_, i) || numbers.size() != marks.size()) {
            values_[i].AddEverything();
            continue;
        }
        const ColumnDependency& dependency = found->second;
        values_[i].AddNear(marks[std::ranges::find(numbers, dependency.column) - numbers.begin()],
                           1 / dependency.scale, dependency.radius / dependency.scale);
    }
}

void Region::AddEvent(const TupleTableSlot* event) {
    is_empty_ = false;
    for (size_t i = 0; i < values_.size(); ++i) {
        const Dimension& dimension = locality_->dimensions[i];
        const int column = dimension.attribute - 1;
        ValueSet value(dimension.type, {event->tts_values[column], event->tts_isnull[column]});
        attribute(i).AddNear(value, 1, 0);
        if (!MayBound(sampling_, i)) {
            values_[i].AddEverything();
        }
    }
}

void Region::AddEverything() {
    is_empty_ = false;
    std::ranges::for_each(values_, &ValueSet::AddEverything);
}

bool Region::is_everything() const {
    return !is_empty_ && std::ranges::all_of(values_, &ValueSet::is_everything);
}

ValueSet& Region::attribute(size_t dimension) {
    ACER_ASSERT(dimension < values_.size());
    return ids_ && OidIsValid(locality_->dimensions[dimension].lookup.table) ? *ids_ : values_[dimension];
}

void Region::LookUpIds(const RuleSet& rules) {
    for (size_t i = 0; i < values_.size(); ++i) {
        if (const Lookup& lookup = locality_->dimensions[i].lookup; OidIsValid(lookup.table)) {
            ValueSet near(BaseTypeOf(lookup.table, lookup.id));
            LookUp(rules, lookup.table, lookup.via, values_[i], lookup.id, near);
            attribute(i).AddNear(near, 1, 0);
            values_[i] = ValueSet(values_[i].type());
        }
    }
}

void Region::AppendTo(std::string& bytes) {
    for (ValueSet& values : values_) {
        values.AppendTo(bytes);
    }
    if (ids_) {
        ids_->AppendTo(bytes);
    }
}

void Region::Read(std::string_view bytes) {
    is_empty_ = false;
    for (ValueSet& values : values_) {
        values = ValueSet::Take(bytes);
    }
    if (ids_) {
        ids_ = ValueSet::Take(bytes);
    }
}

bool Region::Suffices(const InferenceSummary& inference) const {
    return Has(sampling_ | Sampling::kSome, locality_->SamplingOf(inference));
}

void Region::NarrowSources(const RuleSet& rules, size_t i, TableConditions& conditions) {
    const Dimension& dimension = locality_->dimensions[i];
    if (const Lookup& lookup = dimension.lookup; OidIsValid(lookup.table)) {
        // Other rows may have the same ids.
        ValueSet ids(BaseTypeOf(lookup.table, lookup.id));
        ids.AddNear(attribute(i), 1, 0);
        LookUp(rules, lookup.table, lookup.id, ids, lookup.via, values_[i]);
    }
    for (const auto& [source, dependency] : dimension.dependencies) {
        ValueSet needed(BaseTypeOf(source, dependency.column));
        needed.AddNear(values_[i], dependency.scale, dependency.radius);
        if (!needed.is_everything()) {
            Narrow(conditions[source], needed.ConditionOn(ColumnOfTable(source, dependency.column)));
        }
    }
}

Region::Conditions Region::MakeConditions(const RuleSet& rules, Fit fit) {
    LookUpIds(rules);
    Conditions conditions{nullptr, {}};
    for (size_t i = 0; i < values_.size(); ++i) {
        const Dimension& dimension = locality_->dimensions[i];
        const bool has_lookup = OidIsValid(dimension.lookup.table);
        ValueSet& wanted = attribute(i);
        if (wanted.is_everything() || (fit == Fit::kCheapest && !has_lookup &&
                                       NarrowsLittle(dimension, wanted.count(), conditions.on_sources))) {
            continue;
        }
        // The type's table is indexed by one dimension only, so the later ones are mere filters.
        Expr* on_attribute = wanted.ConditionOn(ColumnOfTable(locality_->type, dimension.attribute));
        Narrow(conditions.on_events, conditions.on_events == nullptr ? on_attribute : AsFilter(on_attribute));
        NarrowSources(rules, i, conditions.on_sources);
        // A byte for each dimension, which is the same within a factor of four.
        uint64_t& breadth = conditions.on_sources.family.breadth;
        breadth =
            breadth << 8 | static_cast<uint8_t>(std::ilogb(wanted.Breadth() + values_[i].Breadth() + 1) / 2);
    }
    return conditions;
}

TableConditions Region::ConditionsForClock(const RuleSet& rules) {
    TableConditions conditions;
    for (size_t i = 0; i < values_.size(); ++i) {
        NarrowSources(rules, i, conditions);
    }
    return conditions;
}

Expr* Region::ConditionOnWait(int number, const Wait& wait) {
    Expr* condition = nullptr;
    for (size_t i = 0; i < values_.size(); ++i) {
        const std::map<int, ColumnDependency>& dependencies = locality_->dimensions[i].wait_dependencies;
        if (const auto found = dependencies.find(number); found != dependencies.end()) {
            const ColumnDependency& dependency = found->second;
            Var* column = As<Var>(As<Mark>(list_nth(wait.marks, dependency.column - 1))->column);
            ValueSet near(pg::Call([&] { return getBaseType(column->vartype); }));
            near.AddNear(values_[i], dependency.scale, dependency.radius);
            if (!near.is_everything()) {
                Narrow(condition, near.ConditionOn(column));
            }
        }
    }
    return condition;
}

}  // namespace acer
