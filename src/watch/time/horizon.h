// A watch's horizon: the time before which its sources' rows may be gone. An event that such rows could
// affect is final, and a refresh leaves it as it is. A type with several unrelated times can have one horizon
// for each. Everything here throws server errors.
#pragma once

#include "watch/changes/region.h"
#include "watch/storage/store.h"

namespace acer {

// The horizon that lies at a point of the source column that `dependency`, one of the dimension's, names.
StoredHorizon HorizonAt(const Locality& locality, const Dimension& dimension,
                        const ColumnDependency& dependency, double point);

// How far below an event's value of the dimension the rows that can affect it may lie. `at` is near that
// value, and `column_type` is the type of the rows' times.
double ReachBack(const Dimension& dimension, Oid column_type, double at);

class Horizons {
public:
    explicit Horizons(const Locality& locality);

    // Whether all the region's events are final.
    bool Cover(Region& region) const;
    // A condition on entry 1 that leaves out the events whose attributes show them to be final. Null if there
    // are none.
    Expr* OpenEvents() const;
    // The events whose date is less than this are final too. See event_dates.h.
    double least_open_date() const { return least_open_date_; }
    // Whether a refresh must date the events, for this horizon or for a later one.
    bool need_dates() const { return !locality_.datings.empty() || std::isfinite(least_open_date_); }

private:
    struct Limit {
        AttrNumber attribute;
        std::optional<size_t> dimension;  // the attribute's, if it still has one
        double final_before;
    };

    void Add(const StoredHorizon& stored);

    const Locality& locality_;
    std::vector<Limit> limits_;
    double least_open_date_ = -INFINITY;
};

}  // namespace acer
