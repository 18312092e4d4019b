// RowPacker turns batches of an index's columns into packed rows that sort as the clause's rows do:
//
//     PARTITION BY keys | ORDER BY keys | table | page | offset | variables, other columns
//
// An integer or a time takes as many bits as its range in the index needs. Any other key is replaced by its
// rank, which is known only once all rows are read; until then it is a number in a ValuePool.
#pragma once

#include <deque>

#include "base/packed_sorter.h"
#include "query/rows/packed_format.h"
#include "query/source/column_scans.h"

namespace acer {

class RowPacker {
public:
    // The fields that do not depend on what the clause reads.
    struct Header {
        PackedField time;  // the first key of ORDER BY, if it is an integer
        PackedField place;
        PackedField page;
        PackedField offset;
        PackedField variables;
        RowPrefix partition;     // equal in the rows of one
        RowPrefix through_page;  // equal in rows that tie, and share a page
    };

    // Whether each of the layout's expressions is a column of every index, and its keys are all ascending.
    static bool CanPack(const Analysis& analysis, const RowLayout& layout, const ColumnScans& scans);

    RowPacker(const Analysis& analysis, const RowLayout& layout, const ColumnScans& scans);

    const PackedFormat& format() const { return format_; }
    const Header& header() const { return header_; }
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
        std::vector<int> sources;  // by table: the index's column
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
    int number_bits_ = 0;  // for a number in a pool
    std::deque<Column> columns_;
    Header header_;
    PackedFormat format_;
    MemoryContext scratch_;
};

}  // namespace acer
