// acer.watch_chunks: the chunks that the hypertables behind each watch are known to have had. TimescaleDB
// drops a chunk without any trigger, so its row here is all that tells a refresh which times have gone.
// Everything here may raise a server error.
#pragma once

#include <set>

#include "rules/storage/hypertables.h"

namespace acer {

struct KnownChunk {
    // `time_column` is TimeColumnOf(source). The chunk is locked.
    static KnownChunk Of(Oid source, AttrNumber time_column, Oid chunk);
    static Oid FileOf(Oid source);
    bool operator==(const KnownChunk&) const = default;

    Oid source;
    Oid chunk;
    Oid source_file;  // the hypertable's own, which TRUNCATE replaces
    ChunkTimes times;
};

namespace known_chunks {

// The KnownChunks of the type's watch. A chunk may be listed twice.
List* Of(Oid type);
void Add(Oid type, const KnownChunk& chunk);
void Remove(Oid type, const std::set<Oid>& chunks);
void Forget(Oid type);

}  // namespace known_chunks
}  // namespace acer
