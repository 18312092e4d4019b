// Estimator turns the literals of a finished Evaluation into probabilities, exactly or by sampling as the
// options say, and under some evidence. Everything here throws server errors.
#pragma once

#include <optional>
#include <span>

#include "inference/circuit/bearing.h"
#include "inference/circuit/interval.h"
#include "inference/exact/exact_budget.h"
#include "rules/infer/evaluation.h"

namespace acer {

// How many worlds the options' width and confidence need.
int64_t WorldsFor(const InferenceOptions& options);

// A method that returns none has found that rules were sampled in too few worlds that hold the evidence. Fire
// them again, in worlds() worlds.
class Estimator {
public:
    // `worlds` is the number that the evaluation was made with.
    Estimator(const Evaluation& evaluation, const InferenceOptions& options, int64_t worlds,
              Evaluation::Truth evidence = {kAlways, false})
        : evaluation_(evaluation),
          circuit_(evaluation.circuit()),
          options_(options),
          worlds_(worlds),
          evidence_(evidence) {}

    struct Events {
        Vector<Estimate> estimates;  // one that is not to be listed has an interval that ends at 0
        bool is_sampled = false;
        bool ran_out = false;  // of memory for exact inference
    };
    // In the order of DerivedEvents::ForEach().
    std::optional<Events> OfEvents(DerivedEvents& derived);

    struct Condition {
        Estimate estimate;
        int64_t samples;  // 0 if it is exact
    };
    std::optional<Condition> OfCondition(Evaluation::Truth condition);

    struct Explanation {
        Vector<Bearing> bearings;
        bool is_exact;
    };
    // The evaluation must have been made for an explanation.
    std::optional<Explanation> Explain(Evaluation::Truth condition);

    int64_t worlds() const { return worlds_; }

private:
    bool has_evidence() const { return evidence_.holds != kAlways || evidence_.is_sampled; }
    bool MayBeExact(Evaluation::Truth condition) const;
    ExactBudget Budget() const;
    Vector<double> Solve(Vector<Literal> events, const Vector<bool>& in_gap, bool& ran_out) const;
    Vector<double> SolveTied(std::span<const Literal> events) const;
    std::optional<AcceptedWorlds> Accept(bool rests_on_sample);

    const Evaluation& evaluation_;
    const Circuit& circuit_;
    const InferenceOptions& options_;
    int64_t worlds_;
    Evaluation::Truth evidence_;
};

}  // namespace acer
