#include "watch/time/dropped_chunks.h"

#include <cmath>
#include <map>
#include <set>
#include <vector>

#include "expr/time_units.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "rules/storage/relations.h"
#include "watch/locality/conditions.h"
#include "watch/time/retention.h"

extern "C" {
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

// One hypertable's chunks, against those that were known.
struct ChunkHistory {
    std::vector<KnownChunk> lost;
    std::vector<KnownChunk> kept;     // as they are now
    std::vector<KnownChunk> unknown;  // that are there now
    std::set<Oid> files_of_kept;      // their KnownChunk::source_file, as it was known
};

// TRUNCATE takes all the chunks, and gives the hypertable a new file. VACUUM FULL does only the latter.
bool WasTruncated(const KnownChunk& lost, const ChunkHistory& history, Oid source_file) {
    return lost.source_file != source_file && !history.files_of_kept.contains(lost.source_file);
}

// Whether the lost chunk may have been merged into the other.
bool MayBeWithin(const KnownChunk& lost, const KnownChunk& other) {
    return other.times.lower <= lost.times.lower && lost.times.upper <= other.times.upper &&
           other.times != lost.times;
}

// As for partitions, a horizon at the end of a range that is yet to be filled would silence the watch. A
// chunk is made only for a row, so one of numbers has at least been reached.
bool HasEnded(const KnownChunk& lost, const ChunkHistory& history, Oid time_type) {
    const auto is_later = [&](const KnownChunk& other) { return other.times.lower >= lost.times.upper; };
    return !IsTime(time_type) || lost.times.upper <= pg::Call([&] { return NowOnAxis(time_type); }) ||
           std::ranges::any_of(history.kept, is_later) || std::ranges::any_of(history.unknown, is_later);
}

// The time below which the hypertable has lost all its rows to retention, or minus infinity.
double RetainedFrom(const Inputs::Hypertable& hypertable, const ChunkHistory& history) {
    double oldest_kept = INFINITY;
    for (const KnownChunk& kept : history.kept) {
        oldest_kept = std::min(oldest_kept, kept.times.lower);
    }
    const Oid file = pg::Call([&] { return KnownChunk::FileOf(hypertable.table); });
    double bound = -INFINITY;
    for (const KnownChunk& lost : history.lost) {
        const auto may_hold_it = [&](const KnownChunk& other) { return MayBeWithin(lost, other); };
        // The axis may round all of a narrow chunk of large numbers to one point, so test both ends.
        if (lost.times.lower < oldest_kept && lost.times.upper <= oldest_kept &&
            std::isfinite(lost.times.upper) && !WasTruncated(lost, history, file) &&
            std::ranges::none_of(history.unknown, may_hold_it) &&
            HasEnded(lost, history, BaseTypeOf(hypertable.table, hypertable.time_column))) {
            bound = std::max(bound, lost.times.upper);
        }
    }
    return bound;
}

// The times of a chunk are unknown if the hypertable is split by a UUID, say. May raise a server error.
void WarnOfUndatedLoss(Oid type, Oid hypertable, const ChunkHistory& history) {
    const Oid file = KnownChunk::FileOf(hypertable);
    if (std::ranges::any_of(history.lost, [&](const KnownChunk& lost) {
            return std::isinf(lost.times.lower) && std::isinf(lost.times.upper) &&
                   !WasTruncated(lost, history, file);
        })) {
        ereport(WARNING,
                errmsg("the watch on \"%s\" may retract or raise events for the loss of these old rows",
                       get_rel_name(type)),
                errdetail("The chunks of \"%s\" are not ranges of a time.", get_rel_name(hypertable)),
                errhint("To keep the events as they are, call acer.set_horizon before chunks are dropped."));
    }
}

// Compares the hypertable's chunks with the known ones, and brings those up to date.
ChunkHistory TakeHistory(Oid type, const Inputs::Hypertable& hypertable, const List* all_known) {
    ChunkHistory history;
    std::set<Oid> known;
    std::set<Oid> outdated;
    for (const KnownChunk* old : Each<KnownChunk>(all_known)) {
        if (old->source != hypertable.table) {
            continue;
        }
        if (const auto now = hypertable.chunks.find(old->chunk); now != hypertable.chunks.end()) {
            history.kept.push_back(now->second);
            history.files_of_kept.insert(old->source_file);
            if (!known.insert(old->chunk).second || *old != now->second) {
                outdated.insert(old->chunk);
            }
        } else if (!pg::Call([&] { return list_member_oid(AncestorsOf(old->chunk), old->source); })) {
            // Otherwise it was made after the refresh had listed the chunks.
            history.lost.push_back(*old);
            outdated.insert(old->chunk);
        }
    }
    if (!outdated.empty()) {
        pg::Call([&] { known_chunks::Remove(type, outdated); });
    }
    for (const auto& entry : hypertable.chunks) {
        const KnownChunk& chunk = entry.second;
        if (!known.contains(chunk.chunk)) {
            history.unknown.push_back(chunk);
        }
        if (!known.contains(chunk.chunk) || outdated.contains(chunk.chunk)) {
            pg::Call([&] { known_chunks::Add(type, chunk); });
        }
    }
    return history;
}

}  // namespace

bool FollowDroppedChunks(const Definition& definition) {
    if (definition.inputs.hypertables().empty()) {
        return false;
    }
    const Oid type = definition.locality.type;
    const List* known = pg::Call([&] { return known_chunks::Of(type); });
    // The catalogs must show every chunk that has just been read there.
    pg::Call(InvalidateCatalogSnapshot);
    bool has_lost = false;
    for (const Inputs::Hypertable& hypertable : definition.inputs.hypertables()) {
        const ChunkHistory history = TakeHistory(type, hypertable, known);
        if (history.lost.empty()) {
            continue;
        }
        has_lost = true;
        pg::Call([&] { WarnOfUndatedLoss(type, hypertable.table, history); });
        if (const double bound = RetainedFrom(hypertable, history); std::isfinite(bound)) {
            MoveHorizonsFor(
                pg::Call([&] { return Removal::Below(hypertable.table, hypertable.time_column, bound); }),
                definition.rules, type);
        }
    }
    return has_lost;
}

}  // namespace acer
