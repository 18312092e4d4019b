// Prefetches and pins a shared buffer whose number is already known, skipping the buffer mapping table.
#pragma once

#include "pg/internals/compat.h"

extern "C" {
#include "pgstat.h"
#include "storage/buf_internals.h"
}

namespace acer::pg {

// Prefetches a shared buffer's descriptor and page header into the CPU cache. The buffer is not pinned, so
// the returned page may be used only for further prefetching.
inline Page PrefetchSharedBuffer(Buffer buffer) {
    ACER_ASSERT(buffer > 0 && buffer <= NBuffers);
    __builtin_prefetch(GetBufferDescriptor(buffer - 1), 1);
    __builtin_prefetch(BufferGetBlock(buffer));
    return BufferGetPage(buffer);
}

// Pins a shared buffer if it holds that block of the relation's main fork.
inline bool PinRecentBuffer(Relation relation, BlockNumber block, Buffer buffer) {
    PrefetchSharedBuffer(buffer);
    // ReadRecentBuffer() does not raise the usage count, which a page that is close to eviction needs.
    const uint32 state = pg_atomic_read_u32(&GetBufferDescriptor(buffer - 1)->state);
    if (BUF_STATE_GET_USAGECOUNT(state) < 2 ||
        !ReadRecentBuffer(FileOf(relation), MAIN_FORKNUM, block, buffer)) {
        return false;
    }
    pgstat_count_buffer_read(relation);
    pgstat_count_buffer_hit(relation);
    return true;
}

}  // namespace acer::pg
