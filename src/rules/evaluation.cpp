#include "rules/evaluation.h"

#include <cmath>
#include <ranges>
#include <set>

#include "pg/nodes.h"
#include "rules/ground_query.h"
#include "rules/groundability.h"
#include "rules/settings.h"
#include "rules/worlds.h"

extern "C" {
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"
}

namespace acer {
namespace {

// What one group or partition may cost before its rule is abandoned: little, where sampling can take over.
constexpr int kExactStepsPerGroundingStep = 25;
constexpr int64_t kGroundingStepsBeforeSampling = 1'000'000;
// Vectors double as they grow, so a circuit may take a third of the memory; and after that each rule a
// little.
constexpr size_t kCircuitShare = 3;
constexpr size_t kLastRulesShare = 32;
// Method 'auto' lists this many worlds rather than sample fewer.
constexpr int64_t kWorldsThatAreCheap = 4096;

MemoryContext MakeContext() {
    return pg::Call(
        [] { return AllocSetContextCreate(CurrentMemoryContext, "acer inference", ALLOCSET_DEFAULT_SIZES); });
}

}  // namespace

const char* SubjectOf(const Rule& rule) {
    return pg::Call([&] { return psprintf("rule \"%s\"", rule.name.c_str()); });
}

void CheckSampleSize(int64_t worlds) {
    if (worlds > inference_settings.max_samples) {
        throw Error(sqlstate::kProgramLimitExceeded,
                    "this width and confidence need more samples than acer.max_samples")
            .Hint("Ask for a greater width, or raise acer.max_samples.");
    }
}

InferenceMemory::InferenceMemory()
    : context_(MakeContext()),
      caller_(MemoryContextSwitchTo(context_)),
      scope_(context_, inference_settings.memory_limit(), PastInferenceMemory),
      exceptions_(std::uncaught_exceptions()) {}

InferenceMemory::~InferenceMemory() {
    MemoryContextSwitchTo(caller_);
    if (std::uncaught_exceptions() == exceptions_) {
        MemoryContextDelete(context_);
    }
}

Evaluation::Restriction::Restriction()
    : was_read_only_(std::exchange(XactReadOnly, true)), settings_level_(NewGUCNestLevel()) {
    GetUserIdAndSecContext(&user_, &security_);
    SetUserIdAndSecContext(user_, security_ | SECURITY_RESTRICTED_OPERATION);
}

void Evaluation::Restriction::Lift() const {
    pg::Call([&] { AtEOXact_GUC(false, settings_level_); });
    SetUserIdAndSecContext(user_, security_);
}

Evaluation::Evaluation(const RuleSet& rules, const InferenceOptions& options, int64_t worlds, Purpose purpose)
    : rules_(rules),
      options_(options),
      worlds_(worlds),
      purpose_(purpose),
      restriction_(std::in_place),
      grounding_scope_(grounding_),
      runner_(rules),
      sources_(rules, *runner_, grounding_.circuit, purpose == Purpose::kNetwork ? &names_ : nullptr,
               purpose != Purpose::kPlanning) {
    grounding_.steps = options.method == Method::kExact
                           ? inference_settings.max_exact_steps / kExactStepsPerGroundingStep
                           : kGroundingStepsBeforeSampling;
}

void Evaluation::Finish() {
    if (restriction_) {
        sources_.CompleteEvents(false);
        restriction_->Lift();
        restriction_.reset();
        runner_.reset();
    }
}

void Evaluation::Close() {
    Finish();
    sources_.Close();
}

void Evaluation::FireRulesFor(const std::vector<Oid>& types) {
    // From the last, since a rule sees only what earlier ones produce.
    std::set<Oid> wanted(types.begin(), types.end());
    std::vector<const Rule*> needed;
    for (const Rule& rule : rules_.rules() | std::views::reverse) {
        if (wanted.contains(rule.produces)) {
            needed.push_back(&rule);
            wanted.insert(rule.reads.begin(), rule.reads.end());
        }
    }
    for (const Rule* rule : needed | std::views::reverse) {
        Fire(StatementOf(*rule), rule->name.c_str(), SubjectOf(*rule), sources_.Derived(rule->produces));
    }
}

Literal Evaluation::Condition(Query* analysed, const char* subject) {
    DerivedEvents truth(InvalidOid, grounding_.circuit, nullptr);
    Fire(analysed, subject, subject, truth);
    truth.Events();
    Literal holds = kNever;
    truth.ForEach([&](const TupleTableSlot*, Literal literal) { holds = literal; });
    truth.Close();
    return holds;
}

void Evaluation::Fire(Query* analysed, const char* rule, const char* subject, DerivedEvents& produced) {
    Query* bound = sources_.Bind(analysed);
    const char* obstacle = inference_settings.enable_grounding
                               ? pg::Call([&] { return WhyNotGrounded(bound); })
                               : "the setting acer.enable_grounding";
    produced.BeginFiring(rule, subject);
    if (obstacle == nullptr && !FireGrounded(pg::Call([&] { return pg::Copy(bound); }), subject, produced)) {
        obstacle = grounding_.circuit.bytes() > grounding_.most_bytes
                       ? "the memory that grounding it needs, which acer.max_inference_memory limits"
                       : "the number of outcomes of an aggregate or a pattern";
        produced.CancelFiring();
        produced.BeginFiring(rule, subject);
    }
    if (obstacle != nullptr) {
        FireWorldByWorld(bound, subject, obstacle, produced);
    }
}

bool Evaluation::FireGrounded(Query* bound, const char* subject, DerivedEvents& produced) {
    grounding_.abandoned = false;
    const size_t limit = inference_settings.memory_limit();
    grounding_.most_bytes =
        std::max(limit / kCircuitShare, grounding_.circuit.bytes() + limit / kLastRulesShare);
    Query* grounded = pg::Call([&] { return Grounder(sources_, *runner_).Ground(bound); });
    runner_->Run(runner_->Plan(grounded, subject), subject, [&](const TupleTableSlot* row) {
        const int last = row->tts_tupleDescriptor->natts - 1;
        if (!grounding_.abandoned) {
            produced.Add(row, ReadLineage({row->tts_values[last], row->tts_isnull[last]}));
        }
    });
    return !grounding_.abandoned;
}

void Evaluation::FireWorldByWorld(Query* bound, const char* subject, const char* obstacle,
                                  DerivedEvents& produced) {
    sources_.CompleteEvents(true);
    WorldByWorld worlds(bound, subject, sources_, *runner_, grounding_.circuit);
    const WorldByWorld::Sink sink = [&](const TupleTableSlot* row, Literal lineage) {
        produced.Add(row, lineage);
    };

    // Listing all worlds serves sampling too, if they are fewer than those to be sampled.
    const int64_t worth_listing = options_.method == Method::kExact  ? INT64_MAX
                                  : options_.method == Method::kAuto ? std::max(worlds_, kWorldsThatAreCheap)
                                                                     : worlds_;
    const int64_t most = std::min<int64_t>(worth_listing, inference_settings.max_worlds);
    const int draws = sampled_ ? INT_MAX : worlds.EstimateDraws();
    if (draws <= std::log2(most) && worlds.Enumerate(most, sink)) {
        worlds.Close();
        return;
    }
    if (options_.method == Method::kExact) {
        const std::string count = draws > std::log2(most) ? "about 2^" + std::to_string(draws) : "more";
        throw Error(sqlstate::kProgramLimitExceeded,
                    std::string(subject) + " has too many possible worlds for exact inference")
            .Detail(std::string("It runs world by world because of ") + obstacle + ". The limit is " +
                    std::to_string(most) + " worlds, and it has " + count + ".")
            .Hint(purpose_ == Purpose::kNetwork
                      ? "Rewrite it so that it can be grounded, or raise acer.max_worlds."
                      : "Sample it with method => 'sample', or raise acer.max_worlds.");
    }
    CheckSampleSize(worlds_);
    sampled_ = true;
    worlds.Sample(options_.seed, worlds_, sink);
    worlds.Close();
}

}  // namespace acer
