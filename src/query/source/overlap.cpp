#include "query/source/overlap.h"

#include "base/host.h"

namespace acer {

std::vector<Overlap> FindOverlaps(std::span<const std::optional<TimeSpread>> spreads) {
    std::vector<Overlap> overlaps;
    for (const std::optional<TimeSpread>& own : spreads) {
        host::PollInterrupts();
        Overlap& overlap = overlaps.emplace_back();
        if (!own) {
            continue;
        }
        for (const std::optional<TimeSpread>& other : spreads) {
            if (&other != &own && other && other->reached.Overlaps(own->held)) {
                overlap.times.push_back(other->reached);
            }
        }
        overlap.times = Normalize(std::move(overlap.times));
        overlap.whole = Overlapping(Complement(overlap.times), own->held).empty();
    }
    return overlaps;
}

bool MostlyOverlap(std::span<const TableIndex> tables) {
    std::vector<std::optional<TimeSpread>> spreads;
    std::vector<double> events;
    for (const TableIndex& table : tables) {
        const std::unique_ptr<CandidateScan> scan = table.Open(true, true);
        spreads.push_back(scan->Spread());
        events.push_back(scan->EstimatedEvents());
        scan->Close();
    }
    const std::vector<Overlap> overlaps = FindOverlaps(spreads);
    double excess = 0;
    for (size_t table = 0; table < tables.size(); ++table) {
        excess += overlaps[table].whole ? events[table] : -events[table];
    }
    return excess > 0;
}

}  // namespace acer
