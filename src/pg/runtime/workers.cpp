#include "pg/runtime/workers.h"

#include "pg/runtime/guard.h"

extern "C" {
#include "access/parallel.h"
#include "access/xact.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/snapmgr.h"
}

namespace acer::pg {
namespace {

constexpr uint64 kJobKey = 1;

}  // namespace

bool MayStartWorkers() {
    return max_parallel_workers_per_gather > 0 && IsUnderPostmaster && !IsInParallelMode() &&
           ActiveSnapshotSet();
}

int RunWithWorkers(const char* entry, int workers, dsm_segment* job, const std::function<void()>& share) {
    ParallelContext* context = Call([&] {
        EnterParallelMode();
        ParallelContext* made = CreateParallelContext("$libdir/acer", entry, workers);
        shm_toc_estimate_chunk(&made->estimator, sizeof(dsm_handle));
        shm_toc_estimate_keys(&made->estimator, 1);
        InitializeParallelDSM(made);
        auto* handle = static_cast<dsm_handle*>(shm_toc_allocate(made->toc, sizeof(dsm_handle)));
        *handle = dsm_segment_handle(job);
        shm_toc_insert(made->toc, kJobKey, handle);
        LaunchParallelWorkers(made);
        return made;
    });
    const int launched = context->nworkers_launched;
    if (parallel_leader_participation && launched > 0) {
        share();
    }
    Call([&] {
        WaitForParallelWorkersToFinish(context);
        DestroyParallelContext(context);
        ExitParallelMode();
    });
    return launched;
}

dsm_segment* AttachJob(shm_toc* toc) {
    dsm_segment* job = dsm_attach(*static_cast<dsm_handle*>(shm_toc_lookup(toc, kJobKey, false)));
    if (job == nullptr) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("could not map dynamic shared memory segment"));
    }
    return job;
}

}  // namespace acer::pg
