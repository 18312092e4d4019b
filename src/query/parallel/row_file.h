// RowWriter and RowReader pass rows from one process to another through a temporary file. The rows go in
// blocks of Datums, which cost a fraction of what forming and deforming tuples would.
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

// Only a value that is passed by reference is serialized.
enum class ValueForm : uint8_t { kDatum, kNull, kSerialized };

class RowWriter {
public:
    RowWriter(BufFile* file, int first_column);
    // `row` is virtual. Returns 0 until a block is written, and then its size, which counts as at least a
    // full block so that rows without columns use up room too.
    int Add(const TupleTableSlot* row);
    void Close();

private:
    void WriteBlock();

    BufFile* file_;
    int first_column_;
    int rows_ = 0;  // in the block
    int values_ = 0;
    MemoryContext memory_;  // of the block
    Datum* datums_ = nullptr;
    ValueForm* forms_ = nullptr;
    StringInfoData serialized_{};
};

class RowReader {
public:
    RowReader(BufFile* file, int first_column);
    // False at the end of the file. Frees the rows of the block before.
    bool ReadBlock();
    // Sets the row's values from `first_column` on. False at the end of the block.
    bool Next(TupleTableSlot* row);
    void Close();

private:
    BufFile* file_;
    int first_column_;
    int rows_ = 0;             // left in the block
    MemoryContext memory_;     // of the block and its values
    Datum* datums_ = nullptr;  // from the next row's on
    ValueForm* forms_ = nullptr;
};

}  // namespace acer
