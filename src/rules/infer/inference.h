// The entry points of inference: the events of a type, and checks of rules. questions/ has the rest.
// Everything here throws server errors, reads by the active snapshot with the current user's rights, and
// writes nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "inference/circuit/interval.h"
#include "rules/ground/derived_events.h"
#include "rules/infer/inference_options.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace acer {

struct InferenceSummary {
    bool sampled = false;  // some event was sampled, or may have been missed by sampling
    // Set if the amount of data decided how some rule ran: it did so separately for each value of these
    // attributes. Otherwise an event's answer depends only on the options and on the events behind it.
    std::optional<std::vector<AttrNumber>> chosen_by;
    bool has_spellings = false;  // see spellings.h
};

// Throws unless rules produce the relation, and the current user may read it.
void CheckEventType(const RuleSet& rules, Oid type);

// Calls `emit`, outside pg::Call(), with each possible event as a row of the type's table, in order
// of their attributes.
InferenceSummary InferType(const RuleSet& rules, Oid type, const InferenceOptions& options,
                           const std::function<void(TupleTableSlot*)>& emit);

// The last step of that, with an estimate for each event.
void EmitEvents(DerivedEvents& derived, std::span<const Estimate> estimates,
                const std::function<void(TupleTableSlot*)>& emit);

// Runs a rewritten query as if every possible event had occurred. The query is scribbled on.
void RunOnPossibleEvents(const RuleSet& rules, Query* query, const InferenceOptions& options,
                         const char* subject, const RuleRunner::Consumer& consume);

// Plans the rule without running it, and throws if it could never run: for one, if it reads the
// probability of a materialized type.
void CheckRule(const RuleSet& rules, const Rule& rule);

// What keeps the rule from being grounded, as in "a window function"; null if nothing does.
// It needs no rights on what the rule reads.
const char* WhyWorldByWorld(const RuleSet& rules, const Rule& rule);

}  // namespace acer
