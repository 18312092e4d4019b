#include "cluster/filter/partition_filter.h"

#include <algorithm>
#include <bit>

namespace acer {
namespace {

using Events = std::span<const PartitionedEvent>;
using Marks = Vector<uint8_t>;

// Marks the events that have one of `variable` in their partition at most a window before them, or with
// `kBackward` after them.
template <bool kBackward>
void MarkNear(const PartitionFilter& filter, int variable, Events events, Marks& marks) {
    const auto nth = [&](size_t n) { return kBackward ? events.size() - 1 - n : n; };
    const auto beyond = [](Key time, Key other) { return kBackward ? time < other : time > other; };
    const auto reach = [&](Key time) {
        return kBackward ? filter.window.Before(time) : filter.window.After(time);
    };
    const auto is_own = [&](const PartitionedEvent& event) { return (event.variables >> variable & 1) != 0; };
    const size_t mask = std::bit_ceil(4 * static_cast<size_t>(std::ranges::count_if(events, is_own))) - 1;
    // Events beyond the edge of the batch are unknown, so assume that every partition has one at the edge.
    Vector<Key> reaches(mask + 1, reach(kBackward ? filter.times.high : filter.times.low));
    for (size_t n = 0, seen = 0; n < events.size(); ++n) {
        const PartitionedEvent& event = events[nth(n)];
        for (; seen < events.size() && !beyond(events[nth(seen)].time, event.time); ++seen) {
            if (const PartitionedEvent& other = events[nth(seen)]; is_own(other)) {
                reaches[other.partition & mask] = reach(other.time);
            }
        }
        marks[nth(n)] |= beyond(event.time, reaches[event.partition & mask]) ? 0 : 1;
    }
}

Marks Mark(const PartitionFilter& filter, const Requirement& required, Events events) {
    host::PollInterrupts();
    Marks marks(events.size(), required.kind == Requirement::Kind::kAll ? 1 : 0);
    for (const Requirement& part : required.parts) {
        const Marks more = Mark(filter, part, events);
        for (size_t i = 0; i < marks.size(); ++i) {
            marks[i] = required.kind == Requirement::Kind::kAll ? marks[i] & more[i] : marks[i] | more[i];
        }
    }
    if (required.kind != Requirement::Kind::kVariable) {
        return marks;
    }
    if (NeedsLaterRows(required, filter.look_later)) {
        MarkNear<false>(filter, required.variable, events, marks);
    }
    if (NeedsEarlierRows(required, filter.look_earlier)) {
        MarkNear<true>(filter, required.variable, events, marks);
    }
    return marks;
}

}  // namespace

void PartitionFilter::Apply(const Requirement& required, Vector<PartitionedEvent>& events) const {
    if (required.kind == Requirement::Kind::kAll) {
        // Apply the parts one at a time, so that each sees only the events that the earlier ones kept.
        for (const Requirement& part : required.parts) {
            Apply(part, events);
        }
        return;
    }
    ACER_ASSERT(std::ranges::is_sorted(events, {}, &PartitionedEvent::time));
    const Marks marks = Mark(*this, required, events);
    size_t kept = 0;
    for (size_t i = 0; i < events.size(); ++i) {
        events[kept] = events[i];
        kept += marks[i];
    }
    events.resize(kept);
}

}  // namespace acer
