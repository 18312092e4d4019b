// The settings that govern pattern queries.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace acer {

// The ways in which a pattern reads its source, as EXPLAIN and acer.force_input name them.
enum class Input : uint8_t { kScan, kIndex, kColumns, kCandidates, kMerge, kAnchored, kProbe };
inline constexpr std::array kInputNames = {"scan",  "index",    "columns", "candidates",
                                           "merge", "anchored", "probe"};

inline bool ReadsIndexes(Input input) {
    return input == Input::kIndex || input == Input::kColumns;
}

struct QuerySettings {
    int max_memory_kb = 256 * 1024;
    int max_steps = 200'000'000;
    bool enable_pushdown = true;
    bool enable_source_filter = true;
    bool enable_ordered_input = true;
    bool enable_probes = true;
    int forced_input = -1;  // an Input, or -1

    bool forces(Input input) const { return forced_input == static_cast<int>(input); }

    size_t memory_limit() const { return static_cast<size_t>(max_memory_kb) * 1024; }
};

extern QuerySettings query_settings;

void DefineQuerySettings();

}  // namespace acer
