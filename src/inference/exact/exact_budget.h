// The limit on the cost of exact inference, and what is reported when it is exceeded.
#pragma once

#include <cstddef>
#include <cstdint>

namespace acer {

// What the caller is willing to pay. A step takes 30 to 200 ns, the more the larger the diagrams are.
struct ExactBudget {
    int64_t steps;  // for the densest part; each node of the network allows a few more
    size_t bytes;   // a copy of the events' ancestors, about as large as they are, is made even beyond this
    // If not 0, what it would cost to sample instead, in steps for each operand of the network. An event that
    // is compiled alone then gets no more than that, and a small share of `steps`.
    double sampling_cost = 0;
};

// The part of a network that is beyond the budget.
struct TooDense {
    int64_t nodes;
    int64_t width;  // Layout::Width() of the best order; 0 if the nodes are too many even to measure that
};

}  // namespace acer
