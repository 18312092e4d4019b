// Shortcuts through the buffer manager.
#pragma once

#include "pg/internals/compat.h"

extern "C" {
#include "pgstat.h"
#include "storage/buf_internals.h"
#include "utils/rel.h"
}

namespace acer::pg {

// Brings a shared buffer's descriptor and page header toward the processor. Without a pin its page is good
// for nothing but further prefetching.
inline Page PrefetchSharedBuffer(Buffer buffer) {
    __builtin_prefetch(GetBufferDescriptor(buffer - 1), 1);
    __builtin_prefetch(BufferGetBlock(buffer));
    return BufferGetPage(buffer);
}

// Pins a shared buffer if it holds that block of the relation's main fork.
inline bool PinRecentBuffer(Relation relation, BlockNumber block, Buffer buffer) {
    PrefetchSharedBuffer(buffer);
    // ReadRecentBuffer() does not count as a use. A page that is about to be evicted needs one.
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
