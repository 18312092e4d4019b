// Clopper and Pearson's interval: it leaves out just those probabilities under which the count would lie
// in one of the binomial distribution's two tails. interval_test.cpp sums its coverage exactly.
#include "inference/circuit/interval.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/assertion.h"
#include "base/host.h"

namespace acer {
namespace {

constexpr int64_t kMostWorlds = int64_t{1} << 40;

// log(n!) minus Stirling's approximation of it.
double StirlingError(double n) {
    if (n < 30) {
        return std::lgamma(n + 1) - (n * std::log(n) - n + std::log(2 * std::numbers::pi * n) / 2);
    }
    return (1.0 / 12 - (1.0 / 360 - 1 / (1260 * n * n)) / (n * n)) / n;
}

// count * log(count / mean) + mean - count, which is small where the two are close.
double Deviance(double count, double mean) {
    const double excess = (mean - count) / count;
    return count * (excess - (excess > -0.5 ? std::log1p(excess) : std::log(mean / count)));
}

// The logarithm of the probability of k hits in n, for 0 < k < n. The plain formula subtracts terms of
// size n log n, and at a billion worlds has too few digits left.
double LogMass(double k, double n, double p, double q) {
    return StirlingError(n) - StirlingError(k) - StirlingError(n - k) - Deviance(k, n * p) -
           Deviance(n - k, n * q) - std::log(2 * std::numbers::pi * k * (n - k) / n) / 2;
}

// The probability of k hits or more over that of exactly k, for p <= k / n. It is the continued fraction
// of the incomplete beta function, evaluated forwards.
double TailOverMass(double k, double n, double p, double q) {
    double value = 1;
    double numerator_ratio = 1;
    double denominator_ratio = 0;
    auto extend = [&](double term) {
        numerator_ratio = 1 + term / numerator_ratio;
        denominator_ratio = 1 / (1 + term * denominator_ratio);
        value *= numerator_ratio * denominator_ratio;
    };
    for (double m = 0, before = 0; m <= n - k && std::abs(value - before) > 1e-13 * std::abs(value); ++m) {
        before = value;
        extend(-(k + m) * (n + 1 + m) * p / ((k + 2 * m) * (k + 2 * m + 1)));
        extend((m + 1) * (n - k - m) * p / ((k + 2 * m + 1) * (k + 2 * m + 2)));
    }
    return q / value;
}

// The logarithm of the probability at which k hits or more, k > 0, have the given chance. The tail's
// logarithm is concave in that of p, so Newton's steps come from below, where the interval is too wide.
double LogLowerBound(double k, double n, double log_chance) {
    constexpr int kMostSteps = 100;
    if (k == n) {
        return log_chance / n;
    }
    // Starting at k / n itself would be right too, but there the fraction is slowest.
    double log_p = std::log1p((k - n) / n) - std::sqrt(-log_chance * (n - k) / (n * k));
    for (int step = 0; step < kMostSteps; ++step) {
        const double p = std::exp(log_p);
        const double q = -std::expm1(log_p);
        const double ratio = TailOverMass(k, n, p, q);
        const double miss = log_chance - LogMass(k, n, p, q) - std::log(ratio);
        log_p += miss * ratio / k;
        if (std::abs(miss) < 1e-5) {
            break;
        }
    }
    return log_p;
}

}  // namespace

Estimate EstimateFrom(int64_t hits, int64_t worlds, double confidence) {
    // Widens the interval slightly, so that rounding cannot take its coverage below the confidence.
    constexpr double kMargin = 1e-6;
    if (worlds <= 0) {
        return {0, 0, 1};
    }
    ACER_ASSERT(hits >= 0 && hits <= worlds);
    const double log_chance = std::log((1 - confidence) / 2) - kMargin;
    const double share = static_cast<double>(hits) / worlds;
    const double low = hits == 0 ? 0 : std::exp(LogLowerBound(hits, worlds, log_chance));
    const double high = hits == worlds ? 1 : -std::expm1(LogLowerBound(worlds - hits, worlds, log_chance));
    return {share, std::min(low, share), std::max(high, share)};
}

int64_t WorldsNeeded(double confidence, double width) {
    // The middle count has the widest interval. The margin covers the rounding of its neighbours'.
    auto enough = [&](int64_t worlds) {
        host::PollInterrupts();
        const Estimate widest = EstimateFrom(worlds / 2, worlds, confidence);
        return widest.high - widest.low <= width * (1 - 1e-7) - 1e-15;
    };
    int64_t plenty = 1;
    for (; !enough(plenty); plenty *= 2) {
        if (plenty == kMostWorlds) {
            return INT64_MAX;
        }
    }
    for (int64_t too_few = plenty / 2; too_few + 1 < plenty;) {
        const int64_t middle = too_few + (plenty - too_few) / 2;
        (enough(middle) ? plenty : too_few) = middle;
    }
    return plenty;
}

}  // namespace acer
