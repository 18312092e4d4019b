// Makes postgres.h usable from C++. Include it first, and other server headers after it inside extern "C".
// It brings the headers that most files need, so they do not repeat those.
#pragma once

// port.h redefines printf, snprintf, strerror and qsort, so the headers that declare them come first.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "base/assertion.h"

extern "C" {
#include "postgres.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif
}

// Before 16 this is empty, and our symbols are hidden by default.
#if PG_VERSION_NUM < 160000
#undef PGDLLEXPORT
#define PGDLLEXPORT __attribute__((visibility("default")))
#endif

extern "C" {
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "nodes/parsenodes.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
}

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "acer needs PostgreSQL 15, 16, 17 or 18"
#endif

// Declares a function that SQL can call. The body follows, as it would after a signature.
#define ACER_FUNCTION(name)                   \
    extern "C" {                              \
    PGDLLEXPORT Datum name(PG_FUNCTION_ARGS); \
    PG_FUNCTION_INFO_V1(name);                \
    }                                         \
    Datum name(PG_FUNCTION_ARGS)

namespace acer::pg {

// Before 16 the server declares tree walkers and mutators without prototypes, which C++ reads as "no
// arguments".
template <typename Result, typename Context>
auto TreeCallback(Result (*callback)(Node*, Context*)) {
#if PG_VERSION_NUM >= 160000
    return callback;
#else
    return reinterpret_cast<Result (*)()>(reinterpret_cast<void (*)()>(callback));
#endif
}

}  // namespace acer::pg
