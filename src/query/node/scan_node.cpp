#include "query/node/scan_node.h"

#include "pg/internals/recheck.h"
#include "pg/runtime/memory.h"
#include "pg/trees/nodes.h"
#include "query/analysis/settings.h"
#include "query/exec/clause_run.h"
#include "query/exec/explain.h"
#include "query/parallel/parallel_run.h"
#include "query/parallel/split_points.h"

extern "C" {
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "pgtime.h"
#include "utils/guc.h"
}

namespace acer {
namespace {

Error PastMaxMemory() {
    return Error(sqlstate::kProgramLimitExceeded, "pattern matching needs more memory than acer.max_memory")
        .Hint("Narrow the window or the conditions, or raise acer.max_memory.");
}

// The node's state, which lasts for the whole query. Each rescan or slice has a ClauseRun of its own.
class PatternScan final : public SliceRunner {
public:
    PatternScan(CustomScanState* node, const PlannedClause& planned, List* children)
        : node_(node),
          children_(children),
          planned_(planned),
          analysis_(planned.recognize, planned.outputs),
          clause_(analysis_, planned_, &node->ss.ps),
          plans_(planned_, analysis_, clause_.compiler.stored(), children, &node->ss.ps),
          layout_(plans_.layout()) {
        pg::Call([&] {
            context_ = CreateExprContext(node->ss.ps.state);
            run_memory_ = AllocSetContextCreate(CurrentMemoryContext, "acer pattern", ALLOCSET_DEFAULT_SIZES);
            // EXPLAIN shows what is listed here, so a plan that will not run is left out.
            node->custom_ps =
                plans_.input() != Input::kScan ? list_copy_tail(children, 1) : list_make1(linitial(children));
            const bool is_recheck = node->ss.ps.state->es_epq_active != nullptr;
            const bool may_split = planned_.workers > 0 && !is_recheck && !analysis_.HasTentativeTerms();
            split_column_ = may_split ? FindSplitColumn() : nullptr;
        });
    }

    TupleTableSlot* Next() {
        TupleTableSlot* slot = node_->ss.ss_ScanTupleSlot;
        if (!std::exchange(started_, true) && split_column_ != nullptr && pg::MayStartWorkers()) {
            pg::Call([&] { slice_.emplace(analysis_, layout_, Slice::Bounds{}).EndWhenLong(); });
        }
        while (parallel_ != nullptr ? !NextOfWorkers(slot) : RunToNextRow() == nullptr) {
            if (parallel_ != nullptr) {
                const std::optional<Slice::Bounds> rest = parallel_->rest();
                std::exchange(parallel_, nullptr)->Close();
                if (rest) {
                    StartSlice(*rest);
                } else {
                    slice_.reset();
                }
            } else if (slice_ && slice_->rest()) {
                StartRest();
            } else {
                break;
            }
        }
        return slot;
    }

    // Next(), if that takes no more than a copy, and else null. It throws nothing.
    TupleTableSlot* NextIfReady() {
        TupleTableSlot* slot = node_->ss.ss_ScanTupleSlot;
        // The slot holds the last row, which is virtual, and has the same nulls before the outputs.
        const int first = first_output();
        const bool is_ready =
            !TTS_EMPTY(slot) && !TTS_SHOULDFREE(slot) &&
            (parallel_ != nullptr
                 ? parallel_->NextIfReady(slot)
                 : run_ != nullptr && run_->NextIfReady(slot->tts_values + first, slot->tts_isnull + first));
        return is_ready ? slot : nullptr;
    }

    void StartSlice(const Slice::Bounds& bounds) override {
        RestartSource();
        pg::Call([&] { slice_.emplace(analysis_, layout_, bounds); });
    }

    TupleTableSlot* NextOfSlice() override {
        TupleTableSlot* ready = NextIfReady();
        return ready != nullptr ? ready : RunToNextRow();
    }

    TupleTableSlot* RunToNextRow() {
        TupleTableSlot* slot = node_->ss.ss_ScanTupleSlot;
        ExecClearTuple(slot);
        if (finished_) {
            return nullptr;
        }
        // Packed rows are sorted in the run's own context.
        const size_t sorts = plans_.input() == Input::kColumns ? 1 : 0;
        const size_t limit = (1 + sorts) * work_mem * 1024 + query_settings.memory_limit();
        const pg::MemoryScope scope(run_memory_, limit, PastMaxMemory);
        MemoryContext caller = MemoryContextSwitchTo(run_memory_);
        if (run_ == nullptr) {
            const bool timed = node_->ss.ps.instrument != nullptr && node_->ss.ps.instrument->need_timer;
            run_ = pg::NewInContext<ClauseRun>(run_memory_, analysis_, clause_, plans_,
                                               slice_ ? &*slice_ : nullptr, context_, statistics_, timed);
        }
        const int first = first_output();
        finished_ = !run_->Next(slot->tts_values + first, slot->tts_isnull + first);
        MemoryContextSwitchTo(caller);
        if (finished_) {
            CloseRun();
            return nullptr;
        }
        std::fill_n(slot->tts_isnull, first, true);
        return ExecStoreVirtualTuple(slot);
    }

    int first_output() const override { return planned_.column_count; }
    RunStatistics& statistics() override { return statistics_; }

    void Rescan() {
        CloseParallelRun();
        RestartSource();
        slice_.reset();
        started_ = false;
        pg::Call([&] { ExecScanReScan(&node_->ss); });
    }

    void End() {
        CloseParallelRun();
        CloseRun();
        plans_.Close();
        pg::Call([&] {
            for (PlanState* plan : Each<PlanState>(children_)) {
                ExecEndNode(plan);
            }
        });
    }

    void Explain(List* ancestors, ExplainState* explain) {
        CloseRun();
        const pg::MemoryScope scope(CurrentMemoryContext);
        ExplainClause({&node_->ss.ps, ancestors, explain}, planned_, analysis_, plans_, statistics_,
                      split_column_ != nullptr ? planned_.workers : 0);
        if (planned_.no_shards != nullptr) {
            pg::Call([&] {
                ExplainShards(&node_->ss.ps, psprintf("here, because %s", planned_.no_shards), explain);
            });
        }
    }

private:
    // The table's column that is the slices' key, if there is one.
    const Var* FindSplitColumn() const {
        const Expr* key = Slice::KeyOf(analysis_);
        if (key == nullptr || !IsA(pg::WithoutRelabel(key), Var)) {
            return nullptr;
        }
        const int number = As<Var>(pg::WithoutRelabel(key))->varattno;
        const Expr* column = list_nth_node(TargetEntry, planned_.columns, number - 1)->expr;
        return IsA(column, Var) && As<Var>(column)->varattno > 0 ? As<Var>(column) : nullptr;
    }

    bool NextOfWorkers(TupleTableSlot* slot) {
        ExecClearTuple(slot);
        MemoryContext caller = MemoryContextSwitchTo(parallel_memory_);
        const bool found = parallel_->Next(slot);
        MemoryContextSwitchTo(caller);
        if (found) {
            std::fill_n(slot->tts_isnull, first_output(), true);
            ExecStoreVirtualTuple(slot);
        }
        return found;
    }

    void StartRest() {
        ACER_ASSERT(parallel_ == nullptr && parallel_memory_ == nullptr);
        EState* estate = node_->ss.ps.state;
        parallel_memory_ = pg::Call([&] {
            return AllocSetContextCreate(estate->es_query_cxt, "acer slices", ALLOCSET_DEFAULT_SIZES);
        });
        MemoryContext caller = MemoryContextSwitchTo(parallel_memory_);
        const int leader = parallel_leader_participation ? 1 : 0;
        const bool narrows_index = slice_->by_time() && plans_.indexes().order() == IndexOrder::kByTime;
        const std::vector<Slice::Bounds> slices =
            SplitRest(*slice_, split_column_, estate, planned_.workers + leader, narrows_index);
        if (slices.size() == 1) {
            MemoryContextSwitchTo(caller);
            StartSlice(slices[0]);
            return;
        }
        parallel_ = pg::NewInContext<ParallelRun>(
            parallel_memory_, &node_->ss.ps, slices,
            *TupleDescAttr(layout_.shape(), layout_.order().column(0)),
            std::min(planned_.workers, static_cast<int>(slices.size()) - leader));
        MemoryContextSwitchTo(caller);
    }

    void CloseParallelRun() {
        if (parallel_ != nullptr) {
            std::exchange(parallel_, nullptr)->Close();
        }
        if (parallel_memory_ != nullptr) {
            MemoryContextDelete(std::exchange(parallel_memory_, nullptr));
        }
    }

    void RestartSource() {
        CloseRun();
        finished_ = false;
        pg::Call([&] {
            MemoryContext caller = MemoryContextSwitchTo(node_->ss.ps.state->es_query_cxt);
            for (PlanState* plan : Each<PlanState>(node_->custom_ps)) {
                if (node_->ss.ps.chgParam != nullptr) {
                    UpdateChangedParamSet(plan, node_->ss.ps.chgParam);
                }
                // A plan whose parameters changed rescans itself when it is next read.
                if (plan->chgParam == nullptr) {
                    ExecReScan(plan);
                }
            }
            MemoryContextSwitchTo(caller);
        });
    }

    void CloseRun() {
        if (run_ != nullptr) {
            const pg::MemoryScope scope(run_memory_);
            std::exchange(run_, nullptr)->Close();
            MemoryContextReset(run_memory_);
        }
    }

    CustomScanState* node_;
    List* children_;
    PlannedClause planned_;
    Analysis analysis_;
    CompiledClause clause_;
    SourcePlans plans_;
    const RowLayout& layout_;
    ExprContext* context_ = nullptr;
    MemoryContext run_memory_ = nullptr;  // owns run_
    ClauseRun* run_ = nullptr;
    bool started_ = false;
    bool finished_ = false;                    // of run_
    const Var* split_column_ = nullptr;        // null unless the node may use workers
    std::optional<Slice> slice_;               // of run_
    MemoryContext parallel_memory_ = nullptr;  // owns parallel_ and the slices' bounds
    ParallelRun* parallel_ = nullptr;
    RunStatistics statistics_;
};

struct PatternScanState : SlicedScanState {
    const char* time_zone;  // that of the server which sent the pattern, if it matters
};

const char* TimeZoneOf(const PlannedClause& planned) {
    for (const FuncExpr* part : Each<FuncExpr>(ReadParts(planned.recognize))) {
        if (MarkerOf(part) == Marker::kTimeZone) {
            const char* zone = ReadText(linitial(part->args));
            return strcmp(zone, pg_get_timezone_name(session_timezone)) != 0 ? zone : nullptr;
        }
    }
    return nullptr;
}

// Switches to the sender's time zone. Returns the GUC nest level for LeaveTimeZone(), or 0. After an error,
// the abort restores the setting.
int EnterTimeZone(const CustomScanState* node) {
    const char* zone = As<PatternScanState>(node)->time_zone;
    if (zone == nullptr) {
        return 0;
    }
    const int level = NewGUCNestLevel();
    set_config_option("timezone", zone, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
    return level;
}

void LeaveTimeZone(int level) {
    if (level != 0) {
        AtEOXact_GUC(true, level);
    }
}

PatternScan& ScanOf(void* node) {
    return static_cast<PatternScan&>(*As<PatternScanState>(node)->runner);
}

void Begin(CustomScanState* node, EState* estate, int flags) {
    const PlannedClause planned =
        PlannedClause::Read(As<CustomScan>(node->ss.ps.plan), estate->es_param_list_info);
    As<PatternScanState>(node)->time_zone = TimeZoneOf(planned);
    const int level = EnterTimeZone(node);
    // Start the source's own plan even if another input will serve, because that checks that the table can be
    // read.
    List* plans = NIL;
    for (Plan* plan : Each<Plan>(As<CustomScan>(node->ss.ps.plan)->custom_plans)) {
        plans = lappend(plans, ExecInitNode(plan, estate, flags & ~(EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK)));
    }
    // Expressions made from here on read other slots than the node's own.
    node->ss.ps.scanopsfixed = false;
    pg::Enter([&] {
        const pg::MemoryScope scope(estate->es_query_cxt);
        As<PatternScanState>(node)->runner =
            pg::NewInContext<PatternScan>(estate->es_query_cxt, node, planned, plans);
    });
    LeaveTimeZone(level);
}

TupleTableSlot* Execute(CustomScanState* node) {
    const int level = EnterTimeZone(node);
    TupleTableSlot* row = pg::ScanComputedRows(&node->ss, [](ScanState* state) {
        TupleTableSlot* ready = ScanOf(state).NextIfReady();
        return ready != nullptr ? ready : pg::Enter([&] { return ScanOf(state).Next(); });
    });
    LeaveTimeZone(level);
    return row;
}

const CustomExecMethods kExecMethods = [] {
    CustomExecMethods methods{};
    methods.CustomName = "MatchRecognize";
    methods.BeginCustomScan = Begin;
    methods.ExecCustomScan = Execute;
    methods.EndCustomScan = [](CustomScanState* node) { pg::Enter([&] { ScanOf(node).End(); }); };
    methods.ReScanCustomScan = [](CustomScanState* node) { pg::Enter([&] { ScanOf(node).Rescan(); }); };
    methods.ExplainCustomScan = [](CustomScanState* node, List* ancestors, ExplainState* explain) {
        pg::Enter([&] { ScanOf(node).Explain(ancestors, explain); });
    };
    return methods;
}();

Node* CreateState(CustomScan* plan) {
    auto* state = As<PatternScanState>(newNode(sizeof(PatternScanState), T_CustomScanState));
    state->node.methods = &kExecMethods;
    return As(state);
}

}  // namespace

const CustomScanMethods kPatternScanMethods = {"MatchRecognize", CreateState};

}  // namespace acer
