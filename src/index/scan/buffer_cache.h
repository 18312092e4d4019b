// What a backend remembers of an index's buffer from one scan to the next, so as not to decode it all again.
// A full page's entries change only by being marked dead, and that is followed by a higher count of bulk
// deletes. A rebuild resets the index's rd_amcache, through which all of this is found.
#pragma once

#include "cluster/format/summary.h"
#include "index/storage/event_buffer.h"

namespace acer {

// The leading pages whose times a reader found too early for its query. The next reader of recent events
// skips them.
struct EarlyPages {
    // Those that a reader can skip if it wants no time before `wanted`.
    static EarlyPages Recall(Relation index, const Meta& meta, Key wanted);
    void Remember(Relation index) const;

    uint64_t first_serial;
    BufferPosition end;  // the page after them
    Key latest;          // of their times
};

// All the events of the leading pages, as clusters. Making them costs several times as much as reading the
// pages, so a backend does it only when it keeps coming back for the same times. One that follows the new
// events, as a refresh does, would never read them again.
struct CachedPages {
    struct Cluster {
        Bytes bytes;
        Summary summary;
    };

    // For a reader that wants no time before `wanted`. Null if there are none that go with that metapage. It
    // may first add the pages that have filled since. The result is valid until the next call.
    static const CachedPages* Of(Relation index, const Schema& schema, const Meta& meta, Key wanted,
                                 size_t builder_memory);
    // For a reader that has decoded so many pages itself. `halfway` is the latest time in the first half of
    // the pages that it passed.
    static void NoteDecoded(Relation index, const Meta& meta, Key wanted, uint64_t pages, Key halfway);

    Vector<Cluster> clusters;
    int64_t events = 0;
    BufferPosition end;  // the page after them
};

}  // namespace acer
