#include "query/rows/row_layout.h"

#include "pg/trees/nodes.h"

namespace acer {
namespace {

TupleDesc ShapeWithHeader(const List* expressions) {
    List* header = NIL;
    for (const Oid type : {INT8OID, INT8OID, INT4OID}) {
        header = lappend(header, makeNullConst(type, -1, InvalidOid));
    }
    return ExecTypeFromExprList(list_concat(header, expressions));
}

}  // namespace

RowLayout::RowLayout(const Analysis& analysis, List* stored, bool has_children)
    : partition_keys_(static_cast<int>(analysis.partition_by.size())),
      leading_keys_(partition_keys_ + (analysis.order_by.empty() ? 0 : 1)) {
    pg::Call([&] {
        expressions_ = Arrange(analysis, stored);
        shape_ = ShapeWithHeader(expressions_);
        AddOrder(analysis, has_children);
        for (Expr* expression : Each<Expr>(stored)) {
            stored_columns_.push_back(kHeaderColumns + pg::Intern(&expressions_, expression));
        }
    });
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

void RowLayout::AddOrder(const Analysis& analysis, bool has_children) {
    order_ = SortOrder(static_cast<int>(analysis.partition_by.size() + analysis.order_by.size()) + 2);
    auto add = [&](int column, bool descending = false, bool nulls_first = false) {
        order_.Add(shape_, static_cast<AttrNumber>(column + 1), descending, nulls_first);
    };
    for (const std::vector<SortKey>* keys : {&analysis.partition_by, &analysis.order_by}) {
        for (const SortKey& key : *keys) {
            add(kHeaderColumns + pg::Intern(&expressions_, key.value), key.descending, key.nulls_first);
        }
    }
    if (has_children) {
        add(kChild);
    }
    add(kPosition);
}

RowBuilder::RowBuilder(List* expressions, PlanState* parent) {
    pg::Call([&] {
        context_ = CreateExprContext(parent->state);
        row_ = ExecStoreAllNullTuple(MakeSingleTupleTableSlot(ShapeWithHeader(expressions), &TTSOpsVirtual));
        std::fill_n(row_->tts_isnull, kHeaderColumns, false);
        for (Expr* expression : Each<Expr>(expressions)) {
            fields_.push_back(Field::Of(expression, parent));
        }
    });
}

RowBuilder::Field RowBuilder::Field::Of(Expr* value, PlanState* parent) {
    return IsA(value, Var) && As<Var>(value)->varattno > 0 ? Field{As<Var>(value)->varattno, nullptr}
                                                           : Field{0, ExecInitExpr(value, parent)};
}

}  // namespace acer
