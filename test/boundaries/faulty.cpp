// Breaks each rule of scripts/check-boundaries once, so that the check is seen to fail. It is never linked.
#include <string>

#include "pg/runtime/guard.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace {

const char* NameOf(Oid table) {
    return get_rel_name(table);
}

void Refuse() {
    throw 0;
}

}  // namespace

size_t SkipsDestructor(Oid table) {
    const std::string prefix = "table ";
    return prefix.size() + strlen(NameOf(table));
}

ACER_FUNCTION(lets_exception_escape) {
    Refuse();
    PG_RETURN_VOID();
}
