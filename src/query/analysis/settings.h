// The settings that govern pattern queries.
#pragma once

#include <cstddef>

namespace acer {

struct QuerySettings {
    int max_memory_kb = 256 * 1024;
    int max_steps = 200'000'000;
    bool enable_pushdown = true;

    size_t memory_limit() const { return static_cast<size_t>(max_memory_kb) * 1024; }
};

extern QuerySettings query_settings;

void DefineQuerySettings();

}  // namespace acer
