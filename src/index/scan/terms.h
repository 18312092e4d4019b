// Splits a query's terms into what the index can test and what is left to the executor.
#pragma once

#include "index/scan/comparison.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace acer {

// The expression over the table that an index column holds, with varno 1 and no RelabelType on top.
Expr* IndexColumnExpression(Relation table, Relation index, int column);
// The same for its time column.
Expr* IndexTimeExpression(Relation table, Relation index);

class TermTranslator {
public:
    // Expressions without Vars are evaluated in `context`, whose per-row memory is reset. If `context` is
    // null, only Consts are known.
    TermTranslator(Relation table, Relation index, const IndexColumns& columns, PlanState* parent,
                   ExprContext* context);

    // ANDs the terms into `test`, a kAll, and returns in order those that `test` does not decide exactly.
    List* Translate(List* terms, KeyPredicate& test);

private:
    struct Constant {
        Datum value;
        bool is_null;
    };

    Translation TranslateTerm(Node* term, int depth);
    Translation TranslateBoolean(const BoolExpr* expression, int depth);
    Translation TranslateBooleanTest(const BooleanTest* test) const;
    // `Call` is OpExpr or ScalarArrayOpExpr. `on_left` says on which side to look for the column.
    template <typename Call>
    Translation TranslateOperator(const Call* call, bool on_left);
    Translation BooleanColumnIs(Node* node, bool value) const;

    std::optional<int> FindColumn(Node* node) const;
    std::optional<Operand> FindOperand(Node* node, bool on_left) const;
    std::optional<Constant> Evaluate(Node* node);

    const IndexColumns& columns_;
    PlanState* parent_;
    ExprContext* context_;
    MemoryContext scratch_;
    std::array<Expr*, kMaxColumns> expressions_{};
};

}  // namespace acer
