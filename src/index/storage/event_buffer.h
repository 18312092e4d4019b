// The buffer: a chain of pages that holds new events in the order of their arrival, until they are sealed.
// A full page ends with the span of its events' times.
#pragma once

#include <optional>
#include <span>

#include "cluster/encoding/bytes.h"
#include "cluster/encoding/event.h"
#include "cluster/encoding/intervals.h"
#include "index/storage/page.h"
#include "pg/runtime/guard.h"

namespace acer {

// Adds and logs an entry. Returns how many full pages the buffer has if this filled one, or else zero.
uint64_t AppendToBuffer(Relation index, const Schema& schema, std::span<const uint8_t> entry);

// Goes through the buffer's pages from the head on, copying each under its lock.
class BufferCursor {
public:
    BufferCursor(Relation index, const Schema& schema, BufferPosition head);

    // Copies the page at position() and moves on. False if it has been sealed and put to another use,
    // which cannot happen under the maintenance lock. A page that has none of the `wanted` times may seem
    // empty.
    bool TryReadPage(std::optional<IntervalSpan> wanted = std::nullopt);
    void ReadPage() { CheckStored(TryReadPage(), "The buffer's chain of pages is broken."); }
    const BufferPosition& position() const { return position_; }
    // The times of the page last read lie within these. A null counts as key zero.
    KeyInterval times() const { return times_; }

    // Calls visit(tid, cells, offset in the payload) for the live entries of the page last read.
    // Returns the number of dead ones.
    template <typename Visitor>
    size_t ForEachEntry(Visitor visit) {
        Cells cells;
        size_t dead = 0;
        for (size_t offset = 0; offset < entries_.size();) {
            Tid tid = 0;
            const size_t size = DecodeEntry(schema_, entries_.subspan(offset), &tid, &cells);
            if (IsDeadEntry(tid)) {
                ++dead;
            } else {
                visit(tid, cells, offset);
            }
            offset += size;
        }
        return dead;
    }

private:
    Relation index_;
    const Schema& schema_;
    BufferPosition position_;
    Bytes copy_;
    std::span<const uint8_t> entries_;
    KeyInterval times_;
};

// Reads the buffer without the maintenance lock: calls visit(cursor) after each page, and returns the
// metapage whose root goes with those pages. If a seal frees a page first, calls forget() and starts again.
template <typename Visitor, typename Forget>
Meta ForEachBufferPage(Relation index, const Schema& schema, Visitor visit, Forget forget) {
    for (uint64_t old_head = 0;; forget()) {
        const Meta meta = ReadMeta(index);
        CheckStored(meta.head.serial > old_head, "The buffer's chain of pages is broken.");
        old_head = meta.head.serial;
        BufferCursor cursor(index, schema, meta.head);
        while (cursor.TryReadPage()) {
            visit(cursor);
            if (cursor.position().serial > meta.tail.serial) {
                return meta;
            }
        }
    }
}

// Marks the entries at these payload offsets of a buffer page dead. The caller holds the maintenance lock.
void MarkEntriesDead(Relation index, BlockNumber block, std::span<const size_t> offsets);

}  // namespace acer
