// Which rows of a match an expression in the lowered form reads.
#pragma once

#include <cstdint>
#include <vector>

#include "lowered/markers.h"
#include "pattern/language/syntax.h"

namespace acer {

// Where an expression is evaluated.
struct EvaluationContext {
    const Pattern* pattern = nullptr;
    VariableId variable = -1;  // whose condition it is; -1 for a measure
    bool deferred = false;     // it may be checked at a later row than that variable's
};

// One row, found from the match.
struct RowReference {
    enum class Anchor : uint8_t { kCurrent, kFirst, kLast };

    Anchor anchor = Anchor::kCurrent;
    VariableSet variables = {};
    bool final = false;
    int64_t skip = 0;
    int64_t shift = 0;

    bool operator==(const RowReference&) const = default;
};

// These may raise a server error.
RowReference Locate(const Pick& pick, const EvaluationContext& evaluation);
VariableSet ResolveVariables(const char* name, const Pattern& pattern);

struct References {
    // Throws server errors, so it must run outside pg::Call().
    static References Of(const Expr* expression, const EvaluationContext& evaluation);

    // Whether the current row and its physical neighbours are all that matters.
    bool IgnoreHistory() const;
    // Whether the current row is.
    bool AreLocal() const;

    std::vector<RowReference> rows;
    std::vector<RowReference> labels;  // those of `rows` whose CLASSIFIER() is read
    std::vector<VariableSet> aggregates;
    bool match_number = false;
    bool row_number = false;
    bool is_volatile = false;
    bool has_subplan = false;
};

// A local expression as one over the source's columns. May raise a server error.
Expr* WithoutPicks(const Expr* expression);

}  // namespace acer
