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

// All the events of the leading pages, as clusters. They are made if a backend comes back to a buffer of
// which it has decoded much.
struct CachedPages {
    struct Cluster {
        Bytes bytes;
        Summary summary;
    };

    // Null if there are none that go with that metapage. It may first add the pages that have filled since.
    // The result is valid until the next call.
    static const CachedPages* Of(Relation index, const Schema& schema, const Meta& meta,
                                 size_t builder_memory);
    // For a reader that has decoded so many pages itself.
    static void NoteDecoded(Relation index, const Meta& meta, uint64_t pages);

    Vector<Cluster> clusters;
    int64_t events = 0;
    BufferPosition end;  // the page after them
};

}  // namespace acer
