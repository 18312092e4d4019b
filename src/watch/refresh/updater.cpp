#include "watch/refresh/updater.h"

#include "pg/runtime/guard.h"
#include "pg/runtime/subtransaction.h"
#include "pg/trees/nodes.h"
#include "watch/locality/conditions.h"
#include "watch/refresh/splitting.h"
#include "watch/storage/queue.h"
#include "watch/time/event_dates.h"
#include "watch/time/open_derivations.h"

extern "C" {
#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

// Once a refresh has isolated so many failing regions, it holds the rest undivided, for the next refresh.
constexpr int kMostGivenUp = 10'000;
// The worker retries held regions after a second, or later if that would take much of its time.
constexpr int64 kLeastPause = USECS_PER_SEC;
constexpr int kPausePerWork = 10;
// Before any other time in the queue.
constexpr double kAtOnce = 1;
constexpr int kLongestDescription = 500;

// May raise a server error.
const char* Describe(Oid type, const Expr* condition) {
    const auto* bare = pg::Rebuild(condition, [](Node* node) {
        return IsA(node, CoalesceExpr) ? linitial(As<CoalesceExpr>(node)->args) : nullptr;
    });
    const char* text =
        deparse_expression(As(bare), deparse_context_for(get_rel_name(type), type), false, false);
    return pnstrdup(text, pg_mbcliplen(text, static_cast<int>(strlen(text)), kLongestDescription));
}

}  // namespace

Updater::Updater(const Definition& definition, const Watch& watch, const Thresholds& thresholds, Clock& clock,
                 const Horizons& horizons, const QuietEvents& quiet, Sampling sampling, bool may_hold)
    : definition_(definition),
      watch_(watch),
      thresholds_(thresholds),
      clock_(clock),
      horizons_(horizons),
      quiet_(quiet),
      sampling_(sampling),
      may_hold_(may_hold),
      columns_(definition.rules.ColumnsOf(watch.type)),
      crossings_(watch, columns_),
      start_(GetCurrentTimestamp()) {
    if (columns_.probability == InvalidAttrNumber) {
        pg::Call([&] {
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                    errmsg("cannot watch table \"%s\", which has no column \"%s\"", get_rel_name(watch.type),
                           kProbabilityName),
                    errhint("Add one of type double precision."));
        });
    }
}

void Updater::Infer(const InferenceOptions& options, InferredEvents& inferred, InferenceSummary& summary) {
    const RowTest test = pg::Call([&] { return RowTest(inferred.condition); });
    const auto collecting = [&](Tuplestorestate*& events) {
        events = pg::Call([] { return tuplestore_begin_heap(false, false, work_mem); });
        return [&test, events](TupleTableSlot* event) {
            pg::Call([&] {
                if (test.Passes(event)) {
                    tuplestore_puttupleslot(events, event);
                }
            });
        };
    };
    summary = clock_.Infer(options, !definition_.inputs.obstacle().empty(), collecting(inferred.events));
    if ((watch_.is_upgraded || watch_.has_early_events) &&
        std::ranges::any_of(definition_.locality.waits, &RuleWait::is_window)) {
        InferType(definition_.rules, watch_.type, options, collecting(inferred.early_events));
    }
}

// Infers as if the sources had only the rows that the region needs. Events near the edge of those rows then
// come out wrong, but lie outside the region. Returns false, and stores nothing, if the choice of what to
// sample depends on more of the data. That is ignored for kOfFailure, where more data would fail.
bool Updater::Replace(Region region, Share share) {
    if (horizons_.Cover(region)) {
        return true;
    }
    Region::Conditions conditions = region.MakeConditions(
        definition_.rules, share == Share::kOfFailure ? Region::Fit::kTightest : Region::Fit::kCheapest);
    const bool is_whole = conditions.on_events == nullptr;
    conditions.on_sources.family.owner = is_whole ? 0 : definition_.plan_owner;
    InferenceOptions options = watch_.options;
    options.conditions = is_whole ? nullptr : &conditions.on_sources;
    InferredEvents inferred{conditions.on_events, conditions.on_sources.family};
    if (Expr* open = horizons_.OpenEvents()) {
        Narrow(inferred.condition, AsFilter(open));
    }
    const OpenDerivations open_derivations(definition_.rules, definition_.locality,
                                           horizons_.least_open_date());
    const std::function keep_open = [&](const Rule& rule, Query* statement) {
        open_derivations.Restrict(rule, statement);
    };
    options.edit = &keep_open;
    options.chooses_steadily = true;
    inferred.has_open_derivations_only = open_derivations.is_complete();
    InferenceSummary summary;
    Infer(options, inferred, summary);
    const bool suffices = is_whole || share == Share::kOfFailure || region.Suffices(summary);
    if (suffices) {
        if (horizons_.need_dates()) {
            inferred.dates =
                DatesOf(definition_.rules, definition_.locality, inferred.events, options.conditions);
            inferred.least_open_date = horizons_.least_open_date();
        }
        crossings_.Add(
            StoreDifference(definition_.rules, watch_.type, columns_, inferred, region, quiet_, thresholds_));
        sampling_ = (is_whole ? Sampling::kNone : sampling_) | definition_.locality.SamplingOf(summary);
        has_recomputed_ |= is_whole;
        events_ += tuplestore_tuple_count(inferred.events);
    }
    pg::Call([&] {
        for (Tuplestorestate* rows : {inferred.events, inferred.early_events, inferred.dates}) {
            if (rows != nullptr) {
                tuplestore_end(rows);
            }
        }
        // The next region may overlap this one.
        CommandCounterIncrement();
        UpdateActiveSnapshotCommandId();
    });
    return suffices;
}

Updater::Attempt Updater::Replacing() {
    return [this](Region region) { Replace(std::move(region), Share::kOfFailure); };
}

std::string Updater::Failure::TakeMessage() const {
    std::string message = pg::MessageOf(error);
    MemoryContextDelete(memory);
    return message;
}

std::optional<Updater::Failure> Updater::Try(const Attempt& attempt, const Region& region) {
    MemoryContext memory = pg::Call(
        [] { return AllocSetContextCreate(CurrentMemoryContext, "acer region", ALLOCSET_DEFAULT_SIZES); });
    MemoryContext caller = MemoryContextSwitchTo(memory);
    const std::exception_ptr error =
        pg::TryInSubtransaction(pg::OnSuccess::kCommit, [&] { attempt(region); });
    MemoryContextSwitchTo(caller);
    if (error == nullptr) {
        MemoryContextDelete(memory);
        return std::nullopt;
    }
    if (!pg::MayBeCausedByData(error)) {
        std::rethrow_exception(error);
    }
    return Failure{error, memory};
}

// Throws the failure if the rules fail even on no rows, as for a missing privilege.
void Updater::CheckMayBeLocal(const Attempt& attempt, const Failure& failure) const {
    if (!may_hold_ || definition_.locality.dimensions.empty() ||
        Try(attempt, Region(definition_.locality, sampling_))) {
        std::rethrow_exception(failure.error);
    }
}

// Makes the attempt on ever smaller parts of a region in which it has failed. Each part that fails and cannot
// be divided counts against `room`; once that is used up, failing parts are given up undivided.
void Updater::Isolate(const Attempt& attempt, const Region& region, const Failure& failure,
                      const GiveUp& give_up, int& room) const {
    pg::Call(check_stack_depth);
    MemoryContext caller = MemoryContextSwitchTo(failure.memory);
    const std::vector<Region> parts = Split(definition_.rules, definition_.locality, watch_.options, region,
                                            !definition_.locality.obstacle.empty());
    MemoryContextSwitchTo(caller);
    if (parts.empty() && region.is_everything()) {
        std::rethrow_exception(failure.error);
    }
    const std::string message = failure.TakeMessage();
    if (parts.empty()) {
        --room;
        give_up(region, message, true);
    }
    for (const Region& part : parts) {
        if (const std::optional<Failure> again = Try(attempt, part); again && room > 0) {
            Isolate(attempt, part, *again, give_up, room);
        } else if (again) {
            give_up(part, again->TakeMessage(), false);
        }
    }
}

void Updater::ReadClock(const Region& changed) {
    const Attempt read = [this](Region region) { clock_.ReadEvents(std::move(region)); };
    if (const std::optional<Failure> failure = Try(read, changed)) {
        CheckMayBeLocal(read, *failure);
        int room = kMostGivenUp;
        // The rules will fail there too, and report it.
        Isolate(
            read, changed, *failure, [](const Region&, const std::string&, bool) {}, room);
    }
}

void Updater::Hold(const Region& region, const std::string& message, bool is_least) {
    Region(region).AppendTo(held_.emplace_back(Held{{}, is_least}).region);
    if (holdup_) {
        return;
    }
    Expr* condition = Region(region).MakeConditions(definition_.rules, Region::Fit::kTightest).on_events;
    holdup_ = {message,
               condition == nullptr ? "true" : pg::Call([&] { return Describe(watch_.type, condition); })};
}

void Updater::Salvage(const Region& region, const Failure& failure) {
    Isolate(Replacing(), region, failure, std::bind_front(&Updater::Hold, this), room_);
}

// If it succeeds, nothing is held any more.
std::optional<Updater::Failure> Updater::TryEverything() {
    Region everything(definition_.locality, sampling_);
    everything.AddEverything();
    std::optional<Failure> failure = Try(Replacing(), everything);
    // The allowance can be read only once, over all the events in order.
    thresholds_.allowance = nullptr;
    if (!failure) {
        held_.clear();
        holdup_.reset();
        const std::function discard = [](std::string_view) {};
        pg::Call([&] { queue::Take({watch_.type, queue::Line::kHeld}, -INFINITY, INFINITY, discard); });
    }
    return failure;
}

// The events at a region's edge are wrong, and may be what makes a rule fail. So after a failure the whole
// type is tried, unless it `is_broken`: held regions show that it would fail anyway.
void Updater::UpdateChanged(const Region& changed, bool is_broken) {
    std::optional<Failure> failure;
    if (!changed.is_everything()) {
        bool is_done = false;
        failure =
            Try([&](Region region) { is_done = Replace(std::move(region), Share::kOfChanges); }, changed);
        if (is_done && !failure) {
            return;
        }
    }
    if (!failure || !is_broken) {
        const std::optional<Failure> of_whole = TryEverything();
        if (!of_whole) {
            return;
        }
        failure = failure                                 ? failure
                  : changed.is_everything() || !may_hold_ ? of_whole
                                                          : Try(Replacing(), changed);
    }
    if (failure) {
        CheckMayBeLocal(Replacing(), *failure);
        Salvage(changed, *failure);
    }
}

void Updater::Update(const Region& changed, const std::vector<Region>& earlier, int others) {
    room_ = kMostGivenUp;
    untried_per_tried_ = earlier.empty() ? 0 : others / std::ssize(earlier);
    if (!changed.is_empty()) {
        UpdateChanged(changed, others > 0 || !earlier.empty());
    }
    bool is_any_mended = false;
    for (const Region& region : earlier) {
        if (const std::optional<Failure> failure =
                has_recomputed_ ? std::nullopt : Try(Replacing(), region)) {
            Salvage(region, *failure);
        } else {
            is_any_mended = true;
        }
    }
    if (is_any_mended && !held_.empty()) {
        TryEverything();
    }
}

int64 Updater::Finish() {
    if (!held_.empty()) {
        pg::Call([&] {
            const TimestampTz now = GetCurrentTimestamp();
            const TimestampTz retry =
                now + std::max(kLeastPause, kPausePerWork * (now - start_) * (1 + untried_per_tried_));
            queue::Writer writer;
            for (const Held& held : held_) {
                writer.Add({watch_.type, queue::Line::kHeld},
                           held.is_least ? static_cast<double>(retry) : kAtOnce, held.region);
            }
            writer.Close();
        });
    }
    return crossings_.Alert(quiet_);
}

}  // namespace acer
