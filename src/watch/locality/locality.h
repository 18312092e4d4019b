// The locality of an event type: which of its events a changed row of a source can affect, as worked out from
// the rules behind the type. A refresh uses it to infer only those events.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "rules/infer/inference.h"
#include "watch/locality/column_dependencies.h"
#include "watch/locality/sampling.h"

namespace acer {

// An attribute of the type by which a region can be bounded, with its dependencies on each source and wait.
struct Dimension {
    AttrNumber attribute;
    Oid type;  // no domain
    std::map<Oid, ColumnDependency> dependencies;
    Lookup lookup;  // if it has a table, the dependencies are relative to its `via`
    std::map<int, ColumnDependency> wait_dependencies = {};
    bool combines_rows = false;  // whether the rules group or join rows by its value

    bool has_window() const;
};

// How to date an event that has no time: by the rows of one source whose ids it copies. See event_dates.h.
struct Dating {
    Oid table;
    AttrNumber time;
    Oid time_type;               // no domain
    std::vector<Dimension> ids;  // each has a lookup by that time
};

// The facts about a Wait that are kept after its query tree has been freed.
struct RuleWait {
    const Rule* rule;
    int place;  // among the rule's waits
    bool is_window;
    bool has_moving_side;
    bool is_local;
    Oid type;
    uint64_t identity;  // see IdentityOf(); it can survive the replacement of the rule
};

struct Locality {
    // For kHorizon, a pattern's window bounds its matches even under AFTER MATCH SKIP PAST LAST ROW. The loss
    // of old rows can then spread further only along an unbroken run of matches, whereas without a horizon
    // all the old events would be retracted.
    // For kOneSidedHorizon, rows that are bounded only from below count too, as by p.ts >= o.ts. Such
    // dimensions say which events old rows can affect, but nothing of later rows. There are no datings.
    enum class Purpose : uint8_t { kRefresh, kHorizon, kOneSidedHorizon };
    // Locks what the rules read. It plans as the current user, and throws server errors.
    static Locality Of(const RuleSet& rules, Oid type, Purpose purpose = Purpose::kRefresh);

    // The columns of a source that the dimensions depend on, in order. The triggers note their values.
    std::vector<AttrNumber> ColumnsOf(Oid source) const;
    // The same for a wait's marks.
    std::vector<AttrNumber> MarksOf(int wait) const;
    Sampling SamplingOf(const InferenceSummary& inference) const;
    // Why a change to the source forces a recompute; null if it affects only a bounded region.
    const char* WhyRecompute(Oid source, Sampling sampling) const;
    // How the type is refreshed, for acer.rules. `found_obstacle` may come from Inputs instead of `obstacle`.
    std::string Describe(const std::string& found_obstacle, Sampling sampling) const;

    Oid type;
    Purpose purpose;
    std::vector<Oid> locked = {};          // by Of(), in that order
    std::set<Oid> sources = {};            // the relations that hold the rows, and that no rule produces
    std::set<Oid> with_alternatives = {};  // the sources behind a declaration that has an id column
    std::vector<Dimension> dimensions = {};
    std::vector<Dating> datings = {};  // if no attribute says when an event happened
    std::vector<RuleWait> waits = {};
    std::map<Oid, std::string> why_unbounded = {};
    std::string obstacle = {};  // if not empty, why the events can change while the sources do not
    uint64_t definition = 0;    // a hash of all else that the events depend on
};

}  // namespace acer
