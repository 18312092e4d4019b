// The events that some changes can reach, and the rows that are needed to infer those events. Its methods
// throw server errors.
#pragma once

#include <optional>

#include "rules/runner.h"
#include "watch/locality.h"
#include "watch/value_set.h"

namespace acer {

class Region {
public:
    // `sampling` is that of the stored events.
    Region(const Locality& locality, Sampling sampling);

    // `columns` are the source's ColumnsOf(), in the changed rows.
    void Add(Oid source, std::span<ValueSet> columns);
    void AddEverything() {
        is_empty_ = false;
        is_everything_ = true;
    }

    bool is_empty() const { return is_empty_; }
    bool is_everything() const;

    // These are on entry 1, and not for everything. The events' condition may cover more than was added, so
    // it comes first, and the sources' are made to match. It is null if the region turns out
    // to be everything after all.
    struct Conditions {
        Expr* on_events;
        TableConditions on_sources;
    };
    Conditions MakeConditions(const RuleSet& rules);
    // Whether an inference under those conditions ran the rules as one of the whole would.
    bool Suffices(const InferenceSummary& inference) const;

private:
    void AddChanged(ValueSet& values, const Tie& tie, std::span<ValueSet> columns);

    const Locality& locality_;
    Sampling sampling_;
    bool is_empty_ = true;
    bool is_everything_ = false;
    std::vector<ValueSet> values_;  // by dimension: what its ties are to
    std::optional<ValueSet> ids_;   // of the changed rows, if a dimension has a lookup
};

}  // namespace acer
