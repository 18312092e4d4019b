// Grounding: rewrites a query over uncertain events into one that runs once over all possible events. It
// returns each row that some world gives, with the lineage under which it does as one more column.
//
// A join is AND, equal rows are OR, NOT EXISTS is NOT. A row whose values depend on other events is split
// into one for each outcome. Tested against an enumeration of worlds in test/worlds.
//
// Everything here may raise a server error.
#pragma once

#include "rules/ground/since_query.h"
#include "rules/ground/sources.h"

namespace acer {

Const* LineageConstant(Literal literal);
Expr* AllOf(List* lineages);
Expr* AnyOf(List* lineages);
Expr* AnyInGroup(const void* lineage);
Expr* Negation(const void* lineage);
Expr* IsPossible(Expr* lineage);

// Whether it matters how often a query repeats a row. It does not under DISTINCT or EXISTS, or if a rule's
// chance is 1.
enum class Repeats : bool { kCount, kIgnored };

// For a rule's statement, whose last column is its chance.
Repeats RepeatsOf(const Query* statement);

class Grounder {
public:
    // Without `by_spelling` the query is cheaper, but abandons the rule if a group's keys have several
    // spellings.
    Grounder(Sources& sources, RuleRunner& runner, bool by_spelling)
        : sources_(sources), runner_(runner), by_spelling_(by_spelling) {}

    // Scribbles on a bound query that WhyNotGrounded() accepts and that Sites has tagged. The result is at
    // the same query level.
    Query* Ground(Query* query, Repeats repeats = Repeats::kCount);

private:
    // ground_query.cpp
    Expr* GroundRows(Query* query, List* lineages, Repeats repeats = Repeats::kCount);
    void GroundFrom(Query* query, Node* item, List** lineages, Repeats repeats);
    void GroundOuterJoin(Query* query, JoinExpr* join);
    Query* GroundPattern(Query* query, Repeats repeats);

    // ground_sublinks.cpp
    Expr* GroundCondition(Query* query, Node* condition, bool wanted, List** lineages);
    Node* SplitOnSubLinks(Query* query, Node* expression, List** lineages);
    Expr* JoinExistence(Query* query, Query* rows);
    Query* GroundSince(const SinceQuery& since);
    Expr* JoinNullTest(Query* query, const SubLink* link);

    // ground_groups.cpp
    Query* GroundDistinct(Query* query);
    Query* GroundGroups(Query* query);
    Query* GroundSetOperation(Query* query, Repeats repeats);
    Query* GroundOperand(const Query* query, Node* operand, Repeats repeats);
    List* GroundUnionOperands(const Query* query, const SetOperationStmt* operation, Repeats repeats);

    // ground_spellings.cpp
    Query* SplitOnSpellings(Query* groups, int columns, const Expr* row_lineage);
    Query* MergeEqualRows(Query* groups, const Expr* row_lineage);

    Sources& sources_;
    RuleRunner& runner_;
    bool by_spelling_;
};

}  // namespace acer
