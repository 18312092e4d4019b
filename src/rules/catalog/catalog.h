// The stored declarations and rules, as inference reads them. A declaration says that a relation's rows are
// uncertain events. A type is a table that rules produce. Everything here throws server errors.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pg/runtime/freshness.h"
#include "pg/runtime/server.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace acer {

struct Labels;

struct Declaration {
    // Stands for an id column that was dropped. No relation has a column of this number.
    static constexpr AttrNumber kLostColumn = MaxAttrNumber;

    Oid relation;
    AttrNumber probability;  // InvalidAttrNumber if it was dropped
    AttrNumber id;           // InvalidAttrNumber if there is none
};

struct Rule {
    std::string name;
    Oid produces;
    uint64 version;          // of its stored statement; 0 if that is lost
    std::vector<Oid> reads;  // relations, seen through every view that is not declared uncertain; sorted
    std::vector<Declaration> declared_reads = {};
    const Query* statement = nullptr;  // see RuleSet::KeepStatements()
};

inline constexpr const char* kProbabilityName = "probability";
inline constexpr const char* kLowName = "probability_low";
inline constexpr const char* kHighName = "probability_high";

// The columns of a type's table, which may have been renamed since its first rule was made. The attributes
// are the columns that rules fill. Any other column, except the probabilities, is the user's own.
struct EventColumns {
    // Locks the table.
    static EventColumns Of(Oid table);

    std::array<AttrNumber, 3> probabilities() const { return {probability, low, high}; }

    TupleDesc shape = nullptr;  // a copy, in CurrentMemoryContext
    std::vector<AttrNumber> attributes;
    // Of type double precision; InvalidAttrNumber where the table lacks one.
    AttrNumber probability = InvalidAttrNumber;
    AttrNumber low = InvalidAttrNumber;
    AttrNumber high = InvalidAttrNumber;
};

class RuleSet {
public:
    // Loads all that is committed by now or is this transaction's own, without checking privileges. Like a
    // view's definition, a rule ignores the query's snapshot. Locks none of the users' relations.
    static RuleSet Load();
    // Loads only the rules of these types and, recursively, of the types that they read. Their order is as in
    // the full set, since a rule waits only for those it depends on. Other relations are looked up on demand.
    static RuleSet Load(const std::vector<Oid>& types);

    // Caches the results of StatementOf() and ColumnsOf() for RulesBehind({type}). Cached results take no
    // locks, so later callers must hold them.
    void KeepStatements(Oid type);
    // EventColumns::Of(), or its cached result.
    EventColumns ColumnsOf(Oid type) const;

    // A copy whose rules count twice a probability that they pass on, as release 0.1.0 did; see own_chance.h.
    RuleSet WithChancesAsWritten() const;

    // Null if the relation is not declared. Throws if the declared columns are no longer usable; lock the
    // relation to keep them usable. Also throws for a relation that is neither certain nor declared: a table
    // that holds the probabilities of dropped rules, or a relation restored without its declaration.
    const Declaration* DeclarationOf(Oid relation) const;
    // Whether some rule produces it. No relation is both that and declared.
    bool IsDerived(Oid relation) const;
    // Whether it is declared or is a type.
    bool IsUncertain(Oid relation) const;
    // The relations that the set was loaded from: the types, what their rules read, and the views on the way.
    std::vector<Oid> relations() const;
    // In triggering order.
    const std::vector<Rule>& rules() const { return rules_; }
    // The rules that the types depend on, directly or not, in triggering order.
    std::vector<const Rule*> RulesBehind(const std::vector<Oid>& types) const;

private:
    struct RelationInfo {
        static RelationInfo Of(const Labels& labels);

        std::optional<Declaration> declaration;
        bool is_type = false;
        bool has_rules = false;
    };
    struct LookedUp {
        RelationInfo info;
        std::optional<pg::CatalogMoment> moment;
    };

    void AddBehind(std::vector<Oid> relations, Snapshot snapshot);
    const RelationInfo& InfoOf(Oid relation) const;

    std::map<Oid, RelationInfo> loaded_;
    bool is_whole_ = false;  // any relation that was not loaded is certain
    mutable std::map<Oid, LookedUp> others_;
    std::vector<Rule> rules_;
    std::map<Oid, EventColumns> kept_columns_;  // their shapes live in statements_
    std::shared_ptr<MemoryContextData> statements_;
};

// The rule's statement: analysed and locked, not yet rewritten, and read with the current user's rights.
// It gives the attributes of its type in order, each of its column's type, and then its own chance.
// Throws a serialization failure if the rule, or what it reads, has changed since it was loaded.
Query* StatementOf(const Rule& rule);

}  // namespace acer
