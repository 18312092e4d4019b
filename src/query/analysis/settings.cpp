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
    DefineCustomBoolVariable("acer.enable_pushdown",
                             "Enables sending patterns, or their variables' conditions, to foreign servers.",
                             "When it is off, every row is fetched and matched on this server.",
                             &query_settings.enable_pushdown, defaults.enable_pushdown, PGC_USERSET,
                             GUC_EXPLAIN, nullptr, nullptr, nullptr);
}

}  // namespace acer
