#include "rules/infer/inference.h"

#include <array>
#include <cmath>
#include <map>

#include "inference/circuit/sampling.h"
#include "inference/exact/exact.h"
#include "pg/trees/deep_walk.h"
#include "pg/trees/oid_list.h"
#include "rules/catalog/reach.h"
#include "rules/catalog/settings.h"
#include "rules/infer/evaluation.h"
#include "rules/infer/parallel_sampling.h"
#include "rules/run/groundability.h"
#include "rules/storage/relations.h"

extern "C" {
#include "catalog/objectaddress.h"
}

namespace acer {
namespace {

constexpr int kExactStepsPerCheapStep = 10;
constexpr size_t kReservedShare = 8;
// Running a rule in one world costs at least as much as drawing this many.
constexpr int64_t kSamplesPerRun = 100;

// The last result is cached, because WorldsNeeded() takes a twentieth of the time of a small inference.
int64_t WorldsFor(const InferenceOptions& options) {
    static std::pair<double, double> asked;
    static int64_t worlds = 0;
    if (worlds == 0 || asked != std::pair(options.confidence, options.width)) {
        worlds = WorldsNeeded(options.confidence, options.width);
        asked = {options.confidence, options.width};
    }
    return worlds;
}

ExactBudget BudgetFor(Method method, const Circuit& circuit) {
    // What hard events have left in the circuit must not keep the easy ones from being tried.
    const size_t reserved = method == Method::kAuto ? inference_settings.memory_limit() / kReservedShare : 0;
    const size_t held = std::min(inference_settings.memory_limit() - reserved, 3 * circuit.bytes());
    return {inference_settings.max_exact_steps / (method == Method::kExact ? 1 : kExactStepsPerCheapStep),
            (inference_settings.memory_limit() - held) / 2};
}

// The budget in bytes is an estimate. Memory that runs out all the same is one more way to be too dense.
template <typename Infer>
auto WithinMemory(const Circuit& circuit, Infer infer) -> decltype(infer()) {
    try {
        return infer();
    } catch (const Error& error) {
        if (std::string_view(error.code()) != sqlstate::kProgramLimitExceeded) {
            throw;
        }
        return TooDense{circuit.size(), 0};
    }
}

// Returns if the method allows sampling instead.
void RefuseIfExact(Method method, const TooDense& size) {
    if (method == Method::kExact && size.width == 0) {
        throw PastInferenceMemory()
            .Detail("The network has " + std::to_string(size.nodes) + " nodes.")
            .Hint("Sample it with method => 'sample', or raise acer.max_inference_memory.");
    }
    if (method == Method::kExact) {
        throw Error(sqlstate::kProgramLimitExceeded, "the network is too dense for exact inference")
            .Detail("One connected part has " + std::to_string(size.nodes) + " nodes, of which " +
                    std::to_string(size.width) + " are entangled at once.")
            .Hint("Sample it with method => 'sample', or raise acer.max_exact_steps.");
    }
}

// The last bits depend on the order of the rows. They must not decide whether 0.1 + 0.35 + 0.05 reaches 0.5,
// so what is within rounding of a short decimal is that decimal.
Estimate ExactEstimate(double probability) {
    const double decimal = std::nearbyint(probability * 1e12) / 1e12;
    probability = std::abs(probability - decimal) <= decimal * 0x1p-48 ? decimal : probability;
    return {probability, probability, probability};
}

// The probabilities that the method gets exactly, and kUnsolved for the others. Sets `ran_out` if memory did.
Vector<double> SolveExactly(const Evaluation& evaluation, const Vector<Literal>& events,
                            const Vector<bool>& in_gap, Method method, bool& ran_out) {
    const Circuit& circuit = evaluation.circuit();
    if (method == Method::kExact) {
        auto exact =
            WithinMemory(circuit, [&] { return InferExactly(circuit, events, BudgetFor(method, circuit)); });
        if (const auto* size = std::get_if<TooDense>(&exact)) {
            RefuseIfExact(method, *size);
        }
        return std::get<Vector<double>>(std::move(exact));
    }
    Vector<double> probabilities(events.size());
    Vector<Literal> known(events.size());
    for (size_t i = 0; i < events.size(); ++i) {
        known[i] = in_gap[i] ? kNever : events[i];
        probabilities[i] = known[i] == kAlways ? 1 : kUnsolved;
    }
    ran_out = method == Method::kAuto && WithinMemory(circuit, [&]() -> std::optional<TooDense> {
                  InferWhereCheap(circuit, known, evaluation.dense_nodes(), BudgetFor(method, circuit),
                                  probabilities);
                  return std::nullopt;
              });
    for (size_t i = 0; i < events.size(); ++i) {
        probabilities[i] = in_gap[i] ? kUnsolved : probabilities[i];
    }
    return probabilities;
}

// An event that is not to be listed gets an interval that ends at 0.
Vector<Estimate> EstimateAll(const Evaluation& evaluation, const Vector<Literal>& events,
                             const Vector<bool>& in_gap, const InferenceOptions& options, int64_t worlds,
                             InferenceSummary& summary) {
    const Circuit& circuit = evaluation.circuit();
    bool ran_out = false;
    const Vector<double> exact = SolveExactly(evaluation, events, in_gap, options.method, ran_out);
    if (ran_out) {
        summary.chosen_by.emplace();
    }
    Vector<Literal> unsolved;
    for (size_t i = 0; i < events.size(); ++i) {
        if (exact[i] == kUnsolved) {
            unsolved.push_back(events[i]);
        }
    }
    Vector<int64_t> counts;
    if (!unsolved.empty() || options.method == Method::kSample) {
        CheckSampleSize(worlds);
        summary.sampled = true;
        counts = CountWorldsInParallel(circuit, unsolved, options.seed, worlds);
    }
    ACER_ASSERT(exact.size() == events.size() && counts.size() == unsolved.size());
    Vector<Estimate> estimates;
    std::map<int64_t, Estimate, std::less<>, HostAllocator<std::pair<const int64_t, Estimate>>> by_count;
    auto next_count = counts.begin();
    for (size_t i = 0; i < events.size(); ++i) {
        host::PollInterrupts();
        if (exact[i] != kUnsolved) {
            estimates.push_back(ExactEstimate(exact[i]));
            continue;
        }
        const int64_t count = *next_count++;
        const auto [known, is_new] = by_count.try_emplace(count);
        if (is_new) {
            known->second = EstimateFrom(count, worlds, options.confidence);
        }
        // Whoever has not asked for a sample does not expect a rare event to vanish in one.
        const bool is_listed =
            count > 0 || (options.method == Method::kAuto && SeemsPossible(circuit, events[i]));
        estimates.push_back(is_listed ? known->second : ExactEstimate(0));
    }
    return estimates;
}

InferenceSummary ListEvents(Evaluation& evaluation, Oid type, const InferenceOptions& options, int64_t worlds,
                            const std::function<void(TupleTableSlot*)>& emit) {
    DerivedEvents& derived = evaluation.sources().Derived(type);
    const EventColumns& columns = derived.columns();
    const Coverage& coverage = derived.coverage();
    derived.Events(NodeName::Role::kAsked);
    Vector<Literal> events;
    Vector<bool> in_gap;
    derived.ForEach([&](const TupleTableSlot* event, Literal literal) {
        events.push_back(literal);
        in_gap.push_back(coverage.gaps.Contains(event));
    });
    evaluation.Finish();

    InferenceSummary summary{!coverage.gaps.empty(), {}, evaluation.has_spellings()};
    if (coverage.chosen_by && options.method != Method::kExact) {
        std::ranges::transform(*coverage.chosen_by, std::back_inserter(summary.chosen_by.emplace()),
                               [&](int attribute) { return columns.attributes[attribute]; });
    }
    const Vector<Estimate> estimates = EstimateAll(evaluation, events, in_gap, options, worlds, summary);

    TupleTableSlot* row = pg::Call([&] { return MakeSingleTupleTableSlot(columns.shape, &TTSOpsVirtual); });
    auto put = [&](AttrNumber column, Datum value, bool is_null = false) {
        if (column != InvalidAttrNumber) {
            row->tts_values[column - 1] = value;
            row->tts_isnull[column - 1] = is_null;
        }
    };
    auto next = estimates.begin();
    derived.ForEach([&](const TupleTableSlot* event, Literal) {
        ACER_ASSERT(next != estimates.end());
        const Estimate estimate = *next++;
        if (estimate.high == 0) {
            return;
        }
        pg::Call([&] { ExecStoreAllNullTuple(row); });
        for (int i = 0; i < derived.attribute_count(); ++i) {
            put(columns.attributes[i], event->tts_values[i], event->tts_isnull[i]);
        }
        put(columns.probability, Float8GetDatum(estimate.probability));
        put(columns.low, Float8GetDatum(estimate.low));
        put(columns.high, Float8GetDatum(estimate.high));
        emit(row);
    });
    return summary;
}

[[noreturn]] void ThrowImpossibleEvidence() {
    throw Error(sqlstate::kDataException, "the evidence in \"given\" has probability 0")
        .Detail("No possible world meets it.");
}

[[noreturn]] void ThrowRareEvidence(const EvidenceCount& count, int64_t wanted) {
    throw Error(sqlstate::kProgramLimitExceeded,
                "the evidence in \"given\" is impossible, or too rare to sample")
        .Detail("It held in " + std::to_string(count.accepted) + " of " + std::to_string(count.drawn) +
                " worlds, and this width needs " + std::to_string(wanted) + " in which it does.")
        .Hint("Use method => 'exact', ask for a greater width, or raise acer.max_samples.");
}

// None if a rule was sampled in too few worlds; `worlds` is then raised.
std::optional<ConditionEstimate> EstimateGiven(const Evaluation& evaluation, Evaluation::Truth condition,
                                               Evaluation::Truth given, const InferenceOptions& options,
                                               int64_t& worlds) {
    const Circuit& circuit = evaluation.circuit();
    const Literal event = condition.holds;
    const Literal evidence = given.holds;
    const bool is_sampled = condition.is_sampled || given.is_sampled;
    if (options.method == Method::kExact ||
        (options.method == Method::kAuto && !is_sampled &&
         !RestsOnAny(circuit, std::array{event, evidence}, evaluation.dense_nodes()))) {
        const auto exact = WithinMemory(circuit, [&] {
            return InferGiven(circuit, event, evidence, BudgetFor(options.method, circuit));
        });
        if (const double* probability = std::get_if<double>(&exact)) {
            return ConditionEstimate{ExactEstimate(*probability), 0};
        }
        if (std::holds_alternative<ImpossibleEvidence>(exact)) {
            ThrowImpossibleEvidence();
        }
        RefuseIfExact(options.method, std::get<TooDense>(exact));
    }
    if (!given.is_sampled && !MayHold(circuit, evidence)) {
        ThrowImpossibleEvidence();
    }
    const int64_t wanted = WorldsFor(options);
    CheckSampleSize(wanted);
    const int64_t most = is_sampled ? worlds : inference_settings.max_samples;
    const EvidenceCount count = CountGiven(circuit, event, evidence, options.seed, wanted, most);
    if (count.accepted == wanted) {
        return ConditionEstimate{EstimateFrom(count.hits, wanted, options.confidence), wanted};
    }
    const int64_t most_runs = inference_settings.max_samples / kSamplesPerRun;
    const double likely = static_cast<double>(wanted) * static_cast<double>(count.drawn) /
                          static_cast<double>(count.accepted + 1);
    if (!is_sampled || worlds >= most_runs || likely > static_cast<double>(most_runs)) {
        ThrowRareEvidence(count, wanted);
    }
    worlds = std::min(most_runs, std::max(2 * worlds, static_cast<int64_t>(1.25 * likely)));
    return std::nullopt;
}

// Fires the rules for `types`, again with smaller budgets while they overspend, and then calls `use`.
template <typename Use>
void WithRulesFired(const RuleSet& rules, const std::vector<Oid>& types, const InferenceOptions& options,
                    int64_t worlds, Use use) {
    for (int attempt = 0;; ++attempt) {
        Evaluation evaluation(rules, options, worlds, Evaluation::Purpose::kEvents, attempt);
        evaluation.FireRulesFor(types);
        if (!evaluation.overspent()) {
            use(evaluation);
            evaluation.Close();
            return;
        }
        evaluation.Close();
    }
}

constexpr InferenceOptions kExactOptions{Method::kExact, 0, 0, 0};

}  // namespace

void CheckEventType(const RuleSet& rules, Oid type) {
    pg::Call([&] {
        CheckRelationExists(type);
        const char* name = get_rel_name(type);
        if (!rules.IsDerived(type)) {
            ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("no rule produces \"%s\"", name),
                    errhint("See the view acer.rules, or make a rule with acer.create_rule."));
        }
        if (const AclResult allowed = pg_class_aclcheck(type, GetUserId(), ACL_SELECT);
            allowed != ACLCHECK_OK) {
            aclcheck_error(allowed, get_relkind_objtype(get_rel_relkind(type)), name);
        }
    });
}

InferenceSummary InferType(const RuleSet& rules, Oid type, const InferenceOptions& options,
                           const std::function<void(TupleTableSlot*)>& emit) {
    CheckEventType(rules, type);
    const int64_t worlds = WorldsFor(options);
    InferenceSummary summary;
    WithRulesFired(rules, {type}, options, worlds, [&](Evaluation& evaluation) {
        summary = ListEvents(evaluation, type, options, worlds, emit);
    });
    return summary;
}

void RunOnPossibleEvents(const RuleSet& rules, Query* query, const InferenceOptions& options,
                         const char* subject, const RuleRunner::Consumer& consume) {
    std::vector<Oid> read;
    pg::Call([&] {
        WalkDeep(query, [&](Node* node, int) {
            if (IsA(node, RangeTblEntry) && rules.IsDerived(As<RangeTblEntry>(node)->relid)) {
                read.push_back(As<RangeTblEntry>(node)->relid);
            }
            return true;
        });
    });
    WithRulesFired(rules, read, options, WorldsFor(options), [&](Evaluation& evaluation) {
        Query* bound = evaluation.sources().BindRewritten(query);
        pg::Call([&] { MarkAllResolved(bound); });
        evaluation.runner().Run(evaluation.runner().Plan(bound, subject), subject, consume);
    });
}

ConditionEstimate InferCondition(const RuleSet& rules, const Query* condition, const Query* given,
                                 const InferenceOptions& options) {
    const std::vector<Oid> read = pg::OidsIn(pg::Call([&] {
        List* relations = RelationsRead(condition, NIL, nullptr);
        return given != nullptr ? list_concat(relations, RelationsRead(given, NIL, nullptr)) : relations;
    }));
    int attempt = 0;
    for (int64_t worlds = WorldsFor(options);;) {
        Evaluation evaluation(rules, options, worlds, Evaluation::Purpose::kCondition, attempt);
        evaluation.FireRulesFor(read);
        auto fire = [&](const Query* query, const char* subject) {
            return query == nullptr
                       ? Evaluation::Truth{kAlways, false}
                       : evaluation.Condition(pg::Call([&] { return pg::Copy(query); }), subject);
        };
        const Evaluation::Truth event = fire(condition, "the condition");
        const Evaluation::Truth evidence = fire(given, "the evidence");
        evaluation.Finish();
        attempt += evaluation.overspent() ? 1 : 0;
        const std::optional<ConditionEstimate> estimate =
            evaluation.overspent() ? std::nullopt
                                   : EstimateGiven(evaluation, event, evidence, options, worlds);
        evaluation.Close();
        if (estimate) {
            return *estimate;
        }
    }
}

text* NetworkOf(const RuleSet& rules, Oid type, NetworkWriter write) {
    CheckEventType(rules, type);
    MemoryContext caller = CurrentMemoryContext;
    Evaluation evaluation(rules, kExactOptions, 0, Evaluation::Purpose::kNetwork);
    evaluation.FireRulesFor({type});
    evaluation.sources().Derived(type).Events(NodeName::Role::kAsked);
    evaluation.Finish();
    Vector<char> written;
    write(evaluation.circuit(), evaluation.names(), written);
    if (written.size() > MaxAllocSize - VARHDRSZ) {
        throw Error(sqlstate::kProgramLimitExceeded, "the network is too large for a text value");
    }
    auto* result =
        static_cast<text*>(pg::Call([&] { return MemoryContextAlloc(caller, VARHDRSZ + written.size()); }));
    SET_VARSIZE(result, VARHDRSZ + written.size());
    std::ranges::copy(written, VARDATA(result));
    evaluation.Close();
    return result;
}

void CheckRule(const RuleSet& rules, const Rule& rule) {
    Evaluation evaluation(rules, kExactOptions, 0, Evaluation::Purpose::kPlanning);
    evaluation.runner().Plan(evaluation.sources().Bind(StatementOf(rule)), SubjectOf(rule));
    evaluation.Close();
}

const char* WhyWorldByWorld(const RuleSet& rules, const Rule& rule) {
    MemoryContext caller = CurrentMemoryContext;
    Evaluation evaluation(rules, kExactOptions, 0, Evaluation::Purpose::kPlanning);
    Query* bound = evaluation.sources().Bind(StatementOf(rule));
    const char* obstacle = pg::Call([&] {
        const char* found = WhyNotGrounded(bound);
        return found != nullptr ? MemoryContextStrdup(caller, found) : nullptr;
    });
    evaluation.Close();
    return obstacle;
}

}  // namespace acer
