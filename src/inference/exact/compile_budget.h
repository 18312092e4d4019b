// Counts the steps of one attempt to compile a network, and ends it as soon as it looks too dear.
//
// No measure of a graph foretells the size of its diagrams: a chain of counts is as wide as a dense join,
// and costs next to nothing. But the number of merges is known beforehand, and what the latest ones cost
// gives a forecast for the rest. Where diagrams grow exponentially it soon passes any bound.
#pragma once

#include <cstdint>

namespace acer {

class CompileBudget {
public:
    struct Terms {
        int64_t limit;     // never more steps than this
        int64_t patience;  // always this many, whatever the forecast
        double tolerance;  // the highest forecast with which to go on after that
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
    // Of the steps in all, as it last stood.
    double forecast() const { return forecast_; }

private:
    static constexpr int64_t kStepsPerReview = 1024;
    static constexpr double kStalledFactor = 16;

    bool Review();

    Terms terms_;
    int64_t steps_ = 0;
    int64_t merges_left_ = 0;
    int64_t last_merge_ = 0;    // the step at which it finished
    int64_t window_start_ = 0;  // the step of the last forecast
    int64_t window_merges_ = 0;
    double forecast_ = 0;
    int warnings_ = 0;  // bad forecasts in a row
    bool spent_ = false;
};

}  // namespace acer
