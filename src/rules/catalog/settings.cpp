#include "rules/catalog/settings.h"

#include <climits>

#include "pg/runtime/server.h"

extern "C" {
#include "utils/guc.h"
}

namespace acer {

InferenceSettings inference_settings;

void DefineInferenceSettings() {
    const InferenceSettings defaults;
    DefineCustomBoolVariable("acer.enable_grounding", "Lets a rule run once over all possible events.",
                             "Without it every rule runs world by world, which is far slower.",
                             &inference_settings.enable_grounding, defaults.enable_grounding, PGC_USERSET, 0,
                             nullptr, nullptr, nullptr);
    DefineCustomIntVariable("acer.max_inference_memory",
                            "Sets the most memory that one inference may hold beyond work_mem.",
                            "The events' attributes spill to disk past work_mem. This limits what cannot.",
                            &inference_settings.max_memory_kb, defaults.max_memory_kb, 1024, MAX_KILOBYTES,
                            PGC_USERSET, GUC_UNIT_KB, nullptr, nullptr, nullptr);
    DefineCustomIntVariable(
        "acer.max_exact_steps",
        "Sets the most steps that exact inference may spend on one dense part of a network.",
        "Method 'auto' spends a tenth as many before it samples.", &inference_settings.max_exact_steps,
        defaults.max_exact_steps, 0, INT_MAX, PGC_USERSET, 0, nullptr, nullptr, nullptr);
    DefineCustomIntVariable(
        "acer.max_worlds", "Sets the most worlds that exact inference lists for a rule that is not grounded.",
        nullptr, &inference_settings.max_worlds, defaults.max_worlds, 1, INT_MAX, PGC_USERSET, 0, nullptr,
        nullptr, nullptr);
    DefineCustomIntVariable("acer.max_samples", "Sets the most worlds that one inference may sample.",
                            "Those that the evidence rules out count too.", &inference_settings.max_samples,
                            defaults.max_samples, 1, INT_MAX, PGC_USERSET, 0, nullptr, nullptr, nullptr);
}

Error PastInferenceMemory() {
    return Error(sqlstate::kProgramLimitExceeded,
                 "inference needs more memory than acer.max_inference_memory")
        .Hint("Narrow the rules' conditions or windows, or raise acer.max_inference_memory.");
}

}  // namespace acer
