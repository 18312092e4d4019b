// Splits a query's terms into what the index can test and what is left to the executor.
#pragma once

#include "index/scan/comparison.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace acer {

// What the index holds in a column, over the table, with varno 1 and no RelabelType on top.
Expr* IndexColumnExpression(Relation table, Relation index, int column);
// The same for its time column.
Expr* IndexTimeExpression(Relation table, Relation index);

class TermTranslator {
public:
    // Whatever names no column is evaluated in `context`, whose per-row memory is reset. If that is null,
    // only literals are known.
    TermTranslator(Relation table, Relation index, const IndexColumns& columns, PlanState* parent,
                   ExprContext* context);

    // Narrows `test`, a kAll, by the terms, and returns those that it then does not decide, in order.
    List* Translate(List* terms, KeyPredicate& test);

private:
    struct Constant {
        Datum value;
        bool is_null;
    };

    Translation TranslateTerm(Node* term, int depth);
    Translation TranslateBoolean(const BoolExpr* expression, int depth);
    Translation TranslateBooleanTest(const BooleanTest* test) const;
    Translation TranslateOperator(const OpExpr* expression);
    Translation TranslateArrayOperator(const ScalarArrayOpExpr* expression);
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
