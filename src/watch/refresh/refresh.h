// Brings a watched type's table up to date. Everything here throws server errors, and needs LockWatch().
#pragma once

#include <optional>

#include "watch/storage/store.h"

namespace acer {

struct RefreshRequest {
    Watch watch;
    // The threshold by which the stored rows were judged; none if their changes are not to be alerts.
    std::optional<double> old_threshold;
    bool recomputes = false;  // even if nothing has changed
    bool is_one_off = false;  // its options are not the watch's own, so the next refresh must recompute
    bool is_routine = false;  // if there is nothing to do, it writes nothing

    static RefreshRequest Of(const Watch& watch) { return {watch, watch.threshold}; }
};

struct RefreshResult {
    int64 alerts = 0;
    int64 events = 0;  // that it inferred
};

RefreshResult Refresh(const RefreshRequest& request);

// Keeps the message for acer.watches, until a refresh succeeds. Returns whether it differs from the last one.
// May raise a server error.
bool RecordFailure(Oid type, const char* message);

}  // namespace acer
