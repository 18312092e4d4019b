// The executor node of a MATCH_RECOGNIZE clause.
#pragma once

#include "pg/runtime/server.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace acer {

extern const CustomScanMethods kPatternScanMethods;

}  // namespace acer
