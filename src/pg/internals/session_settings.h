// Notices changes of a session's settings, for the plans that depend on them.
#pragma once

#include <string>

namespace acer::pg {

// Appends the value of each setting that a session can change, cheaply enough to do so for each query. In one
// process, equal bytes mean equal values. It leaves out application_name, and names such as app.tenant that
// no library defines. Throws server errors.
void AppendSessionSettings(std::string& bytes);

// From now on, the session drops its cached plans whenever its time zone changes. For plans that hold the
// zone as a constant. May raise a server error.
void ReplanWhenTimeZoneChanges();

}  // namespace acer::pg
