#include "watch/locality/locality.h"

#include "expr/operators.h"
#include "expr/time_units.h"
#include "inference/circuit/circuit.h"
#include "pg/internals/compat.h"
#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"
#include "rules/run/value_key.h"
#include "rules/storage/relations.h"
#include "watch/locality/conditions.h"
#include "watch/locality/hidden_inputs.h"
#include "watch/locality/offsets.h"
#include "watch/locality/waits.h"

namespace acer {
namespace {

// Each dimension costs the writers a little, and a third seldom narrows a region much.
constexpr size_t kMostDimensions = 3;

struct Statement {
    const Rule* rule;
    const Query* query;                  // rewritten
    std::vector<AttrNumber> attributes;  // of the type, in the order of its columns
    List* waits;
};

// Follows a derived type's column into the rules that produce it and fire before the rule that reads it.
class ChainFinder final : public DependencyFinder {
public:
    ChainFinder(const RuleSet& rules, const std::vector<Statement>& statements)
        : rules_(rules), statements_(statements), before_(statements.size()) {
        waits = pg::Call([&] {
            List* all = NIL;
            for (const Statement& statement : statements) {
                all = list_concat(all, statement.waits);
            }
            return all;
        });
    }

    bool IsDerived(Oid table) const override { return rules_.IsDerived(table); }

    List* FindDerived(Oid table, AttrNumber column, bool by_lookup) override {
        List* dependencies = NIL;
        const size_t reader = before_;
        for (size_t number = 0; number < reader; ++number) {
            if (statements_[number].rule->produces == table) {
                before_ = number;
                dependencies = MergeDependencies(dependencies, DependenciesOf(number, column, by_lookup));
            }
        }
        before_ = reader;
        return dependencies;
    }

private:
    List* DependenciesOf(size_t number, AttrNumber column, bool by_lookup) {
        const std::tuple key(number, column, by_lookup);
        if (!known_.contains(key)) {
            const std::vector<AttrNumber>& attributes = statements_[number].attributes;
            const auto place = std::ranges::find(attributes, column);
            const auto output =
                static_cast<AttrNumber>(place == attributes.end() ? 0 : place - attributes.begin() + 1);
            List* found = Find(statements_[number].query, {.column = output, .by_lookup = by_lookup});
            known_[key] = found;
        }
        return known_[key];
    }

    const RuleSet& rules_;
    const std::vector<Statement>& statements_;
    std::map<std::tuple<size_t, AttrNumber, bool>, List*> known_;
    size_t before_;
};

// May raise a server error.
void NoteSources(const RuleSet& rules, const void* tree, std::set<Oid>& sources) {
    WalkDeep(tree, [&](Node* node, int) {
        const auto* entry = As<RangeTblEntry>(node);
        if (IsA(node, RangeTblEntry) && entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_VIEW &&
            !rules.IsDerived(entry->relid)) {
            sources.insert(entry->relid);
        }
        return true;
    });
}

// May raise a server error.
void NoteLocks(const Statement& statement, std::vector<Oid>& locked) {
    locked.push_back(statement.rule->produces);
    WalkDeep(statement.query, [&](Node* node, int) {
        if (IsA(node, RangeTblEntry) && As<RangeTblEntry>(node)->rtekind == RTE_RELATION) {
            locked.push_back(As<RangeTblEntry>(node)->relid);
        }
        return true;
    });
}

// Also replaces now() in the waits by a parameter, so that the later analysis sees an unknown time there.
void NoteWaits(const Statement& statement, Locality& locality) {
    int place = 0;
    for (Wait* wait : Each<Wait>(statement.waits)) {
        const uint64_t identity = pg::Call([&] { return IdentityOf(*wait); });
        locality.waits.push_back({statement.rule, place++, wait->is_window(), wait->moving_side != nullptr,
                                  wait->is_local, wait->type, identity});
        pg::Call([&] { HideNow(*wait); });
    }
}

// Adds the rule's locks, sources and obstacle to the locality, and its definition to the hash. The names of
// rules and of declared relations count too, because draws are keyed by them.
void NoteInputs(const RuleSet& rules, const Statement& statement, Locality& locality) {
    const auto mix = [&](uint64_t key) { locality.definition = MixKey(locality.definition, key); };
    pg::Call([&] {
        NoteLocks(statement, locality.locked);
        NoteSources(rules, statement.query, locality.sources);
        const HiddenInputs hidden = FindHiddenInputs(statement.query);
        if (hidden.obstacle != nullptr && locality.obstacle.empty()) {
            locality.obstacle = psprintf("rule \"%s\" %s", statement.rule->name.c_str(), hidden.obstacle);
        }
        mix(hidden.versions);
        mix(KeyOfBytes(statement.rule->name));
        mix(statement.rule->version);
        // The target list holds the casts to the columns of the rule's type.
        mix(KeyOfBytes(nodeToString(statement.query->targetList)));
    });
    for (const Oid read : statement.rule->reads) {
        const Declaration* declaration = rules.DeclarationOf(read);
        mix(rules.IsDerived(read) ? 1 : 0);
        if (declaration == nullptr) {
            continue;
        }
        pg::Call([&] {
            mix(KeyOfBytes(
                psprintf("%s %d %d", QualifiedName(read), declaration->probability, declaration->id)));
            if (declaration->id == InvalidAttrNumber) {
                return;
            }
            locality.with_alternatives.insert(read);
            WalkDeep(statement.query, [&](Node* node, int) {
                const RangeTblEntry* view =
                    IsA(node, RangeTblEntry) ? pg::ExpandedView(As<RangeTblEntry>(node)) : nullptr;
                if (view != nullptr && view->relid == read) {
                    NoteSources(rules, As<RangeTblEntry>(node)->subquery, locality.with_alternatives);
                }
                return true;
            });
        });
    }
}

// Whether a trigger can note values of this type, and a refresh can select the attribute by them.
bool Suits(Oid type, Oid attribute_type) {
    if (IsOnAxis(type) || IsOnAxis(attribute_type)) {
        return IsOnAxis(type) && IsOnAxis(attribute_type);
    }
    return AreEquatedAlike(type, attribute_type) && !type_is_rowtype(type) &&
           OidIsValid(get_array_type(type)) && OidIsValid(get_array_type(attribute_type));
}

bool Suits(const ColumnDependency& dependency, Oid attribute_type, const List* waits) {
    ACER_ASSERT(dependency.holds());
    if (dependency.wait >= 0) {
        const auto* mark =
            As<Mark>(list_nth(As<Wait>(list_nth(waits, dependency.wait))->marks, dependency.column - 1));
        return Suits(pg::BaseTypeOf(mark->value), attribute_type);
    }
    // A virtual generated column is null in the table.
    return get_attgenerated(dependency.table, dependency.column) != kVirtualColumn &&
           Suits(getBaseType(get_atttype(dependency.table, dependency.column)), attribute_type);
}

Dimension FindDimension(ChainFinder& finder, const FormData_pg_attribute& attribute, bool by_lookup,
                        Locality& locality) {
    Dimension dimension{attribute.attnum, InvalidOid, {}, finder.lookup};
    finder.takes_matches_as_independent = locality.purpose != Locality::Purpose::kRefresh;
    finder.needs_only_lower_bounds = locality.purpose == Locality::Purpose::kOneSidedHorizon;
    finder.has_met_key = false;
    pg::Call([&] {
        const Lookup& lookup = dimension.lookup;
        dimension.type = getBaseType(attribute.atttypid);
        const Oid value_type = lookup.via != InvalidAttrNumber
                                   ? getBaseType(get_atttype(lookup.table, lookup.via))
                                   : dimension.type;
        const AttrNumber column =
            IsDeterministic(attribute.attcollation) ? attribute.attnum : InvalidAttrNumber;
        for (const ColumnDependency* dependency :
             Each<ColumnDependency>(finder.FindDerived(locality.type, column, by_lookup))) {
            const bool serves =
                dependency->holds() && Suits(*dependency, value_type, finder.waits) && !finder.gave_up();
            if (serves && dependency->wait >= 0) {
                dimension.wait_dependencies[dependency->wait] = *dependency;
            } else if (serves) {
                dimension.dependencies[dependency->table] = *dependency;
            } else if (dependency->why_not != nullptr) {
                locality.why_unbounded.try_emplace(dependency->table, dependency->why_not);
            }
        }
    });
    dimension.combines_rows = finder.has_met_key;
    return dimension;
}

// The dimensions that bound the most sources come first. Among those, times come before keys: a key's rows
// accumulate with the history, and those of a stretch of time do not.
void Rank(std::vector<Dimension>& dimensions) {
    std::ranges::stable_sort(dimensions, std::greater(), [](const Dimension& dimension) {
        return std::tuple(dimension.dependencies.size(), IsTime(dimension.type), dimension.has_window());
    });
}

void AddDirectDimensions(const RuleSet& rules, const std::vector<Statement>& statements,
                         const EventColumns& columns, Locality& locality) {
    ChainFinder finder(rules, statements);
    std::vector<Dimension> found;
    found.reserve(columns.attributes.size());
    for (const AttrNumber attribute : columns.attributes) {
        found.push_back(FindDimension(finder, *TupleDescAttr(columns.shape, attribute - 1), false, locality));
    }
    Rank(found);
    for (Dimension& dimension : found) {
        const bool adds_column = std::ranges::any_of(dimension.dependencies, [&](const auto& dependency) {
            return std::ranges::count(locality.ColumnsOf(dependency.first), dependency.second.column) == 0;
        });
        if (adds_column && locality.dimensions.size() < kMostDimensions) {
            locality.dimensions.push_back(std::move(dimension));
        }
    }
}

// Tries each column of the table from which the attribute is copied.
std::vector<Dimension> FindLookups(const RuleSet& rules, const std::vector<Statement>& statements,
                                   const FormData_pg_attribute& attribute, Locality& locality,
                                   Oid only_in = InvalidOid) {
    ChainFinder scout(rules, statements);
    scout.lookup.table = only_in;
    const Oid type = FindDimension(scout, attribute, true, locality).type;
    const Oid table = scout.lookup.table;
    std::vector<Dimension> found;
    if (scout.lookup.id == InvalidAttrNumber || !pg::Call([&] {
            return Suits({table, scout.lookup.id}, type, NIL);
        })) {
        return found;
    }
    for (AttrNumber via = 1; pg::Call([&] { return get_attname(table, via, true); }) != nullptr; ++via) {
        if (pg::Call([&] { return ColumnExists(table, via); })) {
            ChainFinder finder(rules, statements);
            finder.lookup = {table, scout.lookup.id, via};
            found.push_back(FindDimension(finder, attribute, true, locality));
        }
    }
    Rank(found);
    return found;
}

// A lookup costs each refresh two more queries, so one is added only for a source that nothing else bounds.
void AddLookup(const RuleSet& rules, const std::vector<Statement>& statements, const EventColumns& columns,
               Locality& locality) {
    const auto is_unbounded = [&](Oid source) { return locality.ColumnsOf(source).empty(); };
    for (const AttrNumber attribute : columns.attributes) {
        if (std::ranges::none_of(locality.sources, is_unbounded)) {
            return;
        }
        std::vector<Dimension> found =
            FindLookups(rules, statements, *TupleDescAttr(columns.shape, attribute - 1), locality);
        if (!found.empty() && found[0].dependencies.contains(found[0].lookup.table) &&
            std::ranges::any_of(found[0].dependencies,
                                [&](const auto& dependency) { return is_unbounded(dependency.first); })) {
            locality.dimensions.push_back(std::move(found[0]));
            return;
        }
    }
}

bool IsBoundedByTime(const Locality& locality, Oid source) {
    return std::ranges::any_of(locality.dimensions, [&](const Dimension& dimension) {
        // A number without a window may as well be a key.
        return !OidIsValid(dimension.lookup.table) && (IsTime(dimension.type) || dimension.has_window()) &&
               dimension.dependencies.contains(source);
    });
}

// The id attributes that can date an event by the column of the source that is likeliest to be its time.
std::vector<Dimension> DatingsIn(const RuleSet& rules, const std::vector<Statement>& statements,
                                 const EventColumns& columns, Locality& for_horizon, Oid source) {
    std::vector<Dimension> found;
    for (const AttrNumber attribute : columns.attributes) {
        std::ranges::move(
            FindLookups(rules, statements, *TupleDescAttr(columns.shape, attribute - 1), for_horizon, source),
            std::back_inserter(found));
    }
    std::erase_if(found, [&](const Dimension& dating) {
        const bool joins_by_time = dating.combines_rows && IsTime(BaseTypeOf(source, dating.lookup.via));
        return !dating.dependencies.contains(source) || !(dating.has_window() || joins_by_time) ||
               std::ranges::all_of(dating.dependencies, [&](const auto& dependency) {
                   return IsBoundedByTime(for_horizon, dependency.first);
               });
    });
    std::ranges::stable_sort(found, std::greater(), [](const Dimension& dating) {
        return std::pair(dating.dependencies.size(), dating.has_window());
    });
    const AttrNumber time = found.empty() ? AttrNumber{InvalidAttrNumber} : found[0].lookup.via;
    std::erase_if(found, [&](const Dimension& dating) { return dating.lookup.via != time; });
    return found;
}

void AddDatings(const RuleSet& rules, const std::vector<Statement>& statements, const EventColumns& columns,
                Locality& locality) {
    if (std::ranges::all_of(locality.sources, std::bind_front(IsBoundedByTime, std::cref(locality)))) {
        return;
    }
    Locality for_horizon{locality.type, Locality::Purpose::kHorizon};
    AddDirectDimensions(rules, statements, columns, for_horizon);
    for (const Oid source : locality.sources) {
        std::vector<Dimension> ids = DatingsIn(rules, statements, columns, for_horizon, source);
        const Oid type = ids.empty() ? InvalidOid : BaseTypeOf(source, ids[0].lookup.via);
        if (!ids.empty() &&
            (locality.datings.empty() || IsTime(locality.datings[0].time_type) == IsTime(type))) {
            locality.datings.push_back({source, ids[0].lookup.via, type, std::move(ids)});
        }
    }
}

}  // namespace

bool Dimension::has_window() const {
    return std::ranges::any_of(dependencies,
                               [](const auto& dependency) { return dependency.second.radius > 0; });
}

Locality Locality::Of(const RuleSet& rules, Oid type, Purpose purpose) {
    Locality locality{type, purpose};
    std::vector<Statement> statements;
    for (const Rule* rule : rules.RulesBehind({type})) {
        Query* analysed = StatementOf(*rule);
        Query* query = pg::Call([&] { return pg::RewriteForEditing(analysed); });
        statements.push_back({rule, query, EventColumns::Of(rule->produces).attributes, FindWaits(query)});
        NoteWaits(statements.back(), locality);
        NoteInputs(rules, statements.back(), locality);
    }
    // Even with an obstacle, the dimensions say which events are final, and which keys an error holds up.
    const EventColumns columns = EventColumns::Of(type);
    AddDirectDimensions(rules, statements, columns, locality);
    if (purpose != Purpose::kOneSidedHorizon) {
        AddDatings(rules, statements, columns, locality);
    }
    if (purpose == Purpose::kRefresh) {
        AddLookup(rules, statements, columns, locality);
    }
    return locality;
}

std::vector<AttrNumber> Locality::MarksOf(int wait) const {
    std::set<AttrNumber> marks;
    for (const Dimension& dimension : dimensions) {
        if (const auto dependency = dimension.wait_dependencies.find(wait);
            dependency != dimension.wait_dependencies.end()) {
            marks.insert(dependency->second.column);
        }
    }
    return {marks.begin(), marks.end()};
}

std::vector<AttrNumber> Locality::ColumnsOf(Oid source) const {
    std::set<AttrNumber> columns;
    for (const Dimension& dimension : dimensions) {
        if (const auto dependency = dimension.dependencies.find(source);
            dependency != dimension.dependencies.end()) {
            columns.insert(dependency->second.column);
        }
        if (dimension.lookup.table == source) {
            columns.insert(dimension.lookup.id);
        }
    }
    return {columns.begin(), columns.end()};
}

Sampling Locality::SamplingOf(const InferenceSummary& inference) const {
    Sampling sampling = inference.sampled ? Sampling::kSome : Sampling::kNone;
    for (size_t i = 0; inference.chosen_by && i < dimensions.size(); ++i) {
        if (std::ranges::count(*inference.chosen_by, dimensions[i].attribute) == 0) {
            sampling = sampling | Across(i);
        }
    }
    return sampling;
}

const char* Locality::WhyRecompute(Oid source, Sampling sampling) const {
    if (ColumnsOf(source).empty()) {
        const auto known = why_unbounded.find(source);
        return known != why_unbounded.end() ? known->second.c_str()
                                            : "no window or key ties it to an attribute";
    }
    bool is_bounded = false;
    for (size_t i = 0; i < dimensions.size(); ++i) {
        is_bounded |= MayBound(sampling, i) && dimensions[i].dependencies.contains(source);
    }
    if (!is_bounded) {
        return "how a rule is sampled depends on the amount of data";
    }
    // A change to one alternative moves the draws of the others, wherever they lie.
    return Has(sampling, Sampling::kSome) && with_alternatives.contains(source)
               ? "the alternatives of an event are sampled together"
               : nullptr;
}

std::string Locality::Describe(const std::string& found_obstacle, Sampling sampling) const {
    if (!found_obstacle.empty()) {
        return "recomputes: " + found_obstacle;
    }
    std::string text;
    for (size_t i = 0; i < dimensions.size(); ++i) {
        if (MayBound(sampling, i)) {
            text += text.empty() ? "incremental by " : ", ";
            text +=
                pg::Call([&] { return quote_identifier(get_attname(type, dimensions[i].attribute, false)); });
        }
    }
    for (const Oid source : sources) {
        if (const char* why = WhyRecompute(source, sampling)) {
            text += text.empty() ? "" : "; ";
            text += pg::Call(
                [&] { return psprintf("recomputes when \"%s\" changes: %s", get_rel_name(source), why); });
        }
    }
    for (int wait = 0; wait < std::ssize(waits); ++wait) {
        if (MarksOf(wait).empty()) {
            return text + (text.empty() ? "" : "; ") + "recomputes when a time falls due";
        }
    }
    return text.empty() ? "constant" : text;
}

}  // namespace acer
