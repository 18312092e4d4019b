// Analyses the texts that the inference functions take, as statements that can be fired like rules: each
// gives its attributes, and then a chance of 1. Everything here throws server errors.
#pragma once

#include "rules/catalog/catalog.h"

namespace acer {

// SELECT 1 WHERE expression. `name` is the argument's.
Query* AnalyseCondition(const char* expression, const char* name);

// SELECT columns, 1 FROM relation WHERE filter. The filter may be null.
Query* AnalyseSelection(const RuleSet& rules, Oid relation, const std::vector<AttrNumber>& columns,
                        const char* filter);

// SELECT (text), 1. A value that cannot be sorted is cast to text.
Query* AnalyseValue(const char* text);

}  // namespace acer
