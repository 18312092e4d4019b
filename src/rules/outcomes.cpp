#include "rules/outcomes.h"

#include <array>
#include <numeric>
#include <span>

#include "base/word_table.h"
#include "pg/guard.h"
#include "pg/nodes.h"
#include "query/aggregate_function.h"
#include "query/lineage.h"
#include "query/markers.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/parse_agg.h"
#include "utils/array.h"
#include "utils/sortsupport.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
}

namespace acer {
namespace {

using pg::As;
using Saved = AggregateFunction::Saved;
using InputRow = NullableDatum*;

// What lasts from one group to the next.
struct Functions {
    AggregateFunction* functions;
    ExprContext* row_context;
    SortSupport distinct;  // orders their one argument, if they are all DISTINCT
};

// The planner, which never sees these calls, would fill it in.
Oid StateTypeOf(Aggref* call) {
    std::array<Oid, FUNC_MAX_ARGS> types{};
    const int arguments = get_aggregate_argtypes(call, types.data());
    const Oid declared =
        GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggtranstype, ObjectIdGetDatum(call->aggfnoid));
    return resolve_aggregate_transtype(call->aggfnoid, declared, types.data(), arguments);
}

Functions* Prepare(const GroupAggregates& aggregates, EState* estate) {
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
    Functions* prepared = palloc0_object(Functions);
    prepared->row_context = CreateExprContext(estate);
    prepared->functions = palloc_array(AggregateFunction, list_length(aggregates.calls));
    AggregateFunction* function = prepared->functions;
    for (Aggref* call : pg::Each<Aggref>(aggregates.calls)) {
        call->aggtranstype = StateTypeOf(call);
        new (function) AggregateFunction();
        (function++)->Initialize(call, estate, prepared->row_context);
        if (call->aggdistinct != NIL && prepared->distinct == nullptr) {
            prepared->distinct = palloc0_object(SortSupportData);
            prepared->distinct->ssup_cxt = CurrentMemoryContext;
            prepared->distinct->ssup_collation =
                exprCollation(As(linitial_node(TargetEntry, call->args)->expr));
            PrepareSortSupportFromOrderingOp(linitial_node(SortGroupClause, call->aggdistinct)->sortop,
                                             prepared->distinct);
        }
    }
    MemoryContextSwitchTo(caller);
    return prepared;
}

std::span<InputRow> ReadRows(NullableDatum array) {
    if (array.isnull) {
        return {};
    }
    Datum* records = nullptr;
    int count = 0;
    ArrayType* rows = DatumGetArrayTypeP(array.value);
    deconstruct_array(rows, ARR_ELEMTYPE(rows), -1, false, TYPALIGN_DOUBLE, &records, nullptr, &count);
    HeapTupleHeader first = DatumGetHeapTupleHeader(records[0]);
    TupleDesc shape =
        lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(first), HeapTupleHeaderGetTypMod(first));
    Datum* values = palloc_array(Datum, shape->natts);
    bool* nulls = palloc_array(bool, shape->natts);
    InputRow* result = palloc_array(InputRow, count);
    for (int i = 0; i < count; ++i) {
        HeapTupleHeader header = DatumGetHeapTupleHeader(records[i]);
        HeapTupleData tuple{HeapTupleHeaderGetDatumLength(header), {}, InvalidOid, header};
        heap_deform_tuple(&tuple, shape, values, nulls);
        NullableDatum* row = palloc_array(NullableDatum, shape->natts);
        for (int column = 0; column < shape->natts; ++column) {
            row[column] = {values[column], nulls[column]};
        }
        result[i] = row;
    }
    return {result, static_cast<size_t>(count)};
}

// Makes one row of those with equal arguments, which is there if any of them is.
std::span<InputRow> MergeEqualRows(std::span<InputRow> rows, SortSupport order) {
    enum Column : uint8_t { kLineage, kFilter, kArgument };
    auto less = [&](InputRow a, InputRow b) {
        auto passes = [](InputRow row) { return !row[kFilter].isnull && DatumGetBool(row[kFilter].value); };
        return passes(a) != passes(b) ? passes(b) : pg::Call([&] {
            CHECK_FOR_INTERRUPTS();
            return ApplySortComparator(a[kArgument].value, a[kArgument].isnull, b[kArgument].value,
                                       b[kArgument].isnull, order) < 0;
        });
    };
    std::ranges::sort(rows, less);
    size_t kept = 0;
    Vector<Literal> lineages;
    for (size_t i = 0; i < rows.size(); ++i) {
        lineages.push_back(ReadLineage(rows[i][kLineage]));
        if (i + 1 == rows.size() || less(rows[i], rows[i + 1])) {
            rows[i][kLineage].value = UInt32GetDatum(ActiveGrounding().circuit.Or(lineages));
            rows[kept++] = rows[i];
            lineages.clear();
        }
    }
    return rows.first(kept);
}

class StateChain {
public:
    StateChain(const GroupAggregates& aggregates, const Functions& prepared, std::span<InputRow> rows);

    void Run();
    // Adds a row to the result for each state that is left.
    void PutOut(ReturnSetInfo* result);
    void FreeStates();

private:
    struct Reached {
        size_t state;
        Literal condition;
    };

    static Literal LineageOf(InputRow row) { return ReadLineage(row[0]); }
    std::span<const Saved> State(size_t number) const {
        return std::span(saved_).subspan(number * functions_.size(), functions_.size());
    }
    int ArgumentCount(size_t aggregate) const {
        return list_length(list_nth_node(Aggref, aggregates_.calls, static_cast<int>(aggregate))->args);
    }
    void Step(std::span<InputRow> alternatives);
    size_t Advance(size_t state, std::span<InputRow> rows);
    size_t Intern(bool has_rows);

    const GroupAggregates& aggregates_;
    std::span<AggregateFunction> functions_;
    ExprContext* row_context_;
    std::span<InputRow> rows_;
    Circuit& circuit_;
    Grounding& grounding_;

    WordTable states_;
    Vector<Saved> saved_;  // by state, then by aggregate
    Vector<uint64_t> words_;
    Vector<Reached> reached_;
    Vector<Reached> ways_;  // scratch
};

StateChain::StateChain(const GroupAggregates& aggregates, const Functions& prepared, std::span<InputRow> rows)
    : aggregates_(aggregates),
      functions_(prepared.functions, list_length(aggregates.calls)),
      row_context_(prepared.row_context),
      rows_(prepared.distinct != nullptr ? MergeEqualRows(rows, prepared.distinct) : rows),
      circuit_(ActiveGrounding().circuit),
      grounding_(ActiveGrounding()) {}

void StateChain::Run() {
    pg::Call([&] {
        for (AggregateFunction& function : functions_) {
            function.Restore(function.initial());
        }
    });
    reached_.push_back({Intern(false), kAlways});

    std::ranges::stable_sort(rows_, {},
                             [&](InputRow row) { return grounding_.PlaceInChain(LineageOf(row)); });
    auto event_of = [&](InputRow row) { return grounding_.PlaceInChain(LineageOf(row)).first; };
    for (auto first = rows_.begin(); first != rows_.end() && grounding_.Spend();) {
        const auto past =
            std::find_if(first, rows_.end(), [&](InputRow row) { return event_of(row) != event_of(*first); });
        grounding_.AddRows();
        Step({first, past});
        grounding_.NoteWidth(reached_.size());
        first = past;
    }
}

// Of these rows, those with one lineage occur together, and exclude the others.
void StateChain::Step(std::span<InputRow> alternatives) {
    ways_.clear();
    Vector<Literal> lineages;
    Vector<size_t> targets;  // by alternative, then by state
    for (auto first = alternatives.begin(); first != alternatives.end();) {
        const auto past = std::find_if(first, alternatives.end(),
                                       [&](InputRow row) { return LineageOf(row) != LineageOf(*first); });
        lineages.push_back(LineageOf(*first));
        for (const Reached& from : reached_) {
            targets.push_back(grounding_.Spend() ? Advance(from.state, {first, past}) : from.state);
        }
        first = past;
    }
    const Literal none = Not(circuit_.Or(lineages));
    for (size_t i = 0; i < reached_.size() && grounding_.Spend(0); ++i) {
        const Reached from = reached_[i];
        bool stays = true;
        for (size_t target = i; target < targets.size(); target += reached_.size()) {
            stays &= targets[target] == from.state;
        }
        if (stays) {
            ways_.push_back(from);
            continue;
        }
        ways_.push_back({from.state, circuit_.And(from.condition, none)});
        for (size_t alternative = 0; alternative < lineages.size(); ++alternative) {
            ways_.push_back({targets[alternative * reached_.size() + i],
                             circuit_.And(from.condition, lineages[alternative])});
        }
    }
    std::erase_if(ways_, [](const Reached& way) { return way.condition == kNever; });
    std::ranges::sort(ways_, {}, &Reached::state);
    reached_.clear();
    lineages.clear();
    for (size_t i = 0; i < ways_.size(); ++i) {
        lineages.push_back(ways_[i].condition);
        if (i + 1 == ways_.size() || ways_[i + 1].state != ways_[i].state) {
            reached_.push_back({ways_[i].state, circuit_.Or(lineages)});
            lineages.clear();
        }
    }
}

size_t StateChain::Advance(size_t state, std::span<InputRow> rows) {
    pg::Call([&] {
        int filter = 1;
        for (size_t i = 0; i < functions_.size(); filter += 1 + ArgumentCount(i++)) {
            AggregateFunction& function = functions_[i];
            function.Restore(State(state)[i]);
            for (const InputRow row : rows) {
                CHECK_FOR_INTERRUPTS();
                ResetExprContext(row_context_);
                if (!row[filter].isnull && DatumGetBool(row[filter].value)) {
                    function.Advance(row + filter + 1);
                }
            }
        }
    });
    return Intern(true);
}

// The number of the state that the functions are in.
size_t StateChain::Intern(bool has_rows) {
    words_.assign({has_rows && aggregates_.grouped ? 1U : 0U});
    for (AggregateFunction& function : functions_) {
        if (!pg::Call([&] { return function.Describe(words_); })) {
            grounding_.Abandon();
            return 0;
        }
    }
    const size_t known = states_.size();
    const size_t state = states_.Intern(words_);
    for (size_t i = 0; state == known && i < functions_.size(); ++i) {
        saved_.push_back(pg::Call([&] { return functions_[i].Save().value_or(Saved()); }));
    }
    return state;
}

void StateChain::PutOut(ReturnSetInfo* result) {
    // The chain's own gates depend on the order in which a plan met the rows.
    uint64_t group_key = 0;
    for (const InputRow row : rows_) {
        group_key += MixKey(0, circuit_.KeyOf(LineageOf(row)));
    }
    const size_t columns = functions_.size();
    Datum* values = pg::Call([&] { return palloc_array(Datum, columns + 1); });
    bool* nulls = pg::Call([&] { return palloc0_array(bool, columns + 1); });
    for (const Reached& outcome : reached_) {
        const WordTable::Words state = states_[outcome.state];
        if (!grounding_.Spend() || (aggregates_.grouped && state[0] == 0)) {
            continue;
        }
        const uint64_t key = std::accumulate(state.begin(), state.end(), group_key, MixKey);
        values[columns] = UInt32GetDatum(circuit_.Rekey(outcome.condition, key));
        pg::Call([&] {
            for (size_t i = 0; i < columns; ++i) {
                functions_[i].Restore(State(outcome.state)[i]);
                const NullableDatum value = functions_[i].Finish(nullptr);
                values[i] = value.value;
                nulls[i] = value.isnull;
            }
            tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
        });
    }
}

void StateChain::FreeStates() {
    for (size_t i = 0; i < saved_.size(); ++i) {
        functions_[i % functions_.size()].Free(saved_[i]);
    }
}

}  // namespace

ACER_FUNCTION(acer_outcomes) {
    if (PG_ARGISNULL(0)) {
        RaiseMalformed();
    }
    const auto& aggregates = *As<GroupAggregates>(PG_GETARG_POINTER(0));
    auto* result = As<ReturnSetInfo>(fcinfo->resultinfo);
    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
    if (fcinfo->flinfo->fn_extra == nullptr) {
        fcinfo->flinfo->fn_extra = Prepare(aggregates, result->econtext->ecxt_estate);
    }
    const std::span<InputRow> rows = ReadRows(fcinfo->args[1]);
    pg::Enter([&] {
        StateChain chain(aggregates, *As<Functions>(fcinfo->flinfo->fn_extra), rows);
        chain.Run();
        chain.PutOut(result);
        chain.FreeStates();
    });
    return 0;
}

}  // namespace acer
