#include "query/parallel/row_file.h"

#include <algorithm>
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
    int bytes;  // of the serialized ones
};

}  // namespace

RowWriter::RowWriter(BufFile* file, int first_column)
    : file_(file),
      first_column_(first_column),
      memory_(AllocSetContextCreate(CurrentMemoryContext, "acer rows", ALLOCSET_DEFAULT_SIZES)) {
    MemoryContext caller = MemoryContextSwitchTo(memory_);
    initStringInfo(&serialized_);
    MemoryContextSwitchTo(caller);
}

int RowWriter::Add(const TupleTableSlot* row) {
    const int columns = row->tts_tupleDescriptor->natts;
    ACER_ASSERT(row->tts_nvalid == columns);
    if (datums_ == nullptr) {
        const size_t most_values = kBlockBytes / sizeof(Datum) + columns;
        datums_ = static_cast<Datum*>(MemoryContextAlloc(memory_, most_values * sizeof(Datum)));
        forms_ = static_cast<ValueForm*>(MemoryContextAlloc(memory_, most_values));
    }
    for (int i = first_column_; i < columns; ++i, ++values_) {
        const Form_pg_attribute type = TupleDescAttr(row->tts_tupleDescriptor, i);
        const ValueForm form = row->tts_isnull[i] ? ValueForm::kNull
                               : type->attbyval   ? ValueForm::kDatum
                                                  : ValueForm::kSerialized;
        forms_[values_] = form;
        datums_[values_] = form == ValueForm::kDatum ? row->tts_values[i] : 0;
        if (form == ValueForm::kSerialized) {
            const auto size =
                static_cast<int>(datumEstimateSpace(row->tts_values[i], false, false, type->attlen));
            enlargeStringInfo(&serialized_, size);
            char* end = serialized_.data + serialized_.len;
            datumSerialize(row->tts_values[i], false, false, type->attlen, &end);
            serialized_.len += size;
        }
    }
    const int bytes = values_ * static_cast<int>(sizeof(Datum) + sizeof(ValueForm)) + serialized_.len;
    if (++rows_ < kBlockRows && bytes < kBlockBytes) {
        return 0;
    }
    WriteBlock();
    return std::max(bytes, kBlockBytes);
}

void RowWriter::WriteBlock() {
    BlockHeader header{std::exchange(rows_, 0), std::exchange(values_, 0), serialized_.len};
    BufFileWrite(file_, &header, sizeof(header));
    BufFileWrite(file_, datums_, header.values * sizeof(Datum));
    BufFileWrite(file_, forms_, header.values);
    BufFileWrite(file_, serialized_.data, serialized_.len);
    resetStringInfo(&serialized_);
}

// The last block is empty.
void RowWriter::Close() {
    if (rows_ > 0) {
        WriteBlock();
    }
    WriteBlock();
    BufFileClose(file_);
    MemoryContextDelete(memory_);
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
        return into;
    };
    BlockHeader header{};
    read(&header, sizeof(header));
    MemoryContextReset(memory_);
    MemoryContext caller = MemoryContextSwitchTo(memory_);
    datums_ = static_cast<Datum*>(read(palloc(header.values * sizeof(Datum)), header.values * sizeof(Datum)));
    forms_ = static_cast<ValueForm*>(read(palloc(header.values), header.values));
    char* bytes = static_cast<char*>(read(palloc(header.bytes), header.bytes));
    for (int i = 0; i < header.values && header.bytes > 0; ++i) {
        bool is_null = false;
        datums_[i] = forms_[i] == ValueForm::kSerialized ? datumRestore(&bytes, &is_null) : datums_[i];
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
    for (int i = first_column_; i < row->tts_tupleDescriptor->natts; ++i) {
        row->tts_values[i] = *datums_++;
        row->tts_isnull[i] = *forms_++ == ValueForm::kNull;
    }
    return true;
}

void RowReader::Close() {
    BufFileClose(file_);
    MemoryContextDelete(memory_);
}

}  // namespace acer
