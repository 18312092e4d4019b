#include "rules/infer/evaluation.h"

#include <array>
#include <cmath>

#include "pg/internals/compat.h"
#include "pg/runtime/subtransaction.h"
#include "pg/trees/nodes.h"
#include "pg/trees/query_tree.h"
#include "rules/catalog/independence.h"
#include "rules/catalog/settings.h"
#include "rules/ground/ground_query.h"
#include "rules/ground/worlds.h"
#include "rules/keys/lookups.h"
#include "rules/run/groundability.h"

extern "C" {
#include "utils/guc.h"
}

namespace acer {
namespace {

// What a rule's aggregates and patterns may cost before they are given up: little, where sampling can take
// over.
constexpr int kExactStepsPerGroundingStep = 25;
constexpr int kExactStepsPerCheapGroundingStep = 50;
constexpr int64_t kStepsBeforeSampling = 1'000'000;
constexpr int64_t kStepsPerRowBeforeSampling = 50;
// The step budget of each group or partition, by attempt. Together they get one step per kBytesPerStep of
// memory.
constexpr std::array<int64_t, 3> kStepsPerPart = {kStepsBeforeSampling, Grounding::kNegligibleSteps, 400};
constexpr size_t kBytesPerStep = 400;
// A chain with more states than its steps allow for this many rows is given up at once.
constexpr int64_t kFewestRows = 100;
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

constexpr const char* kTooManyOutcomes = "the number of outcomes of an aggregate or a pattern";

// Grounding evaluates expressions on rows that never meet, and subqueries that a CASE would have skipped.
// So a division by zero, say, need not be one that any world has.
bool MayBeSpurious(const std::exception_ptr& failure) {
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
        query, [](Node* node, int) { return IsA(node, Query) && PatternOf(As<Query>(node)) != nullptr; });
}

// A superset of the intersection.
KeySet Overlap(const KeySet& some, const KeySet& others) {
    if (!std::ranges::includes(some.FixedColumns(), others.FixedColumns())) {
        return others;
    }
    KeySet both = some.None();
    for (const List* key : Each<List>(some.keys())) {
        if (others.Contains(key)) {
            both.Add(key);
        }
    }
    return both;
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

Evaluation::Evaluation(const RuleSet& rules, const InferenceOptions& options, int64_t worlds, Purpose purpose,
                       Attempt attempt)
    : rules_(rules),
      options_(options),
      worlds_(worlds),
      purpose_(purpose),
      attempt_(attempt),
      restriction_(std::in_place),
      grounding_scope_(grounding_, [this](int site, const List* keys) { NoteGivenUp(site, keys); }),
      notes_{purpose == Purpose::kNetwork ? &names_ : nullptr,
             purpose == Purpose::kExplanation ? &draws_ : nullptr},
      runner_(std::in_place, rules, options.conditions),
      sources_(rules, *runner_, grounding_.circuit, notes_, purpose != Purpose::kPlanning) {
    ACER_ASSERT(attempt.number >= 0 && attempt.number < std::ssize(kStepsPerPart));
}

void Evaluation::Finish() {
    if (restriction_) {
        sources_.CompleteEvents(false);
        restriction_->Lift();
        restriction_.reset();
        runner_.reset();
    }
}

std::optional<Evaluation::Attempt> Evaluation::next_attempt() const {
    if (overspent_) {
        return Attempt{attempt_.number + 1, attempt_.may_summarise};
    }
    return summaries_.AreSound(circuit()) ? std::nullopt : std::optional(Attempt{attempt_.number, false});
}

void Evaluation::Close() {
    Finish();
    sources_.Close();
    std::ranges::for_each(selections_, &DerivedEvents::Close);
}

void Evaluation::FireRulesFor(const std::vector<Oid>& types) {
    const std::vector<const Rule*> needed = rules_.RulesBehind(types);
    CheckNamedApart(needed);
    for (const Rule* rule : needed) {
        Query* analysed = StatementOf(*rule);
        Query* statement = pg::Call([&] { return pg::RewriteForEditing(analysed); });
        if (options_.edit != nullptr) {
            (*options_.edit)(*rule, statement);
        }
        Fire(statement, rule->name.c_str(), SubjectOf(*rule), sources_.Derived(rule->produces));
    }
}

DerivedEvents& Evaluation::Select(Query* analysed, const char* subject, Oid type, EventColumns columns) {
    DerivedEvents& selection = selections_.emplace_back(type, std::move(columns), grounding_.circuit,
                                                        OidIsValid(type) ? notes_ : NodeNotes());
    Fire(pg::Call([&] { return pg::RewriteForEditing(analysed); }), subject, subject, selection);
    return selection;
}

void Evaluation::ReadRows(Query* analysed, const char* subject, const RuleRunner::Consumer& consume) {
    Query* bound = sources_.Bind(analysed);
    Query* grounded = pg::Call([&] { return Grounder(sources_, runner(), false).Ground(bound); });
    runner().Run(runner().Plan(grounded, subject), subject, consume);
}

Evaluation::Truth Evaluation::Condition(Query* analysed, const char* subject) {
    DerivedEvents& truth = Select(analysed, subject, InvalidOid, {});
    truth.Events();
    Literal holds = kNever;
    truth.ForEach([&](const TupleTableSlot*, Literal literal) { holds = literal; });
    return {holds, !truth.coverage().gaps.empty()};
}

// Tries grounding, then grounding for the sampled worlds only, then running world by world. Each handles the
// events that the earlier ones could not afford.
void Evaluation::Fire(Query* rewritten, const char* rule, const char* subject, DerivedEvents& produced) {
    ACER_ASSERT(runner_.has_value());
    if (overspent_) {
        return;
    }
    Query* bound = sources_.BindRewritten(rewritten);
    const KeySet none = produced.coverage().gaps.None();
    const auto coverage_of = [&](Oid type) -> const Coverage& { return sources_.Derived(type).coverage(); };
    Lookups lookups(*runner_);
    Firing firing{
        bound, rule, subject, produced, lookups, InheritedCoverage(bound, none, lookups, coverage_of), none};
    firing.wanted.AddEverything();

    const char* reason = inference_settings.enable_grounding ? pg::Call([&] { return WhyNotGrounded(bound); })
                                                             : "the setting acer.enable_grounding";
    std::optional<Obstacle> obstacle = reason != nullptr ? Obstacle{reason} : GroundWhereCheap(firing);
    if (overspent_) {
        return;
    }
    if (obstacle) {
        summaries_.NoteDirectReading();
    }
    // Most of a pattern's matches are too improbable to be in any sampled world.
    if (obstacle && reason == nullptr && obstacle->error == nullptr && options_.method != Method::kExact &&
        pg::Call([&] { return HasPattern(bound); })) {
        CheckSampleSize(worlds_);
        sources_.CompleteEvents(true);
        WorldSieve sieve(grounding_.circuit, options_.seed, worlds_);
        obstacle = Ground(firing, &sieve);
        if (obstacle) {
            firing.coverage.NoteChoice({});
        } else {
            firing.coverage.gaps.AddAll(VaryingAmong(firing.wanted, bound, lookups));
        }
    }
    if (obstacle) {
        FireWorldByWorld(firing, *obstacle);
    }
    produced.coverage().Add(firing.coverage);
}

// An obstacle that this returns applies only to the events left in `firing.wanted`.
std::optional<Evaluation::Obstacle> Evaluation::GroundWhereCheap(Firing& firing) {
    std::optional<Obstacle> obstacle = Ground(firing, nullptr);
    if (!obstacle && sites_->any_given_up() &&
        pg::Call([&] { return PartitionBySharedKeys(firing.bound); })) {
        firing.produced.CancelFiring();
        obstacle = Ground(firing, nullptr);
    }
    overspent_ =
        grounding_.failure() == Grounding::Failure::kSteps && attempt_.number + 1 < std::ssize(kStepsPerPart);
    if (obstacle || attempt_.number > 0) {
        firing.coverage.NoteChoice({});
    }
    if (obstacle) {
        return obstacle;
    }
    firing.wanted = firing.wanted.None();
    sites_->AddAffected(firing.wanted, firing.lookups);
    if (firing.wanted.empty()) {
        return std::nullopt;
    }
    firing.produced.CancelFiring(firing.wanted);
    firing.coverage.NoteChoice(firing.wanted.FixedColumns());
    return Obstacle{kTooManyOutcomes};
}

std::optional<Evaluation::Obstacle> Evaluation::Ground(Firing& firing, WorldSieve* sieve) {
    for (;; firing.by_spelling = true) {
        firing.produced.BeginFiring(firing.rule, firing.subject);
        grounding_.BeginRule(TermsFor(sieve));
        std::optional<Obstacle> obstacle = RunGrounded(firing);
        if (obstacle) {
            firing.produced.CancelFiring();
        }
        if (grounding_.failure() != Grounding::Failure::kSpellings || firing.by_spelling) {
            return obstacle;
        }
    }
}

Grounding::Terms Evaluation::TermsFor(WorldSieve* sieve) {
    const size_t limit = inference_settings.memory_limit();
    const bool exact = options_.method == Method::kExact;
    const bool has_parts = !exact && sieve == nullptr;
    int64_t steps = kStepsBeforeSampling;
    if (exact) {
        steps = inference_settings.max_exact_steps / kExactStepsPerGroundingStep;
    } else if (has_parts && options_.method == Method::kAuto) {
        steps =
            std::min<int64_t>(steps, inference_settings.max_exact_steps / kExactStepsPerCheapGroundingStep);
    }
    return {
        .steps = has_parts ? static_cast<int64_t>(limit / kBytesPerStep) : steps,
        .steps_per_part =
            has_parts ? std::min(steps, kStepsPerPart.at(attempt_.number)) : Grounding::kUnlimited,
        .steps_per_row = has_parts ? kStepsPerRowBeforeSampling : kStepsPerRow,
        .most_states = static_cast<size_t>(steps / kFewestRows),
        .most_bytes = std::max(limit / kCircuitShare, grounding_.circuit.bytes() + limit / kLastRulesShare),
        .may_be_exact = options_.method != Method::kSample && sieve == nullptr,
        .summaries = attempt_.may_summarise && options_.method != Method::kSample && sieve == nullptr
                         ? &summaries_
                         : nullptr,
        .sieve = sieve};
}

std::optional<Evaluation::Obstacle> Evaluation::RunGrounded(Firing& firing) {
    Query* grounded = pg::Call([&] {
        Query* copy = pg::Copy(firing.bound);
        sites_ = pg::New(Sites(firing.bound, copy));
        return Grounder(sources_, *runner_, firing.by_spelling).Ground(copy, RepeatsOf(firing.bound));
    });
    bool adding = false;
    const std::exception_ptr failure = pg::TryInSubtransaction(pg::OnSuccess::kCommit, [&] {
        runner_->Run(runner_->Plan(grounded, firing.subject), firing.subject, [&](const TupleTableSlot* row) {
            const int last = row->tts_tupleDescriptor->natts - 1;
            // Where some rows are missing, others may seem possible that are not.
            adding = !sites_->any_given_up();
            if (!grounding_.abandoned() && firing.wanted.Contains(row)) {
                firing.produced.Add(row, ReadLineage({row->tts_values[last], row->tts_isnull[last]}));
            }
            adding = false;
        });
    });
    if (failure != nullptr) {
        if (adding || sources_.FoundBadEvent() || !MayBeSpurious(failure)) {
            std::rethrow_exception(failure);
        }
        return Obstacle{"an error", failure};
    }
    if (!grounding_.abandoned()) {
        return std::nullopt;
    }
    return Obstacle{grounding_.failure() == Grounding::Failure::kMemory
                        ? "the memory that grounding it needs, which acer.max_inference_memory limits"
                        : kTooManyOutcomes};
}

void Evaluation::NoteGivenUp(int site, const List* keys) {
    if (sites_ == nullptr || !pg::Call([&] { return sites_->NoteGivenUp(site, keys); })) {
        grounding_.Abandon(Grounding::Failure::kOutcomes);
    }
}

void Evaluation::FireWorldByWorld(Firing& firing, const Obstacle& obstacle) {
    // Listing all worlds serves sampling too, if they are fewer than those to be sampled. But it draws
    // differently, and an event's sample should not move with the number of other events.
    const bool may_list = options_.method != Method::kSample || purpose_ != Purpose::kEvents;
    sources_.CompleteEvents(true);
    if (!may_list) {
        RunWorlds(firing, obstacle, nullptr);
        return;
    }
    WorldKey key = WorldKey::Of(firing.bound, firing.wanted.None());
    if (!RunWorlds(firing, obstacle, &key)) {
        key = WorldKey::OfColumns(firing.bound, firing.wanted.None());
        RunWorlds(firing, obstacle, &key);
    }
    if (!key.columns.empty()) {
        firing.coverage.NoteChoice(key.attributes);
    }
}

// With no `key` it only samples. Returns false, having added no rows, if a computed key proves unusable.
bool Evaluation::RunWorlds(Firing& firing, const Obstacle& obstacle, const WorldKey* key) {
    const bool exact = options_.method == Method::kExact;
    firing.produced.BeginFiring(firing.rule, firing.subject);
    WorldParts parts(key != nullptr ? *key : WorldKey(), firing.wanted, firing.lookups);
    WorldByWorld worlds(firing.bound, parts, firing.wanted, firing.subject, sources_, *runner_,
                        grounding_.circuit);
    const WorldByWorld::Sink sink = [&](const TupleTableSlot* row, Literal lineage) {
        firing.produced.Add(row, lineage);
    };

    const int64_t worth_listing = exact                              ? INT64_MAX
                                  : options_.method == Method::kAuto ? std::max(worlds_, kWorldsThatAreCheap)
                                                                     : worlds_;
    const int64_t most = std::min<int64_t>(worth_listing, inference_settings.max_worlds);
    const WorldByWorld::Limits limits{most, std::log2(most) + (exact ? kDrawsOverestimated : 0), exact};
    const KeySet left = key != nullptr ? worlds.Enumerate(limits, firing.coverage.gaps, sink) : firing.wanted;
    if (parts.failed()) {
        ACER_ASSERT(key != nullptr && key->is_computed());
        firing.produced.CancelFiring();
        worlds.Close();
        return false;
    }
    if (!left.empty() && exact) {
        RefuseWorlds(firing, obstacle, most, worlds.most_draws());
    }
    if (!left.empty()) {
        CheckSampleSize(worlds_);
        worlds.Sample(options_.seed, worlds_, sink);
        firing.coverage.gaps.AddAll(VaryingAmong(Overlap(firing.wanted, left), firing.bound, firing.lookups));
    }
    worlds.Close();
    return true;
}

void Evaluation::RefuseWorlds(const Firing& firing, const Obstacle& obstacle, int64_t most, int draws) const {
    if (obstacle.error != nullptr) {
        std::rethrow_exception(obstacle.error);
    }
    const std::string count = draws > std::log2(most) ? "about 2^" + std::to_string(draws) : "more";
    throw Error(sqlstate::kProgramLimitExceeded,
                std::string(firing.subject) + " has too many possible worlds for exact inference")
        .Detail(std::string("It runs world by world because of ") + obstacle.reason + ". The limit is " +
                std::to_string(most) + " worlds, and it has " + count + ".")
        .Hint(purpose_ == Purpose::kNetwork
                  ? "Rewrite it so that it can be grounded, or raise acer.max_worlds."
                  : "Sample it with method => 'sample', or raise acer.max_worlds.");
}

}  // namespace acer
