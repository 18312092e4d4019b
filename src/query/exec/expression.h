// Expression is a measure or term, ready to evaluate. Each _pick and _over in it has become an input, which
// is fetched from the match before PostgreSQL's executor computes the rest.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "expr/fast_qual.h"
#include "pattern/match/matcher.h"
#include "query/analysis/references.h"
#include "query/exec/row_store.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace acer {

class Aggregate;

// Where an expression's inputs come from.
struct Position {
    Partition& partition;
    const RowStore& rows;
    Match& match;
    StepBudget& budget;
    Row current;
    int64_t running;               // how much of the match RUNNING sees
    const Neighbours* neighbours;  // or null
    bool only_current = false;     // every row reference starts from the current row, whatever its anchor
    bool contain_errors = false;   // an error caused by the values is thrown as a ContainedError
};

// Evaluate() may raise a server error. It allocates in the context's per-tuple memory, and resets nothing.
class Expression {
public:
    struct RowAddress {
        RowReference::Anchor anchor;
        SetId set;
        bool final;
        int64_t skip;
        int64_t shift;
        bool operator==(const RowAddress&) const = default;
    };
    struct Input {
        enum class Kind : uint8_t { kColumn, kExists, kClassifier, kRowNumber, kAggregate, kMatchNumber };
        Kind kind = Kind::kColumn;
        int row = 0;  // an index into addresses_
        int column = 0;
        Aggregate* aggregate = nullptr;
        bool final = false;
        bool operator==(const Input&) const = default;
    };

    NullableDatum Evaluate(const Position& position, ExprContext* context) const;
    // Tests a condition as a FastQual, without calling the server. Returns nothing if Evaluate() is needed.
    std::optional<bool> TestFastQual(const Position& position) const;
    // See Evaluator::SkipRowsMeeting().
    Row SkipRowsMeeting(Position position, Row until) const;
    // Whether it is just a count, or a column that is passed by value. Such needs no call of the server.
    bool is_native() const { return is_native_; }
    NullableDatum EvaluateNatively(const Position& position) const;

    // For a caller that fetches the inputs itself:
    const std::vector<Input>& inputs() const { return inputs_; }
    const RowAddress& AddressOf(const Input& input) const { return addresses_[input.row]; }
    // Null if the condition needs the executor, on rows of that form.
    const FastQual* FastQualOn(std::span<const PackedColumn> columns) const {
        return fast_qual_.valid() ? &fast_qual_
               : by_identity_.valid() && columns[inputs_[0].column].form == PackedColumn::Form::kPooled
                   ? &by_identity_
                   : nullptr;
    }
    // Not for a tentative term. It allocates in CurrentMemoryContext, and may raise a server error.
    NullableDatum Compute(const NullableDatum* inputs, ExprContext* context) const;

private:
    friend class ExpressionCompiler;

    // A subquery of a tentative term. A plan cannot run in a subtransaction, so it runs before the rest.
    struct Subquery {
        ExprState* operands;  // null if it compares nothing
        ExprState* result;
        int column;  // of the result in slot_; the next column says whether the operands were computed
    };

    static Row Find(const RowAddress& address, const Position& position);
    NullableDatum FetchPacked(const Input& input, const Position& position) const;
    void FetchInputs(const Position& position) const;
    void FillSlot(const NullableDatum* inputs, ExprContext* context) const;
    NullableDatum EvaluateContained(Position position, ExprContext* context) const;
    void RunSubquery(const Subquery& subquery, ExprContext* context) const;

    std::vector<RowAddress> addresses_;
    std::vector<Input> inputs_;
    mutable std::vector<Row> found_;
    mutable std::vector<NullableDatum> values_;
    const Datum* labels_ = nullptr;
    TupleTableSlot* slot_ = nullptr;
    ExprState* state_ = nullptr;             // null if the expression is its first input
    Bitmapset* subquery_results_ = nullptr;  // the parameters that hold them
    FastQual fast_qual_;
    // If it compares one column of two rows, whose values are equal only if their bytes are: the same test on
    // their numbers in a ValuePool.
    FastQual by_identity_;
    bool is_native_ = false;
    bool tentative_ = false;  // always evaluate as with Position::contain_errors
    std::vector<Subquery> subqueries_;
};

// Compiles the expressions of one clause, and gathers what they need. Its methods throw server errors.
class ExpressionCompiler {
public:
    ExpressionCompiler(PlanState* parent, const Pattern& pattern, Conditions& conditions);
    ~ExpressionCompiler();

    // If `tentative`, the errors of the expression and of its aggregates will be ContainedErrors.
    const Expression& Compile(const Expr* expression, const EvaluationContext& context,
                              bool tentative = false);
    // Whether the expression that Compile() is working on is tentative.
    bool tentative() const { return tentative_; }
    // For an aggregate's arguments, which name the source's columns directly.
    const Expression& CompileForRow(const Expr* expression);

    // Gives the column of the row store that will hold this expression over the source's columns.
    int Store(Expr* value);
    List* stored() const { return stored_; }
    SetId SetOf(const VariableSet& variables);
    const std::vector<std::unique_ptr<Aggregate>>& aggregates() const { return aggregates_; }

private:
    class Builder;

    PlanState* parent_;
    const Pattern& pattern_;
    Conditions& conditions_;
    std::vector<Datum> labels_;
    List* stored_ = NIL;
    bool tentative_ = false;
    std::deque<Expression> expressions_;
    std::vector<std::unique_ptr<Aggregate>> aggregates_;
};

}  // namespace acer
