// PresentRows keeps the lists of uncertain rows that the scenarios of PossibleRuns suppose to be present.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "inference/circuit/grounding.h"
#include "pattern/match/partition.h"

namespace acer {

class PresentRows {
public:
    // Rows in order, between which no other is present. Lists share their beginnings.
    using List = int64_t;
    static constexpr List kEmpty = -1;

    struct Facts {
        Literal present;
        bool alternatives_follow = false;
        // If this is the last alternative of an event that always occurs: the row of its first.
        Row closes_from = -1;
    };
    // The last present rows before some row: as many as are needed, or else all that there are.
    struct Tail {
        List rows;
        Literal condition;
    };

    PresentRows(GroundingPart& part, int64_t tail_length)
        : part_(part), circuit_(part.grounding().circuit), tail_length_(tail_length) {}

    // Loads the whole partition.
    void Start(Partition& partition, const std::function<Literal(Row)>& condition_of);
    const Facts& operator[](Row row) const { return facts_[row - begin_]; }
    Row end() const { return begin_ + std::ssize(facts_); }

    // Every possible Tail before `row`, which must not decrease between calls. Invalidates all earlier Lists.
    std::span<const Tail> TailsBefore(Row row);

    List Append(List list, Row row);
    Row Last(List list) const { return list == kEmpty ? -1 : links_[list].row; }
    List WithoutLast(List list, int64_t rows = 1) const;
    // Appends the list's last `count` rows, from the end.
    void Describe(List list, int64_t count, Vector<uint64_t>& words) const;
    // Whether the row cannot be present along with the list's.
    bool Excludes(List list, Row row) const;
    // The row `shift` places from one of the list's, or kNoRow.
    Row Shift(List list, Row row, int64_t shift) const;

private:
    struct Link {
        List before;
        Row row;
    };

    void ExtendTails(Row row);

    GroundingPart& part_;
    Circuit& circuit_;
    int64_t tail_length_;
    Row begin_ = 0;
    Vector<Facts> facts_;
    Vector<Link> links_;
    size_t tail_links_ = 0;  // the first links are the tails'
    Vector<Tail> tails_;
    Row tails_before_ = 0;
};

}  // namespace acer
