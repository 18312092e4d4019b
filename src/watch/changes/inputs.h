// Detects the changes to a watch's inputs that fire no row trigger. TRUNCATE, DDL and a trigger that was off
// for a while all leave new versions of catalog rows, so Inputs compares those versions with the ones that
// the last refresh saved. Its methods throw server errors.
#pragma once

#include <map>
#include <optional>

#include "watch/changes/region.h"
#include "watch/changes/triggers.h"
#include "watch/storage/known_chunks.h"

namespace acer {

class Inputs {
public:
    // A source that is a hypertable.
    struct Hypertable {
        Oid table;
        AttrNumber time_column;
        std::map<Oid, KnownChunk> chunks;
    };

    // Locks the tables, so a snapshot taken afterwards sees what their catalog rows say.
    explicit Inputs(const Locality& locality);

    // Takes those locks again, in a later transaction. False if a crash has emptied an unlogged table since.
    bool LockAgain() const;

    // The sources and the type, with all their partitions and children.
    const std::vector<Oid>& tables() const { return tables_; }
    // The tables that hold the compressed rows of chunks.
    const std::vector<Oid>& compressed_tables() const { return compressed_tables_; }
    const std::vector<Hypertable>& hypertables() const { return hypertables_; }
    // Whether this transaction has made or emptied one of them.
    bool has_new_storage() const { return has_new_storage_ || has_new_chunk_storage_; }

    // If not empty, why no refresh can rely on the noted changes.
    const std::string& obstacle() const { return obstacle_; }

    // Adds what has changed since an earlier Save(), which may be null.
    void AddChangesSince(const bytea* saved, const RuleSet& rules, Region& region) const;
    // For after an inference under the active snapshot. Null if the next refresh must not rely on it.
    const bytea* Save() const;

private:
    // A table that holds rows of a source. Without a source, it stands for the files of a chunk.
    struct Part {
        Oid source;
        Oid table;
        uint64_t version;

        auto operator<=>(const Part&) const = default;  // NOLINT(modernize-use-nullptr): it sees a 0
    };

    void AddPart(const WatchTriggers& all, Oid source, std::span<const AttrNumber> columns, Oid table);
    void AddChunkFiles(const ChunkStorage& storage);
    void AddTimesOf(const KnownChunk& chunk, Region& region) const;
    uint64_t VersionOf(HeapTuple row);
    // Null unless the table is a chunk of one of hypertables().
    const KnownChunk* FindChunk(Oid table) const;
    void AddRowsOf(const Part& part, const RuleSet& rules, Region& region) const;
    bool HasGainedUnnotedTables() const;

    const Locality& locality_;
    std::vector<Oid> tables_;
    std::vector<Oid> compressed_tables_;
    std::vector<Hypertable> hypertables_;
    std::vector<Part> parts_;             // sorted; the first stands for the definition
    std::set<TransactionId> writers_;     // of the catalog rows
    std::optional<uint64_t> last_crash_;  // if a table is unlogged
    bool has_new_storage_ = false;        // of any table but a chunk
    bool has_new_chunk_storage_ = false;
    std::string obstacle_;
};

}  // namespace acer
