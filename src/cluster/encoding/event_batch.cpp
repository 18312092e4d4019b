#include "cluster/encoding/event_batch.h"

#include <algorithm>

namespace acer {
namespace {

constexpr uint32_t kNoNumber = UINT32_MAX;

}  // namespace

uint32_t StringPool::Intern(Key hash, std::string_view string) {
    if (2 * entries_.size() >= slots_.size()) {
        Grow();
    }
    const size_t mask = slots_.size() - 1;
    size_t slot = hash & mask;
    for (; slots_[slot] != 0; slot = (slot + 1) & mask) {
        const uint32_t number = slots_[slot] - 1;
        if (entries_[number].hash == hash && this->string(number) == string) {
            return number;
        }
    }
    entries_.push_back({hash, static_cast<uint32_t>(bytes_.size()), static_cast<uint32_t>(string.size())});
    bytes_.insert(bytes_.end(), string.begin(), string.end());
    longest_ = std::max(longest_, string.size());
    slots_[slot] = static_cast<uint32_t>(entries_.size());
    return slots_[slot] - 1;
}

void StringPool::Grow() {
    slots_.assign(std::max<size_t>(64, 2 * slots_.size()), 0);
    const size_t mask = slots_.size() - 1;
    for (size_t number = 0; number < entries_.size(); ++number) {
        size_t slot = entries_[number].hash & mask;
        while (slots_[slot] != 0) {
            slot = (slot + 1) & mask;
        }
        slots_[slot] = static_cast<uint32_t>(number + 1);
    }
}

size_t StringPool::MemoryUsed() const {
    return entries_.capacity() * sizeof(Entry) + bytes_.capacity() + slots_.capacity() * sizeof(uint32_t);
}

size_t EventBatch::StringMemory() const {
    size_t bytes = 0;
    for (const Column& column : columns_) {
        bytes += column.strings.MemoryUsed();
    }
    return bytes;
}

void EventBatch::Reserve(size_t rows) {
    tids_.reserve(rows);
    for (Column& column : columns_) {
        column.values.reserve(rows);
        column.tags.reserve(rows);
    }
}

inline void EventBatch::AddCell(int column, const Cell& cell) {
    Column& to = columns_[column];
    uint64_t value = cell.is_null() ? 0 : cell.key;
    if (schema_.IsString(column) && !cell.is_null()) {
        value = to.strings.Intern(cell.key, cell.string);
    }
    to.values.push_back(value);
    to.tags.push_back(cell.tag);
    to.has_tags = to.has_tags || cell.tag != 0;
}

void EventBatch::Add(Tid tid, const Cells& cells) {
    tids_.push_back(tid);
    for (int column = 0; column < schema_.columns; ++column) {
        AddCell(column, cells[column]);
    }
}

void EventBatch::Keep(std::span<const uint32_t> rows) {
    ACER_ASSERT(std::ranges::is_sorted(rows));
    KeepRows(tids_, rows);
    for (Column& column : columns_) {
        KeepRows(column.values, rows);
        if (column.has_tags) {
            KeepRows(column.tags, rows);
        } else {
            column.tags.resize(column.values.size());
        }
        if (column.strings.size() == 0) {
            continue;
        }
        StringPool kept;
        Vector<uint32_t> renumbered(column.strings.size(), kNoNumber);
        for (size_t row = 0; row < rows.size(); ++row) {
            uint64_t& number = column.values[row];
            if (column.tags[row] == kNullTag) {
                continue;
            }
            if (renumbered[number] == kNoNumber) {
                renumbered[number] = kept.Intern(column.strings.hash(number), column.strings.string(number));
            }
            number = renumbered[number];
        }
        column.strings = std::move(kept);
    }
}

}  // namespace acer
