// Decides how a planned clause is run: when each term is checked, what window holds, and which rows the
// matcher need not see. It is the same whether an index or a scan then supplies the rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "pattern/match/matcher.h"
#include "query/analysis/planned_clause.h"
#include "query/analysis/references.h"
#include "query/analysis/window.h"

namespace acer {

struct SortKey {
    Expr* value = nullptr;  // over the source's columns
    bool descending = false;
    bool nulls_first = false;
};

// An AND-ed term of one variable's definition.
struct Term {
    Expr* expression = nullptr;
    EvaluationContext evaluation;
    References references = {};
    VariableSet awaited = {};  // if deferred: it is checked once all of these are bound
    bool single_row = false;   // it is tested as each row is read, and never again
    bool needs_guard = false;  // it might raise an error if it were tried before the terms written before it
    bool tentative = false;    // and one of those may indeed be checked later: see Check::tentative
};

class Analysis {
public:
    explicit Analysis(const PlannedClause& planned);
    Analysis(const Analysis&) = delete;
    Analysis& operator=(const Analysis&) = delete;

    const Pattern& pattern() const { return plan.pattern; }
    // What lets one match depend on another, or on its place among all rows, for people. Null if nothing
    // does.
    const char* WhyMatchesInteract() const;
    // Trying one takes a subtransaction, which a parallel run cannot have.
    bool HasTentativeTerms() const { return std::ranges::any_of(terms, &Term::tentative); }
    // The masked terms of one variable, over the source's columns. May raise a server error.
    List* SingleRowTerms(VariableId variable) const;

    MatchPlan plan;  // its conditions are for the compiler to fill in
    std::vector<SortKey> partition_by;
    std::vector<SortKey> order_by;
    Expr* child_table = nullptr;  // these two give the physical order, where the source has one
    Expr* ctid = nullptr;
    Expr* lineage = nullptr;  // if the rows are uncertain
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

    uint64_t single_row = 0;  // the variables that have masked terms
    // If set, a row that none of these variables may take makes no difference, and can be left out.
    std::optional<VariableSet> candidate_variables;

private:
    void ReadPart(const FuncExpr* part, Expr** width);
    void AddTerm(Expr* expression, VariableId variable, const VariableSet& named);
    void AddClosingTerm(const FuncExpr* part);
    void NoteNeighbours(const References& references, VariableId on_trial);
    void FindEdgeNegations();
    void ChooseWindows(Expr* width);
    VariableSet InvisibleGaps(const std::vector<References>& outputs) const;
    bool IsImpliedByWindow(const Term& gap_term) const;
    void ChooseSingleRowTerms(bool tests_any_row);
    void FindFollowers();
    void FindTentativeTerms();
};

}  // namespace acer
