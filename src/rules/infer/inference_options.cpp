#include "rules/infer/inference_options.h"

#include <cmath>

#include "pg/runtime/arguments.h"

extern "C" {
#include "common/pg_prng.h"
}

namespace acer {

InferenceOptions InferenceOptions::Read(FunctionCallInfo fcinfo, int first) {
    const size_t method = ChoiceArgument(fcinfo, first, "method", kMethodNames);
    const double confidence = DatumGetFloat8(RequiredArgument(fcinfo, first + 1, "confidence"));
    const double width = DatumGetFloat8(RequiredArgument(fcinfo, first + 2, "width"));
    if (std::isnan(confidence) || confidence <= 0 || confidence >= 1) {
        throw Error(sqlstate::kInvalidParameterValue, "confidence must be greater than 0 and less than 1");
    }
    if (std::isnan(width) || width <= 0 || width > 1) {
        throw Error(sqlstate::kInvalidParameterValue, "width must be greater than 0 and at most 1");
    }
    const uint64_t seed =
        PG_ARGISNULL(first + 3) ? pg_prng_uint64(&pg_global_prng_state) : PG_GETARG_INT64(first + 3);
    return {static_cast<Method>(method), confidence, width, seed};
}

}  // namespace acer
