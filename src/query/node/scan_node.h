// The custom scan node that executes a MATCH_RECOGNIZE clause on this server.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace acer {

extern const CustomScanMethods kPatternScanMethods;

}  // namespace acer
