// Rows on their way from one process to another, in a temporary file. They go in blocks of serialized
// values, which cost a fraction of what forming and deforming tuples would.
//
// Only the columns from `first_column` on are kept. Every method but Next() may raise a server error.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "executor/tuptable.h"
#include "lib/stringinfo.h"
#include "storage/buffile.h"
}

namespace acer {

class RowWriter {
public:
    RowWriter(BufFile* file, int first_column);
    // `row` is virtual. Returns how many bytes that has written, counting some for rows without columns.
    int Add(const TupleTableSlot* row);
    void Close();

private:
    void WriteBlock();

    BufFile* file_;
    int first_column_;
    int rows_ = 0;  // in the block
    int values_ = 0;
    StringInfoData block_{};
};

class RowReader {
public:
    RowReader(BufFile* file, int first_column);
    // False at the end of the file. Frees the rows of the block before.
    bool ReadBlock();
    // False at the end of the block.
    bool Next(TupleTableSlot* row);
    void Close();

private:
    BufFile* file_;
    int first_column_;
    int rows_ = 0;          // left in the block
    MemoryContext memory_;  // of the block and its values
    NullableDatum* next_ = nullptr;
};

}  // namespace acer
