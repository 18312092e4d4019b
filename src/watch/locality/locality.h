// How far a change to a table can reach among a type's events, by the rules behind the type.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "rules/infer/inference.h"
#include "watch/locality/column_dependencies.h"
#include "watch/locality/sampling.h"

namespace acer {

// An attribute of the type, and the ties that hold for it.
struct Dimension {
    AttrNumber attribute;
    Oid type;  // no domain
    std::map<Oid, ColumnDependency> dependencies;
    Lookup lookup;  // if it has a table, the ties are to its `via`
    std::map<int, ColumnDependency> wait_dependencies = {};
    bool combines_rows = false;  // by its value, as a key or a window does

    bool has_window() const;
    // A number without a window may as well be a key.
    bool is_surely_time() const;
};

// The attributes that are copied from rows of one source, and so lead to the times of those rows.
struct Dating {
    Oid table;
    AttrNumber time;
    Oid time_type;               // no domain
    std::vector<Dimension> ids;  // each has a lookup by that time
};

// What lasts of a Wait.
struct RuleWait {
    const Rule* rule;
    int place;  // among the rule's
    bool is_window;
    bool has_moving_side;
    bool is_local;
    Oid type;
    uint64_t identity;  // the same while it goes by the same times, even in a rule that was replaced
};

struct Locality {
    // Locks what the rules read. It plans as the current user, and throws server errors.
    // For a horizon, a pattern's window counts even under AFTER MATCH SKIP PAST LAST ROW. Only a run of
    // matches that never pauses can carry the loss of old rows any further, while without a horizon all old
    // events go.
    enum class Purpose : uint8_t { kRefresh, kHorizon };
    static Locality Of(const RuleSet& rules, Oid type, Purpose purpose = Purpose::kRefresh);

    // The columns of a source that some dimension is tied to, in order.
    std::vector<AttrNumber> ColumnsOf(Oid source) const;
    // The same for a wait's marks.
    std::vector<AttrNumber> MarksOf(int wait) const;
    Sampling SamplingOf(const InferenceSummary& inference) const;
    // Null if a change to the source reaches only so far.
    const char* WhyRecompute(Oid source, Sampling sampling) const;
    // For acer.rules. The obstacle may be another than its own.
    std::string Describe(const std::string& found_obstacle, Sampling sampling) const;

    Oid type;
    Purpose purpose;
    std::vector<Oid> locked = {};          // by Of(), in that order
    std::set<Oid> sources = {};            // the relations that hold the rows, and that no rule produces
    std::set<Oid> with_alternatives = {};  // those behind a declaration that has an id column
    std::vector<Dimension> dimensions = {};
    std::vector<Dating> datings = {};  // if no attribute says when an event happened
    std::vector<RuleWait> waits = {};
    std::map<Oid, std::string> why_untied = {};
    std::string obstacle = {};  // if not empty, why the events can change while the sources do not
    uint64_t definition = 0;    // a hash of all else that the events depend on
};

}  // namespace acer
