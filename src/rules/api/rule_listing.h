// The functions behind the view acer.rules.
#pragma once

#include <string>

#include "rules/catalog/catalog.h"

namespace acer {

using RuleDescriber = std::string (*)(const RuleSet& rules, const Rule& rule);

// The body of a SQL function from a rule's table and name to a text. `describe` runs as the rule's owner, and
// if it fails by the rule's fault, the text says so.
Datum DescribeRule(FunctionCallInfo fcinfo, RuleDescriber describe);

}  // namespace acer
