// Tells the matchers what a term reads of a partial match, so that they know which of those have the same
// future, and which is the better. Everything here throws server errors.
#pragma once

#include "query/analysis/analysis.h"
#include "query/exec/expression.h"

namespace acer {

struct ReadingTerm {
    const Term& term;
    const Expression& compiled;
    VariableSet readers;  // the variables at whose rows it is checked
    bool at_end;          // it may be evaluated on the complete match
};

void AddReads(const Analysis& analysis, ExpressionCompiler& compiler, const ReadingTerm& reading,
              Conditions& conditions);

// For a term that is checked at its own variable's rows: see Check::ignores_row.
bool IgnoresRow(const Term& term, const Expression& compiled, const Conditions& conditions);

}  // namespace acer
