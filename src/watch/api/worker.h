// The optional background workers, one for each database in acer.refresh_databases, that refresh a watch as
// soon as it needs it. Commits tell them which do (storage/mailbox.h), and a survey at a set interval finds
// the rest (survey.h). Each refresh has its turn (schedule.h) and its own transaction, so one that fails or
// must wait does not stop the others.
#pragma once

namespace acer {

// Defines the settings, and starts the workers if the library is being preloaded.
void RegisterRefreshWorkers();

}  // namespace acer
