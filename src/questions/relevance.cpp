#include "questions/relevance.h"

#include <algorithm>
#include <map>
#include <optional>

#include "pg/internals/compat.h"
#include "pg/runtime/guard.h"
#include "pg/runtime/subtransaction.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/query_tree.h"
#include "questions/passing_values.h"
#include "rules/storage/relations.h"
#include "watch/changes/region.h"
#include "watch/locality/conditions.h"

namespace acer {
namespace {

// A table in a question's range table.
struct Read {
    const Query* query;
    int entry;
    Oid table;
};

// May raise a server error.
List* ReadsOf(const Query* question) {
    List* reads = NIL;
    WalkDeep(pg::RewriteForEditing(pg::Copy(question)), [&](Node* node, int) {
        int number = 0;
        for (const RangeTblEntry* entry :
             Each<RangeTblEntry>(IsA(node, Query) ? As<Query>(node)->rtable : NIL)) {
            ++number;
            if (entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_VIEW) {
                reads = lappend(reads, pg::New(Read{As<Query>(node), number, entry->relid}));
            }
        }
        return true;
    });
    return reads;
}

// A condition on the first column of the table that the question narrows; null if there is none.
Expr* OwnCondition(const Read& read) {
    const TupleDesc shape = pg::Call([&] { return LockAndCopyShape(read.table); });
    for (int i = 0; i < shape->natts; ++i) {
        const Form_pg_attribute column = TupleDescAttr(shape, i);
        if (column->attisdropped || column->attgenerated == kVirtualColumn) {
            continue;
        }
        const Oid type = BaseTypeOf(read.table, column->attnum);
        if (!pg::Call([&] { return OidIsValid(get_array_type(type)) && !type_is_rowtype(type); })) {
            continue;
        }
        if (ValueSet values = PassingValues(read.query, read.entry, column->attnum, type);
            !values.is_everything()) {
            return values.ConditionOn(ColumnOfTable(read.table, column->attnum));
        }
    }
    return nullptr;
}

// None if a watch would refuse the rules.
std::optional<Locality> LocalityOf(const RuleSet& rules, Oid type) {
    std::optional<Locality> locality;
    const std::exception_ptr failure =
        pg::TryInSubtransaction(pg::OnSuccess::kCommit, [&] { locality = Locality::Of(rules, type); });
    if (failure != nullptr && pg::ErrorCodeOf(failure) != ERRCODE_FEATURE_NOT_SUPPORTED) {
        std::rethrow_exception(failure);
    }
    return locality;
}

// What each of a question's reads needs of each table: the rows that meet a condition, or with a null one,
// all.
class Needs {
public:
    void Add(Oid table, Expr* condition) {
        List*& ways = ways_[table];
        ways = pg::Call([&] { return lappend(ways, condition); });
    }

    // Returns whether the events have edges.
    bool AddEvents(const RuleSet& rules, const Read& read, const Locality& locality) {
        Region region(locality, Sampling::kNone);
        bool has_edges = false;
        for (size_t i = 0; i < locality.dimensions.size(); ++i) {
            const Dimension& dimension = locality.dimensions[i];
            region.attribute(i) = PassingValues(read.query, read.entry, dimension.attribute, dimension.type);
            has_edges |= !region.attribute(i).is_everything() && dimension.has_window();
        }
        TableConditions needed;
        if (locality.obstacle.empty()) {
            needed = region.MakeConditions(rules, Region::Fit::kTightest).on_sources;
        }
        for (const Oid source : locality.sources) {
            Add(source, needed[source]);
        }
        return has_edges;
    }

    bool Has(Oid table) const { return ways_.contains(table); }

    TableConditions Conditions() const {
        TableConditions conditions;
        for (const auto& need : ways_) {
            List* ways = need.second;
            Expr* condition = pg::Call([&]() -> Expr* {
                return list_member_ptr(ways, nullptr) ? nullptr
                       : list_length(ways) == 1       ? As<Expr>(linitial(ways))
                                                      : make_orclause(ways);
            });
            if (condition != nullptr) {
                conditions[need.first] = condition;
            }
        }
        return conditions;
    }

private:
    std::map<Oid, List*> ways_;
};

}  // namespace

Relevance Relevance::Of(const RuleSet& rules, std::span<const Query* const> questions) {
    List* reads = NIL;
    for (const Query* question : questions) {
        reads = pg::Call([&] { return list_concat(reads, ReadsOf(question)); });
    }
    bool narrows = false;
    for (const Read* read : Each<Read>(reads)) {
        narrows = narrows || (rules.IsDerived(read->table) && OwnCondition(*read) != nullptr);
    }
    Relevance relevance;
    Needs needs;
    std::map<Oid, std::optional<Locality>> localities;
    for (const Read* read : Each<Read>(narrows ? reads : NIL)) {
        if (!rules.IsDerived(read->table)) {
            continue;
        }
        if (!localities.contains(read->table)) {
            localities[read->table] = LocalityOf(rules, read->table);
        }
        const std::optional<Locality>& locality = localities[read->table];
        if (!locality) {
            return {};
        }
        relevance.has_edges |= needs.AddEvents(rules, *read, *locality);
    }
    // The conditions hold for the questions' own queries too.
    for (const Read* read : Each<Read>(reads)) {
        if (needs.Has(read->table)) {
            needs.Add(read->table, OwnCondition(*read));
        }
    }
    relevance.conditions = needs.Conditions();
    return relevance;
}

}  // namespace acer
