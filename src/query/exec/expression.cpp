#include "query/exec/expression.h"

#include "expr/contained_error.h"
#include "expr/operators.h"
#include "pg/trees/nodes.h"
#include "query/exec/aggregate.h"

extern "C" {
#include "executor/executor.h"
#include "executor/nodeSubplan.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"
}

namespace acer {
namespace {

// For = or <> between two columns, if it compares their bytes. May raise a server error.
std::optional<bool> ResultIfIdentical(const Expr* condition) {
    const auto* call = As<OpExpr>(condition);
    if (!IsA(condition, OpExpr) || list_length(call->args) != 2 ||
        !IsA(pg::WithoutRelabel(linitial(call->args)), Var) ||
        !IsA(pg::WithoutRelabel(lsecond(call->args)), Var) || !IsDeterministic(call->inputcollid)) {
        return std::nullopt;
    }
    const Oid function = get_opcode(call->opno);
    return function == F_TEXTEQ || function == F_UUID_EQ   ? std::optional(true)
           : function == F_TEXTNE || function == F_UUID_NE ? std::optional(false)
                                                           : std::nullopt;
}

}  // namespace

[[gnu::always_inline]] inline Row Expression::Find(const RowAddress& address, const Position& position) {
    Row row = position.current;
    if (address.anchor != RowReference::Anchor::kCurrent && !position.only_current) {
        const Match& match = position.match;
        const int64_t count =
            address.final ? match.Count(address.set) : match.Count(address.set, position.running);
        if (address.skip >= count) {
            return kNoRow;
        }
        const int64_t nth =
            address.anchor == RowReference::Anchor::kFirst ? address.skip : count - 1 - address.skip;
        row = match[match.IndexOf(address.set, nth)].row;
    }
    if (address.shift == 0) {
        return row;
    }
    if (position.neighbours != nullptr) {
        return position.neighbours->Shift(row, address.shift);
    }
    row += address.shift;
    return row >= position.partition.begin() && position.partition.Has(row) ? row : kNoRow;
}

void Expression::FetchInputs(const Position& position) const {
    for (size_t i = 0; i < addresses_.size(); ++i) {
        found_[i] = Find(addresses_[i], position);
    }
    Match& match = position.match;
    for (size_t i = 0; i < inputs_.size(); ++i) {
        const Input& input = inputs_[i];
        NullableDatum& value = values_[i];
        switch (input.kind) {
            case Input::Kind::kColumn:
                value = found_[input.row] == kNoRow ? NullableDatum{0, true}
                                                    : position.rows.Get(found_[input.row], input.column);
                break;
            case Input::Kind::kExists:
                value = {BoolGetDatum(found_[input.row] != kNoRow), false};
                break;
            case Input::Kind::kClassifier: {
                const int64_t index = match.Find(found_[input.row]);
                value = {index < 0 ? 0 : labels_[match[index].variable], index < 0};
                break;
            }
            case Input::Kind::kRowNumber: {
                const int64_t index = match.Find(found_[input.row]);
                value = {Int64GetDatum(index + 1), index < 0};
                break;
            }
            case Input::Kind::kAggregate:
                value = input.aggregate->Value(position, input.final ? match.size() : position.running);
                break;
            case Input::Kind::kMatchNumber:
                value = {Int64GetDatum(match.number), false};
                break;
        }
    }
}

[[gnu::always_inline]] inline NullableDatum Expression::FetchPacked(const Input& input,
                                                                    const Position& position) const {
    const Row row = Find(addresses_[input.row], position);
    return row == kNoRow ? NullableDatum{0, true} : position.rows.GetPacked(row, input.column);
}

std::optional<bool> Expression::TestFastQual(const Position& position) const {
    const FastQual* qual = FastQualOn(position.rows.columns());
    if (qual == nullptr) {
        return std::nullopt;
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
        values_[i] = FetchPacked(inputs_[i], position);
    }
    return qual->Run(values_.data());
}

Row Expression::SkipRowsMeeting(Position position, Row until) const {
    const Row from = position.current;
    const auto shift_of = [&](int input) { return addresses_[inputs_[input].row].shift; };
    if (!fast_qual_.valid() || position.neighbours != nullptr) {
        return from;
    }
    // NEXT would load rows, and that can fail.
    for (const RowAddress& address : addresses_) {
        ACER_ASSERT(address.anchor == RowReference::Anchor::kCurrent);
        until = from + address.shift >= position.partition.begin()
                    ? std::min(until, position.partition.loaded() - address.shift)
                    : from;
    }
    if (const std::optional<FastQual::Difference> difference = fast_qual_.difference()) {
        const RowStore::Column left = position.rows.PackedColumnOf(inputs_[difference->left].column);
        const RowStore::Column right = position.rows.PackedColumnOf(inputs_[difference->right].column);
        const int64_t left_shift = shift_of(difference->left);
        const int64_t right_shift = shift_of(difference->right);
        Row row = from;
        while (row < until && difference->Test(left[row + left_shift], right[row + right_shift]) == true) {
            ++row;
        }
        return row;
    }
    while (position.current < until && TestFastQual(position) == true) {
        ++position.current;
    }
    return position.current;
}

NullableDatum Expression::EvaluateNatively(const Position& position) const {
    const Input& input = inputs_[0];
    if (input.kind != Input::Kind::kAggregate) {
        return FetchPacked(input, position);
    }
    const Match& match = position.match;
    return {Int64GetDatum(match.Count(input.aggregate->set(), input.final ? match.size() : position.running)),
            false};
}

inline void Expression::FillSlot(const NullableDatum* inputs, ExprContext* context) const {
    for (size_t i = 0; i < inputs_.size(); ++i) {
        slot_->tts_values[i] = inputs[i].value;
        slot_->tts_isnull[i] = inputs[i].isnull;
    }
    context->ecxt_outertuple = slot_;
}

NullableDatum Expression::Compute(const NullableDatum* inputs, ExprContext* context) const {
    if (state_ == nullptr) {
        return inputs[0];
    }
    FillSlot(inputs, context);
    NullableDatum result{};
    result.value = ExecEvalExpr(state_, context, &result.isnull);
    return result;
}

NullableDatum Expression::Evaluate(const Position& position, ExprContext* context) const {
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    NullableDatum result{};
    if (tentative_ || position.contain_errors) {
        result = EvaluateContained(position, context);
    } else {
        FetchInputs(position);
        result = Compute(values_.data(), context);
    }
    MemoryContextSwitchTo(caller);
    return result;
}

// Whatever can read a file or run a plan is done first, outside the subtransaction of Contain().
NullableDatum Expression::EvaluateContained(Position position, ExprContext* context) const {
    position.contain_errors = true;
    ExecSetParamPlanMulti(subquery_results_, context);
    FetchInputs(position);
    if (state_ == nullptr) {
        return values_[0];
    }
    FillSlot(values_.data(), context);
    for (const Subquery& subquery : subqueries_) {
        RunSubquery(subquery, context);
    }
    NullableDatum result{};
    Contain(context->ecxt_per_tuple_memory,
            [&] { result.value = ExecEvalExpr(state_, context, &result.isnull); });
    return result;
}

void Expression::RunSubquery(const Subquery& subquery, ExprContext* context) const {
    bool& isnull = slot_->tts_isnull[subquery.column];
    bool computed = true;
    try {
        if (subquery.operands != nullptr) {
            Contain(context->ecxt_per_tuple_memory,
                    [&] { ExecEvalExpr(subquery.operands, context, &isnull); });
        }
    } catch (const ContainedError&) {
        // The error is raised again if the expression reaches the subquery: see AddSubquery().
        computed = false;
    }
    slot_->tts_values[subquery.column] = computed ? ExecEvalExpr(subquery.result, context, &isnull) : 0;
    slot_->tts_values[subquery.column + 1] = BoolGetDatum(computed);
    slot_->tts_isnull[subquery.column + 1] = false;
}

// Replaces the markers in a tree by Vars of the Expression's input slot. Use it inside pg::Call().
class ExpressionCompiler::Builder {
public:
    Builder(ExpressionCompiler& compiler, Expression& expression)
        : compiler_(compiler), expression_(expression) {}

    Expr* OverMatch(const Expr* tree, const EvaluationContext& context) {
        return pg::Rebuild(tree, [&](Node* node) -> Expr* {
            switch (MarkerOf(node)) {
                case Marker::kPick:
                    return OnRow(ReadPick(node).value, RowReferenceOf(ReadPick(node), context), true);
                case Marker::kOver:
                    return AddAggregate(ReadOver(node), node, context.deferred ? -1 : context.variable);
                default:
                    return OnAnyRow(node);
            }
        });
    }

    Expr* OnRow(const Expr* tree, const RowReference& reference, bool may_be_missing) {
        const bool current = reference.anchor == RowReference::Anchor::kCurrent;
        const Expression::RowAddress address{reference.anchor,
                                             current ? kAllRows : compiler_.SetOf(reference.variables),
                                             reference.final, reference.skip, reference.shift};
        const int row = Intern(expression_.addresses_, address);
        Expr* value = pg::Rebuild(tree, [&](Node* node) -> Expr* {
            if (IsA(node, Var)) {
                return AddInput(
                    {.kind = Kind::kColumn, .row = row, .column = compiler_.Store(As<Expr>(node))}, node);
            }
            switch (MarkerOf(node)) {
                case Marker::kClassifier:
                    return AddInput({.kind = Kind::kClassifier, .row = row}, node);
                case Marker::kRowNumber:
                    return AddInput({.kind = Kind::kRowNumber, .row = row}, node);
                default:
                    return OnAnyRow(node);
            }
        });
        if (!may_be_missing || IsA(pg::WithoutRelabel(value), Var) || (current && reference.shift == 0)) {
            return value;
        }
        // On a row that does not exist the whole expression is null, even coalesce(x, 0).
        return pg::NullUnless(AddInput({.kind = Kind::kExists, .row = row}, makeBoolConst(true, false)),
                              value);
    }

    void Finish(Expr* tree) {
        expression_.labels_ = compiler_.labels_.data();
        expression_.found_.resize(expression_.addresses_.size());
        expression_.values_.resize(expression_.inputs_.size());
        expression_.tentative_ = compiler_.tentative_;
        if (IsA(tree, Var)) {
            const Expression::Input& input = expression_.inputs_[0];
            expression_.is_native_ = input.kind == Kind::kAggregate
                                         ? input.aggregate->counts_rows()
                                         : input.kind == Kind::kColumn && get_typbyval(pg::TypeOf(tree));
            return;
        }
        tree = expression_.tentative_ ? WithoutSubqueries(tree) : tree;
        PlanState* parent = compiler_.parent_;
        expression_.slot_ =
            ExecInitExtraTupleSlot(parent->state, ExecTypeFromExprList(variables_), &TTSOpsVirtual);
        ExecStoreAllNullTuple(expression_.slot_);
        expression_.state_ = ExecInitExpr(tree, parent);
        auto is_column = [](const Expression::Input& input) { return input.kind == Kind::kColumn; };
        if (expression_.subqueries_.empty() && std::ranges::all_of(expression_.inputs_, is_column)) {
            expression_.fast_qual_.Compile(tree);
            const std::vector<Expression::Input>& inputs = expression_.inputs_;
            const std::optional<bool> if_identical =
                inputs.size() == 2 && inputs[0].column == inputs[1].column ? ResultIfIdentical(tree)
                                                                           : std::nullopt;
            if (if_identical) {
                expression_.by_identity_.CompileEquality(!*if_identical);
            }
        }
    }

private:
    using Kind = Expression::Input::Kind;

    template <typename T>
    static int Intern(std::vector<T>& items, const T& item) {
        const auto index = static_cast<size_t>(std::ranges::find(items, item) - items.begin());
        if (index == items.size()) {
            items.push_back(item);
        }
        return static_cast<int>(index);
    }

    template <typename T>
    T* WithoutSubqueries(const T* tree) {
        return pg::Rebuild(tree, [&](Node* node) {
            return IsA(node, SubPlan) ? AddSubquery(pg::Copy(As<SubPlan>(node))) : nullptr;
        });
    }

    // Returns the subquery's replacement: its precomputed result or, if its operands raised an error, a
    // comparison that raises that error again.
    Expr* AddSubquery(SubPlan* subquery) {
        subquery->testexpr = WithoutSubqueries(subquery->testexpr);
        subquery->args = WithoutSubqueries(subquery->args);
        Expr* comparison = ComparisonWithNulls(subquery);
        ExprState* operands = ExecInitExpr(comparison, compiler_.parent_);
        ExprState* plan = ExecInitExpr(As<Expr>(subquery), compiler_.parent_);
        expression_.subqueries_.push_back({operands, plan, list_length(variables_)});
        Expr* result = AddColumn(As(subquery));
        Expr* computed = AddColumn(makeBoolConst(true, false));
        if (comparison == nullptr) {
            return result;
        }
        Expr* choice = pg::NullUnless(computed, result);
        As<CaseExpr>(choice)->defresult = comparison;
        return choice;
    }

    // For x IN (subquery) and the like: the comparison that is made for each row, applied to a row of nulls.
    // That computes x and runs no plan.
    static Expr* ComparisonWithNulls(const SubPlan* subquery) {
        return pg::Rebuild(As<Expr>(subquery->testexpr), [&](Node* node) -> Const* {
            const bool of_row = IsA(node, Param) && As<Param>(node)->paramkind == PARAM_EXEC &&
                                list_member_int(subquery->paramIds, As<Param>(node)->paramid);
            return of_row ? makeNullConst(exprType(node), exprTypmod(node), exprCollation(node)) : nullptr;
        });
    }

    Expr* OnAnyRow(Node* node) {
        if (MarkerOf(node) == Marker::kMatchNumber) {
            return AddInput({.kind = Kind::kMatchNumber}, node);
        }
        if (const auto* parameter = As<Param>(node); IsA(node, Param) && parameter->paramkind == PARAM_EXEC) {
            expression_.subquery_results_ = bms_add_member(expression_.subquery_results_, parameter->paramid);
        }
        if (IsA(node, Var) || IsA(node, Aggref) || IsA(node, GroupingFunc)) {
            RaiseMalformed();
        }
        return nullptr;
    }

    // The Var that stands for an input whose type is that of `model`.
    Expr* AddInput(const Expression::Input& input, const Node* model) {
        const int index = Intern(expression_.inputs_, input);
        ACER_ASSERT(expression_.subqueries_.empty());
        return index == list_length(variables_) ? AddColumn(model) : VarOf(index, model);
    }

    Expr* AddColumn(const Node* model) {
        variables_ = lappend(variables_, VarOf(list_length(variables_), model));
        return As<Expr>(llast(variables_));
    }

    static Expr* VarOf(int column, const Node* model) {
        return As<Expr>(makeVar(OUTER_VAR, static_cast<AttrNumber>(column + 1), exprType(model),
                                exprTypmod(model), exprCollation(model), 0));
    }

    Expr* AddAggregate(const Over& over, const Node* call, VariableId owner) {
        const SetId set = compiler_.SetOf(ResolveVariables(over.variable, compiler_.pattern_));
        // The constructor guards its own calls to the server.
        compiler_.aggregates_.push_back(
            std::make_unique<Aggregate>(over.aggregate, set, owner, compiler_, compiler_.parent_->state));
        return AddInput(
            {.kind = Kind::kAggregate, .aggregate = compiler_.aggregates_.back().get(), .final = over.final},
            call);
    }

    ExpressionCompiler& compiler_;
    Expression& expression_;
    List* variables_ = NIL;
};

ExpressionCompiler::ExpressionCompiler(PlanState* parent, const Pattern& pattern, Conditions& conditions)
    : parent_(parent), pattern_(pattern), conditions_(conditions) {
    for (const Variable& variable : pattern.variables) {
        labels_.push_back(pg::Call([&] { return CStringGetTextDatum(variable.label.c_str()); }));
    }
}

ExpressionCompiler::~ExpressionCompiler() = default;

const Expression& ExpressionCompiler::Compile(const Expr* expression, const EvaluationContext& context,
                                              bool tentative) {
    tentative_ = tentative;
    Expression& compiled = expressions_.emplace_back();
    Builder builder(*this, compiled);
    pg::Call([&] { builder.Finish(builder.OverMatch(expression, context)); });
    return compiled;
}

const Expression& ExpressionCompiler::CompileForRow(const Expr* expression) {
    Expression& compiled = expressions_.emplace_back();
    Builder builder(*this, compiled);
    pg::Call([&] { builder.Finish(builder.OnRow(expression, {}, false)); });
    return compiled;
}

int ExpressionCompiler::Store(Expr* value) {
    return pg::Call([&] { return pg::Intern(&stored_, value); });
}

SetId ExpressionCompiler::SetOf(const VariableSet& variables) {
    return variables == pattern_.Resolve("") ? kAllRows : conditions_.AddSet(variables);
}

}  // namespace acer
