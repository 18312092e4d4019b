// CompiledClause compiles a clause's terms and outputs into Expressions, and describes the terms to the
// matchers in MatchPlan::conditions: when each is checked, and which part of the match it reads.
#pragma once

#include <vector>

#include "query/analysis/analysis.h"
#include "query/analysis/planned_clause.h"
#include "query/exec/expression.h"

namespace acer {

class CompiledClause {
public:
    struct Output {
        const Expression* value;  // null for the lineage
        bool is_measure;          // and so null on an unmatched row
    };
    // One term, as a hash join between a variable's row and the match before it.
    struct Equality {
        struct Side {
            const Expression* value;
            FmgrInfo* hash;
            bool nulls_match;
        };
        Side row;
        Side history;
        Oid collation;
    };

    // A term that is tried with Evaluator::Attempt().
    struct Tentative {
        TermId term;
        VariableId owner;
        VariableSet awaited;  // none if it is checked at each row of its owner
    };

    // Fills in the analysis's conditions.
    CompiledClause(Analysis& analysis, const PlannedClause& planned, PlanState* parent);

    ExpressionCompiler compiler;
    std::vector<const Expression*> terms;  // by TermId
    std::vector<Equality> equalities;      // by EqualityId
    std::vector<Tentative> tentative_terms;
    std::vector<Output> outputs;
    std::vector<const Expression*> start_limits;  // a match is put out only if its first row meets them
    std::vector<int> time_columns;                // by window, in the row store
    int lineage_column = -1;
    int searched_columns = 0;  // so many of the row store's first are read by terms, windows or start limits
    const List* output_expressions;
    bool drops_duplicates;  // of the output rows, as far as that is cheap
    int site = -1;          // the clause's number in the rule that is being grounded

private:
    void AddOutput(Expr* output, bool uncertain);
    void AddResumeReads();
    void AddTerm(const Term& term);
    void AddReads(const Term& term, const VariableSet& readers, bool at_end, size_t first_aggregate);
    std::vector<EqualityId> AddEqualities(const Term& term, VariableId variable);
    std::optional<EqualityId> AddEquality(const Expr* condition, const EvaluationContext& context,
                                          VariableId variable);

    MatchPlan& plan_;
    const std::vector<VariableSet>& followers_;
};

}  // namespace acer
