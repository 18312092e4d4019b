// The events that some changes can reach, and the rows that are needed to infer those events. Its methods
// throw server errors.
#pragma once

#include <optional>

#include "rules/run/runner.h"
#include "watch/changes/value_set.h"
#include "watch/locality/locality.h"
#include "watch/locality/wait.h"

namespace acer {

class Region {
public:
    // `sampling` is that of the stored events.
    Region(const Locality& locality, Sampling sampling);

    // `columns` are the source's ColumnsOf(), in the changed rows.
    void Add(Oid source, std::span<ValueSet> columns);
    // `marks` are the wait's MarksOf().
    void AddDue(int wait, std::span<ValueSet> marks);
    // It is a row of the type's table, deformed.
    void AddEvent(const TupleTableSlot* event);
    void AddEverything();

    bool is_empty() const { return is_empty_; }
    bool is_everything() const;

    // These are on entry 1, and not for everything. The events' condition may cover more than was added, so
    // it comes first, and the sources' are made to match. It is null if the region turns out
    // to be everything after all.
    struct Conditions {
        Expr* on_events;
        TableConditions on_sources;
    };
    enum class Fit : uint8_t { kCheapest, kTightest };
    Conditions MakeConditions(const RuleSet& rules, Fit fit = Fit::kCheapest);
    // They let the rows near the changes through, even where no id is near to make an event of them.
    TableConditions ConditionsForClock(const RuleSet& rules);
    // After that, for a pattern's wait: a condition on its source for the rows that come out right under
    // those conditions. A view may give wrong ones at their edge. Null for all rows.
    Expr* ConditionOnWait(int number, const Wait& wait);
    // Whether an inference under those conditions ran the rules as one of the whole would.
    bool Suffices(const InferenceSummary& inference) const;

    // Makes attribute() hold all that was added, also for a dimension that has a lookup.
    void LookUpIds(const RuleSet& rules);
    // The values of a dimension's attribute.
    ValueSet& attribute(size_t dimension);

    void AppendTo(std::string& bytes);
    // Takes the values that a region of the same locality put there.
    void Read(std::string_view bytes);

private:
    void NarrowSources(const RuleSet& rules, size_t i, TableConditions& conditions);
    void AddChanged(ValueSet& values, const ColumnDependency& dependency, std::span<ValueSet> columns);

    const Locality* locality_;
    Sampling sampling_;
    bool is_empty_ = true;
    std::vector<ValueSet> values_;  // by dimension: what its ties are to
    std::optional<ValueSet> ids_;   // of the changed rows, if a dimension has a lookup
};

}  // namespace acer
