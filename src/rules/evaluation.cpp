#include "rules/evaluation.h"

#include <cmath>

#include "pg/nodes.h"
#include "pg/subtransaction.h"
#include "rules/ground_query.h"
#include "rules/groundability.h"
#include "rules/independence.h"
#include "rules/query_tree.h"
#include "rules/settings.h"
#include "rules/worlds.h"

extern "C" {
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"
}

namespace acer {
namespace {

// What a rule's aggregates and patterns may cost before it is abandoned: little, where sampling can take
// over.
constexpr int kExactStepsPerGroundingStep = 25;
constexpr int64_t kStepsBeforeSampling = 1'000'000;
constexpr int64_t kStepsPerRowBeforeSampling = 50;
// About what it costs to read a row in each sampled world.
constexpr int64_t kStepsPerRow = 300;
// Vectors double as they grow, so a circuit may take a third of the memory; and after that each rule a
// little.
constexpr size_t kCircuitShare = 3;
constexpr size_t kLastRulesShare = 32;
// Method 'auto' lists this many worlds rather than sample fewer.
constexpr int64_t kWorldsThatAreCheap = 4096;
// Rows that exclude each other make fewer worlds than the estimate says.
constexpr int kDrawsOverestimated = 4;

// Grounding evaluates expressions on rows that never meet, and subqueries that a CASE would have skipped.
// So a division by zero, say, need not be one that any world has.
bool MayBeOfNoWorld(const std::exception_ptr& failure) {
    try {
        std::rethrow_exception(failure);
    } catch (const pg::ServerError& error) {
        const int category = ERRCODE_TO_CATEGORY(error.data()->sqlerrcode);
        return category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_CARDINALITY_VIOLATION ||
               category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION || category == ERRCODE_PLPGSQL_ERROR;
    }
}

bool HasPattern(const Query* query) {
    return ContainsDeep(
        query, [](Node* node, int) { return IsA(node, Query) && PatternOf(pg::As<Query>(node)) != nullptr; });
}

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
      runner_(std::in_place, rules, options.conditions),
      sources_(rules, *runner_, grounding_.circuit, purpose == Purpose::kNetwork ? &names_ : nullptr,
               purpose != Purpose::kPlanning) {}

bool Evaluation::MayBeExact() const {
    return options_.method == Method::kExact ||
           (options_.method == Method::kAuto && !sampled_ && !grounding_.suits_only_sampling);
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
    const std::vector<const Rule*> needed = rules_.RulesBehind(types);
    CheckNamedApart(needed);
    for (const Rule* rule : needed) {
        Query* statement = StatementOf(*rule);
        Fire(statement, rule->name.c_str(), SubjectOf(*rule), sources_.Derived(rule->produces));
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
    const char* reason = inference_settings.enable_grounding ? pg::Call([&] { return WhyNotGrounded(bound); })
                                                             : "the setting acer.enable_grounding";
    auto ground = [&](WorldSieve* sieve) {
        produced.BeginFiring(rule, subject);
        grounding_.BeginRule(TermsFor(sieve));
        std::optional<Obstacle> found = FireGrounded(bound, subject, produced);
        if (found) {
            produced.CancelFiring();
        }
        return found;
    };
    std::optional<Obstacle> obstacle = reason != nullptr ? Obstacle{reason} : ground(nullptr);
    depends_on_size_ |= obstacle && (reason == nullptr || options_.method != Method::kSample);
    // Most of a pattern's matches are too improbable to be in any sampled world.
    if (obstacle && reason == nullptr && grounding_.abandoned() && options_.method != Method::kExact &&
        pg::Call([&] { return HasPattern(bound); })) {
        CheckSampleSize(worlds_);
        sources_.CompleteEvents(true);
        WorldSieve sieve(grounding_.circuit, options_.seed, worlds_);
        obstacle = ground(&sieve);
        sampled_ |= !obstacle;
    }
    if (obstacle) {
        produced.BeginFiring(rule, subject);
        FireWorldByWorld(bound, subject, *obstacle, produced);
    }
}

Grounding::Terms Evaluation::TermsFor(WorldSieve* sieve) const {
    const size_t limit = inference_settings.memory_limit();
    const bool exact = options_.method == Method::kExact;
    return {
        .steps =
            exact ? inference_settings.max_exact_steps / kExactStepsPerGroundingStep : kStepsBeforeSampling,
        .steps_per_row = exact || sieve != nullptr ? kStepsPerRow : kStepsPerRowBeforeSampling,
        .most_bytes = std::max(limit / kCircuitShare, grounding_.circuit.bytes() + limit / kLastRulesShare),
        .may_be_exact = options_.method != Method::kSample && !sampled_ && sieve == nullptr,
        .sieve = sieve};
}

std::optional<Evaluation::Obstacle> Evaluation::FireGrounded(const Query* bound, const char* subject,
                                                             DerivedEvents& produced) {
    Query* grounded = pg::Call([&] { return Grounder(sources_, *runner_).Ground(pg::Copy(bound)); });
    bool adding = false;
    const std::exception_ptr failure = pg::TryInSubtransaction(pg::OnSuccess::kCommit, [&] {
        runner_->Run(runner_->Plan(grounded, subject), subject, [&](const TupleTableSlot* row) {
            const int last = row->tts_tupleDescriptor->natts - 1;
            adding = true;
            if (!grounding_.abandoned()) {
                produced.Add(row, ReadLineage({row->tts_values[last], row->tts_isnull[last]}));
            }
            adding = false;
        });
    });
    if (failure != nullptr) {
        if (adding || sources_.FoundBadEvent() || !MayBeOfNoWorld(failure)) {
            std::rethrow_exception(failure);
        }
        return Obstacle{"an error", failure};
    }
    if (!grounding_.abandoned()) {
        return std::nullopt;
    }
    return Obstacle{grounding_.out_of_memory()
                        ? "the memory that grounding it needs, which acer.max_inference_memory limits"
                        : "the number of outcomes of an aggregate or a pattern"};
}

void Evaluation::FireWorldByWorld(Query* bound, const char* subject, const Obstacle& obstacle,
                                  DerivedEvents& produced) {
    sources_.CompleteEvents(true);
    WorldByWorld worlds(bound, subject, sources_, *runner_, grounding_.circuit);
    const WorldByWorld::Sink sink = [&](const TupleTableSlot* row, Literal lineage) {
        produced.Add(row, lineage);
    };

    // Listing all worlds serves sampling too, if they are fewer than those to be sampled. But it draws
    // differently, and an event's sample should not move with the number of other events.
    const bool may_list = options_.method != Method::kSample || purpose_ != Purpose::kEvents;
    const int64_t worth_listing = options_.method == Method::kExact  ? INT64_MAX
                                  : options_.method == Method::kAuto ? std::max(worlds_, kWorldsThatAreCheap)
                                                                     : worlds_;
    const int64_t most = std::min<int64_t>(worth_listing, inference_settings.max_worlds);
    const int draws = sampled_ || !may_list ? INT_MAX : worlds.EstimateDraws();
    const int doubt = options_.method == Method::kExact ? kDrawsOverestimated : 0;
    if (draws <= std::log2(most) + doubt && worlds.Enumerate(most, sink)) {
        worlds.Close();
        return;
    }
    if (options_.method == Method::kExact) {
        if (obstacle.error != nullptr) {
            std::rethrow_exception(obstacle.error);
        }
        const std::string count = draws > std::log2(most) ? "about 2^" + std::to_string(draws) : "more";
        throw Error(sqlstate::kProgramLimitExceeded,
                    std::string(subject) + " has too many possible worlds for exact inference")
            .Detail(std::string("It runs world by world because of ") + obstacle.reason + ". The limit is " +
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
