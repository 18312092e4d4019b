// Finds which rows of a match an expression reads, from its _pick and _over calls (lowered/markers.h).
#pragma once

#include <cstdint>
#include <vector>

#include "lowered/markers.h"
#include "pattern/language/syntax.h"

namespace acer {

// The part of the clause that an expression belongs to, which decides what its row references mean.
struct EvaluationContext {
    const Pattern* pattern = nullptr;
    VariableId variable = -1;  // whose condition it is; -1 for a measure
    bool deferred = false;     // it may be checked at a later row than that variable's
};

// One row of the partition. Start at the current row, or at the first or last row of `variables`; go `skip`
// of their rows inward, as FIRST and LAST do; then move `shift` rows, as PREV and NEXT do.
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
RowReference RowReferenceOf(const Pick& pick, const EvaluationContext& context);
VariableSet ResolveVariables(const char* name, const Pattern& pattern);

struct References {
    // Throws server errors, so it must run outside pg::Call().
    static References Of(const Expr* expression, const EvaluationContext& context);

    // Whether the expression depends only on the current row and its physical neighbours.
    bool IgnoreHistory() const;
    // Whether it depends only on the current row, and has no subquery.
    bool AreLocal() const;

    std::vector<RowReference> rows;
    std::vector<RowReference> labels;  // those of `rows` whose CLASSIFIER() is read
    std::vector<VariableSet> aggregates;
    bool match_number = false;
    bool row_number = false;
    bool is_volatile = false;
    bool has_subplan = false;
};

// Rewrites an expression whose references AreLocal() over the source's columns. May raise a server error.
Expr* WithoutPicks(const Expr* expression);

}  // namespace acer
