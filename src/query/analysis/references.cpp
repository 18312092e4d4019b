#include "query/analysis/references.h"

#include "pg/trees/nodes.h"

extern "C" {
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

RowReference RowReferenceOf(const Pick& pick, const EvaluationContext& context) {
    using Anchor = Pick::Anchor;
    if (pick.anchor == Anchor::kRow) {
        return {};
    }
    const bool first = pick.anchor == Anchor::kFirst || pick.anchor == Anchor::kFinalFirst;
    const RowReference reference{first ? RowReference::Anchor::kFirst : RowReference::Anchor::kLast,
                                 ResolveVariables(pick.variable, *context.pattern),
                                 pick.anchor == Anchor::kFinalFirst || pick.anchor == Anchor::kFinalLast,
                                 pick.skip, pick.shift};
    if (context.variable < 0 || first || pick.skip > 0) {
        return reference;
    }
    // In a variable's own condition, even a negated one's, its last row is the row being tested.
    const bool own = *pick.variable == '\0' || reference.variables[context.variable] ||
                     context.pattern->variables[context.variable].name == pick.variable;
    if (own && context.deferred) {
        return {.anchor = RowReference::Anchor::kLast,
                .variables = VariableSet().set(context.variable),
                .shift = pick.shift};
    }
    return own ? RowReference{.shift = pick.shift} : reference;
}

References References::Of(const Expr* expression, const EvaluationContext& context) {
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
                enclosing = &references.rows.emplace_back(RowReferenceOf(ReadPick(node), context));
            } else if (marker == Marker::kOver) {
                enclosing = nullptr;
                references.aggregates.push_back(ResolveVariables(ReadOver(node).variable, *context.pattern));
            } else if (marker == Marker::kClassifier && enclosing != nullptr) {
                references.labels.push_back(*enclosing);
            }
            return true;
        });
        references.is_volatile = contain_volatile_functions(As(expression));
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
