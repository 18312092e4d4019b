// RowPacker turns batches of an index's columns into packed rows that sort as the clause's rows do:
//
//     PARTITION BY keys | ORDER BY keys | position | variables, other columns
//
// An integer or a time takes as many bits as its range in the index needs. Any other key is replaced by its
// rank, which is known only once all rows are read; until then it is a number in a ValuePool.
//
// A column that some index lacks is left in the table, if only the measures or a later key of ORDER BY read
// it.
#pragma once

#include <deque>

#include "base/packed_sorter.h"
#include "query/rows/packed_format.h"
#include "query/source/column_scans.h"

namespace acer {

class RowPacker {
public:
    struct LateKey {
        int column;
        Oid type;
    };
    // The fields that do not depend on what the clause reads.
    struct Header {
        PackedField position;  // a PositionCode. It has no bits if nothing else could tell tied rows apart
        PackedField variables;
        RowPrefix partition;            // equal in the rows of one
        std::optional<RowPrefix> tied;  // equal in rows whose order only the table can tell
    };

    // Whether its keys are all ascending, and every index has what the search reads: the partition's keys,
    // the time, and so many of the row store's first columns.
    static bool CanPack(const Analysis& analysis, const RowLayout& layout, const ColumnScans& scans,
                        int searched_columns);

    RowPacker(const Analysis& analysis, const RowLayout& layout, const ColumnScans& scans);

    const PackedFormat& format() const { return format_; }
    const Header& header() const { return header_; }
    // Its columns are the layout's expressions.
    HeapValues& heap() { return heap_; }
    // Those of the keys of ORDER BY that were not packed, which are all integers or times.
    const std::vector<LateKey>& late_keys() const { return late_keys_; }
    // The columns of that table's index that Pack() reads.
    std::vector<int> ColumnsOf(size_t table) const;

    // Replaces `rows`. Returns false if the pools have outgrown their share of acer.max_memory.
    bool Pack(size_t table, ColumnScan& scan, const ColumnBatch& batch, Vector<uint64_t>& rows);

    bool has_ranked_keys() const;
    // Once all rows are packed, and then for each of them.
    void RankKeys();
    void WriteRanks(std::span<uint64_t> rows) const;

private:
    // One of the layout's expressions.
    struct Column {
        bool is_packed() const { return !sources.empty() && (is_placed || ranked_key >= 0); }

        std::vector<int> sources;  // by table: the index's column. Empty if it is left in the heap
        Oid type = InvalidOid;     // as the index has it
        KeyInterval keys{kMaxKey, 0};
        bool has_nulls = false;
        bool is_placed = false;
        PackedColumn packed;
        std::optional<ValuePool> pool;
        // If it is a key that is not an integer:
        int ranked_key = -1;
        PackedField rank;
        Vector<uint32_t> ranks;
    };
    // One column of one batch.
    struct Input {
        ColumnScan& scan;
        const ColumnBatch& batch;
        int source;
    };

    void DescribeColumn(int number, Column& column);
    void AddTablesToHeap();
    void PlaceKeys(const Analysis& analysis, FieldPlacer& placer);
    void PlacePosition(FieldPlacer& placer);
    void PlaceKey(int key, FieldPlacer& placer);
    void PlaceValue(int number, FieldPlacer& placer);
    ValuePool& PoolOf(int number);

    void PackColumn(Column& column, const Input& input, uint64_t* rows);
    uint32_t Intern(Column& column, const Input& input, size_t row);
    template <typename Value>
    void Fill(PackedField field, size_t count, uint64_t* rows, Value value_of) const;

    const RowLayout& layout_;
    const ColumnScans& scans_;
    uint64_t single_row_variables_;
    PositionCode position_code_;
    HeapValues heap_;
    std::vector<LateKey> late_keys_;
    int number_bits_ = 0;  // for a number in a pool
    std::deque<Column> columns_;
    Header header_;
    PackedFormat format_;
    MemoryContext scratch_;
};

}  // namespace acer
