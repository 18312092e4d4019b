#include "watch/region.h"

#include "pg/guard.h"
#include "rules/query_tree.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_statistic.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

Var* ColumnOfTable(Oid table, AttrNumber column) {
    return pg::Call([&] {
        Var* variable = makeVar(1, column, InvalidOid, -1, InvalidOid, 0);
        get_atttypetypmodcoll(table, column, &variable->vartype, &variable->vartypmod, &variable->varcollid);
        return variable;
    });
}

Oid BaseTypeOf(Oid table, AttrNumber column) {
    return pg::Call([&] { return getBaseType(get_atttype(table, column)); });
}

void Narrow(Expr*& condition, Expr* more) {
    condition = pg::Call([&] { return pg::As<Expr>(make_and_qual(pg::As(condition), pg::As(more))); });
}

// COALESCE(condition), which the planner does not look into. It would estimate each value of a list.
Expr* AsFilter(Expr* condition) {
    return pg::Call([&] {
        CoalesceExpr* filter = makeNode(CoalesceExpr);
        filter->coalescetype = BOOLOID;
        filter->args = list_make1(condition);
        filter->location = -1;
        return pg::As<Expr>(filter);
    });
}

// By the table's statistics, which give a number only if it does not grow with the table.
bool AreMostKeys(size_t count, const Tie& tie) {
    return pg::Call([&] {
        HeapTuple row = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(tie.table), Int16GetDatum(tie.column),
                                        BoolGetDatum(has_subclass(tie.table)));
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
    return std::ranges::all_of(dimension.ties, [&](const auto& tie) {
        return tie.second.radius == 0 && others.contains(tie.first) && AreMostKeys(count, tie.second);
    });
}

// Adds the `wanted` column of the table's rows whose `known` column is in the set. Nobody is shown the
// values, so it asks for no privileges.
void LookUp(const RuleSet& rules, Oid table, AttrNumber known, ValueSet& set, AttrNumber wanted,
            ValueSet& found) {
    if (set.is_everything()) {
        found.AddEverything();
        return;
    }
    Var* output = ColumnOfTable(table, wanted);
    Expr* condition = set.ConditionOn(ColumnOfTable(table, known));
    Query* query = pg::Call([&] {
        Query* select = MakeSelect();
        RangeTblEntry* entry = TableEntry(table);
        SetStanding(entry, Standing::kSettled);
        AddToFrom(select, entry);
        AddOutput(select, output);
        AddCondition(select, condition);
        return select;
    });
    RuleRunner runner(rules);
    const char* subject = "the ids of changed events";
    runner.Run(runner.Plan(query, subject), subject, [&](const TupleTableSlot* row) {
        found.Add({row->tts_values[0], row->tts_isnull[0]});
    });
}

}  // namespace

Region::Region(const Locality& locality, Sampling sampling) : locality_(locality), sampling_(sampling) {
    for (const Dimension& dimension : locality.dimensions) {
        const Lookup& lookup = dimension.lookup;
        values_.emplace_back(OidIsValid(lookup.table) ? BaseTypeOf(lookup.table, lookup.via)
                                                      : dimension.type);
        if (OidIsValid(lookup.table)) {
            ids_.emplace(dimension.type);
        }
    }
}

void Region::Add(Oid source, std::span<ValueSet> columns) {
    const std::vector<AttrNumber> numbers = locality_.ColumnsOf(source);
    is_empty_ = false;
    if (numbers.size() != columns.size() || locality_.WhyRecompute(source, sampling_) != nullptr) {
        AddEverything();
        return;
    }
    for (size_t i = 0; i < values_.size(); ++i) {
        const Dimension& dimension = locality_.dimensions[i];
        if (const auto tie = dimension.ties.find(source);
            tie != dimension.ties.end() && MayBound(sampling_, i)) {
            AddChanged(values_[i], tie->second, columns);
        } else {
            values_[i].AddEverything();
        }
        if (ids_ && dimension.lookup.table == source) {
            AddChanged(*ids_, {source, dimension.lookup.id}, columns);
        }
    }
}

void Region::AddChanged(ValueSet& values, const Tie& tie, std::span<ValueSet> columns) {
    const std::vector<AttrNumber> numbers = locality_.ColumnsOf(tie.table);
    ValueSet& changed = columns[std::ranges::find(numbers, tie.column) - numbers.begin()];
    if (changed.type() == BaseTypeOf(tie.table, tie.column)) {
        values.AddNear(changed, 1 / tie.scale, tie.radius / tie.scale);
    } else {
        AddEverything();
    }
}

bool Region::is_everything() const {
    return is_everything_ || (!is_empty_ && std::ranges::all_of(values_, &ValueSet::is_everything));
}

bool Region::Suffices(const InferenceSummary& inference) const {
    return Has(sampling_ | Sampling::kSome, locality_.SamplingOf(inference));
}

Region::Conditions Region::MakeConditions(const RuleSet& rules) {
    Conditions conditions{nullptr, {}};
    for (size_t i = 0; i < values_.size(); ++i) {
        const Dimension& dimension = locality_.dimensions[i];
        const Lookup& lookup = dimension.lookup;
        const bool has_lookup = ids_ && OidIsValid(lookup.table);
        ValueSet& attribute = has_lookup ? *ids_ : values_[i];
        if (has_lookup) {
            ValueSet near(BaseTypeOf(lookup.table, lookup.id));
            LookUp(rules, lookup.table, lookup.via, values_[i], lookup.id, near);
            attribute.AddNear(near, 1, 0);
        }
        if (attribute.is_everything() ||
            (!has_lookup && NarrowsLittle(dimension, attribute.count(), conditions.on_sources))) {
            continue;
        }
        // The type's table is indexed by one dimension.
        Expr* on_attribute = attribute.ConditionOn(ColumnOfTable(locality_.type, dimension.attribute));
        Narrow(conditions.on_events, conditions.on_events == nullptr ? on_attribute : AsFilter(on_attribute));
        if (has_lookup) {
            // Other rows may have the same ids.
            ValueSet ids(BaseTypeOf(lookup.table, lookup.id));
            ids.AddNear(attribute, 1, 0);
            LookUp(rules, lookup.table, lookup.id, ids, lookup.via, values_[i]);
        }
        for (const auto& [source, tie] : dimension.ties) {
            ValueSet needed(BaseTypeOf(source, tie.column));
            needed.AddNear(values_[i], tie.scale, tie.radius);
            if (!needed.is_everything()) {
                Narrow(conditions.on_sources[source], needed.ConditionOn(ColumnOfTable(source, tie.column)));
            }
        }
    }
    return conditions;
}

}  // namespace acer
