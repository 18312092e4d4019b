// Partition presents the current partition to the matchers: row numbers, and for each row a mask of the
// variables that may take it. A subclass holds the values, and loads more rows when a matcher needs them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <span>

#include "base/pager.h"
#include "pattern/match/match.h"

namespace acer {

// Single-row terms are tested as a row is loaded, for the first kMaskBits variables, one bit each.
inline constexpr int kMaskBits = 64;

class Partition {
public:
    // Each row comes with a bit for each `single_row` variable, and is a candidate for all other variables.
    // Seek() and Candidate() skip the rows whose bit is clear only for the variables that are also `listed`.
    Partition(Pager& pager, uint64_t single_row, uint64_t listed);
    virtual ~Partition() = default;

    Row begin() const { return begin_; }
    Row loaded() const { return masks_.size(); }
    // Whether the partition goes on as far as `row`.
    bool Has(Row row) { return row < loaded() || LoadThrough(row); }

    uint64_t Mask(Row row) const {
        ACER_ASSERT(row >= first_kept_ && row < loaded());
        return masks_[row] | ~single_row_;
    }
    bool Allows(Row row, VariableId variable) const {
        return variable >= kMaskBits || (Mask(row) >> variable & 1) != 0;
    }

    // These two look at each of the loaded rows in [from, until), and give `until` if they find none. The
    // first wants one of some variables' bits.
    Row FirstAllowing(uint64_t variables, Row from, Row until) const {
        ACER_ASSERT(from >= first_kept_ && until <= loaded());
        return (variables & ~single_row_) != 0
                   ? std::min(from, until)
                   : masks_.Find(from, until, [=](uint64_t mask) { return (mask & variables) != 0; });
    }
    Row FirstRefusing(VariableId variable, Row from, Row until) const {
        ACER_ASSERT(from >= first_kept_ && until <= loaded());
        return variable >= kMaskBits || (single_row_ >> variable & 1) == 0
                   ? until
                   : masks_.Find(from, until, [=](uint64_t mask) { return (mask >> variable & 1) == 0; });
    }

    // A variable's candidates are the rows that it may take, and have ascending indexes. Seek() gives the
    // index of the first candidate from `row` on. `row` must be at most loaded().
    int64_t Seek(VariableId variable, Row row);
    // The candidate with this index, or kNoRow if that does not come before `end`.
    Row Candidate(VariableId variable, int64_t index, Row end);
    // Whether each of the variables has a candidate in [from, end).
    bool HasCandidates(std::span<const VariableId> variables, Row from, Row end) {
        return std::ranges::all_of(variables, [&](VariableId variable) {
            return Candidate(variable, Seek(variable, from), end) != kNoRow;
        });
    }
    int64_t FirstKeptCandidate(VariableId variable) const {
        return IsListed(variable) ? lists_[variable].first_kept : first_kept_;
    }

    // The first row past the window that `first` opens; kNoRow if there is no window.
    virtual Row WindowEnd(Row first) = 0;
    // The first row of the window that `last` closes, or `first` if that is earlier.
    virtual Row WindowBegin(Row last, Row first) = 0;
    // No match will start before `start`, which the partition has.
    void Release(Row start) {
        if (start >= next_release_) {
            next_release_ = start + kRowsBetweenReleases;
            ReleaseBefore(start);
        }
    }

protected:
    virtual void ReleaseBefore(Row start) = 0;
    // Adds at least one row, or returns false at the end of the partition.
    virtual bool LoadMore() = 0;

    void StartPartition();
    void AddRow(uint64_t mask) { masks_.Append(mask); }
    template <typename MaskOf>
    void AddRows(size_t count, MaskOf mask_of) {
        masks_.Append(count, mask_of);
    }
    void DiscardBefore(Row row);
    Row first_kept() const { return first_kept_; }

private:
    static constexpr Row kRowsBetweenReleases = 64;

    // Most searches end within a few rows, so a list is brought up to date only when it is used.
    struct CandidateList {
        explicit CandidateList(Pager& pager) : rows(pager) {}
        PagedVector<Row> rows;
        Row listed_until = 0;
        int64_t first_kept = 0;
        int64_t last_sought = 0;
    };

    bool IsListed(VariableId variable) const {
        return variable < kMaskBits && (listed_ >> variable & 1) != 0;
    }
    bool LoadThrough(Row row);
    void Update(VariableId variable);

    uint64_t single_row_;
    uint64_t listed_;
    PagedVector<uint64_t> masks_;
    std::deque<CandidateList> lists_;
    bool has_listed_rows_ = false;  // that are not yet discarded
    Row begin_ = 0;
    Row first_kept_ = 0;
    Row next_release_ = 0;
};

}  // namespace acer
