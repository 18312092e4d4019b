// IndexScans opens the index scans for one execution of a clause, and reads them one after another.
//
// Each table has a scan with both filtering phases for the times at which only it has candidates, and a scan
// with just the first phase for the times at which it overlaps another table (overlap.h). That one reads only
// the windows around the events, in any table, of a rare variable that every match has.
#pragma once

#include <memory>
#include <vector>

#include "query/source/source_indexes.h"

namespace acer {

class IndexScans {
public:
    // `other_rows` says that a table without an index has given rows, which may have any time. `times` limits
    // the scan, if there is only one table and its index has the clause's order.
    IndexScans(const SourceIndexes& indexes, bool other_rows, std::optional<Intervals> times = std::nullopt);
    void Close();

    // False at the end.
    bool Next(Candidate* candidate);
    // Of the last candidate: its place in SourceIndexes::tables(), ...
    int table() const { return scans_[current_].table; }
    // ... and whether it came in order of time, or else with an exact position.
    bool by_time() const { return scans_[current_].by_time; }
    // How often the scan that gave it has visited the table.
    int64_t heap_fetches() const { return scans_[current_].scan->heap_fetches(); }

    // Complete after Close().
    const CandidateStatistics& statistics() const { return statistics_; }

private:
    struct Scan {
        int table;
        bool by_time;
        std::unique_ptr<CandidateScan> scan;  // if null, the first phase is opened when its turn comes
        std::optional<Intervals> times;       // what that first phase reads
    };

    void OpenSoleTable(std::optional<Intervals> times);
    void OpenWithWindow();
    void FindRegion();
    void CloseScan(Scan& scan);

    const SourceIndexes& indexes_;
    std::optional<Intervals> region_;  // of those windows
    std::vector<Scan> scans_;
    size_t current_ = 0;
    CandidateStatistics statistics_;
};

}  // namespace acer
