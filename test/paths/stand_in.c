// A library that replaces a table's paths, as extensions that store rows elsewhere do. While it is loaded, a
// table T shows the rows of T_stand_in, if there is such a table, in place of its own. They have no ctid.
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_inherits.h"
#include "executor/executor.h"
#include "fmgr.h"
#include "nodes/extensible.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

PG_MODULE_MAGIC;

typedef struct {
    CustomScanState node;
    Relation stand_in;
    TableScanDesc scan;
    TupleTableSlot* row;
} StandInScan;

static set_rel_pathlist_hook_type previous_hook;

static Oid StandInOf(Oid table) {
    return get_relname_relid(psprintf("%s_stand_in", get_rel_name(table)), get_rel_namespace(table));
}

static void Begin(CustomScanState* node, EState* estate, int flags) {
    StandInScan* state = (StandInScan*)node;
    state->stand_in = table_open(StandInOf(RelationGetRelid(node->ss.ss_currentRelation)), AccessShareLock);
    state->scan = table_beginscan(state->stand_in, estate->es_snapshot, 0, NULL);
    state->row = table_slot_create(state->stand_in, &estate->es_tupleTable);
}

static TupleTableSlot* Next(ScanState* node) {
    StandInScan* state = (StandInScan*)node;
    TupleTableSlot* slot = ExecClearTuple(node->ss_ScanTupleSlot);
    if (table_scan_getnextslot(state->scan, ForwardScanDirection, state->row)) {
        ExecCopySlot(slot, state->row);
        slot->tts_tableOid = RelationGetRelid(node->ss_currentRelation);
    }
    return slot;
}

static bool Recheck(ScanState* node, TupleTableSlot* slot) {
    return true;
}

static TupleTableSlot* Execute(CustomScanState* node) {
    return ExecScan(&node->ss, Next, Recheck);
}

static void Rescan(CustomScanState* node) {
    table_rescan(((StandInScan*)node)->scan, NULL);
}

static void End(CustomScanState* node) {
    StandInScan* state = (StandInScan*)node;
    table_endscan(state->scan);
    table_close(state->stand_in, NoLock);
}

static const CustomExecMethods kExecMethods = {.CustomName = "StandIn",
                                               .BeginCustomScan = Begin,
                                               .ExecCustomScan = Execute,
                                               .EndCustomScan = End,
                                               .ReScanCustomScan = Rescan};

static Node* CreateState(CustomScan* plan) {
    StandInScan* state = (StandInScan*)newNode(sizeof(StandInScan), T_CustomScanState);
    state->node.methods = &kExecMethods;
    return (Node*)state;
}

// They are not registered, so a parallel worker cannot read such a plan.
static const CustomScanMethods kScanMethods = {.CustomName = "StandIn", .CreateCustomScanState = CreateState};

static Plan* MakePlan(PlannerInfo* root, RelOptInfo* rel, CustomPath* path, List* targets, List* clauses,
                      List* children) {
    CustomScan* plan = makeNode(CustomScan);
    plan->scan.scanrelid = rel->relid;
    plan->scan.plan.targetlist = targets;
    plan->scan.plan.qual = extract_actual_clauses(clauses, false);
    plan->methods = &kScanMethods;
    return &plan->scan.plan;
}

static const CustomPathMethods kPathMethods = {.CustomName = "StandIn", .PlanCustomPath = MakePlan};

static void ReplacePaths(PlannerInfo* root, RelOptInfo* rel, Index index, RangeTblEntry* entry) {
    if (previous_hook != NULL) {
        previous_hook(root, rel, index, entry);
    }
    // A parent is also listed among its own children.
    if (entry->rtekind == RTE_RELATION && OidIsValid(StandInOf(entry->relid)) &&
        (entry->inh || !has_subclass(entry->relid))) {
        CustomPath* path = makeNode(CustomPath);
        path->path.pathtype = T_CustomScan;
        path->path.parent = rel;
        path->path.pathtarget = rel->reltarget;
        path->path.rows = rel->rows;
        path->path.total_cost = rel->rows;
        path->methods = &kPathMethods;
        rel->pathlist = list_make1(path);
        rel->partial_pathlist = NIL;
    }
}

void _PG_init(void);
void _PG_init(void) {
    previous_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = ReplacePaths;
}
