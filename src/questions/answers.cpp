#include "questions/answers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "pg/trees/query_tree.h"
#include "questions/conversion.h"
#include "rules/infer/inference.h"

namespace acer {
namespace {

using Purpose = Evaluation::Purpose;

constexpr const char* kFilter = "the filter";

// May raise a server error.
template <size_t kColumns>
void Put(const ReturnSetInfo& result, const std::array<NullableDatum, kColumns>& row) {
    std::array<Datum, kColumns> values{};
    std::array<bool, kColumns> nulls{};
    std::ranges::transform(row, values.begin(), &NullableDatum::value);
    std::ranges::transform(row, nulls.begin(), &NullableDatum::isnull);
    tuplestore_putvalues(result.setResult, result.setDesc, values.data(), nulls.data());
}

NullableDatum NumberOrNull(double number) {
    return {Float8GetDatum(number), std::isnan(number)};
}

Inquiry::Fire FiringCondition(Evaluation::Truth& truth) {
    return [&truth](Evaluation& evaluation, Query* question) {
        truth = evaluation.Condition(question, "the condition");
    };
}

// The greatest effect first. Ties go by the draws' keys, which do not depend on the plan.
void SortByEffect(const Circuit& circuit, Vector<Bearing>& bearings) {
    std::ranges::sort(bearings, std::greater(), [&](const Bearing& bearing) {
        host::PollInterrupts();
        const double effect = std::abs(bearing.if_present - bearing.if_absent);
        return std::pair(std::isnan(effect) ? -1 : effect, circuit.KeyOf(2 * bearing.node));
    });
}

// The events that a filter selects were named once already, when it read them.
Vector<NodeName> NamedOnce(Vector<NodeName> names) {
    const auto identity = [](const NodeName& name) {
        return std::tuple(name.literal, name.type, name.values);
    };
    Vector<NodeName> asked;
    std::ranges::copy_if(names, std::back_inserter(asked),
                         [](const NodeName& name) { return name.role == NodeName::Role::kAsked; });
    std::ranges::sort(asked, {}, identity);
    std::erase_if(names, [&](const NodeName& name) {
        host::PollInterrupts();
        return name.role == NodeName::Role::kDerived &&
               std::ranges::binary_search(asked, identity(name), {}, identity);
    });
    return names;
}

}  // namespace

void ListSelectedEvents(const Inquiry& inquiry, Oid type, const ReturnSetInfo& result) {
    DerivedEvents* events = nullptr;
    const auto fire = [&](Evaluation& evaluation, Query* question) {
        events = &evaluation.Select(question, kFilter, type, inquiry.rules.ColumnsOf(type));
        events->Events(NodeName::Role::kAsked);
    };
    inquiry.Run(Purpose::kEvents, fire, [&](Evaluation&, Estimator& estimator) {
        const std::optional<Estimator::Events> found = estimator.OfEvents(*events);
        if (found) {
            EmitEvents(*events, found->estimates, [&](TupleTableSlot* row) {
                pg::Call([&] { tuplestore_puttupleslot(result.setResult, row); });
            });
        }
        return found.has_value();
    });
}

// One backward pass over the evidence gives the posteriors of all rows. Those that it does not list keep
// their own.
void ListDeclaredRows(const Inquiry& inquiry, const Declaration& declaration,
                      std::span<const AttrNumber> columns, const ReturnSetInfo& result) {
    Tuplestorestate* rows = pg::Call([] { return tuplestore_begin_heap(false, false, work_mem); });
    MemoryContext memory = CurrentMemoryContext;
    TupleDesc shape = nullptr;
    const auto fire = [&](Evaluation& evaluation, Query* question) {
        pg::Call([&] { tuplestore_clear(rows); });
        shape = nullptr;
        evaluation.ReadRows(question, kFilter, [&](TupleTableSlot* row) {
            pg::Call([&] {
                if (shape == nullptr) {
                    MemoryContext executor = MemoryContextSwitchTo(memory);
                    shape = CreateTupleDescCopy(row->tts_tupleDescriptor);
                    MemoryContextSwitchTo(executor);
                }
                tuplestore_puttupleslot(rows, row);
            });
        });
    };
    inquiry.Run(Purpose::kExplanation, fire, [&](Evaluation&, Estimator& estimator) {
        std::optional<Estimator::Explanation> found = estimator.Explain({kAlways, false});
        if (!found || shape == nullptr) {
            return found.has_value();
        }
        const Vector<Bearing>& bearings = found->bearings;
        std::ranges::sort(found->bearings, {}, &Bearing::node);
        pg::Call([&] {
            const Form_pg_attribute probability = TupleDescAttr(result.setDesc, declaration.probability - 1);
            const Conversion to_column =
                Conversion::Cast(FLOAT8OID, probability->atttypid, probability->atttypmod);
            TupleTableSlot* row = MakeSingleTupleTableSlot(shape, &TTSOpsMinimalTuple);
            TupleTableSlot* output = MakeSingleTupleTableSlot(result.setDesc, &TTSOpsVirtual);
            while (tuplestore_gettupleslot(rows, true, false, row)) {
                CHECK_FOR_INTERRUPTS();
                slot_getallattrs(row);
                const Literal literal = DatumGetUInt32(row->tts_values[shape->natts - 1]);
                const auto bearing = std::ranges::lower_bound(bearings, NodeOf(literal), {}, &Bearing::node);
                const bool is_moved = bearing != bearings.end() && bearing->node == NodeOf(literal);
                if (literal == kNever || (is_moved && bearing->posterior == 0)) {
                    continue;
                }
                ExecStoreAllNullTuple(output);
                for (size_t i = 0; i < columns.size(); ++i) {
                    output->tts_values[columns[i] - 1] = row->tts_values[i];
                    output->tts_isnull[columns[i] - 1] = row->tts_isnull[i];
                }
                if (is_moved) {
                    output->tts_values[declaration.probability - 1] =
                        to_column(NumberOrNull(bearing->posterior)).value;
                }
                tuplestore_puttupleslot(result.setResult, output);
            }
        });
        return true;
    });
    pg::Call([&] { tuplestore_end(rows); });
}

void ListBearings(const Inquiry& inquiry, const ReturnSetInfo& result) {
    Evaluation::Truth truth{};
    inquiry.Run(
        Purpose::kExplanation, FiringCondition(truth), [&](Evaluation& evaluation, Estimator& estimator) {
            std::optional<Estimator::Explanation> found = estimator.Explain(truth);
            if (!found) {
                return false;
            }
            SortByEffect(evaluation.circuit(), found->bearings);
            const Conversion to_jsonb = pg::Call(Conversion::RecordToJsonb);
            const Datum method =
                pg::Call([&] { return CStringGetTextDatum(found->is_exact ? "exact" : "sample"); });
            for (const Bearing& bearing : found->bearings) {
                const DrawLog::Entry& draw = evaluation.draws().EntryOf(bearing.node);
                pg::Call([&] {
                    CHECK_FOR_INTERRUPTS();
                    Put<8>(
                        result,
                        {{{ObjectIdGetDatum(draw.source), false},
                          {draw.rule != nullptr ? CStringGetTextDatum(draw.rule) : 0, draw.rule == nullptr},
                          to_jsonb({draw.event, draw.event == 0}),
                          NumberOrNull(evaluation.circuit().probability(bearing.node)),
                          NumberOrNull(bearing.posterior),
                          NumberOrNull(bearing.if_present),
                          NumberOrNull(bearing.if_absent),
                          {method, false}}});
                });
            }
            return true;
        });
}

void ListValues(const Inquiry& inquiry, const ReturnSetInfo& result) {
    const EventColumns columns{pg::Call([&] { return ExecTypeFromTL(inquiry.question->targetList); }), {1}};
    DerivedEvents* values = nullptr;
    const auto fire = [&](Evaluation& evaluation, Query* question) {
        values = &evaluation.Select(question, "the query", InvalidOid, columns);
        values->Events(NodeName::Role::kAsked);
    };
    inquiry.Run(Purpose::kCondition, fire, [&](Evaluation&, Estimator& estimator) {
        const std::optional<Estimator::Events> found = estimator.OfEvents(*values);
        if (!found) {
            return false;
        }
        const auto is_listed = [](const Estimate& estimate) { return estimate.high > 0; };
        if (static_cast<size_t>(std::ranges::count_if(found->estimates, is_listed)) >
            kMostDistributedValues) {
            throw Error(sqlstate::kProgramLimitExceeded,
                        "the query can have more than " + std::to_string(kMostDistributedValues) + " values")
                .Hint("Round its result, or put it in buckets.");
        }
        const Conversion to_text =
            pg::Call([&] { return Conversion::Cast(TupleDescAttr(columns.shape, 0)->atttypid, TEXTOID); });
        auto next = found->estimates.begin();
        values->ForEach([&](const TupleTableSlot* row, Literal) {
            if (const Estimate estimate = *next++; is_listed(estimate)) {
                pg::Call([&] {
                    Put<4>(result, {{to_text({row->tts_values[0], row->tts_isnull[0]}),
                                     NumberOrNull(estimate.probability), NumberOrNull(estimate.low),
                                     NumberOrNull(estimate.high)}});
                });
            }
        });
        return true;
    });
}

Estimator::Condition ProbabilityOf(const Inquiry& inquiry) {
    Evaluation::Truth truth{};
    Estimator::Condition answer{};
    inquiry.Run(Purpose::kCondition, FiringCondition(truth), [&](Evaluation&, Estimator& estimator) {
        const std::optional<Estimator::Condition> found = estimator.OfCondition(truth);
        answer = found.value_or(answer);
        return found.has_value();
    });
    return answer;
}

text* NetworkOf(const Inquiry& inquiry, Oid type, bool is_filtered, NetworkWriter write) {
    MemoryContext caller = CurrentMemoryContext;
    text* result = nullptr;
    const auto fire = [&](Evaluation& evaluation, Query* question) {
        DerivedEvents& events =
            is_filtered ? evaluation.Select(question, kFilter, type, inquiry.rules.ColumnsOf(type))
                        : evaluation.sources().Derived(type);
        events.Events(NodeName::Role::kAsked);
    };
    inquiry.Run(Purpose::kNetwork, fire, [&](Evaluation& evaluation, Estimator&) {
        Vector<char> written;
        write(evaluation.circuit(), is_filtered ? NamedOnce(evaluation.names()) : evaluation.names(),
              written);
        if (written.size() > MaxAllocSize - VARHDRSZ) {
            throw Error(sqlstate::kProgramLimitExceeded, "the network is too large for a text value");
        }
        result = static_cast<text*>(
            pg::Call([&] { return MemoryContextAlloc(caller, VARHDRSZ + written.size()); }));
        SET_VARSIZE(result, VARHDRSZ + written.size());
        std::ranges::copy(written, VARDATA(result));
        return true;
    });
    return result;
}

}  // namespace acer
