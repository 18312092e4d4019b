// Confidence intervals for a sampled probability.
#pragma once

#include <cstdint>

namespace acer {

struct Estimate {
    double probability;
    double low;
    double high;
};

// The interval contains the true probability with at least this confidence, whatever that probability is.
// `confidence` lies strictly between 0 and 1.
Estimate EstimateFrom(int64_t hits, int64_t worlds, double confidence);

// How many worlds make every such interval at most `width` wide; INT64_MAX if no run could draw them.
int64_t WorldsNeeded(double confidence, double width);

}  // namespace acer
