// CellQuals tests terms that are no predicates on keys, such as `close >= open * 1.002`, on a batch of the
// index's cells. It takes only FastQuals, which raise no error, so the rows need not be visible.
#pragma once

#include "cluster/encoding/event_batch.h"
#include "expr/fast_qual.h"
#include "index/storage/columns.h"

namespace acer {

// A numeric's cell as a packed FixedPoint.
inline Datum PackDecimal(const Cell& cell) {
    const std::optional<int64_t> digits = ScaleDecimal(cell.key, cell.tag);
    return digits ? FixedPoint{*digits, cell.tag}.Pack() : FixedPoint::kUnfit;
}

class CellQuals {
public:
    CellQuals(Relation index, const IndexColumns& columns) : index_(index), columns_(columns) {}

    // Takes on all these terms of the variable, or none. The index has their columns. May raise a server
    // error.
    void Add(int variable, List* terms);

    // `variables` has a mask for each row of `cells`. This clears the bits whose terms fail, and returns the
    // variables that it could decide for every row.
    uint64_t Test(const EventBatch& cells, std::span<uint64_t> variables);

private:
    struct Qual {
        uint64_t variable;         // its bit
        std::vector<int> columns;  // by input
        FastQual test;
    };

    bool Gather(const EventBatch::Column& cells, Oid type, int64_t* values);

    Relation index_;
    const IndexColumns& columns_;
    std::vector<Qual> quals_;

    // For one qual, the rows of its variable:
    RawVector<uint32_t> rows_;
    RawVector<uint8_t> passes_;
    RawVector<int64_t> values_;
};

}  // namespace acer
