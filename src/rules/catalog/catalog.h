// The stored declarations and rules, as inference reads them. Everything here throws server errors.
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
#include "nodes/parsenodes.h"
#include "utils/snapshot.h"
}

namespace acer {

struct Labels;

struct Declaration {
    // For an id column that was dropped. No relation has one of this number.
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

// A materialized type's columns. They may have been renamed since its first rule was made. Its
// attributes are those that a rule fills. Any other but the probabilities is the user's own.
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
    // All that is committed by now or is this transaction's own, whoever may read it: like a view's
    // definition, a rule does not go by the query's snapshot. Locks none of the users' relations.
    static RuleSet Load();
    // Likewise, but only the rules of these types, of the types that those read, and so on. They stand in the
    // same order as among all, since a rule waits only for those behind it. What another relation is, this
    // set looks up when it is asked.
    static RuleSet Load(const std::vector<Oid>& types);

    // From now on StatementOf() and ColumnsOf() only copy those of the rules behind the type, so the caller
    // must hold their locks.
    void KeepStatements(Oid type);
    // EventColumns::Of().
    EventColumns ColumnsOf(Oid type) const;

    // A copy whose rules count twice a probability that they pass on, as release 0.1.0 did; see own_chance.h.
    RuleSet WithChancesAsWritten() const;

    // Null if there is none. Throws if its columns no longer serve; lock the relation to keep them so. Throws
    // too for a relation that is neither certain nor declared: one that holds the probabilities of rules that
    // are gone, or was restored without its declaration.
    const Declaration* DeclarationOf(Oid relation) const;
    // Whether some rule produces it. No relation is both that and declared.
    bool IsDerived(Oid relation) const;
    // Whether it is declared or is a type.
    bool IsUncertain(Oid relation) const;
    // Those that it was loaded from: the types, what their rules read, and the views on the way.
    std::vector<Oid> relations() const;
    // In triggering order.
    const std::vector<Rule>& rules() const { return rules_; }
    // Those that the types rest on, likewise.
    std::vector<const Rule*> RulesBehind(const std::vector<Oid>& types) const;

private:
    // What a relation is.
    struct Nature {
        static Nature Of(const Labels& labels);

        std::optional<Declaration> declaration;
        bool is_type = false;
        bool has_rules = false;
    };
    struct LookedUp {
        Nature nature;
        std::optional<pg::CatalogMoment> moment;
    };

    void AddBehind(std::vector<Oid> relations, Snapshot snapshot);
    const Nature& NatureOf(Oid relation) const;

    std::map<Oid, Nature> loaded_;
    bool is_whole_ = false;  // any relation that was not loaded is certain
    mutable std::map<Oid, LookedUp> others_;
    std::vector<Rule> rules_;
    std::map<Oid, EventColumns> kept_columns_;  // their shapes are with the statements
    std::shared_ptr<MemoryContextData> statements_;
};

// The rule's statement: analysed and locked, not yet rewritten, and read with the current user's rights.
// It gives the attributes of its type in order, each of its column's type, and then its own chance.
// Throws a serialization failure if the rule, or what it reads, has changed since it was loaded.
Query* StatementOf(const Rule& rule);

}  // namespace acer
