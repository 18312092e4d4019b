// A watch's Definition is all that a refresh reads from the catalogs and the rules. Reading it takes as long
// as a small refresh, and it seldom changes. So a backend caches it for each watch that it has refreshed,
// until the catalogs change in a way that may concern it: see pg/runtime/freshness.h.
#pragma once

#include <memory>

#include "watch/changes/inputs.h"
#include "watch/storage/store.h"

namespace acer {

struct Definition {
    // The current definition, with all of its relations locked. It plans as the type's owner, who must be the
    // current user, and throws server errors.
    static std::shared_ptr<const Definition> Of(const Watch& watch);
    // Whether this backend has the type's definition cached, and not invalidated. Throws server errors.
    static bool IsCached(Oid type);

    explicit Definition(Oid type);
    Definition(const Definition&) = delete;

    const RuleSet rules;
    const Locality locality;
    const Inputs inputs;
    const uint64_t plan_owner;  // for a PlanFamily
};

}  // namespace acer
