// RowLayout defines the tuples in which a clause's rows are sorted and handed to the matcher, and builds them
// from the rows of an index or of the source's own plan.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "expr/sort_order.h"
#include "query/analysis/analysis.h"
#include "query/source/index_choice.h"

namespace acer {

// Apart from the accessors, the methods may raise a server error.
class RowLayout {
public:
    // A row begins with these. Its keys and stored columns follow, those of fixed width first, since a
    // sort finds a column quickly only if no column before it varies in width.
    enum Header : uint8_t { kPosition, kMask, kChild, kHeaderColumns };

    // `stored` are the row store's expressions. Throws server errors.
    RowLayout(const PlannedClause& planned, const Analysis& analysis, List* stored, PlanState* parent);

    IndexChoice& index() { return index_; }
    const IndexChoice& index() const { return index_; }
    TupleDesc shape() const { return shape_; }
    // By partition, then by ORDER BY, then physically.
    const SortOrder& order() const { return order_; }
    // Where each of the row store's columns stands in a row.
    const std::vector<int>& stored_columns() const { return stored_columns_; }

    // `table` is a place in the index choice's tables.
    void FromIndex(int table, const Candidate& candidate, int64_t position, TupleTableSlot* row) const;
    // Returns false, and makes no row, if none of Analysis::candidate_variables can take the input.
    bool FromPlan(TupleTableSlot* input, int64_t arrival, TupleTableSlot* row) const;

private:
    struct Field {
        AttrNumber column;  // of the input, if `state` is null
        ExprState* state;
    };

    static List* Arrange(const Analysis& analysis, List* stored);
    void AddOrder();
    void PrepareForPlans(PlanState* parent);
    static Expr* OnPlan(const void* expression);
    static Field MakeField(Expr* value, PlanState* parent);
    void SetInput(TupleTableSlot* input) const;
    NullableDatum Evaluate(const Field& field) const;
    void Fill(const std::vector<Field>& fields, uint64_t mask, int child, int64_t position,
              TupleTableSlot* row) const;

    const Analysis& analysis_;
    List* expressions_;  // those after the header
    IndexChoice index_;
    TupleDesc shape_ = nullptr;
    SortOrder order_;
    std::vector<int> stored_columns_;
    std::vector<std::vector<Field>> table_fields_;  // for each table with an index
    ExprContext* context_ = nullptr;
    // Only for the rows of a plan:
    std::vector<Field> plan_fields_;
    std::vector<ExprState*> conditions_;  // by variable
    std::optional<uint64_t> candidate_mask_;
    std::optional<Field> child_table_;
    std::optional<Field> ctid_;
    std::vector<std::pair<Oid, int>> child_places_;  // sorted
};

}  // namespace acer
