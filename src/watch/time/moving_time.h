// Predicts when a value that keeps pace with the clock, such as now() - timeout, will cross a limit. The pace
// is not even: a timeout in days or months makes the value jump, either way, when the clocks are changed or a
// month ends. Near such a jump, the prediction is only a time at which to look again.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "datatype/timestamp.h"
}

namespace acer {

// In microseconds.
struct MovingTime {
    double now;
    double value;           // at that time
    const ::Interval* lag;  // between the two; null if the value is a duration
    bool is_local;          // it is computed from the local time
};

// Until the clock is past the time returned, the value stays on its side of the limit, or equal to it.
// Infinity if it always will. May raise a server error.
double NextCrossing(const MovingTime& time, double limit);

}  // namespace acer
