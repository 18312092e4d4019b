// Plans to read a pattern's source as streams: one for each set of variables that share no row with the
// others, merged in order. The rows of a rare variable, the anchor, may narrow them to the windows that can
// hold a match, and a stream may then be replaced by a probe for each window. Everything here may raise a
// server error.
#pragma once

#include "query/plan/input_plan.h"

namespace acer {

// The cheapest such plan for taking this share of the matches. It makes no attempt that cannot pay for its
// own planning against a plan that costs `to_beat`.
InputPlan PlanStreams(const PatternSource& source, double share, Cost to_beat);

}  // namespace acer
