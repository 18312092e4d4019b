// The stored declarations and rules, as inference reads them. Everything here throws server errors.
#pragma once

#include <string>
#include <vector>

#include "pg/server.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace acer {

struct Declaration {
    Oid relation;
    AttrNumber probability;
    AttrNumber id;  // or InvalidAttrNumber
};

struct Rule {
    std::string name;
    Oid produces;
    Oid view;                // holds its statement
    std::vector<Oid> reads;  // relations, seen through every view that is not declared uncertain
};

class RuleSet {
public:
    // All that the active snapshot sees, whoever may read it. Locks none of the users' relations.
    static RuleSet Load();

    const Declaration* DeclarationOf(Oid relation) const;
    // Whether some rule produces it. No relation is both that and declared.
    bool IsDerived(Oid relation) const;
    // In triggering order.
    const std::vector<Rule>& rules() const { return rules_; }

private:
    std::vector<Declaration> declarations_;
    std::vector<Rule> rules_;
};

// A materialized type's columns.
struct EventColumns {
    // Locks the table.
    static EventColumns Of(Oid table);

    TupleDesc shape = nullptr;  // a copy, in CurrentMemoryContext
    std::vector<AttrNumber> attributes;
    // Of type double precision; InvalidAttrNumber where the table lacks one.
    AttrNumber probability = InvalidAttrNumber;
    AttrNumber low = InvalidAttrNumber;
    AttrNumber high = InvalidAttrNumber;
};

// The rule's statement: analysed and locked, not yet rewritten, and read with the current user's rights.
// It gives the attributes of its type in order, each of its column's type, and then a double precision.
Query* StatementOf(const Rule& rule);

}  // namespace acer
