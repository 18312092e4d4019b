#include "rules/infer/parallel_sampling.h"

#include <atomic>

#include "inference/circuit/sampling.h"
#include "pg/runtime/memory.h"
#include "pg/runtime/workers.h"
#include "rules/catalog/settings.h"

extern "C" {
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
}

namespace acer {
namespace {

// Each share finds the events' ancestors afresh, which should be a small part of its work.
constexpr int64_t kFewestWordsInShare = 64;
constexpr int kSharesPerProcess = 8;
// Evaluating this many nodes for one word of worlds costs about one cpu_operator_cost.
constexpr double kNodeWordsPerOperator = 8;

// The head of the shared segment. A count for each event follows, then the events, then the circuit.
struct Job {
    uint64_t seed;
    int64_t worlds;
    int64_t worlds_in_share;
    size_t event_count;
    int64_t taken;

    static size_t Bytes(size_t events, const Circuit& circuit) {
        return sizeof(Job) + events * (sizeof(int64_t) + sizeof(Literal)) + circuit.ImageBytes();
    }
    int64_t* counts() { return reinterpret_cast<int64_t*>(this + 1); }
    Literal* events() { return reinterpret_cast<Literal*>(counts() + event_count); }
    char* image() { return reinterpret_cast<char*>(events() + event_count); }
};
static_assert(std::atomic_ref<int64_t>::is_always_lock_free, "a lock would be private to its process");

void CountShares(Job& job, const Circuit& circuit) {
    for (int64_t first = 0;
         (first = std::atomic_ref(job.taken).fetch_add(job.worlds_in_share)) < job.worlds;) {
        const Vector<int64_t> counts = CountWorlds(circuit, {job.events(), job.event_count}, job.seed,
                                                   std::min(first + job.worlds_in_share, job.worlds), first);
        for (size_t event = 0; event < counts.size(); ++event) {
            std::atomic_ref(job.counts()[event]) += counts[event];
        }
    }
}

}  // namespace

Vector<int64_t> CountWorldsInParallel(const Circuit& circuit, std::span<const Literal> events, uint64_t seed,
                                      int64_t worlds) {
    const int64_t words = worlds / kWorldsPerWord;
    const int64_t shares = std::min<int64_t>(
        words / kFewestWordsInShare, int64_t{max_parallel_workers_per_gather + 1} * kSharesPerProcess);
    const auto workers = static_cast<int>(std::min<int64_t>(max_parallel_workers_per_gather, shares - 1));
    const double cost =
        static_cast<double>(words) * circuit.size() / kNodeWordsPerOperator * cpu_operator_cost;
    const size_t bytes = Job::Bytes(events.size(), circuit);
    // It takes no more shared memory than a parallel hash join would.
    if (workers <= 0 || cost < parallel_setup_cost || !pg::MayStartWorkers() ||
        bytes / (workers + 1) > get_hash_memory_limit()) {
        return CountWorlds(circuit, events, seed, worlds);
    }

    dsm_segment* segment = pg::Call([&] { return dsm_create(bytes, 0); });
    Job& job = *static_cast<Job*>(dsm_segment_address(segment));
    job = {seed, worlds, (words / shares + 1) * kWorldsPerWord, events.size(), 0};
    std::fill_n(job.counts(), events.size(), 0);
    std::ranges::copy(events, job.events());
    circuit.SaveImage(job.image());
    const auto share = [&] { CountShares(job, circuit); };
    if (pg::RunWithWorkers("acer_sampling_worker", workers, segment, share) == 0) {
        share();
    }
    Vector<int64_t> counts(job.counts(), job.counts() + events.size());
    pg::Call([&] { dsm_detach(segment); });
    return counts;
}

}  // namespace acer

ACER_WORKER(acer_sampling_worker) {
    dsm_segment* segment = acer::pg::AttachJob(toc);
    acer::pg::Enter([&] {
        const acer::pg::MemoryScope scope(CurrentMemoryContext, acer::inference_settings.memory_limit(),
                                          acer::PastInferenceMemory);
        auto& job = *static_cast<acer::Job*>(dsm_segment_address(segment));
        acer::CountShares(job, acer::Circuit::FromImage(job.image()));
    });
    dsm_detach(segment);
}
