#include "rules/run/keyed_scan.h"

#include <span>

#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "rules/catalog/settings.h"

extern "C" {
#include "access/stratnum.h"
#include "executor/executor.h"
#include "utils/datum.h"
}

// Nothing here has a destructor, so the server is called without pg::Call().
namespace acer {
namespace {

using StoredRow = const NullableDatum*;

struct KeyBound {
    int column;
    int strategy;
    Oid collation;
    FmgrInfo sort;
    FmgrInfo search;
    ExprState* expression;
};

struct KeyedScan {
    CustomScanState node;
    PlanState* child;
    KeyBound* bound_array;
    int bound_count;
    MemoryContext memory;  // of the rows
    StoredRow* rows;       // in order of their keys; null until they are loaded
    size_t size;
    bool searched;
    size_t next;
    size_t end;

    std::span<KeyBound> bounds() const { return {bound_array, static_cast<size_t>(bound_count)}; }
};

StoredRow CopyRow(TupleTableSlot* slot) {
    const TupleDesc shape = slot->tts_tupleDescriptor;
    NullableDatum* row = palloc_array(NullableDatum, shape->natts);
    for (int i = 0; i < shape->natts; ++i) {
        const Form_pg_attribute column = TupleDescAttr(shape, i);
        const bool is_null = slot->tts_isnull[i];
        row[i] = {is_null ? 0 : datumCopy(slot->tts_values[i], column->attbyval, column->attlen), is_null};
    }
    return row;
}

void Load(KeyedScan* scan) {
    size_t capacity = 64;
    scan->rows = static_cast<StoredRow*>(MemoryContextAlloc(scan->memory, capacity * sizeof(StoredRow[1])));
    scan->size = 0;
    for (TupleTableSlot* slot = ExecProcNode(scan->child); !TupIsNull(slot);
         slot = ExecProcNode(scan->child)) {
        slot_getallattrs(slot);
        // The operators are strict.
        if (std::ranges::any_of(scan->bounds(),
                                [&](const KeyBound& bound) { return slot->tts_isnull[bound.column]; })) {
            continue;
        }
        if (MemoryContextMemAllocated(scan->memory, false) > inference_settings.memory_limit()) {
            pg::Enter([] { throw PastInferenceMemory(); });
        }
        if (scan->size == capacity) {
            capacity *= 2;
            scan->rows = static_cast<StoredRow*>(repalloc_huge(scan->rows, capacity * sizeof(StoredRow[1])));
        }
        MemoryContext caller = MemoryContextSwitchTo(scan->memory);
        scan->rows[scan->size++] = CopyRow(slot);
        MemoryContextSwitchTo(caller);
    }
    auto compare = [](const void* a, const void* b, void* state) {
        CHECK_FOR_INTERRUPTS();
        int order = 0;
        for (KeyBound& bound : static_cast<KeyedScan*>(state)->bounds()) {
            order = order != 0 ? order
                               : DatumGetInt32(FunctionCall2Coll(&bound.sort, bound.collation,
                                                                 (*As<StoredRow>(a))[bound.column].value,
                                                                 (*As<StoredRow>(b))[bound.column].value));
        }
        return order;
    };
    qsort_arg(scan->rows, scan->size, sizeof(StoredRow[1]), compare, scan);
}

// Each bound narrows the range that the earlier bounds left, within which its key is sorted.
void Search(KeyedScan* scan) {
    ExprContext* context = scan->node.ss.ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    const StoredRow* first = scan->rows;
    const StoredRow* last = first + scan->size;
    for (KeyBound& bound : scan->bounds()) {
        bool is_null = first == last;
        const Datum value = is_null ? 0 : ExecEvalExpr(bound.expression, context, &is_null);
        auto order = [&](StoredRow row) {
            return DatumGetInt32(
                FunctionCall2Coll(&bound.search, bound.collation, row[bound.column].value, value));
        };
        if (is_null) {
            last = first;
            break;
        }
        if (bound.strategy >= BTEqualStrategyNumber) {
            first = std::partition_point(first, last, [&](StoredRow row) { return order(row) < 0; });
        }
        if (bound.strategy <= BTEqualStrategyNumber) {
            // Few rows are left as a rule, so gallop.
            ptrdiff_t reach = 1;
            for (; reach < last - first && order(first[reach]) <= 0; reach *= 2) {
            }
            last = std::partition_point(first, first + std::min(reach, last - first),
                                        [&](StoredRow row) { return order(row) <= 0; });
        }
    }
    MemoryContextSwitchTo(caller);
    scan->next = first - scan->rows;
    scan->end = last - scan->rows;
    scan->searched = true;
}

TupleTableSlot* NextRow(ScanState* state) {
    auto* scan = As<KeyedScan>(state);
    if (scan->rows == nullptr) {
        Load(scan);
    }
    if (!scan->searched) {
        Search(scan);
    }
    TupleTableSlot* slot = ExecClearTuple(state->ss_ScanTupleSlot);
    if (scan->next == scan->end) {
        return slot;
    }
    const StoredRow row = scan->rows[scan->next++];
    for (int i = 0; i < slot->tts_tupleDescriptor->natts; ++i) {
        slot->tts_values[i] = row[i].value;
        slot->tts_isnull[i] = row[i].isnull;
    }
    return ExecStoreVirtualTuple(slot);
}

void Begin(CustomScanState* node, EState* estate, int flags) {
    auto* scan = As<KeyedScan>(node);
    const auto* plan = As<CustomScan>(node->ss.ps.plan);
    scan->child = ExecInitNode(As<Plan>(linitial(plan->custom_plans)), estate,
                               flags & ~(EXEC_FLAG_REWIND | EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK));
    node->custom_ps = list_make1(scan->child);
    scan->memory = AllocSetContextCreate(CurrentMemoryContext, "acer keyed scan", ALLOCSET_DEFAULT_SIZES);
    scan->bound_count = list_length(plan->custom_exprs);
    scan->bound_array = palloc0_array(KeyBound, scan->bound_count);
    for (int i = 0; i < scan->bound_count; ++i) {
        auto field = [&](BoundField which) {
            return list_nth_oid(As<List>(list_nth(plan->custom_private, i)), which);
        };
        KeyBound& bound = scan->bound_array[i];
        bound.column = static_cast<int>(field(kKeyColumn));
        bound.strategy = static_cast<int>(field(kBoundStrategy));
        ACER_ASSERT(bound.column < list_length(plan->custom_scan_tlist));
        ACER_ASSERT(bound.strategy >= BTLessStrategyNumber && bound.strategy <= BTMaxStrategyNumber);
        bound.collation = field(kKeyCollation);
        fmgr_info(field(kSortFunction), &bound.sort);
        fmgr_info(field(kSearchFunction), &bound.search);
        bound.expression = ExecInitExpr(As<Expr>(list_nth(plan->custom_exprs, i)), &node->ss.ps);
    }
}

void Rescan(CustomScanState* node) {
    auto* scan = As<KeyedScan>(node);
    if (node->ss.ps.chgParam != nullptr) {
        UpdateChangedParamSet(scan->child, node->ss.ps.chgParam);
    }
    // A child whose parameters changed rescans itself when it is next read.
    if (scan->child->chgParam != nullptr) {
        MemoryContextReset(scan->memory);
        scan->rows = nullptr;
    }
    scan->searched = false;
    ExecScanReScan(&node->ss);
}

const CustomExecMethods kExecMethods = [] {
    CustomExecMethods methods{};
    methods.CustomName = "KeyedScan";
    methods.BeginCustomScan = Begin;
    methods.ExecCustomScan = [](CustomScanState* node) {
        return ExecScan(&node->ss, NextRow, [](ScanState*, TupleTableSlot*) { return true; });
    };
    methods.EndCustomScan = [](CustomScanState* node) { ExecEndNode(As<KeyedScan>(node)->child); };
    methods.ReScanCustomScan = Rescan;
    return methods;
}();

Node* CreateState(CustomScan* plan) {
    auto* scan = As<KeyedScan>(newNode(sizeof(KeyedScan), T_CustomScanState));
    scan->node.methods = &kExecMethods;
    return As(scan);
}

}  // namespace

const CustomScanMethods kKeyedScanMethods = {"KeyedScan", CreateState};

}  // namespace acer
