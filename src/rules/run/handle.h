// A handle is a constant by which a grounded query refers to a C++ object. To other extensions it is a plain
// integer. But it has a type modifier, which the parser never gives an integer, so SQL cannot forge one.
#pragma once

#include "pg/trees/nodes.h"

namespace acer {

inline constexpr int32 kHandleTypmod = 0;

inline bool IsHandle(const void* node) {
    return IsA(node, Const) && As<Const>(node)->consttype == INT4OID &&
           As<Const>(node)->consttypmod == kHandleTypmod;
}

}  // namespace acer
