#include "index/storage/event_buffer.h"

#include <bit>

extern "C" {
#include "access/generic_xlog.h"
#include "access/rmgr.h"
#include "access/xloginsert.h"
#include "port/pg_crc32c.h"
#include "storage/smgr.h"
}

namespace acer {
namespace {

// Ends a full page. It has its own checksum, so that a reader can skip the page without summing it all.
struct Trailer {
    KeyInterval times;
    uint64_t checksum;
};

constexpr size_t kEntrySpace = kPayloadSize - sizeof(Trailer);
static_assert(kMaxEntrySize <= kEntrySpace, "an event must fit on a page");

bool IsTail(Page page) {
    return LabelOf(page).kind == PageKind::kBuffer && LabelOf(page).next == InvalidBlockNumber;
}

bool HasRoom(Page page, size_t size) {
    return PayloadSizeOf(page) <= kEntrySpace - size;
}

uint64_t ChecksumOf(uint64_t serial, KeyInterval times) {
    const std::array<uint64_t, 3> words = {serial, times.low, times.high};
    pg_crc32c crc;
    INIT_CRC32C(crc);
    COMP_CRC32C(crc, words.data(), sizeof(words));
    return crc;
}

KeyInterval ReadTrailer(Page page) {
    CheckStored(PayloadSizeOf(page) >= sizeof(Trailer), "A full page of the buffer lacks its summary.");
    const auto trailer = Load<Trailer>(PayloadOf(page) + PayloadSizeOf(page) - sizeof(Trailer));
    CheckStored(trailer.checksum == ChecksumOf(LabelOf(page).owner, trailer.times),
                "A page fails its checksum.");
    return trailer.times;
}

KeyInterval TimesOf(const Schema& schema, std::span<const uint8_t> entries) {
    KeyInterval times{kMaxKey, 0};
    Tid tid = 0;
    Cells cells;
    while (!entries.empty()) {
        entries = entries.subspan(DecodeEntry(schema, entries, &tid, &cells));
        const Key time = cells[schema.time_column()].key;
        times = {std::min(times.low, time), std::max(times.high, time)};
    }
    return times;
}

// GenericXLogFinish() would copy and compare the whole page, which takes several times as long as the rest
// of an insert. This writes the record that it would write: an offset, a length and the bytes of each
// change. The format is private to generic_xlog.c, so the recovery test checks it on every page.
void AppendAndLog(Relation index, Buffer buffer, std::span<const uint8_t> entry) {
    Page page = BufferGetPage(buffer);
    const uint16_t start = HeaderOf(page)->pd_lower;
    const auto size = static_cast<uint16_t>(entry.size());
    ACER_ASSERT(IsTail(page) && HasRoom(page, size));
    START_CRIT_SECTION();
    std::memcpy(page + start, entry.data(), size);
    HeaderOf(page)->pd_lower += size;
    ExtendChecksum(page, size);
    MarkBufferDirty(buffer);
    if (RelationNeedsWAL(index)) {
        constexpr uint16_t kChecksumOffset = SizeOfPageHeaderData + offsetof(PageLabel, checksum);
        const auto checksum = std::bit_cast<std::array<uint16_t, 2>>(LabelOf(page).checksum);
        // clang-format off
        std::array<uint16_t, 9> fragments = {
            offsetof(PageHeaderData, pd_lower), sizeof(LocationIndex), HeaderOf(page)->pd_lower,
            kChecksumOffset, sizeof(checksum), checksum[0], checksum[1],
            start, size};
        // clang-format on
        XLogBeginInsert();
        XLogRegisterBuffer(0, buffer, REGBUF_STANDARD);
        XLogRegisterBufData(0, reinterpret_cast<char*>(fragments.data()), sizeof(fragments));
        XLogRegisterBufData(0, page + start, size);
        const XLogRecPtr lsn = XLogInsert(RM_GENERIC_ID, 0);
        PageSetLSN(page, lsn);
    }
    END_CRIT_SECTION();
}

// Only one page is ever the tail, so the cached target block can be validated without locking the metapage.
bool AppendToKnownTail(Relation index, std::span<const uint8_t> entry) {
    const BlockNumber block = RelationGetTargetBlock(index);
    if (block == InvalidBlockNumber) {
        return false;
    }
    const Buffer buffer = ReadIndexPage(index, block);
    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    const bool fits = IsTail(BufferGetPage(buffer)) && HasRoom(BufferGetPage(buffer), entry.size());
    if (fits) {
        AppendAndLog(index, buffer, entry);
    }
    UnlockReleaseBuffer(buffer);
    return fits;
}

void StartNewTail(Relation index, const Schema& schema, Buffer meta_buffer, Buffer old_tail,
                  std::span<const uint8_t> entry) {
    const size_t old_size = PayloadSizeOf(BufferGetPage(old_tail));
    CheckStored(old_size <= kEntrySpace, "The buffer's tail is overfull.");
    const KeyInterval old_times = TimesOf(schema, {PayloadOf(BufferGetPage(old_tail)), old_size});
    const Buffer new_tail = AllocatePage(index, MetaOf(BufferGetPage(meta_buffer)).head.serial);
    GenericXLogState* record = GenericXLogStart(index);
    Page meta_page = GenericXLogRegisterBuffer(record, meta_buffer, 0);
    BufferPosition& tail = MetaOf(meta_page).tail;
    tail = {.serial = tail.serial + 1, .block = BufferGetBlockNumber(new_tail)};
    Page old_page = GenericXLogRegisterBuffer(record, old_tail, 0);
    LabelOf(old_page).next = tail.block;
    const Trailer trailer{old_times, ChecksumOf(LabelOf(old_page).owner, old_times)};
    std::memcpy(PayloadOf(old_page) + old_size, &trailer, sizeof(trailer));
    HeaderOf(old_page)->pd_lower += sizeof(trailer);
    Page page = GenericXLogRegisterBuffer(record, new_tail, GENERIC_XLOG_FULL_IMAGE);
    InitPage(page, {.kind = PageKind::kBuffer, .owner = tail.serial}, entry.size());
    std::ranges::copy(entry, PayloadOf(page));
    for (Page changed : {meta_page, old_page, page}) {
        SetChecksum(changed);
    }
    GenericXLogFinish(record);
    UnlockReleaseBuffer(new_tail);
}

uint64_t AppendThroughMeta(Relation index, const Schema& schema, std::span<const uint8_t> entry) {
    const Buffer meta_buffer = LockMeta(index, BUFFER_LOCK_EXCLUSIVE);
    const Meta& meta = MetaOf(BufferGetPage(meta_buffer));
    CheckStored(meta.tail.block != kMetaBlock && meta.tail.block != InvalidBlockNumber,
                "The buffer has no tail.");
    const Buffer tail = ReadIndexPage(index, meta.tail.block);
    LockBuffer(tail, BUFFER_LOCK_EXCLUSIVE);
    Page page = BufferGetPage(tail);
    CheckStored(IsPage(page, PageKind::kBuffer, meta.tail.serial) && IsTail(page), "The buffer has no tail.");
    uint64_t full_pages = 0;
    if (HasRoom(page, entry.size())) {
        AppendAndLog(index, tail, entry);
    } else {
        CheckPage(page);
        StartNewTail(index, schema, meta_buffer, tail, entry);
        full_pages = meta.tail.serial - meta.head.serial;
    }
    RelationSetTargetBlock(index, meta.tail.block);
    UnlockReleaseBuffer(tail);
    UnlockReleaseBuffer(meta_buffer);
    return full_pages;
}

}  // namespace

uint64_t AppendToBuffer(Relation index, const Schema& schema, std::span<const uint8_t> entry) {
    ACER_ASSERT(!entry.empty() && entry.size() <= kMaxEntrySize);
    return pg::Call(
        [&] { return AppendToKnownTail(index, entry) ? 0 : AppendThroughMeta(index, schema, entry); });
}

BufferCursor::BufferCursor(Relation index, const Schema& schema, BufferPosition head)
    : index_(index), schema_(schema), position_(head), copy_(kPayloadSize) {}

bool BufferCursor::TryReadPage(std::optional<IntervalSpan> wanted) {
    CheckStored(position_.block != InvalidBlockNumber, "The buffer's chain of pages ends early.");
    return pg::Call([&] {
        CHECK_FOR_INTERRUPTS();
        const Buffer buffer = ReadIndexPage(index_, position_.block);
        LockBuffer(buffer, BUFFER_LOCK_SHARE);
        Page page = BufferGetPage(buffer);
        const bool found = IsPage(page, PageKind::kBuffer, position_.serial);
        if (found) {
            times_ = IsTail(page) ? KeyInterval{} : ReadTrailer(page);
            entries_ = {};
            if (!wanted || !Overlapping(*wanted, times_).empty()) {
                CheckPage(page);
                entries_ = std::span(copy_).first(PayloadSizeOf(page) - (IsTail(page) ? 0 : sizeof(Trailer)));
                std::memcpy(copy_.data(), PayloadOf(page), entries_.size());
            }
            position_ = {.serial = position_.serial + 1, .block = LabelOf(page).next};
        }
        UnlockReleaseBuffer(buffer);
        return found;
    });
}

void MarkEntriesDead(Relation index, BlockNumber block, std::span<const size_t> offsets) {
    pg::Call([&] {
        const Buffer buffer = ReadIndexPage(index, block);
        LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
        CheckPage(BufferGetPage(buffer));
        GenericXLogState* record = GenericXLogStart(index);
        Page page = GenericXLogRegisterBuffer(record, buffer, 0);
        for (const size_t offset : offsets) {
            ACER_ASSERT(offset < PayloadSizeOf(page));
            MarkEntryDead(PayloadOf(page) + offset);
        }
        SetChecksum(page);
        GenericXLogFinish(record);
        UnlockReleaseBuffer(buffer);
    });
}

}  // namespace acer
