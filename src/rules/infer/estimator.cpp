#include "rules/infer/estimator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string_view>

#include "inference/exact/backward_pass.h"
#include "inference/exact/evidence.h"
#include "inference/exact/exact.h"
#include "rules/catalog/settings.h"
#include "rules/infer/parallel_sampling.h"

namespace acer {
namespace {

constexpr int kExactStepsPerCheapStep = 10;
constexpr size_t kReservedShare = 8;
// What it costs, in steps of exact inference, to ground an operand and to sample it.
constexpr double kStepsToGround = 1.5;
constexpr double kWorldsPerStep = 2000;
// Running a rule in one world costs at least as much as drawing this many.
constexpr int64_t kSamplesPerRun = 100;

// The budget in bytes is an estimate. Memory that runs out all the same is one more way to be too dense.
template <typename Infer>
std::optional<TooDense> WithinMemory(const Circuit& circuit, Infer infer) {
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
double Tidied(double probability) {
    const double decimal = std::nearbyint(probability * 1e12) / 1e12;
    return std::abs(probability - decimal) <= decimal * 0x1p-48 ? decimal : probability;
}

Estimate ExactEstimate(double probability) {
    probability = Tidied(probability);
    return {probability, probability, probability};
}

[[noreturn]] void ThrowImpossibleEvidence() {
    throw Error(sqlstate::kDataException, "the evidence in \"given\" has probability 0")
        .Detail("No possible world meets it.");
}

[[noreturn]] void ThrowRareEvidence(const AcceptedWorlds& accepted, int64_t wanted) {
    throw Error(sqlstate::kProgramLimitExceeded,
                "the evidence in \"given\" is impossible, or too rare to sample")
        .Detail("It held in " + std::to_string(accepted.count) + " of " + std::to_string(accepted.drawn) +
                " worlds, and this width needs " + std::to_string(wanted) + " in which it does.")
        .Hint("Use method => 'exact', ask for a greater width, or raise acer.max_samples.");
}

}  // namespace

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

ExactBudget Estimator::Budget() const {
    const Method method = options_.method;
    // What hard events have left in the circuit must not keep the easy ones from being tried.
    const size_t reserved = method == Method::kAuto ? inference_settings.memory_limit() / kReservedShare : 0;
    const size_t held = std::min(inference_settings.memory_limit() - reserved, 3 * circuit_.bytes());
    // Evidence may be too rare to sample at any cost. A chain of sums has been paid for already.
    const bool weighs_sampling =
        method == Method::kAuto && !options_.chooses_steadily && !has_evidence() && !evaluation_.has_chains();
    return {inference_settings.max_exact_steps / (method == Method::kExact ? 1 : kExactStepsPerCheapStep),
            (inference_settings.memory_limit() - held) / 2,
            weighs_sampling ? kStepsToGround + static_cast<double>(worlds_) / kWorldsPerStep : 0};
}

bool Estimator::MayBeExact(Evaluation::Truth condition) const {
    return options_.method == Method::kExact ||
           (options_.method == Method::kAuto && !condition.is_sampled && !evidence_.is_sampled &&
            !RestsOnAny(circuit_, std::array{condition.holds, evidence_.holds}, evaluation_.dense_nodes()));
}

// As Conditioned::probabilities. All are kUnsolved if the method or the evidence allows nothing exact.
Vector<double> Estimator::SolveTied(std::span<const Literal> events) const {
    Conditioned tied{false, Vector<double>(events.size(), has_evidence() ? kUnsolved : kIndependent), {}};
    if (has_evidence() && !evidence_.is_sampled && options_.method != Method::kSample) {
        const std::span<const uint32_t> dense = evaluation_.dense_nodes();
        const std::optional<TooDense> refusal = WithinMemory(circuit_, [&] {
            tied = InferGiven(circuit_, events, evidence_.holds,
                              options_.method == Method::kExact ? dense.first(0) : dense, Budget());
            return tied.refusal;
        });
        if (tied.is_impossible || (refusal && !MayHold(circuit_, evidence_.holds))) {
            ThrowImpossibleEvidence();
        }
        if (refusal) {
            RefuseIfExact(options_.method, *refusal);
        }
    }
    return std::move(tied.probabilities);
}

// The probabilities that the method gets exactly, and kUnsolved for the others. Sets `ran_out` if memory did.
Vector<double> Estimator::Solve(Vector<Literal> events, const Vector<bool>& in_gap, bool& ran_out) const {
    for (size_t i = 0; i < events.size(); ++i) {
        events[i] = in_gap[i] ? kNever : events[i];
    }
    const Vector<double> tied = SolveTied(events);
    Vector<double> found(events.size());
    for (size_t i = 0; i < events.size(); ++i) {
        events[i] = tied[i] == kIndependent || NodeOf(events[i]) == 0 ? events[i] : kNever;
        found[i] = events[i] == kAlways ? 1 : kUnsolved;
    }
    const std::optional<TooDense> refusal = WithinMemory(circuit_, [&]() -> std::optional<TooDense> {
        if (options_.method == Method::kAuto) {
            InferWhereCheap(circuit_, events, evaluation_.dense_nodes(), Budget(), found);
        } else if (options_.method == Method::kExact) {
            auto exact = InferExactly(circuit_, events, Budget());
            if (const auto* size = std::get_if<TooDense>(&exact)) {
                return *size;
            }
            found = std::get<Vector<double>>(std::move(exact));
        }
        return std::nullopt;
    });
    if (refusal) {
        RefuseIfExact(options_.method, *refusal);
        ran_out = true;
    }
    for (size_t i = 0; i < events.size(); ++i) {
        found[i] = in_gap[i]                                         ? kUnsolved
                   : tied[i] == kIndependent || events[i] == kAlways ? found[i]
                                                                     : tied[i];
    }
    return found;
}

std::optional<AcceptedWorlds> Estimator::Accept(bool rests_on_sample) {
    if (!evidence_.is_sampled && !MayHold(circuit_, evidence_.holds)) {
        ThrowImpossibleEvidence();
    }
    rests_on_sample |= evidence_.is_sampled;
    const int64_t wanted = WorldsFor(options_);
    CheckSampleSize(wanted);
    const int64_t most = rests_on_sample ? worlds_ : inference_settings.max_samples;
    AcceptedWorlds accepted = AcceptWorlds(circuit_, evidence_.holds, options_.seed, wanted, most);
    if (accepted.count == wanted) {
        return accepted;
    }
    const int64_t most_runs = inference_settings.max_samples / kSamplesPerRun;
    const double likely = static_cast<double>(wanted) * static_cast<double>(accepted.drawn) /
                          static_cast<double>(accepted.count + 1);
    if (!rests_on_sample || worlds_ >= most_runs || likely > static_cast<double>(most_runs)) {
        ThrowRareEvidence(accepted, wanted);
    }
    worlds_ = std::min(most_runs, std::max(2 * worlds_, static_cast<int64_t>(1.25 * likely)));
    return std::nullopt;
}

std::optional<Estimator::Events> Estimator::OfEvents(DerivedEvents& derived) {
    const KeySet& gaps = derived.coverage().gaps;
    Vector<Literal> events;
    Vector<bool> in_gap;
    derived.ForEach([&](const TupleTableSlot* event, Literal literal) {
        events.push_back(literal);
        in_gap.push_back(gaps.Contains(event));
    });
    Events result;
    const Vector<double> exact = Solve(events, in_gap, result.ran_out);
    Vector<Literal> unsolved;
    for (size_t i = 0; i < events.size(); ++i) {
        if (exact[i] == kUnsolved) {
            unsolved.push_back(events[i]);
        }
    }
    const int64_t worlds = WorldsFor(options_);
    Vector<int64_t> counts;
    result.is_sampled = !unsolved.empty() || options_.method == Method::kSample;
    if (result.is_sampled && has_evidence()) {
        const std::optional<AcceptedWorlds> accepted = Accept(!gaps.empty());
        if (!accepted) {
            return std::nullopt;
        }
        counts = CountAmong(circuit_, unsolved, options_.seed, *accepted);
    } else if (result.is_sampled) {
        CheckSampleSize(worlds);
        counts = CountWorldsInParallel(circuit_, unsolved, options_.seed, worlds);
    }
    ACER_ASSERT(exact.size() == events.size() && counts.size() == unsolved.size());
    std::map<int64_t, Estimate, std::less<>, HostAllocator<std::pair<const int64_t, Estimate>>> by_count;
    auto next_count = counts.begin();
    for (size_t i = 0; i < events.size(); ++i) {
        host::PollInterrupts();
        if (exact[i] != kUnsolved) {
            result.estimates.push_back(ExactEstimate(exact[i]));
            continue;
        }
        const int64_t count = *next_count++;
        const auto [known, is_new] = by_count.try_emplace(count);
        if (is_new) {
            known->second = EstimateFrom(count, worlds, options_.confidence);
        }
        // Whoever has not asked for a sample does not expect a rare event to vanish in one.
        const bool is_listed =
            count > 0 || (options_.method == Method::kAuto && SeemsPossible(circuit_, events[i]));
        result.estimates.push_back(is_listed ? known->second : ExactEstimate(0));
    }
    return result;
}

std::optional<Estimator::Condition> Estimator::OfCondition(Evaluation::Truth condition) {
    bool ran_out = false;
    Vector<bool> in_gap;
    in_gap.push_back(false);
    const double exact = MayBeExact(condition) ? Solve({condition.holds}, in_gap, ran_out)[0] : kUnsolved;
    if (exact != kUnsolved) {
        return Condition{ExactEstimate(exact), 0};
    }
    const std::optional<AcceptedWorlds> accepted = Accept(condition.is_sampled);
    if (!accepted) {
        return std::nullopt;
    }
    const int64_t hits = CountAmong(circuit_, {&condition.holds, 1}, options_.seed, *accepted)[0];
    return Condition{EstimateFrom(hits, accepted->count, options_.confidence), accepted->count};
}

std::optional<Estimator::Explanation> Estimator::Explain(Evaluation::Truth condition) {
    if (MayBeExact(condition)) {
        Vector<Bearing> bearings;
        const std::optional<TooDense> refusal = WithinMemory(circuit_, [&]() -> std::optional<TooDense> {
            auto exact = ExactBearings(circuit_, condition.holds, evidence_.holds, Budget());
            if (const auto* size = std::get_if<TooDense>(&exact)) {
                return *size;
            }
            if (std::holds_alternative<ImpossibleEvidence>(exact)) {
                ThrowImpossibleEvidence();
            }
            bearings = std::get<Vector<Bearing>>(std::move(exact));
            return std::nullopt;
        });
        if (!refusal) {
            for (Bearing& bearing : bearings) {
                bearing = {bearing.node, Tidied(bearing.posterior), Tidied(bearing.if_present),
                           Tidied(bearing.if_absent)};
            }
            return Explanation{std::move(bearings), true};
        }
        RefuseIfExact(options_.method, *refusal);
    }
    const std::optional<AcceptedWorlds> accepted = Accept(condition.is_sampled);
    if (!accepted) {
        return std::nullopt;
    }
    // What a rule that ran in each sampled world rests on is not known, so all that was read is listed.
    Vector<uint32_t> draws;
    if (condition.is_sampled || evidence_.is_sampled) {
        std::ranges::transform(evaluation_.draws().entries(), std::back_inserter(draws),
                               &DrawLog::Entry::node);
    } else {
        draws = DrawsAmongAncestors(circuit_, std::array{condition.holds, evidence_.holds});
    }
    return Explanation{SampleBearings(circuit_, condition.holds, draws, options_.seed, *accepted), false};
}

}  // namespace acer
