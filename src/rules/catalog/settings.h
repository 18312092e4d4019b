// The settings that govern inference.
#pragma once

#include "base/error.h"

namespace acer {

struct InferenceSettings {
    bool enable_grounding = true;
    int max_memory_kb = 1024 * 1024;
    int max_exact_steps = 50'000'000;
    int max_worlds = 65'536;
    int max_samples = 100'000'000;

    size_t memory_limit() const { return static_cast<size_t>(max_memory_kb) * 1024; }
};

extern InferenceSettings inference_settings;

void DefineInferenceSettings();

Error PastInferenceMemory();

}  // namespace acer
