#include "query/parallel/parallel_run.h"

#include <array>

#include "pg/internals/compat.h"
#include "pg/trees/nodes.h"

extern "C" {
#include <fcntl.h>

#include "executor/executor.h"
#include "pgstat.h"
#include "storage/sharedfileset.h"
#include "storage/spin.h"
#include "tcop/tcopprot.h"
#include "utils/datum.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

constexpr int64_t kMostBytes = int64_t{128} << 20;

// The head of the shared segment. The workers' counts follow it. Then come the statement's text, the plan,
// its parameters, and the bounds of each slice.
struct alignas(int64_t) Job {
    SharedFileSet files;
    int slices;
    int counts;
    slock_t mutex;      // protects the fields below, and the counts
    int taken;          // how many slices have been started
    int first_dropped;  // the first slice abandoned for lack of room; `slices` if none was
    int64_t room;       // bytes that the files may still take

    int64_t* first_count() { return reinterpret_cast<int64_t*>(this + 1); }
    char* description() { return reinterpret_cast<char*>(first_count() + counts); }
};

Job& JobIn(dsm_segment* segment) {
    return *static_cast<Job*>(dsm_segment_address(segment));
}

std::array<char, 16> FileName(int slice) {
    std::array<char, 16> name{};
    snprintf(name.data(), name.size(), "%d", slice);
    return name;
}

// The counts that are summed over processes, in an order that all agree on.
std::vector<int64_t*> CountsOf(RunStatistics& run) {
    CandidateStatistics& index = run.index;
    std::vector<int64_t*> counts = {&run.rows_read,         &run.rows_matched_on,
                                    &run.matches,           &run.spilled_bytes,
                                    &index.clusters_read,   &index.clusters_skipped,
                                    &index.buffered_events, &index.heap_fetches,
                                    &run.rows_batched,      &run.steps};
    index.variables.resize(std::max(index.variables.size(), run.reached.size()));
    for (size_t variable = 0; variable < run.reached.size(); ++variable) {
        counts.insert(counts.end(), {&run.reached[variable], &index.variables[variable].first_phase,
                                     &index.variables[variable].second_phase});
    }
    return counts;
}

// Serializes a PlannedStmt that has only this node and its SubPlans. The leader applies the node's quals and
// projection.
char* SerializePlan(const PlanState* node) {
    PlannedStmt* statement = makeNode(PlannedStmt);
    statement->commandType = CMD_SELECT;
    statement->planTree = pg::Copy(node->plan);
    statement->planTree->targetlist = NIL;
    statement->planTree->qual = NIL;
    statement->planTree->initPlan = NIL;
    // The leader has checked the privileges, perhaps those of another role than now fetches the rows.
    pg::TakeRangeTable(statement, node->state);
    // A SubPlan finds its plan by its place in this list.
    for (int id = 1; id <= list_length(node->state->es_plannedstmt->subplans); ++id) {
        statement->subplans = lappend(statement->subplans, nullptr);
    }
    for (const SubPlanState* own : Each<SubPlanState>(node->subPlan)) {
        lfirst(list_nth_cell(statement->subplans, own->subplan->plan_id - 1)) = own->planstate->plan;
    }
    statement->paramExecTypes = node->state->es_plannedstmt->paramExecTypes;
    statement->jitFlags = node->state->es_jit_flags;
    return nodeToString(statement);
}

dsm_segment* CreateJob(const PlanState* node, const std::vector<Slice::Bounds>& slices,
                       const FormData_pg_attribute& type, int counts) {
    const char* text = node->state->es_sourceText != nullptr ? node->state->es_sourceText : "";
    const char* plan = SerializePlan(node);
    ParamListInfo parameters = node->state->es_param_list_info;
    Size size = sizeof(Job) + counts * sizeof(int64_t) + strlen(text) + 1 + strlen(plan) + 1 +
                EstimateParamListSpace(parameters);
    for (const Slice::Bounds& slice : slices) {
        for (const std::optional<Datum>& bound : {slice.low, slice.high}) {
            size += datumEstimateSpace(bound.value_or(0), !bound, type.attbyval, type.attlen);
        }
    }

    dsm_segment* segment = dsm_create(size, 0);
    Job& job = JobIn(segment);
    SharedFileSetInit(&job.files, segment);
    SpinLockInit(&job.mutex);
    job.slices = static_cast<int>(slices.size());
    job.taken = 0;
    job.first_dropped = job.slices;
    job.room = temp_file_limit < 0 ? kMostBytes : std::min(kMostBytes, int64_t{temp_file_limit} * 1024 / 4);
    job.counts = counts;
    std::fill_n(job.first_count(), counts, 0);
    char* end = stpcpy(stpcpy(job.description(), text) + 1, plan) + 1;
    SerializeParamList(parameters, &end);
    for (const Slice::Bounds& slice : slices) {
        for (const std::optional<Datum>& bound : {slice.low, slice.high}) {
            datumSerialize(bound.value_or(0), !bound, type.attbyval, type.attlen, &end);
        }
    }
    return segment;
}

std::optional<Datum> RestoreBound(char** from) {
    bool is_null = false;
    const Datum bound = datumRestore(from, &is_null);
    return is_null ? std::nullopt : std::optional(bound);
}

// Claims the next slice. Returns `job.slices` if none is left, or the files are full.
int TakeSlice(Job& job) {
    SpinLockAcquire(&job.mutex);
    const int slice = job.room > 0 && job.taken < job.slices ? job.taken++ : job.slices;
    SpinLockRelease(&job.mutex);
    return slice;
}

// Charges `bytes` to the files' limit. If that is used up, marks the slice as dropped and returns false.
bool UseRoom(Job& job, int slice, int bytes) {
    SpinLockAcquire(&job.mutex);
    job.room -= bytes;
    const bool fits = job.room > 0;
    job.first_dropped = fits ? job.first_dropped : std::min(job.first_dropped, slice);
    SpinLockRelease(&job.mutex);
    return fits;
}

SliceRunner& RunnerOf(PlanState* node) {
    return *As<SlicedScanState>(node)->runner;
}

// The whole loop runs in one pg::Call, to avoid a sigsetjmp for each row. This is safe because the runner
// wraps its own server calls, so no server error skips its destructors.
void RunSlices(Job& job, const std::vector<Slice::Bounds>& slices, SliceRunner& runner) {
    pg::Call([&] {
        for (int slice = 0; (slice = TakeSlice(job)) < job.slices;) {
            RowWriter writer(BufFileCreateFileSet(&job.files.fs, FileName(slice).data()),
                             runner.first_output());
            runner.StartSlice(slices[slice]);
            while (const TupleTableSlot* row = runner.NextOfSlice()) {
                const int bytes = writer.Add(row);
                if (bytes > 0 && !UseRoom(job, slice, bytes)) {
                    break;
                }
            }
            writer.Close();
        }
    });
}

void Work(Job& job, PlanState* node, char* bounds) {
    std::vector<Slice::Bounds> slices(job.slices);
    pg::Call([&] {
        for (Slice::Bounds& slice : slices) {
            slice = {RestoreBound(&bounds), RestoreBound(&bounds)};
        }
    });
    RunSlices(job, slices, RunnerOf(node));
    const std::vector<int64_t*> counts = CountsOf(RunnerOf(node).statistics());
    pg::Call([&] {
        SpinLockAcquire(&job.mutex);
        for (int i = 0; i < std::min<int>(job.counts, std::ssize(counts)); ++i) {
            job.first_count()[i] += *counts[i];
        }
        SpinLockRelease(&job.mutex);
    });
}

}  // namespace

ParallelRun::ParallelRun(PlanState* node, const std::vector<Slice::Bounds>& slices,
                         const FormData_pg_attribute& bound, int workers)
    : first_output_(RunnerOf(node).first_output()) {
    ACER_ASSERT(slices.size() > 1 && workers > 0);
    SliceRunner& runner = RunnerOf(node);
    RunStatistics& statistics = runner.statistics();
    const auto count = static_cast<int>(CountsOf(statistics).size());
    pg::Call([&] {
        segment_ = CreateJob(node, slices, bound, count);
        PushActiveSnapshot(node->state->es_snapshot);
    });
    Job& job = JobIn(segment_);
    statistics.workers_launched +=
        pg::RunWithWorkers("acer_pattern_worker", workers, segment_, [&] { RunSlices(job, slices, runner); });
    pg::Call([] { PopActiveSnapshot(); });
    slices_done_ = std::min(job.taken, job.first_dropped);
    if (slices_done_ < job.slices) {
        rest_ = {slices[slices_done_].low, std::nullopt};
    }
    const int64_t* of_workers = job.first_count();
    for (int64_t* own : CountsOf(statistics)) {
        *own += *of_workers++;
    }
}

bool ParallelRun::Next(TupleTableSlot* row) {
    while (!NextIfReady(row)) {
        if (!pg::Call([&] { return ReadBlock(); })) {
            return false;
        }
    }
    return true;
}

bool ParallelRun::ReadBlock() {
    while (!reader_ || !reader_->ReadBlock()) {
        CloseReader();
        if (slices_opened_ == slices_done_) {
            return false;
        }
        reader_.emplace(
            BufFileOpenFileSet(&JobIn(segment_).files.fs, FileName(slices_opened_++).data(), O_RDONLY, false),
            first_output_);
    }
    return true;
}

void ParallelRun::CloseReader() {
    if (reader_) {
        reader_->Close();
        reader_.reset();
    }
}

void ParallelRun::Close() {
    pg::Call([&] {
        CloseReader();
        dsm_detach(segment_);
    });
}

}  // namespace acer

ACER_WORKER(acer_pattern_worker) {
    dsm_segment* segment = acer::pg::AttachJob(toc);
    acer::Job& job = acer::JobIn(segment);
    SharedFileSetAttach(&job.files, segment);
    char* text = job.description();
    char* plan = text + strlen(text) + 1;
    char* rest = plan + strlen(plan) + 1;
    debug_query_string = pstrdup(text);
    pgstat_report_activity(STATE_RUNNING, debug_query_string);

    QueryDesc* query = CreateQueryDesc(static_cast<PlannedStmt*>(stringToNode(plan)), debug_query_string,
                                       GetActiveSnapshot(), InvalidSnapshot, None_Receiver,
                                       RestoreParamList(&rest), nullptr, 0);
    ExecutorStart(query, 0);
    acer::pg::Enter([&] { acer::Work(job, query->planstate, rest); });
    ExecutorFinish(query);
    ExecutorEnd(query);
    FreeQueryDesc(query);
    dsm_detach(segment);
}
