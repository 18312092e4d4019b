#include "watch/storage/known_chunks.h"

#include "rules/storage/own_table.h"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
}

namespace acer {
namespace {

constexpr store::Table kChunks = {"watch_chunks", 6, 1};
constexpr store::Path kChunksByType = {kChunks, "watch_chunks_event_type_idx", 1};

KnownChunk ToKnownChunk(const store::Row& row) {
    return {row.relation(1),
            row.relation(2),
            DatumGetObjectId(row.values[3]),
            {DatumGetFloat8(row.values[4]), DatumGetFloat8(row.values[5])}};
}

}  // namespace

KnownChunk KnownChunk::Of(Oid source, AttrNumber time_column, Oid chunk) {
    return {source, chunk, FileOf(source), TimesOfChunk(chunk, source, time_column)};
}

Oid KnownChunk::FileOf(Oid source) {
    Relation relation = table_open(source, AccessShareLock);
    const Oid file = relation->rd_rel->relfilenode;
    table_close(relation, NoLock);
    return file;
}

namespace known_chunks {

List* Of(Oid type) {
    return store::Select(kChunksByType, ObjectIdGetDatum(type), nullptr, ToKnownChunk);
}

void Add(Oid type, const KnownChunk& chunk) {
    store::Insert(kChunks, {{ObjectIdGetDatum(type), ObjectIdGetDatum(chunk.source),
                             ObjectIdGetDatum(chunk.chunk), ObjectIdGetDatum(chunk.source_file),
                             Float8GetDatum(chunk.times.lower), Float8GetDatum(chunk.times.upper)}});
}

void Remove(Oid type, const std::set<Oid>& chunks) {
    store::Scan(kChunksByType, ObjectIdGetDatum(type), nullptr, [&](Relation relation, HeapTuple tuple) {
        if (chunks.contains(ToKnownChunk(store::Row::Of(relation, tuple)).chunk)) {
            store::DeleteTuple(relation, tuple);
        }
        return true;
    });
    CommandCounterIncrement();
}

void Forget(Oid type) {
    store::Delete(kChunksByType, ObjectIdGetDatum(type));
}

}  // namespace known_chunks
}  // namespace acer
