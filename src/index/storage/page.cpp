#include "index/storage/page.h"

#include "pg/internals/compat.h"
#include "pg/runtime/guard.h"

extern "C" {
#include "access/transam.h"
#include "access/xloginsert.h"
#include "port/pg_crc32c.h"
#include "storage/indexfsm.h"
#include "utils/snapmgr.h"
}

namespace acer {
namespace {

// CRC-32C without its final inversion, so that an insert can go on from the stored value.
pg_crc32c ComputeChecksum(Page page) {
    pg_crc32c crc;
    INIT_CRC32C(crc);
    COMP_CRC32C(crc, &LabelOf(page), offsetof(PageLabel, checksum));
    COMP_CRC32C(crc, PayloadOf(page), PayloadSizeOf(page));
    return crc;
}

void HintAtReindex(void* index) {
    if (geterrcode() == ERRCODE_DATA_CORRUPTED) {
        errhint("Please REINDEX index \"%s\".", RelationGetRelationName(static_cast<Relation>(index)));
    }
}

}  // namespace

void InitPage(Page page, const PageLabel& label, size_t payload_size) {
    ACER_ASSERT(payload_size <= kPayloadSize);
    PageInit(page, BLCKSZ, 0);
    LabelOf(page) = label;
    HeaderOf(page)->pd_lower = static_cast<LocationIndex>(kPayloadOffset + payload_size);
}

void SetChecksum(Page page) {
    LabelOf(page).checksum = ComputeChecksum(page);
}

void ExtendChecksum(Page page, size_t size) {
    ACER_ASSERT(size <= PayloadSizeOf(page) && PayloadSizeOf(page) <= kPayloadSize);
    COMP_CRC32C(LabelOf(page).checksum, page + HeaderOf(page)->pd_lower - size, size);
}

bool HasRightChecksum(Page page) {
    return PayloadSizeOf(page) <= kPayloadSize && HeaderOf(page)->pd_upper == BLCKSZ &&
           LabelOf(page).checksum == ComputeChecksum(page);
}

Buffer ReadIndexPage(Relation index, BlockNumber block, BufferAccessStrategy strategy) {
    ErrorContextCallback callback{error_context_stack, HintAtReindex, index};
    error_context_stack = &callback;
    const Buffer buffer = ReadBufferExtended(index, MAIN_FORKNUM, block, RBM_NORMAL, strategy);
    error_context_stack = callback.previous;
    return buffer;
}

void CreateFirstPages(Relation index, ForkNumber fork, int columns, bool has_type) {
    Meta meta;
    meta.columns = columns;
    meta.has_type = has_type ? 1 : 0;
    meta.head = meta.tail = {.serial = 1, .block = kMetaBlock + 1};
    for (const PageKind kind : {PageKind::kMeta, PageKind::kBuffer}) {
        const Buffer buffer = pg::ExtendRelation(index, fork);
        Page page = BufferGetPage(buffer);
        START_CRIT_SECTION();
        if (kind == PageKind::kMeta) {
            InitPage(page, {.kind = kind}, sizeof(Meta));
            MetaOf(page) = meta;
        } else {
            InitPage(page, {.kind = kind, .owner = meta.head.serial}, 0);
        }
        SetChecksum(page);
        MarkBufferDirty(buffer);
        if (fork == INIT_FORKNUM) {
            log_newpage_buffer(buffer, true);
        }
        END_CRIT_SECTION();
        UnlockReleaseBuffer(buffer);
    }
}

Buffer LockMeta(Relation index, int mode) {
    const Buffer buffer = ReadIndexPage(index, kMetaBlock);
    LockBuffer(buffer, mode);
    Page page = BufferGetPage(buffer);
    const Meta& meta = MetaOf(page);
    CheckStored(IsPage(page, PageKind::kMeta, 0) && meta.magic == kMagic,
                "The first page is not a metapage.");
    if (meta.version < kOldestFormatVersion || meta.version > kFormatVersion) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("index \"%s\" has format version %u, but this acer reads versions %u to %u",
                       RelationGetRelationName(index), meta.version, kOldestFormatVersion, kFormatVersion),
                errhint("Please REINDEX it."));
    }
    CheckPage(page);
    CheckStored(static_cast<int>(meta.columns) == IndexRelationGetNumberOfKeyAttributes(index) &&
                    meta.has_type <= 1 && meta.has_type < meta.columns &&
                    meta.head.serial <= meta.tail.serial,
                "The metapage does not fit the index.");
    return buffer;
}

Meta ReadMeta(Relation index) {
    return pg::Call([&] {
        const Buffer buffer = LockMeta(index, BUFFER_LOCK_SHARE);
        const Meta meta = MetaOf(BufferGetPage(buffer));
        UnlockReleaseBuffer(buffer);
        return meta;
    });
}

bool IsReusable(Page page, uint64_t head_serial) {
    if (PageIsNew(page)) {
        return true;
    }
    const PageLabel& label = LabelOf(page);
    if (label.kind == PageKind::kBuffer) {
        return label.owner < head_serial;
    }
    return label.kind == PageKind::kExtent && label.freed_at != 0 &&
           GlobalVisCheckRemovableFullXid(nullptr, FullTransactionIdFromU64(label.freed_at));
}

Buffer AllocatePage(Relation index, uint64_t head_serial) {
    for (;;) {
        // The free space map is only a hint, and may even name a page that we have locked.
        const BlockNumber block = GetFreeIndexPage(index);
        const bool extend = block == InvalidBlockNumber;
        const Buffer buffer = extend ? pg::ExtendRelation(index, MAIN_FORKNUM) : ReadIndexPage(index, block);
        if (extend || ConditionalLockBuffer(buffer)) {
            if (IsReusable(BufferGetPage(buffer), head_serial)) {
                return buffer;
            }
            LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
        }
        ReleaseBuffer(buffer);
    }
}

}  // namespace acer
