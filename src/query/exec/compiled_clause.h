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

    // A TimeLimit, which a search can jump to.
    struct Limit {
        const Expression* base;
        const Expression* amount;  // or null
        Oid base_type;
        Oid amount_type;
        double scale;
        double shift;
        bool is_coarse;  // a float4 takes part
        bool is_upper;   // in time
        bool ends_rows;  // in the rows' order it is an upper limit
        bool may_fail;   // with a ContainedError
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
    std::vector<Limit> limits;             // by LimitId
    int limited_column = -1;               // in the row store: the time that they limit
    int favoured_column = -1;              // the same, if a term favours earlier rows and nulls come first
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
    Check MakeCheck(const Term& term, TermId id, VariableId variable);
    void AddLimits(const Term& term, VariableId variable, Check& check);
    std::vector<EqualityId> AddEqualities(const Term& term, VariableId variable);
    std::optional<EqualityId> AddEquality(const Expr* condition, const EvaluationContext& context,
                                          VariableId variable);

    MatchPlan& plan_;
    const Analysis& analysis_;
};

}  // namespace acer
