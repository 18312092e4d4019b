// A Region is the part of a type that a refresh infers again: for each Dimension, the values of the events
// that some changes can affect. It makes the quals that select those events, and the source rows that are
// needed to infer them. Its methods throw server errors.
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

    // `columns` holds the values that the changed rows had in the source's Locality::ColumnsOf().
    void Add(Oid source, std::span<ValueSet> columns);
    // For a wait that has fallen due. `marks` holds the noted values of its Locality::MarksOf().
    void AddDue(int wait, std::span<ValueSet> marks);
    // `event` is a row of the type's table, deformed.
    void AddEvent(const TupleTableSlot* event);
    void AddEverything();

    bool is_empty() const { return is_empty_; }
    bool is_everything() const;

    // Quals on range table entry 1. `on_events` may cover more than was added, so it is made first, and
    // `on_sources` is made to match. `on_events` is null if the region is, or turns out to be, everything.
    struct Conditions {
        Expr* on_events;
        TableConditions on_sources;
    };
    enum class Fit : uint8_t { kCheapest, kTightest };
    Conditions MakeConditions(const RuleSet& rules, Fit fit = Fit::kCheapest);
    // Quals that select the rows near the changes, even where a lookup finds no id, and so no event.
    TableConditions ConditionsForClock(const RuleSet& rules);
    // Call after ConditionsForClock(). Returns a qual on a pattern's source for the rows that come out right
    // under those conditions, since a view may give wrong rows at their edge. Null means all rows.
    Expr* ConditionOnWait(int number, const Wait& wait);
    // Whether an inference under those conditions ran the rules as one of the whole would.
    bool Suffices(const InferenceSummary& inference) const;

    // Makes attribute() hold all that was added, also for a dimension that has a lookup.
    void LookUpIds(const RuleSet& rules);
    // The values of a dimension's attribute.
    ValueSet& attribute(size_t dimension);

    void AppendTo(std::string& bytes);
    // Reads what AppendTo() wrote for a region of the same locality.
    void Read(std::string_view bytes);

private:
    void NarrowSources(const RuleSet& rules, size_t i, TableConditions& conditions);
    void AddChanged(ValueSet& values, const ColumnDependency& dependency, std::span<ValueSet> columns);

    const Locality* locality_;
    Sampling sampling_;
    bool is_empty_ = true;
    std::vector<ValueSet> values_;  // by dimension: of its attribute, or of its lookup's `via`
    std::optional<ValueSet> ids_;   // of the changed rows, if a dimension has a lookup
};

}  // namespace acer
