// The questions that a shard is asked before it is sent a pattern or its conditions. Where the answer is no,
// they would fail there, or see other rows than postgres_fdw fetches. Everything here may raise a server
// error.
#pragma once

#include "query/shard/shippability.h"

namespace acer {

struct Prerequisite {
    const char* condition;  // SQL, for the shard
    const char* failure;    // goes on from the server's name, as in "lacks acer"
};

// The Prerequisites of one server. `tables` are the OIDs of its foreign tables among those of `source`.
List* PrerequisitesOf(const ShippabilityCheck& shippability, Oid source, const List* tables);

// Likewise, for conditions that postgres_fdw is to send. It writes no casts, and they need no acer there.
List* PrerequisitesOfConditions(const ShippabilityCheck& conditions, Oid source, const List* tables);

// Gives a row if all of them hold.
const char* ReadinessQuery(const List* prerequisites);

}  // namespace acer
