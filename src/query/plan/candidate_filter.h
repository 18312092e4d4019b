// Makes quals of the variables' conditions, which rows must meet to make any difference to a pattern.
// Everything here may raise a server error.
#pragma once

#include "query/analysis/pattern_facts.h"

namespace acer {

// The quals, implicitly AND-ed, that a row meets if it meets the safe terms of one of these variables. They
// are in the form that serves the most kinds of index.
List* QualsForAnyOf(const PatternFacts& facts, uint64_t variables);

// A bit for each variable whose rows the matcher needs, or all bits if it needs every row.
uint64_t NeededVariables(const PatternFacts& facts);

// Divides NeededVariables() into sets so that no row can be a candidate in two of them. Returns how many.
int DivideVariables(const PatternFacts& facts, std::span<uint64_t, kMaskBits> sets);

}  // namespace acer
