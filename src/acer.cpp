// The library's entry point: _PG_init() defines acer's settings and installs its hooks.
#include "dump/label_provider.h"
#include "index/storage/options.h"
#include "pg/runtime/freshness.h"
#include "pg/runtime/memory.h"
#include "query/analysis/settings.h"
#include "query/api/column_list_hint.h"
#include "query/node/planner.h"
#include "rules/catalog/settings.h"
#include "rules/run/runner.h"
#include "watch/api/functions.h"
#include "watch/api/worker.h"
#include "watch/changes/change_log.h"
#include "watch/changes/new_chunks.h"
#include "watch/changes/trigger_conditions.h"

extern "C" {
#include "utils/guc.h"

PG_MODULE_MAGIC;
PGDLLEXPORT void _PG_init(void);
}

void _PG_init(void) {
    acer::pg::KeepFreedMemory();
    acer::pg::ListenForCatalogChanges();
    acer::DefineIndexOptions();
    acer::DefineQuerySettings();
    acer::InstallPlannerHook();
    acer::InstallColumnListHint();
    acer::DefineInferenceSettings();
    acer::InstallRuleHooks();
    acer::InstallTypeHooks();
    acer::InstallChangeLog();
    acer::KeepTriggerConditions();
    acer::ListenForNewChunks();
    acer::PrepareLabelProvider();
    acer::RegisterRefreshWorkers();
    MarkGUCPrefixReserved("acer");
}
