#include "query/exec/aggregate.h"

#include "expr/contained_error.h"
#include "expr/hashing.h"
#include "expr/operators.h"
#include "expr/time_units.h"
#include "pg/runtime/memory.h"
#include "pg/trees/nodes.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_aggregate.h"
#include "executor/executor.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
}

namespace acer {
namespace {

constexpr size_t kMostCheckpoints = 128;
constexpr int64_t kRowsBetweenCopies = 8;  // between checkpoints, unless the state is a single word

}  // namespace

Aggregate::Aggregate(Aggref* call, SetId set, VariableId owner, ExpressionCompiler& compiler, EState* estate)
    : call_(call),
      number_(static_cast<int>(compiler.aggregates().size())),
      set_(set),
      owner_(owner),
      counts_rows_(call->aggfnoid == F_COUNT_ && call->aggfilter == nullptr),
      sorts_(call->aggkind == AGGKIND_NORMAL && (call->aggorder != NIL || call->aggdistinct != NIL)),
      tentative_(compiler.tentative()),
      values_(list_length(call->args) + list_length(call->aggdirectargs)),
      row_context_(pg::Call([&] { return CreateExprContext(estate); })) {
    for (const TargetEntry* argument : Each<TargetEntry>(call->args)) {
        arguments_.push_back(&compiler.CompileForRow(argument->expr));
    }
    for (const Expr* argument : Each<Expr>(call->aggdirectargs)) {
        direct_arguments_.push_back(&compiler.CompileForRow(argument));
    }
    filter_ = call->aggfilter != nullptr ? &compiler.CompileForRow(call->aggfilter) : nullptr;
    pg::Call([&] {
        function_.Initialize(call, estate, row_context_);
        List* computed = lappend(list_copy(call->args), call->aggfilter);
        may_fail_ = call->aggfnoid >= FirstGenbkiObjectId || !CannotFail(As<Expr>(computed));
        runs_plan_ = contain_subplans(As(computed));
        PrepareHashing();
        FindTrend();
    });
}

// These results depend neither on the order of the values, nor on which of several equal ones is taken.
void Aggregate::PrepareHashing() {
    const auto ignore_order = {F_COUNT_ANY, F_SUM_INT2, F_SUM_INT4, F_SUM_INT8,
                               F_AVG_INT2,  F_AVG_INT4, F_AVG_INT8};
    if (list_length(call_->aggdistinct) != 1 || std::ranges::count(ignore_order, call_->aggfnoid) == 0) {
        return;
    }
    const auto* clause = linitial_node(SortGroupClause, call_->aggdistinct);
    const Expr* value = linitial_node(TargetEntry, call_->args)->expr;
    collation_ = exprCollation(As(value));
    Oid hash = InvalidOid;
    if (clause->hashable && !pg::HashIgnoresCollation(pg::TypeOf(value), collation_) &&
        !contain_volatile_functions(As(call_->args)) && get_op_hash_functions(clause->eqop, &hash, nullptr)) {
        fmgr_info(hash, &hash_);
        fmgr_info(get_opcode(clause->eqop), &equals_);
        sorts_ = false;
    }
}

void Aggregate::FindTrend() {
    const std::string_view name = call_->aggfnoid < FirstGenbkiObjectId ? get_func_name(call_->aggfnoid) : "";
    const Oid type =
        name == "sum" ? pg::BaseTypeOf(linitial_node(TargetEntry, call_->args)->expr) : InvalidOid;
    summed_type_ = IsNumber(type) ? type : InvalidOid;
    trend_ = name == "count" || name == "max" || OidIsValid(summed_type_) ? 1 : name == "min" ? -1 : 0;
}

bool Aggregate::CannotFallBy(const Position& position) {
    if (!OidIsValid(summed_type_)) {
        return true;
    }
    // As in Describe(), the term's guards have not been asked.
    Position ahead = position;
    ahead.contain_errors = may_fail_;
    if (may_fail_ && (runs_plan_ || IsInParallelMode())) {
        return false;
    }
    MemoryContext caller = CurrentMemoryContext;
    ResetExprContext(row_context_);
    NullableDatum value{};
    try {
        value = arguments_[0]->Evaluate(ahead, row_context_);
    } catch (const ContainedError&) {
        MemoryContextSwitchTo(caller);
        return false;
    }
    MemoryContextSwitchTo(row_context_->ecxt_per_tuple_memory);
    const double number = value.isnull ? 0 : ToDouble(summed_type_, value.value);
    MemoryContextSwitchTo(caller);
    // Infinity can make a NaN of the sum, and a tiny negative numeric becomes -0.
    return std::isfinite(number) && !std::signbit(number);
}

void Aggregate::Attach(Match& match, Pager& pager, size_t table_bytes) {
    watcher_ = match.AddWatcher();
    rows_ = INT64_MAX;
    if (OidIsValid(hash_.fn_oid)) {
        first_values_ = pg::NewInContext<FirstValues>(CurrentMemoryContext, pager, table_bytes);
    }
}

NullableDatum Aggregate::Value(const Position& position, int64_t prefix) {
    if (counts_rows_) {
        return {Int64GetDatum(position.match.Count(set_, prefix)), false};
    }
    try {
        return Finish(position, prefix);
    } catch (const ContainedError&) {
        rows_ = INT64_MAX;
        throw;
    }
}

// Runs the transition or final function, in a subtransaction if errors are to be contained. An ordered-set
// aggregate never gets one: it only sorts its rows, perhaps in a file, which the subtransaction's end would
// close.
template <typename Body>
void Aggregate::RunFunction(const Position& position, Body body) {
    if (position.contain_errors && call_->aggkind == AGGKIND_NORMAL) {
        MemoryContext caller = CurrentMemoryContext;
        Contain(row_context_->ecxt_per_tuple_memory, [&] {
            MemoryContextSwitchTo(caller);
            body();
        });
    } else {
        body();
    }
}

NullableDatum Aggregate::Finish(const Position& position, int64_t prefix) {
    CatchUp(position, prefix);
    ResetExprContext(row_context_);
    for (size_t i = 0; i < direct_arguments_.size(); ++i) {
        values_[i] = direct_arguments_[i]->Evaluate(position, row_context_);
    }
    NullableDatum result{};
    RunFunction(position, [&] { result = function_.Finish(values_.data()); });
    rows_ = function_.final_modifies_state() ? INT64_MAX : rows_;
    return result;
}

// Whether the aggregate's term was already evaluated over all the set's rows, so that they raise no error.
bool Aggregate::HasSeenAllRows(const Match& match) const {
    const int64_t rows = match.Count(set_);
    return rows == 0 || match[match.IndexOf(set_, rows - 1)].variable == owner_;
}

// This runs ahead of the aggregate's term, and so of that term's guards: it must not raise their errors.
bool Aggregate::Describe(const Position& position, Vector<uint64_t>& words) {
    Position ahead = position;
    ahead.contain_errors = tentative_ || (may_fail_ && !runs_plan_ && !IsInParallelMode());
    const bool safe = !may_fail_ || ahead.contain_errors || HasSeenAllRows(position.match);
    if (sorts_ || first_values_ != nullptr || !function_.can_save() || !safe) {
        return false;
    }
    MemoryContext caller = CurrentMemoryContext;
    try {
        CatchUp(ahead, position.match.size());
    } catch (const ContainedError&) {
        MemoryContextSwitchTo(caller);
        rows_ = INT64_MAX;
        return false;
    }
    return function_.Describe(words);
}

void Aggregate::CatchUp(const Position& position, int64_t prefix) {
    Match& match = position.match;
    const int64_t wanted = match.Count(set_, prefix);
    const int64_t unchanged = std::min(wanted, match.Count(set_, match.TakeUnchanged(watcher_)));
    if (rows_ > unchanged || (sorts_ && rows_ != wanted)) {
        GoBackTo(sorts_ ? 0 : unchanged);
    }
    if (sorts_ && rows_ != wanted) {
        AccumulateSorted(position, wanted);
        rows_ = wanted;
    }
    while (rows_ < wanted) {
        if (EvaluateRow(position, rows_) && (first_values_ == nullptr || IsFirstWithValue(position, rows_))) {
            RunFunction(position, [&] { function_.Advance(values_.data()); });
        }
        if (++rows_ % kRowsBetweenCopies == 0 || function_.is_word()) {
            SaveCheckpoint();
        }
    }
    ACER_ASSERT(rows_ == wanted);
}

void Aggregate::GoBackTo(int64_t rows) {
    for (; !checkpoints_.empty() && checkpoints_.back().rows > rows; checkpoints_.pop_back()) {
        function_.Free(checkpoints_.back().state);
    }
    rows_ = checkpoints_.empty() ? 0 : checkpoints_.back().rows;
    function_.Restore(checkpoints_.empty() ? function_.initial() : checkpoints_.back().state);
    if (first_values_ != nullptr) {
        first_values_->Truncate(rows_);
    }
}

void Aggregate::SaveCheckpoint() {
    ACER_ASSERT(checkpoints_.empty() || checkpoints_.back().rows < rows_);
    if (checkpoints_.size() == kMostCheckpoints) {
        // Thin out: a checkpoint at a multiple of 2^k rows stays until 2^(k+1) more rows have come.
        std::erase_if(checkpoints_, [&](const Checkpoint& old) {
            const bool stale = rows_ - old.rows > 2 * (old.rows & -old.rows);
            if (stale) {
                function_.Free(old.state);
            }
            return stale;
        });
    }
    if (const std::optional<AggregateFunction::Saved> state = function_.Save()) {
        checkpoints_.push_back({rows_, *state});
    }
}

// Leaves the arguments in values_, unless FILTER rejects the row.
bool Aggregate::EvaluateRow(const Position& position, int64_t nth) {
    position.budget.Spend();
    ResetExprContext(row_context_);
    Position at_row = position;
    at_row.current = position.match[position.match.IndexOf(set_, nth)].row;
    if (filter_ != nullptr) {
        const NullableDatum passes = filter_->Evaluate(at_row, row_context_);
        if (passes.isnull || !DatumGetBool(passes.value)) {
            return false;
        }
    }
    for (size_t i = 0; i < arguments_.size(); ++i) {
        values_[i] = arguments_[i]->Evaluate(at_row, row_context_);
    }
    return true;
}

// For the row whose argument is in values_. The aggregates that are hashed ignore nulls.
bool Aggregate::IsFirstWithValue(const Position& position, int64_t nth) {
    const NullableDatum value = values_[0];
    if (value.isnull) {
        return false;
    }
    const auto call = [&](auto function) {
        Datum result = 0;
        MemoryContext caller = MemoryContextSwitchTo(row_context_->ecxt_per_tuple_memory);
        RunFunction(position, [&] { result = function(); });
        MemoryContextSwitchTo(caller);
        return result;
    };
    const uint32_t hash =
        DatumGetUInt32(call([&] { return FunctionCall1Coll(&hash_, collation_, value.value); }));
    return first_values_->Add(nth, hash, [&](int64_t earlier) {
        Position at_row = position;
        at_row.current = position.match[position.match.IndexOf(set_, earlier)].row;
        const NullableDatum other = arguments_[0]->Evaluate(at_row, row_context_);
        return !other.isnull && DatumGetBool(call([&] {
            return FunctionCall2Coll(&equals_, collation_, other.value, value.value);
        }));
    });
}

void Aggregate::AccumulateSorted(const Position& position, int64_t rows) {
    MemoryContext scratch =
        AllocSetContextCreate(CurrentMemoryContext, "acer aggregate sort", ALLOCSET_SMALL_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    // DISTINCT's keys begin with those of ORDER BY.
    List* clauses = call_->aggdistinct != NIL ? call_->aggdistinct : call_->aggorder;
    SortOrder order(list_length(clauses));
    for (SortGroupClause* clause : Each<SortGroupClause>(clauses)) {
        const TargetEntry* key = get_sortgroupclause_tle(clause, call_->args);
        order.Add(key->resno, clause->sortop, exprCollation(As(key->expr)), clause->nulls_first);
    }
    TupleDesc shape = ExecTypeFromTL(call_->args);
    Tuplesortstate* sort = order.BeginSort(shape);
    try {
        SortAndAdvance(position, rows, order, shape, sort);
    } catch (const ContainedError&) {
        pg::Call([&] { tuplesort_end(sort); });
        throw;
    }
    tuplesort_end(sort);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(scratch);
}

void Aggregate::SortAndAdvance(const Position& position, int64_t rows, const SortOrder& order,
                               TupleDesc shape, Tuplesortstate* sort) {
    TupleTableSlot* slot = MakeSingleTupleTableSlot(shape, &TTSOpsVirtual);
    for (int64_t nth = 0; nth < rows; ++nth) {
        if (EvaluateRow(position, nth)) {
            ExecClearTuple(slot);
            for (int i = 0; i < shape->natts; ++i) {
                slot->tts_values[i] = values_[i].value;
                slot->tts_isnull[i] = values_[i].isnull;
            }
            tuplesort_puttupleslot(sort, ExecStoreVirtualTuple(slot));
        }
    }
    tuplesort_performsort(sort);

    slot = MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple);
    TupleTableSlot* previous = MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple);
    for (; tuplesort_gettupleslot(sort, true, true, slot, nullptr); std::swap(slot, previous)) {
        position.budget.Spend();
        slot_getallattrs(slot);
        if (call_->aggdistinct == NIL || TupIsNull(previous) ||
            order.Compare(previous, slot, order.size()) != 0) {
            for (int i = 0; i < shape->natts; ++i) {
                values_[i] = {slot->tts_values[i], slot->tts_isnull[i]};
            }
            ResetExprContext(row_context_);
            RunFunction(position, [&] { function_.Advance(values_.data()); });
        }
    }
}

}  // namespace acer
