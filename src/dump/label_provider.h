// Lets a restore run SECURITY LABEL FOR acer, and validates the labels. See rules/storage/labels.h.
#pragma once

#include "rules/storage/labels.h"

namespace acer {

// Call it when the library is loaded.
void PrepareLabelProvider();

// Raises a server error unless the relation's label is one that acer could have given it.
void CheckLabel(const Labels& labels);

}  // namespace acer
