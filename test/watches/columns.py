"""The types that a key or a time may have, with values and arithmetic for each."""
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Callable

TICKS = 80
# The zone of the session that refreshes. Its clocks go forward on 2024-03-10.
ZONE = "America/New_York"


@dataclass
class Key:
    type: str
    values: list[str]  # as COPY reads them
    synonyms: list[str] = field(default_factory=list)  # equal to some of those, but written differently


KEYS = [
    Key("integer", ["1", "2", "3", "-4", "2147483647"]),
    Key("bigint", ["0", "1", "4294967296", "4294967297", "-1"]),
    Key("text", ["ann", "bob", "", "it's {a,\"b\"}", "NULL", "é" * 40]),
    Key("varchar(8)", ["a", "a ", "b", "c", "d"]),
    Key("character(3)", ["a", "a ", "b", "c", "d"]),
    Key("numeric", ["1", "2.5", "3", "NaN"], ["1.0", "1.00", "2.50"]),
    Key("float8", ["0", "0.1", "0.30000000000000004", "0.3", "NaN"], ["-0"]),
    Key("boolean", ["true", "false"]),
    Key("uuid", [f"00000000-0000-0000-0000-00000000000{n}" for n in range(5)]),
    Key("date", ["2024-01-02", "2024-02-01", "2024-03-04", "infinity"]),
    Key("integer[]", ["{}", "{1}", "{1,2}", "{NULL}", "{2,1}"]),
    Key("jsonb", ["1", "2", "[1]", '{"a": 1}'], ["1.0", "[1.0]"]),
    Key("colour", ["red", "green", "blue", "grey"]),
    Key("folded", ["p", "q", "r"], ["P", "Q"]),
    Key("label", ["p", "q", "r", "s"]),
]
KEY_TYPES = ["CREATE TYPE colour AS ENUM ('red', 'green', 'blue', 'grey')", "CREATE DOMAIN label AS text"]
# These need a server that was built with ICU.
FOLDED_TYPE = ["CREATE COLLATION folding (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
               "CREATE DOMAIN folded AS text COLLATE folding"]


@dataclass
class Clock:
    type: str
    instant: Callable[[int], str]  # of a tick, as COPY reads it
    width: Callable[[int], str]  # about that many ticks, for WITHIN and RANGE
    buckets: list[str]  # expressions of {0} that round it
    extremes: list[str]
    offset: Callable[[int], str] | None = None  # what to add to a time, if not the width

    def span(self, ticks):
        return (self.offset or self.width)(ticks)

    def racing_now(self, start):
        """An expression of now() that is the first tick at `start`, and the last about a second later.

        None if its ticks are too fine for that: a watch holds its clock's readings in doubles."""
        first, last = self.instant(0), self.instant(TICKS)
        if self.type.startswith(("date", "timestamp")):
            seconds = (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds()
            return f"(timestamptz '{first}' + (now() - timestamptz '{start.isoformat()}') * {seconds})"
        if abs(float(first)) > 2**50:
            return None
        return f"({first} + (extract(epoch FROM now()) - {start.timestamp()}) * {float(last) - float(first)})"


def calendar(start, **step):
    return lambda tick: str(datetime.fromisoformat(start) + tick * timedelta(**step))


def days_or_hours(ticks):
    return f"INTERVAL '{ticks // 2} days'" if ticks % 2 == 0 else f"INTERVAL '{12 * ticks} hours'"


def months_or_days(ticks):
    return f"INTERVAL '{ticks // 4} months {7 * (ticks % 4)} days'"


WHOLE_BUCKETS = ["{0} / 5", "{0} / 4 * 4", "{0} - {0} % 6", "{0} / -3"]
INFINITE = ["infinity", "-infinity"]
CLOCKS = [
    Clock("integer", lambda tick: str(tick - 30), str, WHOLE_BUCKETS, ["2147483647", "-2147483648"]),
    Clock("smallint", lambda tick: str(tick - 30), str, WHOLE_BUCKETS, ["32767", "-32768"]),
    Clock("bigint", lambda tick: str(2**60 + tick), str, WHOLE_BUCKETS, [str(2**63 - 1), str(-2**63)]),
    Clock("bigint", lambda tick: str(1_700_000_000 + tick), str, WHOLE_BUCKETS, ["0"]),
    Clock("numeric", lambda tick: str((tick - 30) / 4), lambda ticks: str(ticks / 4),
          ["floor({0})", "round({0})", "trunc({0} / 2)", "ceil({0})"], [*INFINITE, "NaN", "1e30"]),
    Clock("float8", lambda tick: str((tick - 30) * 0.1), lambda ticks: str(ticks / 10),
          ["floor({0})", "round({0} * 2)"], [*INFINITE, "NaN", "1e300"]),
    Clock("date", lambda tick: calendar("2024-01-20", days=1)(tick)[:10],
          lambda ticks: f"INTERVAL '{ticks} days'", ["date_trunc('week', {0})", "date_trunc('month', {0})"],
          [*INFINITE, "0001-01-01 BC"], offset=str),
    Clock("timestamp", calendar("1999-12-31 23:30", minutes=1), lambda ticks: f"INTERVAL '{ticks} minutes'",
          ["date_trunc('hour', {0})", "date_bin('5 minutes', {0}, '2000-01-01')"], INFINITE),
    Clock("timestamp", calendar("2023-12-03", days=3, hours=11), months_or_days,
          ["date_trunc('month', {0})", "date_trunc('quarter', {0})", "date_trunc('week', {0})"], INFINITE),
    Clock("timestamptz", calendar("2024-02-25 00:00+00:00", hours=8), days_or_hours,
          ["date_trunc('day', {0})", "{0}::date", "date_trunc('day', {0}, 'Asia/Tokyo')"], INFINITE),
]
