// Fetches the arguments of SQL functions that are not STRICT, and throws an Error if one is null.
#pragma once

#include <string>

#include "pg/runtime/guard.h"

extern "C" {
#include "commands/event_trigger.h"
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

// The statement that fired an event trigger. This calls the server directly.
inline const Node* EventTriggerCommand(FunctionCallInfo fcinfo) {
    if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be called as an event trigger"));
    }
    return reinterpret_cast<EventTriggerData*>(fcinfo->context)->parsetree;
}

// The index of a text argument among `choices`, ignoring case. Throws if it is none of them.
inline size_t ChoiceArgument(FunctionCallInfo fcinfo, int number, const char* name,
                             std::initializer_list<const char*> choices) {
    const char* given = TextArgument(fcinfo, number, name);
    std::string listed;
    for (size_t i = 0; i < choices.size(); ++i) {
        if (pg_strcasecmp(given, choices.begin()[i]) == 0) {
            return i;
        }
        listed += std::string(i == 0                   ? "'"
                              : i + 1 < choices.size() ? ", '"
                                                       : " or '") +
                  choices.begin()[i] + "'";
    }
    throw Error(sqlstate::kInvalidParameterValue, std::string("unknown ") + name + " \"" + given + "\"")
        .Hint("Use " + listed + ".");
}

}  // namespace acer
