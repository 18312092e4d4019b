#include "watch/region.h"

#include "pg/guard.h"
#include "pg/nodes.h"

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

}  // namespace

Region::Region(const Locality& locality, bool is_sampled) : locality_(locality), is_sampled_(is_sampled) {
    for (const Dimension& dimension : locality.dimensions) {
        values_.emplace_back(dimension.type);
    }
}

void Region::Add(Oid source, std::span<ValueSet> columns) {
    const std::vector<AttrNumber> numbers = locality_.ColumnsOf(source);
    is_empty_ = false;
    if (numbers.size() != columns.size() || (is_sampled_ && locality_.with_alternatives.contains(source))) {
        AddEverything();
        return;
    }
    for (size_t i = 0; i < values_.size(); ++i) {
        const auto found = locality_.dimensions[i].ties.find(source);
        if (found == locality_.dimensions[i].ties.end()) {
            values_[i].AddEverything();
            continue;
        }
        const Tie& tie = found->second;
        ValueSet& changed = columns[std::ranges::find(numbers, tie.column) - numbers.begin()];
        if (changed.type() == BaseTypeOf(source, tie.column)) {
            values_[i].AddNear(changed, 1 / tie.scale, tie.radius / tie.scale);
        } else {
            AddEverything();
        }
    }
}

bool Region::is_everything() const {
    return is_everything_ || (!is_empty_ && std::ranges::all_of(values_, &ValueSet::is_everything));
}

Region::Conditions Region::MakeConditions() {
    Conditions conditions{nullptr, {}};
    for (size_t i = 0; i < values_.size(); ++i) {
        if (values_[i].is_everything()) {
            continue;
        }
        const Dimension& dimension = locality_.dimensions[i];
        Narrow(conditions.on_events,
               values_[i].ConditionOn(ColumnOfTable(locality_.type, dimension.attribute)));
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
