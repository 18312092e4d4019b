// The settings that govern pattern queries.
#pragma once

namespace acer {

struct QuerySettings {
    int max_memory_kb = 256 * 1024;
    int max_steps = 200'000'000;
    bool enable_pushdown = true;
};

extern QuerySettings query_settings;

void DefineQuerySettings();

}  // namespace acer
