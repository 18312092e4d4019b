// Keeps the rules from deriving an event from rows so near the horizon that the dropped rows could have
// spoken against it. An event that has a time needs none of this, since its time shows it to be final. One
// that has only a key may have both old and new derivations, and only the new ones may raise it.
//
// The rules get a condition on the time of the row that supplies the event's id; see event_dates.h.
// Everything here throws server errors.
#pragma once

#include "watch/locality/locality.h"

namespace acer {

class OpenDerivations {
public:
    // `horizon` is Horizons::least_open_date().
    OpenDerivations(const RuleSet& rules, const Locality& locality, double horizon);

    // For InferenceOptions::edit.
    void Restrict(const Rule& rule, Query* statement) const;
    // False if some rule has a form that cannot be restricted.
    bool is_complete() const { return is_complete_; }

private:
    // The rule's output that holds the id, and the least time of a row that may supply it.
    struct Restriction {
        const Dating* dating;
        const Dimension* id;
        AttrNumber attribute;
        double least_time;
    };
    class Editor;

    bool Plan(const Rule& rule, const Restriction& restriction);
    int OutputOf(const Rule& rule, AttrNumber attribute) const;
    int CountReads(Oid type) const;

    const RuleSet& rules_;
    std::vector<const Rule*> behind_;
    std::map<const Rule*, Query*> statements_;  // rewritten
    std::map<const Rule*, Restriction> restrictions_;
    bool is_complete_ = true;
};

}  // namespace acer
