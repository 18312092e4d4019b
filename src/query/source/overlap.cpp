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

}  // namespace acer
