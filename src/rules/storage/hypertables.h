// What acer knows of TimescaleDB's hypertables. It reads a few columns of that extension's catalog, by name,
// and calls none of its code. Everything here may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/plannodes.h"
}

namespace acer {

// Whether the table is a hypertable whose chunks are its children by inheritance.
bool IsHypertable(Oid table);
bool IsChunkOf(Oid chunk, Oid hypertable);
// The column of its first dimension.
AttrNumber TimeColumnOf(Oid hypertable);

// On the axis of expr/time_units.h. An end that is open or unknown is infinite.
struct ChunkTimes {
    double lower;  // included
    double upper;
    bool operator==(const ChunkTimes&) const = default;
};
// `column` is the hypertable's. The chunk is locked.
ChunkTimes TimesOfChunk(Oid chunk, Oid hypertable, AttrNumber column);

// Where a chunk's rows are kept, besides its own table.
struct ChunkStorage {
    Oid chunk;
    Oid compressed_table;  // InvalidOid if it has none
    uint64 version;        // of its row in the catalog, which compression and decompression change
};
// The ChunkStorage of each of its chunks.
List* StorageOfChunks(Oid hypertable);

// Raises a serialization failure if a chunk has been compressed, recompressed or decompressed since the
// active snapshot. A plan made now looks for its rows where they are now, and the snapshot does not see them
// there.
void CheckRowsStayed(Oid hypertable);
// The same for each hypertable that the plan reads.
void CheckRowsStayed(const PlannedStmt* plan);

// Whether the function is one of TimescaleDB's that are named time_bucket.
bool IsTimeBucket(Oid function);

// Whether this session is between timescaledb_pre_restore() and timescaledb_post_restore().
bool IsRestoringHypertables();

// Makes sure that plans find the rows of compressed chunks, until the current nesting level of settings ends.
// It does nothing in a database without TimescaleDB.
void EnableCompressedScans();

}  // namespace acer
