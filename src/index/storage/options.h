// The index's storage parameters and settings.
#pragma once

#include "cluster/encoding/frame_codec.h"
#include "pg/runtime/server.h"

namespace acer {

// Registers the storage parameters and the settings. Call it when the library is loaded.
void DefineIndexOptions();
// The access method's amoptions.
bytea* ParseIndexOptions(Datum options, bool validate);

// The setting acer.enable_index.
bool IndexesAreEnabled();
// The setting acer.enable_window_filter.
bool WindowFilterIsEnabled();
// Use this only for a build: ALTER INDEX changes the option, but not what the metapage says.
bool EventTypeOption(Relation index);
// The buffer_size option: how many full pages of the buffer are sealed together.
uint64_t BufferPagesOption(Relation index);
Codec CodecOption(Relation index);
size_t MaintenanceMemory();

}  // namespace acer
