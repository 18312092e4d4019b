#include "watch/time/clock.h"

#include "expr/time_units.h"
#include "inference/circuit/circuit.h"
#include "pg/internals/compat.h"
#include "pg/runtime/guard.h"
#include "pg/trees/query_tree.h"
#include "watch/storage/queue.h"
#include "watch/time/due_notes.h"

extern "C" {
#include "access/xact.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

// The worker looks again after so long, if nothing is due before.
constexpr int64 kLongestSleep = 365 * USECS_PER_DAY;

Wait& WaitAt(const List* waits, int place) {
    if (place >= list_length(waits)) {
        throw Error(sqlstate::kInternalError, "a rule has changed during a refresh");
    }
    return *As<Wait>(list_nth(waits, place));
}

// The rest of this namespace may raise a server error.

// A time of type `from`, less the delay, as a key of type `type` would have it.
double MinusDelay(Oid from, double point, const Delay& delay, Oid type) {
    if (!std::isfinite(point)) {
        return point;
    }
    if (!IsTime(from)) {
        const double length =
            delay.interval != nullptr ? Microseconds(delay.interval, DAYS_PER_MONTH) : delay.number;
        return SumOnAxis(from, point, -length);
    }
    Datum time = ValueUpTo(TIMESTAMPOID, point)->constvalue;
    if (delay.interval != nullptr) {
        time = DirectFunctionCall2(from == TIMESTAMPTZOID ? timestamptz_mi_interval : timestamp_mi_interval,
                                   time, PointerGetDatum(delay.interval));
    }
    if (from == TIMESTAMPTZOID && type != TIMESTAMPTZOID) {
        time = DirectFunctionCall1(timestamptz_timestamp, time);
    }
    return std::floor(ToAxis(TIMESTAMPOID, time) / AxisUnit(type)) * AxisUnit(type);
}

// Beyond 2^53 a reading and a window's end are each rounded twice, as with nanoseconds in a bigint. The clock
// stays back by that much, so that no window closes early.
double WithoutRounding(double reading) {
    return std::isfinite(reading) && std::abs(reading) >= 0x1p53 ? reading - std::abs(reading) * 0x1p-50
                                                                 : reading;
}

// The first time at which the reading exceeds `due`, which it does not at `start`.
TimestampTz FirstTimePast(const std::function<double(TimestampTz)>& reading_at, TimestampTz start,
                          double due) {
    int64 short_of = 0;
    int64 past = 1;
    for (; past < kLongestSleep && !(reading_at(start + past) > due); past *= 16) {
        short_of = past;
    }
    while (past - short_of > 1) {
        const int64 middle = short_of + (past - short_of) / 2;
        (reading_at(start + middle) > due ? past : short_of) = middle;
    }
    return start + past;
}

}  // namespace

Clock::Clock(const RuleSet& rules, const Locality& locality, const Watch& watch, const bytea* saved)
    : rules_(rules), locality_(locality), watch_(watch), now_(GetCurrentTransactionStartTimestamp()) {
    std::vector<WaitClock> before;
    if (saved != nullptr) {
        TimestampTz then = 0;
        std::memcpy(&then, VARDATA(saved), sizeof(then));
        now_ = std::max(now_, then);
        before.resize((VARSIZE(saved) - VARHDRSZ - sizeof(then)) / sizeof(WaitClock));
        std::memcpy(before.data(), VARDATA(saved) + sizeof(then), before.size() * sizeof(WaitClock));
    }
    for (size_t wait = 0; wait < locality.waits.size(); ++wait) {
        CheckOptions(wait);
        const uint64_t identity = MixKey(locality.waits[wait].identity, GoesByWall(wait) ? 1 : 0);
        const auto known = wait < before.size() && before[wait].identity == identity
                               ? before.begin() + static_cast<ptrdiff_t>(wait)
                               : std::ranges::find(before, identity, &WaitClock::identity);
        wait_clocks_.push_back(known != before.end() ? *known : WaitClock{identity});
        is_new_.push_back(known == before.end());
        wall_to_reading_.push_back(GoesByWall(wait) ? WallToReading(wait) : nullptr);
    }
}

bool Clock::GoesByWall(size_t wait) const {
    const RuleWait& found = locality_.waits[wait];
    return !found.is_window || watch_.clock == ClockKind::kWall ||
           (watch_.clock == ClockKind::kAuto && found.type == TIMESTAMPTZOID);
}

void Clock::CheckOptions(size_t wait) const {
    const RuleWait& found = locality_.waits[wait];
    if (!found.is_window) {
        return;
    }
    const auto misfit = [&](const std::string& option) {
        return Error(sqlstate::kDatatypeMismatch, option + " does not fit rule \"" + found.rule->name +
                                                      "\", whose ORDER BY key is of type " +
                                                      pg::Call([&] { return format_type_be(found.type); }));
    };
    if (GoesByWall(wait) && !IsTime(found.type)) {
        throw misfit("clock 'wall'").Hint("Order by a date or a timestamp, or use clock => 'events'.");
    }
    if (IsNumber(found.type) ? watch_.delay.interval != nullptr : watch_.delay.number != 0) {
        throw misfit(std::string("delay '") + watch_.delay.text + "'")
            .Hint(IsNumber(found.type) ? "Write a number in the key's own unit, such as '300'."
                                       : "Write an interval with its unit, such as '5 minutes'.");
    }
}

const Wait& Clock::FindWait(size_t wait) const {
    const RuleWait& found = locality_.waits[wait];
    Query* analysed = StatementOf(*found.rule);
    const List* waits = FindWaits(pg::Call([&] { return pg::RewriteForEditing(analysed); }));
    return WaitAt(waits, found.place);
}

std::function<double(TimestampTz)> Clock::WallToReading(size_t wait) const {
    const Oid type = locality_.waits[wait].type;
    if (locality_.waits[wait].is_window) {
        return [type, &delay = watch_.delay](TimestampTz time) {
            return MinusDelay(TIMESTAMPTZOID, static_cast<double>(time), delay, type);
        };
    }
    const Wait& found = FindWait(wait);
    ExprState* reading = pg::Call([&] { return ExecInitExpr(expression_planner(found.reading), nullptr); });
    ExprContext* context = pg::Call(CreateStandaloneExprContext);
    context->ecxt_param_list_info = pg::Call([] { return makeParamList(1); });
    return [=, shift = found.shift](TimestampTz time) {
        context->ecxt_param_list_info->params[0] = {TimestampTzGetDatum(time), false, PARAM_FLAG_CONST,
                                                    TIMESTAMPTZOID};
        bool is_null = false;
        const Datum value = ExecEvalExpr(reading, context, &is_null);
        return is_null ? -INFINITY : SumOnAxis(type, ToAxis(type, value), -shift);
    };
}

bool Clock::goes_by_events() const {
    return std::ranges::count(wall_to_reading_, false,
                              [](const auto& reading_at) { return reading_at != nullptr; }) > 0;
}

void Clock::ReadEvents(Region region) {
    ACER_ASSERT(goes_by_events());
    const TableConditions conditions = region.ConditionsForClock(rules_);
    InferenceOptions options = watch_.options;
    options.conditions = conditions.empty() ? nullptr : &conditions;
    for (size_t wait = 0; wait < wait_clocks_.size(); ++wait) {
        if (GoesByWall(wait)) {
            continue;
        }
        const Wait& found = FindWait(wait);
        double& greatest = wait_clocks_[wait].greatest;
        Expr* is_reliable = region.ConditionOnWait(static_cast<int>(wait), found);
        Query* times = pg::Call([&] { return TimesOfSource(found, greatest, is_reliable); });
        if (times == nullptr) {
            throw Error(sqlstate::kFeatureNotSupported,
                        "cannot tell the greatest time in the source of a pattern of rule \"" +
                            locality_.waits[wait].rule->name + "\"")
                .Detail("The source names columns of an outer query.")
                .Hint("Use PARTITION BY instead, or clock => 'wall'.");
        }
        RunOnPossibleEvents(rules_, times, options, "the watch's clock", [&](const TupleTableSlot* row) {
            const double time =
                row->tts_isnull[0] ? NAN : pg::Call([&] { return ToAxis(found.type, row->tts_values[0]); });
            greatest = std::isfinite(time) ? std::max(greatest, time) : greatest;
        });
    }
}

void Clock::Advance(Region& region) {
    for (int wait = 0; wait < std::ssize(wait_clocks_); ++wait) {
        const RuleWait& found = locality_.waits[wait];
        WaitClock& own = wait_clocks_[wait];
        const double before = own.reading;
        own.reading = pg::Call([&] {
            return GoesByWall(wait)
                       ? wall_to_reading_[wait](now_)
                       : WithoutRounding(MinusDelay(found.type, own.greatest, watch_.delay, found.type));
        });
        if (found.is_window) {
            own.reading = std::max(own.reading, before);
        } else if (own.reading < before) {
            // The local time has gone back, as when daylight saving ends, so any comparison may have changed.
            region.AddEverything();
        }
        if (own.reading > before && !region.is_everything()) {
            const std::function add = [&](std::string_view bytes) {
                std::vector<ValueSet> marks = ValueSet::TakeAll(bytes);
                region.AddDue(wait, marks);
            };
            pg::Call([&] { queue::Take({locality_.type, wait}, before, own.reading, add); });
        }
    }
}

InferenceSummary Clock::Infer(InferenceOptions options, bool recomputes,
                              const std::function<void(TupleTableSlot*)>& emit) {
    if (wait_clocks_.empty()) {
        return InferType(rules_, locality_.type, options, emit);
    }
    const auto* later_edit = options.edit;
    const std::function edit = [&](const Rule& rule, Query* statement) {
        const List* waits = NIL;
        for (int wait = 0; wait < std::ssize(wait_clocks_); ++wait) {
            if (const RuleWait& found = locality_.waits[wait]; found.rule == &rule) {
                waits = waits != NIL ? waits : FindWaits(statement);
                const std::vector<AttrNumber> marks = locality_.MarksOf(wait);
                pg::Call([&] { PutOnClock(WaitAt(waits, found.place), wait, marks, now_); });
            }
        }
        if (later_edit != nullptr) {
            (*later_edit)(rule, statement);
        }
    };
    options.edit = &edit;
    std::vector<double> readings;
    std::ranges::transform(wait_clocks_, std::back_inserter(readings), &WaitClock::reading);
    DueNotes notes(locality_, std::move(readings), recomputes);
    InferenceSummary summary = InferType(rules_, locality_.type, options, emit);
    notes.Store();
    for (size_t wait = 0; wait < wait_clocks_.size(); ++wait) {
        if (is_new_[wait] && locality_.waits[wait].is_window) {
            wait_clocks_[wait].first_windows_end =
                std::max(wait_clocks_[wait].first_windows_end, notes.latest(wait));
        }
    }
    return summary;
}

TimestampTz Clock::NextDue() const {
    return pg::Call([&] {
        TimestampTz next = 0;
        for (int wait = 0; wait < std::ssize(wait_clocks_); ++wait) {
            const std::optional<double> due =
                GoesByWall(wait) ? queue::FirstDue({locality_.type, wait}, wait_clocks_[wait].reading)
                                 : std::nullopt;
            if (due) {
                const TimestampTz time = FirstTimePast(wall_to_reading_[wait], now_, *due);
                next = next != 0 ? std::min(next, time) : time;
            }
        }
        return next;
    });
}

bool Clock::has_closed_first_windows() const {
    return std::ranges::all_of(wait_clocks_, [](const WaitClock& own) {
        return own.first_windows_end == -INFINITY || own.reading > own.first_windows_end;
    });
}

const bytea* Clock::Save() const {
    if (wait_clocks_.empty()) {
        return nullptr;
    }
    std::string bytes(reinterpret_cast<const char*>(&now_), sizeof(now_));
    bytes.append(reinterpret_cast<const char*>(wait_clocks_.data()), wait_clocks_.size() * sizeof(WaitClock));
    return pg::Call([&] { return cstring_to_text_with_len(bytes.data(), static_cast<int>(bytes.size())); });
}

}  // namespace acer
