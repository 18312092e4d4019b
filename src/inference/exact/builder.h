// Builds the diagrams of a component's gates, under one order of the variables.
#pragma once

#include <cstddef>
#include <functional>

#include "inference/exact/formula.h"
#include "inference/exact/layout.h"

namespace acer {

// By node, the level of its variable in the order that is being tried; 0 if it has none.
using Levels = std::span<const uint32_t>;
using FormulaSink = std::function<void(Formula&&, Levels)>;

// Passes the finished events to `sink` at each garbage collection and forgets them, so a long run of local
// events needs no more nodes than a short one. False if it gave up, perhaps after passing on some events.
bool BuildFormulas(const Component& component, const Variables& variables, const Layout& layout,
                   DrawPlace place, size_t most_nodes, CompileBudget& budget, const FormulaSink& sink);

}  // namespace acer
