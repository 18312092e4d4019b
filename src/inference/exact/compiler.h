// Compile() finds a variable order under which a component's diagrams are small, or gives up quickly.
//
// Each order gets a short trial, the most promising first, and the first that finishes is kept. If none does,
// the order with the lowest forecast gets a larger CompileBudget, until one finishes or all look too costly.
#pragma once

#include <cstdint>
#include <optional>

#include "inference/exact/builder.h"
#include "inference/exact/exact_budget.h"

namespace acer {

// The steps that a component may take beyond the budget, on account of its size.
int64_t ExtraStepsFor(const Component& component);

// The memory that compiling needs before it has made any diagram.
size_t OverheadOf(const Component& component);

struct Compiled {
    int64_t steps;
    std::optional<TooDense> refusal;
};

// Unless it refuses, the sink gets a formula for each event, and for some perhaps more than one.
// The component must be connected, and its overhead within the budget.
Compiled Compile(const Component& component, const Variables& variables, const ExactBudget& budget,
                 const FormulaSink& sink);

}  // namespace acer
