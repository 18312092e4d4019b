// Two-phase filtering: reads from an acer index the visible rows that could take part in a match.
//
// A "candidate match" is any set of rows that meet `required` and lie within `window` of each other. The scan
// returns every candidate row of its partition from the time of a candidate match's earliest row to that of
// its latest, optional variables included, and may return others. It drops stretches of time, never single
// rows.
#pragma once

#include <memory>

#include "index/scan/candidate_query.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace acer {

// The times that a scan covers, as keys. Keys are comparable across all indexes on one type of time.
struct TimeSpread {
    KeyInterval held;     // spans the candidates' times
    KeyInterval reached;  // `held`, widened by the window on each side
};

class CandidateScan {
public:
    // On the terms of IndexReader. FilterOrder() reads the buffer too.
    static std::unique_ptr<CandidateScan> Open(Relation table, Relation index, Snapshot snapshot,
                                               PlanState* parent, CandidateQuery query);
    virtual ~CandidateScan() = default;

    virtual std::vector<int> FilterOrder() = 0;
    // How many events the summaries expect a wanted or required variable to have.
    virtual double ExpectedEvents(int variable) const = 0;
    // The times within the window of such a variable's events, visible or not. Call it before Next().
    virtual Intervals TimesNear(int variable) = 0;
    // Whether all wanted rows, whatever the window, have a time, and one that never decreases in
    // physical order. Call it before Next().
    virtual bool TimeFollowsPhysicalOrder() = 0;
    // None if no candidate has a time. The query must have a window.
    virtual std::optional<TimeSpread> Spread() = 0;
    // Makes Next() skip the rows of these times, which still count toward candidate matches.
    virtual void LeaveOut(Intervals times) = 0;

    // Returns rows in order of time, and rows that tie in physical order. False at the end.
    virtual bool Next(Candidate* candidate) = 0;
    // Once Next() has been called.
    virtual int64_t heap_fetches() = 0;
    virtual CandidateStatistics Statistics() const = 0;
    // Releases pins and slots. Not needed after an error.
    virtual void Close() = 0;
};

}  // namespace acer
