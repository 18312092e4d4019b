// The events that some changes can reach, and the rows that are needed to infer those events. Its methods
// throw server errors.
#pragma once

#include "rules/runner.h"
#include "watch/locality.h"
#include "watch/value_set.h"

namespace acer {

class Region {
public:
    // Under sampling, a change to one alternative of an event moves the draws of the others.
    Region(const Locality& locality, bool is_sampled);

    // `columns` are the source's ColumnsOf(), in the changed rows.
    void Add(Oid source, std::span<ValueSet> columns);
    void AddEverything() {
        is_empty_ = false;
        is_everything_ = true;
    }

    bool is_empty() const { return is_empty_; }
    bool is_everything() const;

    // These are on entry 1, and not for everything. The events' condition may cover more than was added, so
    // it comes first, and the sources' are made to match.
    struct Conditions {
        Expr* on_events;
        TableConditions on_sources;
    };
    Conditions MakeConditions();

private:
    const Locality& locality_;
    bool is_sampled_;
    bool is_empty_ = true;
    bool is_everything_ = false;
    std::vector<ValueSet> values_;  // by dimension
};

}  // namespace acer
