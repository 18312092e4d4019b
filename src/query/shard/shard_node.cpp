// GatherMatches takes rows from whichever shard has some, so that all keep working, and queues them by shard
// until every shard's next key is known. A Merge Append would ask one shard at a time, and a Sort would run
// them all to the end even under a LIMIT.
#include "query/shard/shard_node.h"

#include "expr/sort_order.h"
#include "pg/internals/compat.h"
#include "pg/internals/foreign.h"
#include "pg/internals/recheck.h"
#include "pg/trees/nodes.h"
#include "query/exec/explain.h"

extern "C" {
#include "executor/executor.h"
#include "utils/tuplestore.h"
}

// Nothing here has a destructor or throws, so it needs no error boundary.
namespace acer {
namespace {

enum PrivateField : uint8_t { kClause, kShardCount, kKeys };

constexpr int kLeastQueueKilobytes = 64;

// The rows of one shard that have arrived.
class Queue {
public:
    Queue(TupleDesc shape, int kilobytes)
        : head_(MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple)),
          rest_(tuplestore_begin_heap(false, false, kilobytes)) {}

    // Null if there is none.
    TupleTableSlot* head() const { return TupIsNull(head_) ? nullptr : head_; }
    bool is_awaited() const { return head() == nullptr && !is_complete_; }

    void Complete() { is_complete_ = true; }

    void Push(TupleTableSlot* row) {
        if (head() == nullptr) {
            slot_getallattrs(ExecCopySlot(head_, row));
        } else {
            tuplestore_puttupleslot(rest_, row);
            ++waiting_;
        }
    }

    // Never read past the end of the tuplestore: it would then skip the rows that are added later.
    void Pop() {
        ACER_ASSERT(head() != nullptr);
        ExecClearTuple(head_);
        if (waiting_ > 0) {
            tuplestore_gettupleslot(rest_, true, true, head_);
            slot_getallattrs(head_);
            if (--waiting_ == 0) {
                tuplestore_clear(rest_);
            }
        }
    }

    void Reset() {
        ExecClearTuple(head_);
        tuplestore_clear(rest_);
        waiting_ = 0;
        is_complete_ = false;
    }

    void End() {
        ExecDropSingleTupleTableSlot(head_);
        tuplestore_end(rest_);
    }

private:
    TupleTableSlot* head_;
    Tuplestorestate* rest_;
    int64 waiting_ = 0;  // in rest_
    bool is_complete_ = false;
};

struct GatherState {
    CustomScanState node;
    PlanState* shards;
    std::span<Queue> queues;
    SortOrder order;
    Queue* current;  // the queue whose head was returned last
};

void* FieldOf(const CustomScanState* node, PrivateField field) {
    return list_nth(As<CustomScan>(node->ss.ps.plan)->custom_private, field);
}

void Begin(CustomScanState* node, EState* estate, int flags) {
    auto& state = *As<GatherState>(node);
    state.shards = ExecInitNode(As<Plan>(linitial(As<CustomScan>(node->ss.ps.plan)->custom_plans)), estate,
                                flags & ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK));
    node->custom_ps = list_make1(state.shards);
    TupleDesc shape = node->ss.ss_ScanTupleSlot->tts_tupleDescriptor;
    const int count = intVal(FieldOf(node, kShardCount));
    state.queues = {palloc_array(Queue, count), static_cast<size_t>(count)};
    for (Queue& queue : state.queues) {
        std::construct_at(&queue, shape, std::max(work_mem / count, kLeastQueueKilobytes));
    }
    const List* keys = As<List>(FieldOf(node, kKeys));
    state.order = SortOrder(list_length(keys));
    for (int i = 0; i < list_length(keys); ++i) {
        state.order.Add(shape, static_cast<AttrNumber>(list_nth_int(keys, i) + 2));
    }
}

void Receive(GatherState& state) {
    TupleTableSlot* row = ExecProcNode(state.shards);
    bool is_null = TupIsNull(row);
    const int64 number = is_null ? 0 : DatumGetInt32(slot_getattr(row, 1, &is_null));
    if (is_null || number == 0 || std::abs(number) > std::ssize(state.queues)) {
        ereport(ERROR, errcode(ERRCODE_FDW_ERROR), errmsg("a shard's matches were cut short"));
    }
    if (number > 0) {
        state.queues[number - 1].Push(row);
    } else {
        state.queues[-number - 1].Complete();
    }
}

// The partition bounds put each group on one shard, so equal keys in two queues mean misplaced rows.
bool Precedes(const GatherState& state, const Queue& left, const Queue& right) {
    const int order = state.order.Compare(left.head(), right.head(), state.order.size());
    if (order == 0) {
        ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
                errmsg("rows of one PARTITION BY group lie on two shards"),
                errdetail("A shard holds rows that are outside the bounds of its partition."),
                errhint("Move them by inserting them through the partitioned table, or turn off "
                        "acer.enable_pushdown."));
    }
    return order < 0;
}

TupleTableSlot* Next(ScanState* node) {
    auto& state = *As<GatherState>(node);
    TupleTableSlot* slot = ExecClearTuple(node->ss_ScanTupleSlot);
    if (state.current != nullptr) {
        std::exchange(state.current, nullptr)->Pop();
    }
    for (Queue& queue : state.queues) {
        while (queue.is_awaited()) {
            Receive(state);
        }
        if (queue.head() != nullptr && (state.current == nullptr || Precedes(state, queue, *state.current))) {
            state.current = &queue;
        }
    }
    if (state.current == nullptr) {
        return slot;
    }
    std::copy_n(state.current->head()->tts_values, slot->tts_tupleDescriptor->natts, slot->tts_values);
    std::copy_n(state.current->head()->tts_isnull, slot->tts_tupleDescriptor->natts, slot->tts_isnull);
    return ExecStoreVirtualTuple(slot);
}

void Rescan(CustomScanState* node) {
    auto& state = *As<GatherState>(node);
    ExecScanReScan(&node->ss);
    state.current = nullptr;
    for (Queue& queue : state.queues) {
        queue.Reset();
    }
    if (node->ss.ps.chgParam != nullptr) {
        UpdateChangedParamSet(state.shards, node->ss.ps.chgParam);
    }
    ExecReScan(state.shards);
    // Append would delay rescanning these children, and could then mistake the end of an old fetch for that
    // of a new one.
    if (IsA(state.shards, AppendState)) {
        const auto* append = As<AppendState>(state.shards);
        for (PlanState* scan : std::span(append->appendplans, append->as_nplans)) {
            if (scan->chgParam != nullptr) {
                ExecReScan(scan);
            }
        }
    }
}

void End(CustomScanState* node) {
    auto& state = *As<GatherState>(node);
    for (Queue& queue : state.queues) {
        queue.End();
    }
    ExecEndNode(state.shards);
}

const CustomExecMethods kExecMethods = [] {
    CustomExecMethods methods{};
    methods.CustomName = "GatherMatches";
    methods.BeginCustomScan = Begin;
    methods.ExecCustomScan = [](CustomScanState* node) { return pg::ScanComputedRows(&node->ss, Next); };
    methods.EndCustomScan = End;
    methods.ReScanCustomScan = Rescan;
    methods.ExplainCustomScan = [](CustomScanState* node, List* ancestors, ExplainState* explain) {
        ExplainPropertyText("Clause", strVal(FieldOf(node, kClause)), explain);
        ExplainShards(&node->ss.ps, "on the shards", explain);
    };
    return methods;
}();

Node* CreateState(CustomScan* plan) {
    auto* state = As<GatherState>(newNode(sizeof(GatherState), T_CustomScanState));
    state->node.methods = &kExecMethods;
    return As(state);
}

}  // namespace

const CustomScanMethods kGatherMatchesMethods = {"GatherMatches", CreateState};

CustomScan* MakeGatherMatches(const char* clause, List* scans, List* columns, List* keys) {
    CustomScan* plan = makeNode(CustomScan);
    plan->flags = CUSTOMPATH_SUPPORT_PROJECTION;
    plan->custom_plans = list_make1(pg::AppendRemoteScans(scans));
    plan->custom_scan_tlist = pg::MakeTargets(lcons(pg::MakeInteger(0), list_copy(columns)));
    plan->custom_private = list_make3(makeString(pstrdup(clause)), makeInteger(list_length(scans)), keys);
    plan->methods = &kGatherMatchesMethods;
    return plan;
}

}  // namespace acer
