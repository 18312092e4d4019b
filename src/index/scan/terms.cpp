#include "index/scan/terms.h"

#include "index/storage/operation.h"
#include "index/storage/page.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
}

namespace acer {
namespace {

// AND and OR nested deeper than this are left to the executor.
constexpr int kMaxDepth = 16;

Node* Argument(const List* arguments, int number) {
    return static_cast<Node*>(list_nth(arguments, number));
}

bool NamesColumns(Node* node) {
    return pg::Call([&] { return contain_var_clause(node); });
}

Translation Exactly(KeyPredicate test) {
    return {std::move(test), true};
}

}  // namespace

Expr* IndexTimeExpression(Relation table, Relation index) {
    const Meta meta = ReportingDamage(index, [&] { return ReadMeta(index); });
    return IndexColumnExpression(table, index, meta.has_type != 0 ? 1 : 0);
}

Expr* IndexColumnExpression(Relation table, Relation index, int column) {
    ACER_ASSERT(column >= 0 && column < IndexRelationGetNumberOfKeyAttributes(index));
    return pg::Call([&] {
        const int16* numbers = index->rd_index->indkey.values;
        if (numbers[column] == InvalidAttrNumber) {
            const auto earlier = static_cast<int>(std::count(numbers, numbers + column, InvalidAttrNumber));
            return pg::WithoutRelabel(Argument(RelationGetIndexExpressions(index), earlier));
        }
        const Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table), numbers[column] - 1);
        return As<Expr>(makeVar(1, numbers[column], attribute->atttypid, attribute->atttypmod,
                                attribute->attcollation, 0));
    });
}

TermTranslator::TermTranslator(Relation table, Relation index, const IndexColumns& columns, PlanState* parent,
                               ExprContext* context)
    : columns_(columns), parent_(parent), context_(context), scratch_(pg::Call([] {
          return AllocSetContextCreate(CurrentMemoryContext, "acer terms", ALLOCSET_SMALL_SIZES);
      })) {
    for (int column = 0; column < columns.schema.columns; ++column) {
        expressions_[column] = IndexColumnExpression(table, index, column);
    }
}

List* TermTranslator::Translate(List* terms, KeyPredicate& test) {
    List* undecided = NIL;
    for (Node* term : Each(terms)) {
        Translation translation = TranslateTerm(term, 0);
        if (context_ != nullptr) {
            ResetExprContext(context_);
        }
        // Stop here: a later term may need this one as its guard, as `x > 1 / $1` needs `$1 <> 0`.
        if (translation.test.IsConstant(false)) {
            test.Add(std::move(translation.test));
            return NIL;
        }
        test.Add(std::move(translation.test));
        if (!translation.exact) {
            undecided = pg::Call([&] { return lappend(undecided, term); });
        }
    }
    return undecided;
}

Translation TermTranslator::TranslateTerm(Node* term, int depth) {
    host::PollInterrupts();
    if (!NamesColumns(term)) {
        const std::optional<Constant> constant = Evaluate(term);
        return constant ? Exactly(KeyPredicate::Constant(!constant->is_null && DatumGetBool(constant->value)))
                        : Translation{};
    }
    if (FindColumn(term)) {
        return BooleanColumnIs(term, true);
    }
    switch (nodeTag(term)) {
        case T_BoolExpr:
            return TranslateBoolean(castNode(BoolExpr, term), depth);
        case T_BooleanTest:
            return TranslateBooleanTest(castNode(BooleanTest, term));
        case T_OpExpr: {
            const OpExpr* call = castNode(OpExpr, term);
            return list_length(call->args) == 2
                       ? TranslateOperator(call, NamesColumns(Argument(call->args, 0)))
                       : Translation{};
        }
        case T_ScalarArrayOpExpr:
            return TranslateOperator(castNode(ScalarArrayOpExpr, term), true);
        case T_NullTest: {
            const NullTest* test = castNode(NullTest, term);
            const std::optional<int> column = FindColumn(As(test->arg));
            if (!column) {
                return {};
            }
            return Exactly(test->nulltesttype == IS_NULL ? KeyPredicate::Null(*column)
                                                         : KeyPredicate::NotNull(columns_.schema, *column));
        }
        default:
            return {};
    }
}

// Planning has pushed NOT inward, so what is left of it stands before a column or before something opaque.
Translation TermTranslator::TranslateBoolean(const BoolExpr* expression, int depth) {
    if (expression->boolop == NOT_EXPR) {
        return BooleanColumnIs(Argument(expression->args, 0), false);
    }
    if (depth == kMaxDepth) {
        return {};
    }
    const bool is_and = expression->boolop == AND_EXPR;
    Translation whole = Exactly(KeyPredicate::Constant(is_and));
    for (Node* argument : Each(expression->args)) {
        Translation part = TranslateTerm(argument, depth + 1);
        if (part.test.IsConstant(!is_and)) {
            return part;
        }
        whole.test.Add(std::move(part.test));
        whole.exact = whole.exact && part.exact;
    }
    return whole;
}

Translation TermTranslator::BooleanColumnIs(Node* node, bool value) const {
    const std::optional<int> column = FindColumn(node);
    if (!column) {
        return {};
    }
    const Key key = IntegerKey(value ? 1 : 0);
    return Exactly(KeyPredicate::Keys(*column, {{key, key}}));
}

Translation TermTranslator::TranslateBooleanTest(const BooleanTest* test) const {
    auto* argument = As(test->arg);
    const std::optional<int> column = FindColumn(argument);
    if (!column) {
        return {};
    }
    const BoolTestType type = test->booltesttype;
    KeyPredicate any = KeyPredicate::Constant(false);
    if (type == IS_TRUE || type == IS_NOT_FALSE || type == IS_NOT_UNKNOWN) {
        any.Add(BooleanColumnIs(argument, true).test);
    }
    if (type == IS_FALSE || type == IS_NOT_TRUE || type == IS_NOT_UNKNOWN) {
        any.Add(BooleanColumnIs(argument, false).test);
    }
    if (type == IS_UNKNOWN || type == IS_NOT_TRUE || type == IS_NOT_FALSE) {
        any.Add(KeyPredicate::Null(*column));
    }
    return Exactly(std::move(any));
}

template <typename Call>
Translation TermTranslator::TranslateOperator(const Call* call, bool on_left) {
    Node* other = Argument(call->args, on_left ? 1 : 0);
    const std::optional<Operand> operand = FindOperand(Argument(call->args, on_left ? 0 : 1), on_left);
    if (!operand || NamesColumns(other)) {
        return {};
    }
    std::optional<Comparison> comparison = Comparison::Recognize(*operand, call->opno, call->inputcollid);
    const std::optional<Constant> constant = comparison ? Evaluate(other) : std::nullopt;
    if (!comparison || !constant) {
        return {};
    }
    if (constant->is_null) {
        return Exactly(KeyPredicate::Constant(false));
    }
    if constexpr (std::is_same_v<Call, ScalarArrayOpExpr>) {
        return comparison->TranslateArray(constant->value, !call->useOr, scratch_);
    }
    return comparison->Translate({&constant->value, 1}, false, scratch_);
}

std::optional<int> TermTranslator::FindColumn(Node* node) const {
    node = As(pg::WithoutRelabel(node));
    for (int column = 0; column < columns_.schema.columns; ++column) {
        const Expr* indexed = expressions_[column];
        if (nodeTag(indexed) != nodeTag(node)) {
            continue;
        }
        if (IsA(node, Var) ? castNode(Var, node)->varattno == As<Var>(indexed)->varattno
                           : pg::Call([&] { return equal(node, indexed); })) {
            return column;
        }
    }
    return std::nullopt;
}

std::optional<Operand> TermTranslator::FindOperand(Node* node, bool on_left) const {
    node = As(pg::WithoutRelabel(node));
    const FuncExpr* cast = nullptr;
    std::optional<int> column = FindColumn(node);
    if (!column && IsA(node, FuncExpr) && IsMonotoneCast(castNode(FuncExpr, node)->funcid)) {
        cast = castNode(FuncExpr, node);
        column = FindColumn(Argument(cast->args, 0));
    }
    if (!column) {
        return std::nullopt;
    }
    const Oid declared = pg::Call([&] { return pg::TypeOf(expressions_[*column]); });
    return Operand{*column, columns_.types[*column], declared, cast, on_left};
}

std::optional<TermTranslator::Constant> TermTranslator::Evaluate(Node* node) {
    if (IsA(node, Const)) {
        return Constant{castNode(Const, node)->constvalue, castNode(Const, node)->constisnull};
    }
    if (context_ == nullptr || pg::Call([&] { return contain_subplans(node); })) {
        return std::nullopt;
    }
    return pg::Call([&] {
        Constant constant{};
        ExprState* state = ExecInitExpr(As<Expr>(node), parent_);
        constant.value = ExecEvalExprSwitchContext(state, context_, &constant.is_null);
        return constant;
    });
}

}  // namespace acer
