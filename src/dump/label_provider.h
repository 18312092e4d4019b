// Lets a restore run SECURITY LABEL FOR acer, and checks what it is given. See rules/storage/labels.h.
#pragma once

#include "rules/storage/labels.h"

namespace acer {

// For when the library is loaded.
void PrepareLabelProvider();

// Insists that acer can work with a relation's own label. May raise a server error.
void CheckLabel(const Labels& labels);

}  // namespace acer
