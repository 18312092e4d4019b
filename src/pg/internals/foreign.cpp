#include "pg/internals/foreign.h"

#include "pg/internals/compat.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "executor/executor.h"
#include "optimizer/cost.h"
#include "optimizer/planmain.h"
#include "utils/guc.h"
}

namespace acer::pg {
namespace {

// Ten times postgres_fdw's default: a shard works only while a fetch is under way.
constexpr int kFetchSize = 1000;

// A scan's fdw_private, which postgres_fdw.c lays out as FdwScanPrivateIndex in all of 15 to 18.
enum PrivateField : uint8_t { kSql, kColumnNumbers, kRowsInFetch, kRelations };

Oid TableOf(const PlannerInfo* root, const RelOptInfo* table) {
    return root->simple_rte_array[table->relid]->relid;
}

int FetchSizeOf(Oid table) {
    const ForeignTable* foreign = GetForeignTable(table);
    const char* text = OptionOf(
        list_concat_copy(foreign->options, GetForeignServer(foreign->serverid)->options), "fetch_size");
    int size = 0;
    return text != nullptr && parse_int(text, &size, 0, nullptr) ? size : kFetchSize;
}

bool AddRemoteScans(Node* node, List** scans) {
    auto* state = As<PlanState>(node);
    if (IsA(state, ForeignScanState) && IsPostgresFdw(As<ForeignScan>(state->plan)->fs_server)) {
        *scans = lappend(*scans, state->plan);
        return false;
    }
    return planstate_tree_walker(state, TreeCallback(AddRemoteScans), scans);
}

}  // namespace

bool IsPostgresFdw(Oid server) {
    const Oid handler = GetForeignDataWrapper(GetForeignServer(server)->fdwid)->fdwhandler;
    return OidIsValid(handler) && strcmp(get_func_name(handler), "postgres_fdw_handler") == 0;
}

const char* OptionOf(const List* options, const char* name) {
    for (const DefElem* option : Each<DefElem>(options)) {
        if (strcmp(option->defname, name) == 0) {
            return strVal(option->arg);
        }
    }
    return nullptr;
}

const char* RemoteTableName(Oid table) {
    const List* options = GetForeignTable(table)->options;
    const char* schema = OptionOf(options, "schema_name");
    const char* name = OptionOf(options, "table_name");
    return quote_qualified_identifier(
        schema != nullptr ? schema : get_namespace_name(get_rel_namespace(table)),
        name != nullptr ? name : get_rel_name(table));
}

const char* RemoteColumnName(Oid table, const char* column) {
    const char* name = OptionOf(GetForeignColumnOptions(table, get_attnum(table, column)), "column_name");
    return name != nullptr ? name : column;
}

ForeignScan* MakeRemoteScan(const PlannerInfo* root, List* tables, const char* sql, List* columns,
                            List* parameters) {
    List* numbers = NIL;
    for (int i = 1; i <= list_length(columns); ++i) {
        numbers = lappend_int(numbers, i);
    }
    Relids entries = nullptr;
    StringInfo names = makeStringInfo();  // EXPLAIN puts a name in the place of each number
    for (const RelOptInfo* table : Each<RelOptInfo>(tables)) {
        entries = bms_add_member(entries, static_cast<int>(table->relid));
        appendStringInfo(names, "%s%u", names->len > 0 ? ", " : "", table->relid);
    }
    const auto* first = linitial_node(RelOptInfo, tables);
    List* fields = list_make4(makeString(pstrdup(sql)), numbers,
                              makeInteger(FetchSizeOf(TableOf(root, first))), makeString(names->data));
    ForeignScan* scan = make_foreignscan(MakeTargets(columns), NIL, 0, Copy(parameters), fields,
                                         MakeTargets(columns), NIL, nullptr);
    scan->fs_server = first->serverid;
    SetForeignEntries(scan, entries, first->userid);
    return scan;
}

Plan* AppendRemoteScans(List* scans) {
    ACER_ASSERT(scans != NIL);
    if (list_length(scans) == 1) {
        return As<Plan>(linitial(scans));
    }
    Append* append = MakeAppend(scans);
    append->plan.targetlist = Copy(As<Plan>(linitial(scans))->targetlist);
    for (Plan* scan : Each<Plan>(scans)) {
        scan->async_capable = enable_async_append;
        append->nasyncplans += enable_async_append ? 1 : 0;
    }
    return &append->plan;
}

bool RemoteQueryHasRow(const PlannerInfo* root, RelOptInfo* table, const char* sql) {
    ForeignScan* scan = MakeRemoteScan(root, list_make1(table), sql, NIL, NIL);
    EState* estate = CreateExecutorState();
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
    // The scan needs the range table only to find its table's user mapping.
    estate->es_range_table = root->parse->rtable;
    PlanState* node = ExecInitNode(&scan->scan.plan, estate, 0);
    const TupleTableSlot* row = ExecProcNode(node);
    const bool has_row = !TupIsNull(row);
    ExecEndNode(node);
    ExecResetTupleTable(estate->es_tupleTable, false);
    MemoryContextSwitchTo(caller);
    FreeExecutorState(estate);
    return has_row;
}

List* RemoteScansIn(PlanState* node) {
    List* scans = NIL;
    AddRemoteScans(As(node), &scans);
    return scans;
}

const char* RemoteSqlOf(const ForeignScan* scan) {
    return strVal(list_nth(scan->fdw_private, kSql));
}

}  // namespace acer::pg
