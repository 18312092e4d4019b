#include "watch/time/due_notes.h"

#include <bit>
#include <cmath>

#include "expr/time_units.h"
#include "lowered/markers.h"
#include "pg/runtime/guard.h"
#include "watch/changes/value_set.h"
#include "watch/storage/queue.h"
#include "watch/time/moving_time.h"

extern "C" {
#include "utils/date.h"
#include "utils/timestamp.h"
}

namespace acer {
namespace {

enum Column : uint8_t { kWait, kDue, kMarks, kColumns };

enum Argument : uint8_t { kTimeArgument, kWaitArgument, kFirstMarkArgument };
constexpr int kMovingArguments = 2;

// So many notes are remembered to skip repeats: a rule that runs world by world makes the same in each.
constexpr size_t kMostRecent = 50'000;

DueNotes* latest_notes = nullptr;

// A wait is due once the reading is greater than its time.
double JustBefore(double point) {
    return std::nextafter(point, -INFINITY);
}

// These two may raise a server error.
Oid TypeOfArgument(FunctionCallInfo fcinfo, int argument) {
    const Oid type = get_fn_expr_argtype(fcinfo->flinfo, argument);
    if (!OidIsValid(type)) {
        RaiseMalformed();
    }
    return getBaseType(type);
}

// NaN sorts last, so it counts as infinity.
double PointOfArgument(FunctionCallInfo fcinfo, int argument, bool as_instant) {
    Oid type = TypeOfArgument(fcinfo, argument);
    Datum value = PG_GETARG_DATUM(argument);
    if (!IsClockType(type)) {
        RaiseMalformed();
    }
    if (as_instant && (type == TIMESTAMPOID || type == DATEOID)) {
        int overflow = 0;
        value = TimestampTzGetDatum(
            type == DATEOID ? date2timestamptz_opt_overflow(DatumGetDateADT(value), &overflow)
                            : timestamp2timestamptz_opt_overflow(DatumGetTimestamp(value), &overflow));
        type = TIMESTAMPTZOID;
    }
    const double point = ToAxis(type, value);
    return std::isnan(point) ? INFINITY : point;
}

}  // namespace

DueNotes::DueNotes(const Locality& locality, std::vector<double> readings, bool recomputes)
    : locality_(locality),
      readings_(std::move(readings)),
      recomputes_(recomputes),
      first_(readings_.size(), INFINITY),
      latest_(readings_.size(), -INFINITY),
      shape_(pg::Call([] {
          TupleDesc shape = CreateTemplateTupleDesc(kColumns);
          TupleDescInitEntry(shape, kWait + 1, "wait", INT4OID, -1, 0);
          TupleDescInitEntry(shape, kDue + 1, "due", FLOAT8OID, -1, 0);
          TupleDescInitEntry(shape, kMarks + 1, "marks", BYTEAOID, -1, 0);
          return shape;
      })),
      notes_(pg::Call([] { return tuplestore_begin_heap(false, false, work_mem); })),
      outer_(std::exchange(latest_notes, this)) {
    ACER_ASSERT(readings_.size() == locality.waits.size());
}

DueNotes::~DueNotes() {
    ACER_ASSERT(latest_notes == this);
    latest_notes = outer_;
}

int DueNotes::WaitOf(FunctionCallInfo fcinfo) {
    if (latest_notes == nullptr || get_fn_expr_argtype(fcinfo->flinfo, kWaitArgument) != INT4OID ||
        PG_ARGISNULL(kWaitArgument) || PG_GETARG_UINT32(kWaitArgument) >= latest_notes->readings_.size()) {
        pg::Call(RaiseMalformed);
    }
    return PG_GETARG_INT32(kWaitArgument);
}

bool DueNotes::IsPast(FunctionCallInfo fcinfo) {
    const int wait = WaitOf(fcinfo);
    const double last_time = PG_ARGISNULL(kTimeArgument) ? -INFINITY : PG_GETARG_FLOAT8(kTimeArgument);
    if (last_time < latest_notes->readings_[wait] || last_time == -INFINITY) {
        return true;
    }
    latest_notes->Note(wait, last_time, fcinfo);
    return false;
}

// The comparison can change when the reading reaches the moment, and again when it passes it.
void DueNotes::Await(FunctionCallInfo fcinfo) {
    const int wait = WaitOf(fcinfo);
    if (PG_ARGISNULL(kTimeArgument)) {
        return;
    }
    if (latest_notes->locality_.waits[wait].has_moving_side) {
        latest_notes->AwaitMovingSide(wait, fcinfo);
        return;
    }
    const bool as_instant = latest_notes->locality_.waits[wait].type == TIMESTAMPTZOID;
    const double moment = pg::Call([&] { return PointOfArgument(fcinfo, kTimeArgument, as_instant); });
    if (const double reading = latest_notes->readings_[wait]; moment >= reading && std::isfinite(moment)) {
        latest_notes->Note(wait, moment > reading ? JustBefore(moment) : moment, fcinfo);
    }
}

void DueNotes::AwaitMovingSide(int wait, FunctionCallInfo fcinfo) {
    const int side = PG_NARGS() - kMovingArguments;
    const int lag = side + 1;
    const double due = pg::Call([&]() -> double {
        if (side < kFirstMarkArgument || TypeOfArgument(fcinfo, lag) != INTERVALOID) {
            RaiseMalformed();
        }
        if (PG_ARGISNULL(side)) {
            return INFINITY;
        }
        const Oid type = TypeOfArgument(fcinfo, side);
        const bool as_instant =
            type == TIMESTAMPTZOID || TypeOfArgument(fcinfo, kTimeArgument) == TIMESTAMPTZOID;
        const double unit = IsNumber(type) ? USECS_PER_SEC : 1;
        return NextCrossing({.now = readings_[wait],
                             .value = PointOfArgument(fcinfo, side, as_instant) * unit,
                             .lag = PG_ARGISNULL(lag) ? nullptr : PG_GETARG_INTERVAL_P(lag),
                             .is_local = locality_.waits[wait].is_local},
                            PointOfArgument(fcinfo, kTimeArgument, as_instant) * unit);
    });
    Note(wait, due, fcinfo);
}

void DueNotes::Note(int wait, double due, FunctionCallInfo fcinfo) {
    if (!std::isfinite(due)) {
        return;
    }
    latest_[wait] = std::max(latest_[wait], due);
    const int end_of_marks = PG_NARGS() - (locality_.waits[wait].has_moving_side ? kMovingArguments : 0);
    if (recomputes_ || end_of_marks == kFirstMarkArgument) {
        first_[wait] = std::min(first_[wait], due);
        return;
    }
    std::string marks;
    for (int argument = kFirstMarkArgument; argument < end_of_marks; ++argument) {
        ValueSet mark(pg::Call([&] { return TypeOfArgument(fcinfo, argument); }), fcinfo->args[argument]);
        // The null may be an outer join's, which says nothing of the event.
        if (PG_ARGISNULL(argument)) {
            mark.AddEverything();
        }
        mark.AppendTo(marks);
    }
    if (recent_.size() == kMostRecent) {
        recent_.clear();
    }
    if (!recent_.insert(marks + std::to_string(wait) + ' ' + std::to_string(std::bit_cast<uint64_t>(due)))
             .second) {
        return;
    }
    pg::Call([&] {
        text* bytes = cstring_to_text_with_len(marks.data(), static_cast<int>(marks.size()));
        Datum values[] = {Int32GetDatum(wait), Float8GetDatum(due), PointerGetDatum(bytes)};
        bool nulls[kColumns] = {};
        tuplestore_putvalues(notes_, shape_, values, nulls);
        pfree(bytes);
    });
}

void DueNotes::Store() {
    pg::Call([&] {
        queue::Writer writer;
        TupleTableSlot* note = MakeSingleTupleTableSlot(shape_, &TTSOpsMinimalTuple);
        MemoryContext note_memory =
            AllocSetContextCreate(CurrentMemoryContext, "acer due", ALLOCSET_DEFAULT_SIZES);
        while (tuplestore_gettupleslot(notes_, true, false, note)) {
            slot_getallattrs(note);
            MemoryContext caller = MemoryContextSwitchTo(note_memory);
            const bytea* marks = DatumGetByteaPP(note->tts_values[kMarks]);
            writer.Add({locality_.type, DatumGetInt32(note->tts_values[kWait])},
                       DatumGetFloat8(note->tts_values[kDue]),
                       {VARDATA_ANY(marks), VARSIZE_ANY_EXHDR(marks)});
            MemoryContextSwitchTo(caller);
            MemoryContextReset(note_memory);
        }
        for (int wait = 0; wait < std::ssize(first_); ++wait) {
            if (std::isfinite(first_[wait])) {
                writer.Add({locality_.type, wait}, first_[wait], "");
            }
        }
        writer.Close();
        MemoryContextDelete(note_memory);
        ExecDropSingleTupleTableSlot(note);
        tuplestore_end(notes_);
    });
}

// _last_time(limit, shift, is_included). Nothing is less than a null limit.
ACER_FUNCTION(acer_last_time) {
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2)) {
        PG_RETURN_FLOAT8(-INFINITY);
    }
    const double last =
        SumOnAxis(TypeOfArgument(fcinfo, 0), PointOfArgument(fcinfo, 0, false), PG_GETARG_FLOAT8(1));
    PG_RETURN_FLOAT8(PG_GETARG_BOOL(2) || !std::isfinite(last) ? last : JustBefore(last));
}

ACER_FUNCTION(acer_is_past) {
    PG_RETURN_BOOL(pg::Enter([&] { return DueNotes::IsPast(fcinfo); }));
}

// Returns the moment.
ACER_FUNCTION(acer_await) {
    pg::Enter([&] { DueNotes::Await(fcinfo); });
    fcinfo->isnull = PG_ARGISNULL(kTimeArgument);
    return PG_GETARG_DATUM(kTimeArgument);
}

}  // namespace acer
