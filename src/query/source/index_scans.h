// The index scans of one execution of a clause, read one after another.
//
// Each table has a scan with both phases for the times that are its alone, and one with just the first for
// the times at which it meets another (overlap.h).
#pragma once

#include <memory>
#include <vector>

#include "query/source/index_choice.h"

namespace acer {

class IndexScans {
public:
    // With `other_rows`, a table without an index has given rows, whose times might be any.
    // `times` are all that is wanted of a sole table whose index has the clause's order.
    IndexScans(const IndexChoice& choice, bool other_rows, std::optional<Intervals> times = std::nullopt);
    void Close();

    // False at the end.
    bool Next(Candidate* candidate);
    // Of the last candidate: its place in the choice's tables, ...
    int table() const { return scans_[current_].table; }
    // ... and whether it came in order of time, or else with an exact position.
    bool by_time() const { return scans_[current_].by_time; }
    // How often the scan that gave it has visited the table.
    int64_t heap_fetches() const { return scans_[current_].scan->statistics().heap_fetches; }

    // Complete after Close().
    const CandidateStatistics& statistics() const { return statistics_; }

private:
    struct Scan {
        int table;
        bool by_time;
        std::unique_ptr<CandidateScan> scan;  // if null, the first phase is opened when its turn comes
        std::optional<Intervals> times;       // for that
    };

    void OpenSoleTable(std::optional<Intervals> times);
    void OpenWithWindow();
    void CloseScan(Scan& scan);

    const IndexChoice& choice_;
    std::vector<Scan> scans_;
    size_t current_ = 0;
    CandidateStatistics statistics_;
};

}  // namespace acer
