// Brings a hypertable's new chunk under a watch, in the transaction that makes it. TimescaleDB copies the
// hypertable's row triggers to the chunk, but the copies would not fire for a replica's writes. It fires no
// event trigger, so this listens for the copies. A chunk that is made by a backend without acer's library
// keeps unfit triggers, and the watch then recomputes.
#pragma once

namespace acer {

// For when the library is loaded.
void ListenForNewChunks();

}  // namespace acer
