// RowLayout defines the tuples in which a clause's rows are sorted and handed to the matcher. A row has the
// columns of row_header.h, and then its keys and stored columns; those of fixed width first, since a sort
// finds a column quickly only if no column before it varies in width.
#pragma once

#include <vector>

#include "expr/sort_order.h"
#include "query/analysis/analysis.h"
#include "query/rows/row_header.h"

extern "C" {
#include "executor/executor.h"
}

namespace acer {

class RowLayout {
public:
    // `stored` are the row store's expressions. Throws server errors.
    RowLayout(const Analysis& analysis, List* stored, bool has_children);

    // What the columns after the header hold, over the source's columns.
    List* expressions() const { return expressions_; }
    TupleDesc shape() const { return shape_; }
    // By partition, then by ORDER BY, then physically.
    const SortOrder& order() const { return order_; }
    int partition_keys() const { return partition_keys_; }
    // Those and the first key of ORDER BY, if there is one: as far as an index gives the order.
    int leading_keys() const { return leading_keys_; }
    // Where each of the row store's columns stands in a row.
    const std::vector<int>& stored_columns() const { return stored_columns_; }

private:
    static List* Arrange(const Analysis& analysis, List* stored);
    void AddOrder(const Analysis& analysis, bool has_children);

    List* expressions_ = NIL;
    TupleDesc shape_ = nullptr;
    SortOrder order_;
    int partition_keys_;
    int leading_keys_;
    std::vector<int> stored_columns_;
};

// Makes such rows from those of a plan or a table. Every method may raise a server error.
class RowBuilder {
public:
    // `expressions` give the columns after the header, over an input that OUTER_VAR names. Throws server
    // errors.
    RowBuilder(List* expressions, PlanState* parent);

    // A column of the input, or an expression over it.
    struct Field {
        static Field Of(Expr* value, PlanState* parent);

        AttrNumber column;  // if `state` is null
        ExprState* state;
    };

    // Call this first for each input row.
    void SetInput(TupleTableSlot* input) const {
        if (!context_->ecxt_per_tuple_memory->isReset) {
            ResetExprContext(context_);
        }
        context_->ecxt_outertuple = input;
    }
    ExprContext* context() const { return context_; }

    NullableDatum Evaluate(const Field& field) const {
        bool is_null = false;
        const Datum value = field.state != nullptr
                                ? ExecEvalExprSwitchContext(field.state, context_, &is_null)
                                : slot_getattr(context_->ecxt_outertuple, field.column, &is_null);
        return {value, is_null};
    }

    // The row is good as long as the input, and until the next.
    TupleTableSlot* Build(uint64_t mask, int child, int64_t position) const {
        Datum* values = row_->tts_values;
        bool* nulls = row_->tts_isnull + kHeaderColumns;
        values[kPosition] = Int64GetDatum(position);
        values[kMask] = UInt64GetDatum(mask);
        values[kChild] = Int32GetDatum(child);
        values += kHeaderColumns;
        for (const Field& field : fields_) {
            const NullableDatum value = Evaluate(field);
            *values++ = value.value;
            *nulls++ = value.isnull;
        }
        return row_;
    }

private:
    std::vector<Field> fields_;
    ExprContext* context_ = nullptr;
    TupleTableSlot* row_ = nullptr;
};

}  // namespace acer
