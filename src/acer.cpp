// The library's entry point.
#include "dump/label_provider.h"
#include "index/options.h"
#include "pg/freshness.h"
#include "pg/memory.h"
#include "query/planner.h"
#include "query/settings.h"
#include "rules/runner.h"
#include "rules/settings.h"
#include "watch/change_log.h"
#include "watch/trigger_conditions.h"
#include "watch/watching.h"
#include "watch/worker.h"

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
    acer::DefineInferenceSettings();
    acer::InstallRuleHooks();
    acer::InstallTypeHooks();
    acer::InstallChangeLog();
    acer::KeepTriggerConditions();
    acer::PrepareLabelProvider();
    acer::RegisterRefreshWorkers();
    MarkGUCPrefixReserved("acer");
}
