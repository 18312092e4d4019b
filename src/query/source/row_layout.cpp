#include "query/source/row_layout.h"

#include <bit>

#include "index/storage/columns.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/makefuncs.h"
}

namespace acer {

RowLayout::RowLayout(const PlannedClause& planned, const Analysis& analysis, List* stored, PlanState* parent)
    : analysis_(analysis),
      expressions_(pg::Call([&] { return Arrange(analysis, stored); })),
      index_(planned, analysis, expressions_, parent) {
    pg::Call([&] {
        context_ = CreateExprContext(parent->state);
        List* header = NIL;
        for (const Oid type : {INT8OID, INT8OID, INT4OID}) {
            header = lappend(header, makeNullConst(type, -1, InvalidOid));
        }
        shape_ = ExecTypeFromExprList(list_concat(header, expressions_));
        AddOrder();
        for (Expr* expression : Each<Expr>(stored)) {
            stored_columns_.push_back(kHeaderColumns + pg::Intern(&expressions_, expression));
        }
        for (const TableIndex& table : index_.tables()) {
            std::vector<Field>& fields = table_fields_.emplace_back();
            for (const Expr* expression : Each<Expr>(expressions_)) {
                fields.push_back(MakeField(table.OnTable(expression, OUTER_VAR), parent));
            }
        }
        if (!index_.chosen() || planned.unindexed_tables > 0) {
            PrepareForPlans(parent);
        }
    });
    if (analysis.candidate_variables) {
        candidate_mask_ = analysis.candidate_variables->to_ullong();
    }
    for (int place = 0; place < list_length(planned.children); ++place) {
        child_places_.emplace_back(list_nth_oid(planned.children, place), place);
    }
    std::ranges::sort(child_places_);
}

List* RowLayout::Arrange(const Analysis& analysis, List* stored) {
    List* all = NIL;
    for (const std::vector<SortKey>* keys : {&analysis.partition_by, &analysis.order_by}) {
        for (const SortKey& key : *keys) {
            all = lappend(all, key.value);
        }
    }
    all = list_concat(all, stored);
    List* arranged = NIL;
    for (const bool fixed : {true, false}) {
        for (Expr* expression : Each<Expr>(all)) {
            if ((get_typlen(pg::TypeOf(expression)) > 0) == fixed) {
                pg::Intern(&arranged, expression);
            }
        }
    }
    return arranged;
}

void RowLayout::AddOrder() {
    order_ = SortOrder(static_cast<int>(analysis_.partition_by.size() + analysis_.order_by.size()) + 2);
    auto add = [&](int column, bool descending = false, bool nulls_first = false) {
        order_.Add(shape_, static_cast<AttrNumber>(column + 1), descending, nulls_first);
    };
    for (const std::vector<SortKey>* keys : {&analysis_.partition_by, &analysis_.order_by}) {
        for (const SortKey& key : *keys) {
            add(kHeaderColumns + pg::Intern(&expressions_, key.value), key.descending, key.nulls_first);
        }
    }
    if (analysis_.child_table != nullptr) {
        add(kChild);
    }
    add(kPosition);
}

void RowLayout::PrepareForPlans(PlanState* parent) {
    for (const Expr* expression : Each<Expr>(expressions_)) {
        plan_fields_.push_back(MakeField(OnPlan(expression), parent));
    }
    for (VariableId variable = 0; variable < static_cast<int>(std::bit_width(analysis_.single_row_variables));
         ++variable) {
        conditions_.push_back(ExecInitQual(As<List>(OnPlan(analysis_.SingleRowTerms(variable))), parent));
    }
    if (analysis_.child_table != nullptr) {
        child_table_ = MakeField(OnPlan(analysis_.child_table), parent);
    }
    if (analysis_.ctid != nullptr) {
        ctid_ = MakeField(OnPlan(analysis_.ctid), parent);
    }
}

Expr* RowLayout::OnPlan(const void* expression) {
    return pg::Rebuild(As<Expr>(expression), [](Node* node) -> Var* {
        Var* column = IsA(node, Var) ? pg::Copy(As<Var>(node)) : nullptr;
        if (column != nullptr) {
            column->varno = OUTER_VAR;
        }
        return column;
    });
}

RowLayout::Field RowLayout::MakeField(Expr* value, PlanState* parent) {
    return IsA(value, Var) && As<Var>(value)->varattno > 0 ? Field{As<Var>(value)->varattno, nullptr}
                                                           : Field{0, ExecInitExpr(value, parent)};
}

void RowLayout::FromIndex(int table, const Candidate& candidate, int64_t position,
                          TupleTableSlot* row) const {
    SetInput(candidate.slot);
    Fill(table_fields_[table], candidate.variables, index_.tables()[table].place(), position, row);
}

bool RowLayout::FromPlan(TupleTableSlot* input, int64_t arrival, TupleTableSlot* row) const {
    ACER_ASSERT(std::ssize(plan_fields_) == list_length(expressions_));
    SetInput(input);
    uint64_t mask = ~analysis_.single_row_variables;
    for (uint64_t bits = analysis_.single_row_variables; bits != 0; bits &= bits - 1) {
        mask |= ExecQual(conditions_[std::countr_zero(bits)], context_) ? bits & -bits : 0;
    }
    if (candidate_mask_ && (mask & *candidate_mask_) == 0) {
        return false;
    }
    int child = 0;
    if (child_table_) {
        const auto place = std::ranges::lower_bound(
            child_places_, std::pair(DatumGetObjectId(Evaluate(*child_table_).value), 0));
        child = place != child_places_.end() ? place->second : 0;
    }
    const NullableDatum ctid = ctid_ ? Evaluate(*ctid_) : NullableDatum{0, true};
    const auto* place = ctid.isnull ? nullptr : As<ItemPointerData>(DatumGetPointer(ctid.value));
    // Another extension's scan can give rows that have no place in the heap. They come first, as they arrive.
    Fill(plan_fields_, mask, child,
         ItemPointerIsValid(place) ? static_cast<int64_t>(ToTid(*place)) : INT64_MIN + arrival, row);
    return true;
}

void RowLayout::SetInput(TupleTableSlot* input) const {
    ResetExprContext(context_);
    context_->ecxt_outertuple = input;
}

inline NullableDatum RowLayout::Evaluate(const Field& field) const {
    bool is_null = false;
    const Datum value = field.state != nullptr
                            ? ExecEvalExprSwitchContext(field.state, context_, &is_null)
                            : slot_getattr(context_->ecxt_outertuple, field.column, &is_null);
    return {value, is_null};
}

void RowLayout::Fill(const std::vector<Field>& fields, uint64_t mask, int child, int64_t position,
                     TupleTableSlot* row) const {
    ExecClearTuple(row);
    int column = 0;
    auto put = [&](NullableDatum value) {
        row->tts_values[column] = value.value;
        row->tts_isnull[column++] = value.isnull;
    };
    put({Int64GetDatum(position), false});
    put({UInt64GetDatum(mask), false});
    put({Int32GetDatum(child), false});
    for (const Field& field : fields) {
        put(Evaluate(field));
    }
    ExecStoreVirtualTuple(row);
}

}  // namespace acer
