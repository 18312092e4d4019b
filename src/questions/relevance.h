// Relevance finds the rows of the rules' tables that some questions can depend on. A question about the
// events of one key needs just the rows that a watch would read to refresh that key; see watch/README.md. It
// throws server errors.
#pragma once

#include <span>

#include "rules/catalog/catalog.h"
#include "rules/run/kept_plans.h"

namespace acer {

struct Relevance {
    // The questions are analysed, and are left as they are.
    static Relevance Of(const RuleSet& rules, std::span<const Query* const> questions);

    TableConditions conditions;
    // Whether the events just beside the wanted ones can come out wrong, and so raise an error that no world
    // has.
    bool has_edges = false;
};

}  // namespace acer
