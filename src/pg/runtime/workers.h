// Runs one job in this backend and in parallel workers at once.
//
// Parallel mode begins and ends within the call, so the statement around it is free to write.
#pragma once

#include <functional>

#include "pg/runtime/server.h"

extern "C" {
#include "storage/dsm.h"
#include "storage/shm_toc.h"
}

// Declares a parallel worker's entry point. The body follows, and passes `toc` to AttachJob().
#define ACER_WORKER(name)                                     \
    extern "C" PGDLLEXPORT void name(dsm_segment*, shm_toc*); \
    void name(dsm_segment*, shm_toc* toc)

namespace acer::pg {

// Whether this process may start workers now.
bool MayStartWorkers();

// Starts up to `workers` workers at the function `entry`, under the active snapshot, runs the leader's
// `share`, and waits for them. Each process takes work from `job` until none is left. A worker's error is
// raised here. Returns how many workers started; if none did, nothing has been done.
int RunWithWorkers(const char* entry, int workers, dsm_segment* job, const std::function<void()>& share);

// Attaches a worker to the leader's `job`. May raise a server error.
dsm_segment* AttachJob(shm_toc* toc);

}  // namespace acer::pg
