#include "query/analysis/references.h"

#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
}

namespace acer {

VariableSet ResolveVariables(const char* name, const Pattern& pattern) {
    const std::optional<VariableSet> variables = pattern.Resolve(name);
    if (!variables) {
        RaiseMalformed();
    }
    return *variables;
}

RowReference Locate(const Pick& pick, const EvaluationContext& evaluation) {
    using Anchor = Pick::Anchor;
    if (pick.anchor == Anchor::kRow) {
        return {};
    }
    const bool first = pick.anchor == Anchor::kFirst || pick.anchor == Anchor::kFinalFirst;
    const RowReference reference{first ? RowReference::Anchor::kFirst : RowReference::Anchor::kLast,
                                 ResolveVariables(pick.variable, *evaluation.pattern),
                                 pick.anchor == Anchor::kFinalFirst || pick.anchor == Anchor::kFinalLast,
                                 pick.skip, pick.shift};
    if (evaluation.variable < 0 || first || pick.skip > 0) {
        return reference;
    }
    // In its own condition, a variable's last row is the one on trial, also where it is negated.
    const bool own = *pick.variable == '\0' || reference.variables[evaluation.variable] ||
                     evaluation.pattern->variables[evaluation.variable].name == pick.variable;
    if (own && evaluation.deferred) {
        return {.anchor = RowReference::Anchor::kLast,
                .variables = VariableSet().set(evaluation.variable),
                .shift = pick.shift};
    }
    return own ? RowReference{.shift = pick.shift} : reference;
}

References References::Of(const Expr* expression, const EvaluationContext& evaluation) {
    References references;
    pg::Call([&] {
        const RowReference* enclosing = nullptr;
        pg::Walk(expression, [&](Node* node) {
            const Marker marker = MarkerOf(node);
            references.match_number |= marker == Marker::kMatchNumber;
            references.row_number |= marker == Marker::kRowNumber;
            references.has_subplan |=
                IsA(node, SubPlan) || IsA(node, AlternativeSubPlan) || IsA(node, SubLink);
            if (marker == Marker::kPick) {
                enclosing = &references.rows.emplace_back(Locate(ReadPick(node), evaluation));
            } else if (marker == Marker::kOver) {
                enclosing = nullptr;
                references.aggregates.push_back(
                    ResolveVariables(ReadOver(node).variable, *evaluation.pattern));
            } else if (marker == Marker::kClassifier && enclosing != nullptr) {
                references.labels.push_back(*enclosing);
            }
            return true;
        });
        references.is_volatile = contain_volatile_functions(pg::As(expression));
    });
    return references;
}

bool References::IgnoreHistory() const {
    return labels.empty() && aggregates.empty() && !match_number && !row_number && !is_volatile &&
           std::ranges::all_of(
               rows, [](const RowReference& row) { return row.anchor == RowReference::Anchor::kCurrent; });
}

bool References::AreLocal() const {
    return IgnoreHistory() && !has_subplan &&
           std::ranges::all_of(rows, [](const RowReference& row) { return row.shift == 0; });
}

Expr* WithoutPicks(const Expr* expression) {
    return pg::Rebuild(expression, [](Node* node) -> Expr* {
        if (IsA(node, Var) || IsA(node, Aggref)) {
            return pg::Copy(ReadPick(node).value);
        }
        return nullptr;
    });
}

}  // namespace acer
