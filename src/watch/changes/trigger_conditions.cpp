#include "watch/changes/trigger_conditions.h"

#include <utility>

#include "pg/internals/compat.h"
#include "pg/runtime/freshness.h"
#include "rules/storage/own_table.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_trigger.h"
#include "executor/executor.h"
#include "rewrite/rewriteManip.h"
#include "utils/hsearch.h"
}

// Everything here may raise a server error.
namespace acer {
namespace {

constexpr size_t kMostBytes = size_t{16} << 20;

// Compiling a condition checks the user's right to call its function.
struct Key {
    Oid trigger;
    Oid user;
};

struct Entry {
    Key key;
    const char* source;
    ExprState* condition;       // null for somebody else's trigger
    pg::CatalogMoment checked;  // when `source` was last seen to be the trigger's
};

MemoryContext memory = nullptr;
HTAB* entries = nullptr;
uint64 global_changes = 0;  // CatalogMoment::global when `entries` was made
// Running statements may still use outdated entries, so those are freed only when the transaction ends.
bool are_outdated = false;

ExecutorStart_hook_type previous_start_hook = nullptr;

// Whether the node calls acer._note with only constants and stored columns. Such a call runs no other code
// and keeps no state of a statement, so nested statements can share one compiled copy.
bool IsNote(const Node* node, Oid table) {
    const auto* call = As<FuncExpr>(node);
    if (!IsA(node, FuncExpr) || strcmp(get_func_name(call->funcid), "_note") != 0 ||
        get_func_namespace(call->funcid) != store::Schema(true) ||
        pg::CheckFunctionAcl(call->funcid, GetUserId()) != ACLCHECK_OK) {
        return false;
    }
    bool is_plain = true;
    for (const Var* argument : Each<Var>(call->args)) {
        is_plain &= IsA(argument, Const) || (IsA(argument, Var) && argument->varattno > 0 &&
                                             get_attgenerated(table, argument->varattno) != kVirtualColumn);
    }
    return is_plain;
}

// The executor gives OLD as the inner row, and NEW as the outer.
ExprState* Compile(const char* source, Oid table) {
    Node* condition = As(stringToNode(source));
    for (const Node* term :
         Each<Node>(is_orclause(condition) ? As<BoolExpr>(condition)->args : list_make1(condition))) {
        if (!IsNote(term, table)) {
            return nullptr;
        }
    }
    ChangeVarNodes(condition, PRS2_OLD_VARNO, INNER_VAR, 0);
    ChangeVarNodes(condition, PRS2_NEW_VARNO, OUTER_VAR, 0);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    ExprState* compiled = ExecInitQual(list_make1(pg::Copy(condition)), nullptr);
    MemoryContextSwitchTo(caller);
    return compiled;
}

void BeginEntries() {
    if (memory == nullptr) {
        memory = AllocSetContextCreate(TopMemoryContext, "acer trigger conditions", ALLOCSET_DEFAULT_SIZES);
    }
    HASHCTL control{};
    control.keysize = sizeof(Key);
    control.entrysize = sizeof(Entry);
    control.hcxt = memory;
    entries = hash_create("acer trigger conditions", 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    global_changes = pg::CatalogMoment::Now().global;
}

// Returns null to let the server compile the condition itself.
ExprState* ConditionOf(const Trigger& trigger, Oid table) {
    if (entries == nullptr) {
        BeginEntries();
    }
    const Key key{trigger.tgoid, GetUserId()};
    const pg::CatalogMoment now = pg::CatalogMoment::Now();
    auto* known = static_cast<Entry*>(hash_search(entries, &key, HASH_FIND, nullptr));
    are_outdated |= global_changes != now.global ||
                    (known != nullptr ? known->checked != now && strcmp(known->source, trigger.tgqual) != 0
                                      : MemoryContextMemAllocated(memory, true) > kMostBytes);
    if (are_outdated) {
        return nullptr;
    }
    if (known != nullptr) {
        known->checked = now;
        return known->condition;
    }
    const Entry entry{key, MemoryContextStrdup(memory, trigger.tgqual), Compile(trigger.tgqual, table), now};
    *static_cast<Entry*>(hash_search(entries, &key, HASH_ENTER, nullptr)) = entry;
    return entry.condition;
}

void StartExecutor(QueryDesc* query, int flags) {
    (previous_start_hook != nullptr ? previous_start_hook : standard_ExecutorStart)(query, flags);
    for (ResultRelInfo* table :
         Each<ResultRelInfo>(query->estate != nullptr ? query->estate->es_opened_result_relations : NIL)) {
        for (int i = 0; table->ri_TrigDesc != nullptr && i < table->ri_TrigDesc->numtriggers; ++i) {
            const Trigger& trigger = table->ri_TrigDesc->triggers[i];
            const bool may_fire = query->operation != CMD_INSERT || TRIGGER_FOR_INSERT(trigger.tgtype);
            if (may_fire && trigger.tgqual != nullptr &&
                std::string_view(trigger.tgname).starts_with("acer_")) {
                table->ri_TrigWhenExprs[i] = ConditionOf(trigger, RelationGetRelid(table->ri_RelationDesc));
            }
        }
    }
}

void FreeOutdated(XactEvent event, void*) {
    if (are_outdated && (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT)) {
        entries = nullptr;
        MemoryContextReset(memory);
        are_outdated = false;
    }
}

}  // namespace

void KeepTriggerConditions() {
    previous_start_hook = std::exchange(ExecutorStart_hook, StartExecutor);
    RegisterXactCallback(FreeOutdated, nullptr);
}

}  // namespace acer
