// EventBatch holds events in memory, column by column. Clusters are encoded from one and decoded into one.
#pragma once

#include <span>
#include <vector>

#include "base/vector.h"
#include "cluster/encoding/event.h"

namespace acer {

// Drops all values but those at `rows`, which are ascending. A column that was not read stays empty.
template <typename T>
void KeepRows(Vector<T>& values, std::span<const uint32_t> rows) {
    for (size_t i = 0; i < rows.size() && !values.empty(); ++i) {
        values[i] = values[rows[i]];
    }
    values.resize(values.empty() ? 0 : rows.size());
}

// Distinct strings, numbered from zero.
class StringPool {
public:
    uint32_t Intern(Key hash, std::string_view string);

    size_t size() const { return entries_.size(); }
    size_t longest() const { return longest_; }
    size_t MemoryUsed() const;
    Key hash(size_t number) const { return entries_[number].hash; }
    std::string_view string(size_t number) const {
        return {bytes_.data() + entries_[number].offset, entries_[number].size};
    }

private:
    struct Entry {
        Key hash;
        uint32_t offset;
        uint32_t size;
    };

    void Grow();

    Vector<Entry> entries_;
    Vector<char> bytes_;
    Vector<uint32_t> slots_;  // open addressing: an entry's number plus one, or zero
    size_t longest_ = 0;
};

class EventBatch {
public:
    struct Column {
        Vector<uint64_t> values;  // keys, or numbers in `strings`; zero for null
        Vector<uint8_t> tags;
        StringPool strings;
        bool has_tags = false;  // if not, all are zero
    };

    explicit EventBatch(const Schema& schema) : schema_(schema), columns_(schema.columns) {}

    const Schema& schema() const { return schema_; }
    size_t size() const { return tids_.size(); }
    size_t capacity() const { return tids_.capacity(); }
    Tid tid(size_t row) const { return tids_[row]; }
    const Column& column(int column) const { return columns_[column]; }
    size_t StringMemory() const;

    void Reserve(size_t rows);
    void Add(Tid tid, const Cells& cells);
    // Appends zeros to one column only, for a reader that needs just some columns. size() does not change.
    Column& Extend(int column, size_t rows) {
        Column& to = columns_[column];
        to.values.resize(to.values.size() + rows);
        to.tags.resize(to.values.size());
        return to;
    }
    // The string is valid until the batch changes.
    Cell cell(int column, size_t row) const {
        const Column& from = columns_[column];
        const uint64_t value = from.values[row];
        if (schema_.IsString(column) && from.tags[row] != kNullTag) {
            return {from.strings.hash(value), from.tags[row], from.strings.string(value)};
        }
        return {value, from.tags[row], {}};
    }
    // Drops all rows but these, which are ascending.
    void Keep(std::span<const uint32_t> rows);
    void Clear() { Keep({}); }

private:
    void AddCell(int column, const Cell& cell);

    Schema schema_;
    Vector<Tid> tids_;
    std::vector<Column> columns_;
};

}  // namespace acer
