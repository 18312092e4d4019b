// The indexes by which a refresh finds its region. All of it throws server errors.
#pragma once

#include "watch/locality/locality.h"

namespace acer {

// Gives the type's table an index on its first dimension, unless it has one or the current user may not.
void IndexType(const Locality& locality);
// Drops the index that IndexType() made.
void DropTypeIndex(Oid type);

// Gives a notice for each source that every refresh would have to scan. An index there would slow its
// writers, so that is for its owner to decide.
void ReportUnindexedSources(const Locality& locality);

}  // namespace acer
