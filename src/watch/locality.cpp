#include "watch/locality.h"

#include "inference/circuit.h"
#include "pg/guard.h"
#include "rules/query_tree.h"
#include "rules/relations.h"
#include "rules/row_image.h"
#include "watch/axis.h"
#include "watch/hidden_inputs.h"
#include "watch/offsets.h"

extern "C" {
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
}

namespace acer {
namespace {

using pg::As;
using pg::Each;

// Each costs the writers a little, and a third seldom narrows much.
constexpr size_t kMostDimensions = 3;

struct Statement {
    const Rule* rule;
    const Query* query;                     // rewritten
    std::vector<AttrNumber> attributes;     // of the type, in the order of its columns
    std::map<AttrNumber, List*> ties = {};  // by attribute, as they are needed
};

// Follows a derived type's column into the rules that have produced it by then.
class ChainFinder final : public TieFinder {
public:
    ChainFinder(const RuleSet& rules, std::vector<Statement>& statements)
        : rules_(rules), statements_(statements), before_(statements.size()) {}

    bool FindDerived(Oid table, AttrNumber column, List** ties) override {
        const size_t reader = before_;
        for (size_t number = 0; number < reader; ++number) {
            if (statements_[number].rule->produces == table) {
                before_ = number;
                for (const Tie* tie : Each<Tie>(TiesOf(statements_[number], column))) {
                    *ties = AddTie(*ties, *tie);
                }
            }
        }
        before_ = reader;
        return rules_.IsDerived(table);
    }

private:
    List* TiesOf(Statement& statement, AttrNumber column) {
        if (!statement.ties.contains(column)) {
            const auto place = std::ranges::find(statement.attributes, column);
            const auto output =
                place == statement.attributes.end() ? 0 : place - statement.attributes.begin() + 1;
            List* found = Find(statement.query, static_cast<AttrNumber>(output));
            statement.ties[column] = found;
        }
        return statement.ties[column];
    }

    const RuleSet& rules_;
    std::vector<Statement>& statements_;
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

// Draws are keyed by the names of rules and of declared relations, so those count too.
void Survey(const RuleSet& rules, const Statement& statement, Locality& locality) {
    const auto mix = [&](uint64_t key) { locality.definition = MixKey(locality.definition, key); };
    pg::Call([&] {
        NoteSources(rules, statement.query, locality.sources);
        const HiddenInputs hidden = FindHiddenInputs(statement.query);
        if (hidden.obstacle != nullptr && locality.obstacle.empty()) {
            locality.obstacle = psprintf("rule \"%s\" %s", statement.rule->name.c_str(), hidden.obstacle);
        }
        mix(hidden.functions);
        mix(KeyOfBytes(statement.rule->name));
        mix(KeyOfBytes(nodeToString(statement.query)));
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

// Whether the writers can note the column's values, and a refresh can select by them.
bool Suits(const Tie& tie, Oid attribute_type) {
    const Oid type = getBaseType(get_atttype(tie.table, tie.column));
    if (IsOnAxis(type) || IsOnAxis(attribute_type)) {
        return IsOnAxis(type) && IsOnAxis(attribute_type);
    }
    return AreEquatedAlike(type, attribute_type) && !type_is_rowtype(type) &&
           OidIsValid(get_array_type(type)) && OidIsValid(get_array_type(attribute_type));
}

std::vector<Dimension> FindDimensions(ChainFinder& finder, Locality& locality) {
    const EventColumns columns = EventColumns::Of(locality.type);
    std::vector<Dimension> found;
    for (const AttrNumber attribute : columns.attributes) {
        Dimension& dimension = found.emplace_back();
        pg::Call([&] {
            const Form_pg_attribute column = TupleDescAttr(columns.shape, attribute - 1);
            dimension.attribute = attribute;
            dimension.type = getBaseType(column->atttypid);
            List* ties = NIL;
            finder.FindDerived(locality.type,
                               IsDeterministic(column->attcollation) ? attribute : InvalidAttrNumber, &ties);
            for (const Tie* tie : Each<Tie>(ties)) {
                if (tie->holds() && Suits(*tie, dimension.type)) {
                    dimension.ties[tie->table] = *tie;
                } else if (tie->why_not != nullptr) {
                    locality.why_untied.try_emplace(tie->table, tie->why_not);
                }
            }
        });
    }
    return found;
}

// Those that tie the most sources. Among them, times grow with the history, and keys do not.
void ChooseDimensions(std::vector<Dimension> found, Locality& locality) {
    std::ranges::stable_sort(found, std::greater(), [](const Dimension& dimension) {
        const bool has_window =
            std::ranges::any_of(dimension.ties, [](const auto& tie) { return tie.second.radius > 0; });
        return std::tuple(dimension.ties.size(), IsTime(dimension.type), has_window);
    });
    for (Dimension& dimension : found) {
        const bool adds_column = std::ranges::any_of(dimension.ties, [&](const auto& tie) {
            return std::ranges::count(locality.ColumnsOf(tie.first), tie.second.column) == 0;
        });
        if (adds_column && locality.dimensions.size() < kMostDimensions) {
            locality.dimensions.push_back(std::move(dimension));
        }
    }
}

}  // namespace

Locality Locality::Of(const RuleSet& rules, Oid type) {
    Locality locality{type};
    std::vector<Statement> statements;
    for (const Rule* rule : rules.RulesBehind({type})) {
        Query* analysed = StatementOf(*rule);
        statements.push_back({rule,
                              pg::Call([&] { return linitial_node(Query, pg_rewrite_query(analysed)); }),
                              EventColumns::Of(rule->produces).attributes});
        Survey(rules, statements.back(), locality);
    }
    if (locality.obstacle.empty()) {
        ChainFinder finder(rules, statements);
        std::vector<Dimension> found = FindDimensions(finder, locality);
        if (!finder.gave_up()) {
            ChooseDimensions(std::move(found), locality);
        }
    }
    return locality;
}

std::vector<AttrNumber> Locality::ColumnsOf(Oid source) const {
    std::set<AttrNumber> columns;
    for (const Dimension& dimension : dimensions) {
        if (const auto tie = dimension.ties.find(source); tie != dimension.ties.end()) {
            columns.insert(tie->second.column);
        }
    }
    return {columns.begin(), columns.end()};
}

std::string Locality::Describe(const std::string& found_obstacle, bool is_sampled) const {
    if (!found_obstacle.empty()) {
        return "recomputes: " + found_obstacle;
    }
    std::string text;
    for (const Dimension& dimension : dimensions) {
        text += text.empty() ? "incremental by " : ", ";
        text += pg::Call([&] { return quote_identifier(get_attname(type, dimension.attribute, false)); });
    }
    for (const Oid source : sources) {
        const auto known = why_untied.find(source);
        std::string why =
            known != why_untied.end() ? known->second : "no window or key ties it to an attribute";
        if (!ColumnsOf(source).empty()) {
            why = is_sampled && with_alternatives.contains(source)
                      ? "the alternatives of an event are sampled together"
                      : "";
        }
        if (!why.empty()) {
            text += text.empty() ? "" : "; ";
            text += pg::Call([&] {
                return psprintf("recomputes when \"%s\" changes: %s", get_rel_name(source), why.c_str());
            });
        }
    }
    return text.empty() ? "constant" : text;
}

}  // namespace acer
