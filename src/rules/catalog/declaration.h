// acer.declare_uncertain and acer.declare_certain, and the check of a declaration's columns.
#pragma once

#include "rules/catalog/catalog.h"

namespace acer {

// Raises a server error unless the columns exist, and are of types that can serve.
void CheckDeclaration(const Declaration& declaration);

}  // namespace acer
