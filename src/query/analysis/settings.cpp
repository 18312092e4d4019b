#include "query/analysis/settings.h"

#include <climits>

#include "pg/runtime/server.h"

extern "C" {
#include "utils/guc.h"
}

namespace acer {

QuerySettings query_settings;

void DefineQuerySettings() {
    const QuerySettings defaults;
    DefineCustomIntVariable("acer.max_memory",
                            "Sets the most memory that one pattern may hold beyond work_mem.",
                            "Rows and partial matches spill to disk past work_mem. This limits what cannot.",
                            &query_settings.max_memory_kb, defaults.max_memory_kb, 1024, MAX_KILOBYTES,
                            PGC_USERSET, GUC_UNIT_KB, nullptr, nullptr, nullptr);
    DefineCustomIntVariable(
        "acer.max_steps", "Sets the most steps that a search may take without finding a match.",
        "Each row read allows 1000 more. Zero turns the limit off.", &query_settings.max_steps,
        defaults.max_steps, 0, INT_MAX, PGC_USERSET, 0, nullptr, nullptr, nullptr);
    const auto define_switch = [](const char* name, const char* description, bool* value) {
        DefineCustomBoolVariable(name, description, nullptr, value, true, PGC_USERSET, GUC_EXPLAIN, nullptr,
                                 nullptr, nullptr);
    };
    define_switch("acer.enable_pushdown",
                  "Enables sending patterns, or their variables' conditions, to foreign servers.",
                  &query_settings.enable_pushdown);
    define_switch("acer.enable_source_filter",
                  "Enables filtering a pattern's source by its variables' conditions and by outer filters.",
                  &query_settings.enable_source_filter);
    define_switch("acer.enable_ordered_input", "Enables reading a pattern's rows in the order of an index.",
                  &query_settings.enable_ordered_input);
    define_switch("acer.enable_probes",
                  "Enables looking up a pattern's rows near a rare variable's, or for a join.",
                  &query_settings.enable_probes);

    static std::array<config_enum_entry, kInputNames.size() + 2> inputs = {{{"off", -1, false}}};
    for (size_t input = 0; input < kInputNames.size(); ++input) {
        inputs[input + 1] = {kInputNames[input], static_cast<int>(input), false};
    }
    DefineCustomEnumVariable("acer.force_input",
                             "Makes patterns read their source in this way, whatever it costs.",
                             "This is for tests. A pattern that cannot be read so is planned as usual.",
                             &query_settings.forced_input, -1, inputs.data(), PGC_USERSET,
                             GUC_EXPLAIN | GUC_NOT_IN_SAMPLE, nullptr, nullptr, nullptr);
}

}  // namespace acer
