// How to infer: the options that the SQL functions take, and those that a watch adds.
#pragma once

#include <cstdint>
#include <functional>

#include "rules/run/runner.h"

namespace acer {

enum class Method : uint8_t { kAuto, kExact, kSample };
inline constexpr std::initializer_list<const char*> kMethodNames = {"auto", "exact", "sample"};

struct InferenceOptions {
    // Checks the arguments method, confidence, width and seed, which stand in that order from `first` on.
    static InferenceOptions Read(FunctionCallInfo fcinfo, int first);

    Method method;
    double confidence;
    double width;
    uint64_t seed;
    const TableConditions* conditions = nullptr;  // to infer as if the tables had only some rows
    // Called with each rule's rewritten statement before it runs, and may change it.
    const std::function<void(const Rule&, Query*)>* edit = nullptr;
    // Whether 'auto' must choose alike for an event when it is inferred alone, and among others.
    bool chooses_steadily = false;
};

// For what draws no sample.
inline constexpr InferenceOptions kExactOptions{Method::kExact, 0, 0, 0};

}  // namespace acer
