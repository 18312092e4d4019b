// Reads all of a session's settings at once, cheaply enough to do so for each query.
#pragma once

#include <string>

namespace acer::pg {

// Appends the value of each setting that a session can change. In one process, equal bytes mean equal values.
// It leaves out application_name, and names such as app.tenant that no library defines. Throws server errors.
void AppendSessionSettings(std::string& bytes);

}  // namespace acer::pg
