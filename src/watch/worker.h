// The optional background workers, one for each database in acer.refresh_databases, that refresh every watch
// at a set interval. Each refresh has its own transaction, so one that fails does not stop the others.
#pragma once

namespace acer {

// Defines the settings, and starts the workers if the library is being preloaded.
void RegisterRefreshWorkers();

}  // namespace acer
