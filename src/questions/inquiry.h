// An Inquiry answers one question under some evidence. It fires the rules that they read, on the rows that
// they need, as often as it takes to stay within the budgets and to sample enough worlds. It throws server
// errors.
#pragma once

#include <functional>

#include "rules/infer/estimator.h"

namespace acer {

struct Inquiry {
    // Fires the question, of which it gets a copy to scribble on.
    using Fire = std::function<void(Evaluation&, Query*)>;
    // Called once the firing has ended. Returns false, having put out nothing, if the estimator has returned
    // none.
    using Answer = std::function<bool(Evaluation&, Estimator&)>;

    void Run(Evaluation::Purpose purpose, const Fire& fire, const Answer& answer) const;

    const RuleSet& rules;
    InferenceOptions options;
    const Query* question;  // these two are from question_text.h
    const Query* given;     // or null
};

}  // namespace acer
