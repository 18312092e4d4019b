// Finds the chunks that a watch's hypertables have lost since its last refresh, and moves its horizon if they
// were the oldest. drop_chunks() and the retention policy fire no trigger, and need not load acer's library,
// so this cannot be done as they run.
#pragma once

#include "watch/changes/definition.h"

namespace acer {

// For the start of a refresh, before it reads its horizons. Returns whether any chunk has gone. Throws server
// errors.
bool FollowDroppedChunks(const Definition& definition);

}  // namespace acer
