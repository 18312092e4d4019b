#include "query/parallel/row_file.h"

#include <algorithm>
#include <span>
#include <utility>

extern "C" {
#include "utils/datum.h"
}

namespace acer {
namespace {

constexpr int kBlockBytes = 32768;
constexpr int kBlockRows = 8192;

struct BlockHeader {
    int rows;
    int values;
    int bytes;
};

}  // namespace

RowWriter::RowWriter(BufFile* file, int first_column) : file_(file), first_column_(first_column) {
    initStringInfo(&block_);
}

int RowWriter::Add(const TupleTableSlot* row) {
    ACER_ASSERT(row->tts_nvalid == row->tts_tupleDescriptor->natts);
    for (int i = first_column_; i < row->tts_tupleDescriptor->natts; ++i) {
        const Form_pg_attribute type = TupleDescAttr(row->tts_tupleDescriptor, i);
        const Datum value = row->tts_values[i];
        const Size size = datumEstimateSpace(value, row->tts_isnull[i], type->attbyval, type->attlen);
        enlargeStringInfo(&block_, static_cast<int>(size));
        char* end = block_.data + block_.len;
        datumSerialize(value, row->tts_isnull[i], type->attbyval, type->attlen, &end);
        block_.len += static_cast<int>(size);
        ++values_;
    }
    if (++rows_ < kBlockRows && block_.len < kBlockBytes) {
        return 0;
    }
    const int bytes = std::max(block_.len, kBlockBytes);
    WriteBlock();
    return bytes;
}

void RowWriter::WriteBlock() {
    BlockHeader header{std::exchange(rows_, 0), std::exchange(values_, 0), block_.len};
    BufFileWrite(file_, &header, sizeof(header));
    BufFileWrite(file_, block_.data, block_.len);
    resetStringInfo(&block_);
}

// The last block is empty.
void RowWriter::Close() {
    if (rows_ > 0) {
        WriteBlock();
    }
    WriteBlock();
    BufFileClose(file_);
    pfree(block_.data);
}

RowReader::RowReader(BufFile* file, int first_column)
    : file_(file),
      first_column_(first_column),
      memory_(AllocSetContextCreate(CurrentMemoryContext, "acer rows", ALLOCSET_DEFAULT_SIZES)) {}

bool RowReader::ReadBlock() {
    ACER_ASSERT(rows_ == 0);
    CHECK_FOR_INTERRUPTS();
    const auto read = [&](void* into, size_t size) {
        if (BufFileRead(file_, into, size) != size) {
            ereport(ERROR, errcode_for_file_access(), errmsg("could not read matches from temporary file"));
        }
    };
    BlockHeader header{};
    read(&header, sizeof(header));
    MemoryContextReset(memory_);
    MemoryContext caller = MemoryContextSwitchTo(memory_);
    char* bytes = static_cast<char*>(palloc(header.bytes));
    read(bytes, header.bytes);
    next_ = static_cast<NullableDatum*>(palloc(header.values * sizeof(NullableDatum)));
    for (NullableDatum& value : std::span(next_, header.values)) {
        value.value = datumRestore(&bytes, &value.isnull);
    }
    MemoryContextSwitchTo(caller);
    rows_ = header.rows;
    return rows_ > 0;
}

bool RowReader::Next(TupleTableSlot* row) {
    if (rows_ == 0) {
        return false;
    }
    --rows_;
    std::fill_n(row->tts_isnull, first_column_, true);
    for (int i = first_column_; i < row->tts_tupleDescriptor->natts; ++i, ++next_) {
        row->tts_values[i] = next_->value;
        row->tts_isnull[i] = next_->isnull;
    }
    ExecStoreVirtualTuple(row);
    return true;
}

void RowReader::Close() {
    BufFileClose(file_);
    MemoryContextDelete(memory_);
}

}  // namespace acer
