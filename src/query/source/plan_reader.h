// PlanReader turns the rows of one plan into the clause's: it tests them for the variables, and finds their
// positions. It lasts for the whole query. Apart from the constructor, every method may raise a server error.
#pragma once

#include <optional>

#include "expr/column_test.h"
#include "query/analysis/planned_clause.h"
#include "query/rows/root_positions.h"
#include "query/rows/row_layout.h"

namespace acer {

class PlanReader {
public:
    struct Context {
        const PlannedClause& planned;
        const Analysis& analysis;
        const RowLayout& layout;
        RootPositions& roots;
        PlanState* parent;
    };

    // `subplan` is null for a child of the node. Throws server errors.
    PlanReader(const Context& context, const PlannedScan& scan, PlanState* plan, const SubPlanState* subplan);

    const PlannedScan& scan() const { return scan_; }
    PlanState* plan() const { return plan_; }
    // Starts a SubPlan again, with these values of its parameters.
    void Restart(const NullableDatum* parameters) const;
    // The next row that a variable may need, or null. It is good until the next call.
    TupleTableSlot* Next();
    // Over all executions, with the rows that no variable needed.
    int64_t rows_read() const { return rows_read_; }

private:
    struct Condition {
        uint64_t variables;  // those whose terms it has
        std::span<ColumnTest> column_tests;
        ExprState* other_terms;
    };

    static Condition MakeCondition(uint64_t variables, const List* terms, PlanState* parent);
    void PrepareConditions(const Analysis& analysis, PlanState* parent);
    void PreparePositions(const Context& context);
    TupleTableSlot* BuildAtScan(uint64_t mask);
    TupleTableSlot* BuildAtColumns(uint64_t mask) const;

    const PlannedScan& scan_;
    PlanState* plan_;
    const SubPlanState* subplan_;
    RootPositions& roots_;
    RowBuilder builder_;
    std::vector<Condition> conditions_;
    uint64_t sure_variables_ = 0;  // every row is theirs
    std::optional<uint64_t> candidate_variables_;
    int64_t rows_read_ = 0;

    // Sorted pairs of a scan's plan_node_id, or else of a table's OID, and its place.
    std::vector<std::pair<uint32_t, int>> places_;
    const ScanState* latest_scan_ = nullptr;
    int place_ = 0;
    std::optional<RowBuilder::Field> child_table_;
    std::optional<RowBuilder::Field> ctid_;
};

}  // namespace acer
