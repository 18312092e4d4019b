// Analysis decides how a MATCH_RECOGNIZE clause is run: when each term of DEFINE is checked, what window
// holds, and which rows the matcher need not see. The result is the same whether an index or a scan supplies
// the rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "pattern/match/matcher.h"
#include "query/analysis/references.h"
#include "query/analysis/term.h"
#include "query/analysis/window.h"

namespace acer {

struct SortKey {
    Expr* value = nullptr;  // over the source's columns
    bool descending = false;
    bool nulls_first = false;
};

class Analysis {
public:
    Analysis(const FuncExpr* recognize, const List* output_expressions);
    Analysis(const Analysis&) = delete;
    Analysis& operator=(const Analysis&) = delete;

    const Pattern& pattern() const { return plan.pattern; }
    // The reason, for messages, why a match can depend on other matches or on its place among all rows. Null
    // if it cannot.
    const char* WhyMatchesInteract() const;
    // The reason, for messages, why no row of a partition can be left out, not even with all those of a
    // stretch of time. Null if some can.
    const char* WhyPartitionsStayWhole() const;
    // A tentative term is tried in a subtransaction, which a parallel run cannot have.
    bool HasTentativeTerms() const { return std::ranges::any_of(terms, &Term::tentative); }
    // The single-row terms of one variable, over the source's columns. May raise a server error.
    List* SingleRowTerms(VariableId variable) const;

    MatchPlan plan;  // CompiledClause fills in its conditions
    std::vector<SortKey> partition_by;
    std::vector<SortKey> order_by;
    Expr* child_table = nullptr;  // these two give the physical order, where the source has one
    Expr* ctid = nullptr;
    Expr* lineage = nullptr;      // if the rows are uncertain
    bool is_read_as_set = false;  // by the rule, so that equal output rows may be merged
    std::vector<Term> terms;
    std::vector<Term> closing_terms;     // see ClosingCheck
    std::vector<VariableSet> followers;  // by variable: those that can come after it

    // With ORDER BY, at most one, on its first key. Without, one for each column that DEFINE bounds, which
    // holds only where that column never decreases.
    std::vector<MatchWindow> windows;
    int64_t rows_behind = 0;  // the furthest that PREV can reach
    bool reads_neighbours = false;
    bool looks_before_match = false;  // for a NOT
    bool looks_after_match = false;
    bool has_repeatable_outputs = true;  // none is volatile, or has a subquery

    uint64_t single_row_variables = 0;  // a bit for each variable that has single-row terms
    // If set, a row that none of these variables may take makes no difference, and can be left out.
    std::optional<VariableSet> candidate_variables;

private:
    void ReadPart(const FuncExpr* part, Expr** width);
    void AddTerm(Expr* expression, VariableId variable, const VariableSet& named);
    void AddClosingTerm(const FuncExpr* part);
    void NoteNeighbours(const References& references, VariableId defined_variable);
    // May raise a server error.
    double ReachOfEdgeNegations() const;
    void ChooseWindows(Expr* width);
    VariableSet InvisibleGaps(const std::vector<References>& outputs) const;
    bool IsImpliedByWindow(const Term& gap_term) const;
    void ChooseSingleRowTerms(bool tests_any_row);
    void FindFollowers();
    void FindTentativeTerms();
};

}  // namespace acer
