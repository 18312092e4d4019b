// Decides which alerts the current user may read or delete: those of the types on whose tables the user has
// the privilege, and under row security only those of the events that the policies allow.
//
// The policies are tested on the event's own values, since it may have left the table. If that is not enough,
// because a policy names a column that an alert does not have, the event's row must be there and be allowed.
// If the test fails, as it does when a value no longer fits its column, the alert is left out with a warning.
#pragma once

#include "pg/runtime/server.h"

namespace acer {

// Columns of acer.stored_alerts.
struct AlertedEvent {
    Oid type;
    Datum event;
    Datum columns;  // see alert_columns.h
    Datum probability;
};

// Caches plans and answers in the caller's fn_extra, and so for one statement. May raise a server error.
bool MayReadAlert(FmgrInfo* caller, const AlertedEvent& alert);

}  // namespace acer
