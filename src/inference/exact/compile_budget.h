// CompileBudget counts the steps of one attempt to compile a component, and ends it once it looks too costly.
//
// The width of the graph does not predict the cost: a running count and a dense join can be equally wide, yet
// only the second takes exponential time. But the number of merges (conjunctions of two diagrams) is known in
// advance, so the cost of the latest ones gives a forecast, which soon explodes if the diagrams do.
#pragma once

#include <cstdint>

namespace acer {

class CompileBudget {
public:
    struct Terms {
        int64_t limit;     // never more steps than this
        int64_t patience;  // always this many, whatever the forecast
        double tolerance;  // the highest forecast with which to go on after that
        // Near the end it is cheaper to finish than to start again, so a forecast of up to this many times
        // the steps so far is tolerated too.
        double finishing = 3;
    };

    explicit CompileBudget(const Terms& terms) : terms_(terms) {}

    // False if the attempt must end. It polls for interrupts too.
    bool Step() { return ++steps_ % kStepsPerReview != 0 || Review(); }
    void Expect(int64_t merges) { merges_left_ += merges; }
    void Finish(int64_t merges) {
        merges_left_ -= merges;
        window_merges_ += merges;
        last_merge_ = steps_;
    }

    int64_t steps() const { return steps_; }
    bool is_spent() const { return spent_; }
    // The latest forecast of the total number of steps.
    double forecast() const { return forecast_; }

private:
    static constexpr int64_t kStepsPerReview = 1024;
    static constexpr double kStalledFactor = 16;

    bool Review();

    Terms terms_;
    int64_t steps_ = 0;
    int64_t merges_left_ = 0;
    int64_t last_merge_ = 0;    // the step at which the last merge finished
    int64_t window_start_ = 0;  // the step of the last forecast
    int64_t window_merges_ = 0;
    double forecast_ = 0;
    int warnings_ = 0;  // bad forecasts in a row
    bool spent_ = false;
};

}  // namespace acer
