// The arguments of a function that is not STRICT. These throw if one is null.
#pragma once

#include <string>

#include "pg/guard.h"

extern "C" {
#include "utils/builtins.h"
}

namespace acer {

inline Datum RequiredArgument(FunctionCallInfo fcinfo, int number, const char* name) {
    if (PG_ARGISNULL(number)) {
        throw Error(sqlstate::kNullValueNotAllowed, std::string(name) + " must not be null");
    }
    return PG_GETARG_DATUM(number);
}

inline const char* TextArgument(FunctionCallInfo fcinfo, int number, const char* name) {
    return pg::Call([&] { return TextDatumGetCString(RequiredArgument(fcinfo, number, name)); });
}

}  // namespace acer
