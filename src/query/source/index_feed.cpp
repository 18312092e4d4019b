#include "query/source/index_feed.h"

#include "pg/internals/recheck.h"
#include "pg/trees/nodes.h"

namespace acer {
namespace {

struct CandidateScanState {
    CustomScanState node;
    IndexFeed* feed;  // that of the pattern's current execution
    bool is_started;
};

TupleTableSlot* NextCandidate(ScanState* node) {
    CandidateScanState& state = *As<CandidateScanState>(node);
    const bool from_start = !std::exchange(state.is_started, true);
    return pg::StoreComputedRow(node, pg::Enter([&] { return state.feed->Next(from_start); }),
                                kHeaderColumns);
}

const CustomExecMethods kCandidateExecMethods = [] {
    CustomExecMethods methods{};
    methods.CustomName = "CandidateScan";
    methods.BeginCustomScan = [](CustomScanState*, EState*, int) {};
    methods.ExecCustomScan = [](CustomScanState* node) {
        return pg::ScanComputedRows(&node->ss, NextCandidate);
    };
    methods.EndCustomScan = [](CustomScanState*) {};
    methods.ReScanCustomScan = [](CustomScanState* node) {
        As<CandidateScanState>(node)->is_started = false;
        ExecScanReScan(&node->ss);
    };
    return methods;
}();

Node* CreateCandidateState(CustomScan* plan) {
    auto* state = As<CandidateScanState>(newNode(sizeof(CandidateScanState), T_CustomScanState));
    state->node.methods = &kCandidateExecMethods;
    return As(state);
}

// Only joins, and the nodes that sort or store their inputs, lie above it.
void Connect(PlanState* plan, IndexFeed* feed) {
    check_stack_depth();
    if (plan == nullptr) {
        return;
    }
    if (IsA(plan, CustomScanState) && As<CustomScanState>(plan)->methods == &kCandidateExecMethods) {
        As<CandidateScanState>(plan)->feed = feed;
        As<CandidateScanState>(plan)->is_started = false;
    }
    Connect(outerPlanState(plan), feed);
    Connect(innerPlanState(plan), feed);
}

}  // namespace

const CustomScanMethods kCandidateScanMethods = {"CandidateScan", CreateCandidateState};

IndexFeed::IndexFeed(const SourceIndexes& indexes, Input input, PlanState* plan)
    : indexes_(indexes), input_(input) {
    pg::Call([&] { Connect(plan, this); });
}

void IndexFeed::Close() {
    if (scans_) {
        scans_->Close();
        statistics_.Add(scans_->statistics());
        scans_.reset();
    }
    if (columns_) {
        columns_->Close();
        statistics_.Add(columns_->statistics());
        columns_.reset();
    }
}

TupleTableSlot* IndexFeed::Next(bool from_start) {
    MemoryContext caller = MemoryContextSwitchTo(memory_);
    if (from_start) {
        Close();
        if (input_ == Input::kColumns) {
            columns_.emplace(indexes_, nullptr);
        } else {
            scans_.emplace(indexes_, false);
        }
    }
    TupleTableSlot* row = columns_ ? columns_->NextRow() : nullptr;
    if (Candidate candidate; scans_ && scans_->Next(&candidate)) {
        row = pg::Call([&] { return indexes_.tables()[scans_->table()].RowOf(candidate, 0); });
    }
    MemoryContextSwitchTo(caller);
    return row;
}

}  // namespace acer
