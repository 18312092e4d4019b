// A watch's horizon: the time before which its sources' rows may be gone. An event that such rows could
// affect is final. A refresh leaves it out of what it infers and of what it reads from the type's table, so
// it stays as it is. A type with several unrelated times can have one for each. Everything here throws server
// errors.
#pragma once

#include "watch/region.h"
#include "watch/store.h"

namespace acer {

// The horizon that lies at a point of a source's column, to which the dimension is tied.
StoredHorizon HorizonAt(const Locality& locality, const Dimension& dimension, const Tie& tie, double point);

class Horizon {
public:
    Horizon(const Locality& locality, const StoredHorizon* stored);

    // If the events have only an id, each change must be shown to this, even in a recompute: an id whose row
    // is gone may have been dropped with the old rows, or deleted as a correction.
    bool needs_changes() const { return deleted_ids_.has_value(); }
    void Note(Oid source, std::span<ValueSet> columns);

    // Whether all the region's events are final.
    bool Covers(Region& region) const;
    // A condition on entry 1 for the events that are not final, among those whose rows meet the conditions,
    // which may be null. Null if none is final.
    Expr* OpenEvents(const RuleSet& rules, const TableConditions* conditions);

private:
    Expr* OpenIds(const RuleSet& rules, const TableConditions* conditions);

    const Locality& locality_;
    AttrNumber attribute_ = InvalidAttrNumber;
    const Dimension* dimension_ = nullptr;  // the attribute's, if it still has one
    double final_before_ = 0;
    std::optional<ValueSet> deleted_ids_;
};

}  // namespace acer
