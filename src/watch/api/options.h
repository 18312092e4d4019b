// A watch's options as users give them to acer.watch, and as acer.watches shows them.
#pragma once

#include "watch/storage/store.h"

namespace acer {

// From the arguments of acer.watch. Throws server errors.
Watch ReadWatchOptions(Oid type, FunctionCallInfo fcinfo);

}  // namespace acer
