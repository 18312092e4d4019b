// The layout, checksums and allocation of the index's pages, including the metapage. See ../README.md.
//
// Except for ReadMeta(), the functions here call the server directly, so they must run inside pg::Call().
#pragma once

#include <cstdint>

#include "cluster/encoding/bytes.h"
#include "pg/runtime/server.h"

extern "C" {
#include "storage/bufpage.h"
}

namespace acer {

inline constexpr BlockNumber kMetaBlock = 0;
inline constexpr uint32_t kMagic = 0x41434552;  // "ACER"
// An index keeps the version that it was built with.
inline constexpr uint32_t kOldestFormatVersion = 3;
inline constexpr uint32_t kKeyListsVersion = 4;
inline constexpr uint32_t kFormatVersion = 4;

enum class PageKind : uint32_t { kMeta = 0xACE1, kBuffer = 0xACE2, kExtent = 0xACE3 };

// acer's own page header. It follows the server's header instead of lying in the special space, so that
// checking a page costs one cache line.
struct PageLabel {
    PageKind kind;
    uint32_t ordinal = 0;                   // in its extent
    uint64_t owner = 0;                     // its extent's id, or a buffer page's serial number
    uint64_t freed_at = 0;                  // the next full transaction id, once its extent is unreachable
    BlockNumber next = InvalidBlockNumber;  // in the buffer
    uint32_t checksum = 0;                  // of the fields above, then the payload
    uint64_t unused = 0;                    // release 0.1.0 may have left any value here
};

inline constexpr size_t kPayloadOffset = SizeOfPageHeaderData + sizeof(PageLabel);
inline constexpr size_t kPayloadSize = BLCKSZ - kPayloadOffset;
static_assert(kPayloadOffset == 64);

// Where an extent lies. Ids start at one and are never used twice.
struct ExtentRef {
    uint64_t id = 0;
    BlockNumber head = InvalidBlockNumber;
    uint32_t size = 0;

    bool exists() const { return id != 0; }
};

// Buffer pages are numbered in the order in which they join the buffer.
struct BufferPosition {
    uint64_t serial = 0;
    BlockNumber block = InvalidBlockNumber;
    uint32_t reserved = 0;
};

struct Meta {
    uint32_t magic = kMagic;
    uint32_t version = kFormatVersion;
    uint32_t columns = 0;
    uint32_t has_type = 0;
    uint64_t next_extent_id = 1;
    uint64_t bulk_deletes = 0;  // how often ambulkdelete has finished
    ExtentRef root;             // of the directory
    BufferPosition head;        // the first page that is not sealed
    BufferPosition tail;        // the page being filled
};

inline PageHeader HeaderOf(Page page) {
    return reinterpret_cast<PageHeader>(page);
}

inline PageLabel& LabelOf(Page page) {
    return *reinterpret_cast<PageLabel*>(page + SizeOfPageHeaderData);
}

inline uint8_t* PayloadOf(Page page) {
    return reinterpret_cast<uint8_t*>(page + kPayloadOffset);
}

inline Meta& MetaOf(Page page) {
    return *reinterpret_cast<Meta*>(PayloadOf(page));
}

// Exceeds kPayloadSize if pd_lower is out of range, as on a new or damaged page.
inline size_t PayloadSizeOf(Page page) {
    return HeaderOf(page)->pd_lower - kPayloadOffset;
}

inline bool IsPage(Page page, PageKind kind, uint64_t owner) {
    return LabelOf(page).kind == kind && LabelOf(page).owner == owner && PayloadSizeOf(page) <= kPayloadSize;
}

void InitPage(Page page, const PageLabel& label, size_t payload_size);

// Every change to a page ends with SetChecksum() or ExtendChecksum(). SetChecksum() would hide damage, so a
// page that was read must pass CheckPage() before it is changed.
void SetChecksum(Page page);
// Extends the checksum over the `size` bytes just appended to the payload. A wrong checksum stays wrong.
void ExtendChecksum(Page page, size_t size);
bool HasRightChecksum(Page page);
inline void CheckPage(Page page) {
    CheckStored(HasRightChecksum(page), "A page fails its checksum.");
}

// ReadBuffer(), but if the server itself refuses the page, its error gets the hint to REINDEX.
Buffer ReadIndexPage(Relation index, BlockNumber block, BufferAccessStrategy strategy = nullptr);

// Writes the metapage and the buffer's first page. Only the init fork is logged here.
void CreateFirstPages(Relation index, ForkNumber fork, int columns, bool has_type);

// Locks the metapage in a `mode` of LockBuffer(), and checks its magic number, version and checksum.
Buffer LockMeta(Relation index, int mode);
Meta ReadMeta(Relation index);

// Whether nobody can still need a page, given the serial number of the buffer's head or an earlier one.
bool IsReusable(Page page, uint64_t head_serial);
// Returns a free or new page, locked exclusively.
Buffer AllocatePage(Relation index, uint64_t head_serial);

}  // namespace acer
