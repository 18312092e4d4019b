#include "pattern/match/step_budget.h"

#include "base/error.h"
#include "base/host.h"

namespace acer {

void StepBudget::Check() const {
    host::PollInterrupts();
    const int64_t allowed = limit_ + kStepsPerRow * (partition_.loaded() - last_start_);
    if (limit_ > 0 && Total() - renewed_at_ > allowed) {
        throw Error(sqlstate::kProgramLimitExceeded,
                    "pattern search passed acer.max_steps without finding a match")
            .Detail("Conditions on earlier rows of a match can leave very many ways to try.")
            .Hint("Add WITHIN or PARTITION BY, bound the quantifiers, or raise acer.max_steps.");
    }
}

}  // namespace acer
