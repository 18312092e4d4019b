// Reads a watch's options from the arguments of acer.watch, and lists them for the view acer.watches.
#pragma once

#include "watch/storage/store.h"

namespace acer {

// From the arguments of acer.watch. Throws server errors.
Watch ReadWatchOptions(Oid type, FunctionCallInfo fcinfo);

}  // namespace acer
