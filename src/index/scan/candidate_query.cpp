#include "index/scan/candidate_query.h"

namespace acer {

void CandidateStatistics::Add(const CandidateStatistics& other) {
    variables.resize(std::max(variables.size(), other.variables.size()));
    for (size_t variable = 0; variable < other.variables.size(); ++variable) {
        variables[variable].first_phase += other.variables[variable].first_phase;
        variables[variable].second_phase += other.variables[variable].second_phase;
    }
    clusters_read += other.clusters_read;
    clusters_skipped += other.clusters_skipped;
    buffered_events += other.buffered_events;
    heap_fetches += other.heap_fetches;
}

}  // namespace acer
