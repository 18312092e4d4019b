// Finds an order under which a component's diagrams are small, or finds quickly that there is none.
//
// Orders are tried on a short leash, the most promising first, and the first that is cheap is kept. If none
// is, the one with the lowest forecast gets a longer leash, until one finishes or all look beyond the budget.
#pragma once

#include <cstdint>
#include <optional>

#include "inference/exact/builder.h"
#include "inference/exact/exact_budget.h"

namespace acer {

// The steps that a component may take beyond the budget, on account of its size.
int64_t AllowanceOf(const Component& component);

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
