#include "rules/ground/outcomes.h"

#include <array>
#include <span>

#include "base/word_table.h"
#include "expr/aggregate_function.h"
#include "lowered/lineage.h"
#include "pg/runtime/guard.h"
#include "pg/trees/nodes.h"
#include "rules/run/row_image.h"
#include "rules/run/runner.h"
#include "rules/run/spellings.h"

extern "C" {
#include "catalog/pg_aggregate.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "parser/parse_agg.h"
#include "utils/sortsupport.h"
#include "utils/syscache.h"
}

namespace acer {
namespace {

using Saved = AggregateFunction::Saved;
using InputRow = NullableDatum*;

// An argument of aggregates that compare its values, and keep one of those that are equal.
struct ComparedInput {
    int field;  // of an input row
    Oid type;
    bool has_spellings;
    SortSupportData order;

    int Compare(InputRow a, InputRow b) {
        return pg::Call([&] {
            CHECK_FOR_INTERRUPTS();
            return ApplySortComparator(a[field].value, a[field].isnull, b[field].value, b[field].isnull,
                                       &order);
        });
    }
    void Spell(InputRow row, Spelling& spelling) const {
        if (has_spellings) {
            pg::Call([&] { spelling.Add(row[field], type); });
        }
    }
};

// What lasts from one group to the next.
struct Functions {
    AggregateFunction* functions;
    ExprContext* row_context;
    ComparedInput* distinct;  // their one argument, if they are all DISTINCT
    List* extremes;           // the ComparedInputs of min and max that have spellings
};

// The planner, which never sees these calls, would fill it in.
Oid StateTypeOf(Aggref* call) {
    std::array<Oid, FUNC_MAX_ARGS> types{};
    const int arguments = get_aggregate_argtypes(call, types.data());
    const Oid declared =
        GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggtranstype, ObjectIdGetDatum(call->aggfnoid));
    return resolve_aggregate_transtype(call->aggfnoid, declared, types.data(), arguments);
}

ComparedInput* MakeComparedInput(const Aggref* call, int field, Oid ordering) {
    const Node* argument = As(linitial_node(TargetEntry, call->args)->expr);
    ComparedInput* input = pg::New(ComparedInput{field, exprType(argument), HasSpellings(argument), {}});
    input->order.ssup_cxt = CurrentMemoryContext;
    input->order.ssup_collation = exprCollation(argument);
    PrepareSortSupportFromOrderingOp(ordering, &input->order);
    return input;
}

Functions* Prepare(const GroupAggregates& aggregates, EState* estate) {
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
    Functions* prepared = palloc0_object(Functions);
    prepared->row_context = CreateExprContext(estate);
    prepared->functions = palloc_array(AggregateFunction, list_length(aggregates.calls));
    AggregateFunction* function = prepared->functions;
    int filter = 1;
    for (Aggref* call : Each<Aggref>(aggregates.calls)) {
        call->aggtranstype = StateTypeOf(call);
        new (function) AggregateFunction();
        (function++)->Initialize(call, estate, prepared->row_context);
        if (call->aggdistinct != NIL && prepared->distinct == nullptr) {
            prepared->distinct = MakeComparedInput(call, filter + 1,
                                                   linitial_node(SortGroupClause, call->aggdistinct)->sortop);
        }
        const Oid ordering =
            GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, ObjectIdGetDatum(call->aggfnoid));
        if (OidIsValid(ordering) && HasSpellings(linitial_node(TargetEntry, call->args)->expr)) {
            prepared->extremes = lappend(prepared->extremes, MakeComparedInput(call, filter + 1, ordering));
        }
        filter += 1 + list_length(call->args);
    }
    MemoryContextSwitchTo(caller);
    return prepared;
}

// For DISTINCT: merges rows with equal arguments into one for each spelling, present if any of them is.
std::span<InputRow> MergeEqualRows(std::span<InputRow> rows, ComparedInput& argument) {
    enum Column : uint8_t { kLineage, kFilter };
    auto less = [&](InputRow a, InputRow b) {
        auto passes = [](InputRow row) { return !row[kFilter].isnull && DatumGetBool(row[kFilter].value); };
        return passes(a) != passes(b) ? passes(b) : argument.Compare(a, b) < 0;
    };
    std::ranges::sort(rows, less);
    Vector<InputRow> kept;
    Vector<SpelledRow> equal;
    for (size_t i = 0; i < rows.size(); ++i) {
        equal.push_back({{}, ReadLineage(rows[i][kLineage]), i});
        argument.Spell(rows[i], equal.back().spelling);
        if (i + 1 == rows.size() || less(rows[i], rows[i + 1])) {
            ChooseSpellings(ActiveGrounding().circuit, equal);
            ActiveGrounding().has_spellings |= equal.size() > 1;
            for (const SpelledRow& row : equal) {
                rows[row.number][kLineage].value = UInt32GetDatum(row.lineage);
                kept.push_back(rows[row.number]);
            }
            equal.clear();
        }
    }
    std::ranges::copy(kept, rows.begin());
    return rows.first(kept.size());
}

// Whether two of the rows spell one value differently, so that it matters which comes first.
bool HaveRivalSpellings(std::span<const InputRow> rows, ComparedInput& argument) {
    Vector<InputRow> sorted(rows.begin(), rows.end());
    std::ranges::sort(sorted, [&](InputRow a, InputRow b) { return argument.Compare(a, b) < 0; });
    return std::ranges::adjacent_find(sorted, [&](InputRow a, InputRow b) {
               std::array<Spelling, 2> spellings;
               if (argument.Compare(a, b) == 0) {
                   argument.Spell(a, spellings[0]);
                   argument.Spell(b, spellings[1]);
               }
               return spellings[0] != spellings[1];
           }) != sorted.end();
}

class StateChain {
public:
    StateChain(const GroupAggregates& aggregates, const Functions& prepared, std::span<InputRow> rows);

    // False if the outcomes are too many.
    bool Run();
    // Adds a row to the result for each outcome.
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
    void SortBySpelling();
    void Step(std::span<InputRow> alternatives);
    size_t Advance(size_t state, std::span<InputRow> rows);
    size_t Intern(bool has_rows);

    const GroupAggregates& aggregates_;
    std::span<AggregateFunction> functions_;
    ExprContext* row_context_;
    const List* extremes_;
    std::span<InputRow> rows_;
    Circuit& circuit_;
    GroundingPart part_;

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
      extremes_(prepared.extremes),
      rows_(prepared.distinct != nullptr ? MergeEqualRows(rows, *prepared.distinct) : rows),
      circuit_(ActiveGrounding().circuit),
      part_(ActiveGrounding()) {}

void StateChain::SortBySpelling() {
    Vector<std::pair<Spelling, InputRow>> spelled;
    for (const InputRow row : rows_) {
        spelled.emplace_back(Spelling(), row);
        for (const ComparedInput* argument : Each<ComparedInput>(extremes_)) {
            argument->Spell(row, spelled.back().first);
        }
    }
    std::ranges::sort(spelled, [](const auto& a, const auto& b) { return a.first < b.first; });
    std::ranges::transform(spelled, rows_.begin(), [](const auto& entry) { return entry.second; });
}

bool StateChain::Run() {
    pg::Call([&] {
        for (AggregateFunction& function : functions_) {
            function.Restore(function.initial());
        }
    });
    reached_.push_back({Intern(false), kAlways});

    // Where the order of the rows decides a spelling, it must not be up to the plan.
    bool order_shows = false;
    for (ComparedInput* argument : Each<ComparedInput>(extremes_)) {
        order_shows |= HaveRivalSpellings(rows_, *argument);
    }
    if (order_shows) {
        SortBySpelling();
    }
    auto place_of = [&](InputRow row) {
        const Grounding& grounding = part_.grounding();
        return order_shows ? grounding.PlaceByKey(LineageOf(row)) : grounding.PlaceInChain(LineageOf(row));
    };
    std::ranges::stable_sort(rows_, {}, place_of);
    auto event_of = [&](InputRow row) { return place_of(row).first; };
    for (auto first = rows_.begin(); first != rows_.end() && part_.Spend();) {
        const auto past =
            std::find_if(first, rows_.end(), [&](InputRow row) { return event_of(row) != event_of(*first); });
        part_.AddRows();
        Step({first, past});
        part_.NoteWidth(reached_.size());
        first = past;
    }
    if (!part_.Spend(std::ssize(reached_)) && part_.given_up()) {
        part_.DiscardGates();
    }
    return !part_.given_up();
}

// Advances every reached state over one event's rows. Rows with the same lineage occur together, and exclude
// the others.
void StateChain::Step(std::span<InputRow> alternatives) {
    ways_.clear();
    Vector<Literal> lineages;
    Vector<size_t> targets;  // by alternative, then by state
    for (auto first = alternatives.begin(); first != alternatives.end();) {
        const auto past = std::find_if(first, alternatives.end(),
                                       [&](InputRow row) { return LineageOf(row) != LineageOf(*first); });
        lineages.push_back(LineageOf(*first));
        for (const Reached& from : reached_) {
            targets.push_back(part_.Spend() ? Advance(from.state, {first, past}) : from.state);
        }
        first = past;
    }
    const Literal none = Not(circuit_.Or(lineages));
    for (size_t i = 0; i < reached_.size() && part_.Spend(0); ++i) {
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
            part_.GiveUp();
            return 0;
        }
    }
    const size_t known = states_.size();
    const size_t state = states_.Intern(words_);
    for (size_t i = 0; state == known && i < functions_.size(); ++i) {
        saved_.push_back(pg::Call([&] { return functions_[i].Save().value_or(Saved()); }));
    }
    ACER_ASSERT(saved_.size() == states_.size() * functions_.size());
    return state;
}

void StateChain::PutOut(ReturnSetInfo* result) {
    // The chain's own gates depend on the order in which a plan met the rows.
    uint64_t group_key = 0;
    for (const InputRow row : rows_) {
        group_key += MixKey(0, circuit_.KeyOf(LineageOf(row)));
    }
    struct Outcome {
        uint64_t key;
        Literal condition;
        Datum* values;
        bool* nulls;
    };
    const size_t columns = functions_.size();
    Vector<Outcome> outcomes;
    for (const Reached& reached : reached_) {
        if (part_.grounding().abandoned() || (aggregates_.grouped && states_[reached.state][0] == 0)) {
            continue;
        }
        outcomes.push_back(pg::Call([&] {
            CHECK_FOR_INTERRUPTS();
            Outcome outcome{0, reached.condition, palloc_array(Datum, columns + 1),
                            palloc0_array(bool, columns + 1)};
            for (size_t i = 0; i < columns; ++i) {
                functions_[i].Restore(State(reached.state)[i]);
                const NullableDatum value = functions_[i].Finish(nullptr);
                outcome.values[i] = value.value;
                outcome.nulls[i] = value.isnull;
            }
            outcome.key = MixKey(group_key, KeyOfRow(result->setDesc, outcome.values, outcome.nulls,
                                                     static_cast<int>(columns), NIL));
            return outcome;
        }));
    }
    // A state may hold OIDs, so the key comes of the values; and states with the same values are one outcome.
    std::ranges::sort(outcomes, {}, &Outcome::key);
    Vector<Literal> ways;
    for (size_t i = 0; i < outcomes.size(); ++i) {
        const Outcome& outcome = outcomes[i];
        ways.push_back(outcome.condition);
        if (i + 1 == outcomes.size() || outcomes[i + 1].key != outcome.key) {
            outcome.values[columns] = UInt32GetDatum(circuit_.Rekey(circuit_.Or(ways), outcome.key));
            pg::Call([&] {
                tuplestore_putvalues(result->setResult, result->setDesc, outcome.values, outcome.nulls);
            });
            ways.clear();
        }
    }
}

void StateChain::FreeStates() {
    for (size_t i = 0; i < saved_.size(); ++i) {
        functions_[i % functions_.size()].Free(saved_[i]);
    }
}

}  // namespace

ACER_FUNCTION(acer_outcomes) {
    const auto& aggregates = *As<GroupAggregates>(RuleRunner::ObjectOf(fcinfo));
    auto* result = As<ReturnSetInfo>(fcinfo->resultinfo);
    InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
    if (fcinfo->flinfo->fn_extra == nullptr) {
        fcinfo->flinfo->fn_extra = Prepare(aggregates, result->econtext->ecxt_estate);
    }
    TupleDesc shape = nullptr;
    const std::span<InputRow> rows = ReadRecords(fcinfo->args[1], &shape);
    pg::Enter([&] {
        StateChain chain(aggregates, *As<Functions>(fcinfo->flinfo->fn_extra), rows);
        if (chain.Run()) {
            chain.PutOut(result);
        } else {
            ReportGivenUp(fcinfo->args[2]);
        }
        chain.FreeStates();
    });
    return 0;
}

}  // namespace acer
