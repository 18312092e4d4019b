"""The model counts time in ticks. A timeline writes ticks as values of one SQL type, and reads them back."""
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from math import floor

# It is not UTC, so that a clock which is read in the wrong zone shows, and its clocks never change.
ZONE = "Asia/Kolkata"
OFFSET = timezone(timedelta(hours=5, minutes=30))
MICROSECOND = timedelta(microseconds=1)


@dataclass
class Numbers:
    type: str
    tick: Decimal
    bucket: str  # an expression of ts that rounds it down to a multiple of bucket_ticks
    bucket_ticks: int
    follows_wall = False

    def instant(self, ticks):
        return str(ticks * self.tick)

    span = width = delay = instant

    def ticks(self, value):
        return Fraction(value) / Fraction(self.tick)

    def round_down(self, ticks):
        return ticks


@dataclass
class Calendar:
    type: str
    tick: timedelta
    bucket: str
    bucket_ticks: int
    start: datetime
    follows_wall: bool = False

    def instant(self, ticks):
        return f"{self.type} '{self.start + int(ticks * (self.tick // MICROSECOND)) * MICROSECOND}'"

    def delay(self, ticks):
        length = ticks * self.tick
        return f"{length.days} days" if self.type == "date" else f"{length.total_seconds()} seconds"

    def width(self, ticks):
        """For WITHIN, and to take from now()."""
        return f"INTERVAL '{self.delay(ticks)}'"

    def span(self, ticks):
        """To add to a time, or to compare with a difference."""
        return str(ticks) if self.type == "date" else self.width(ticks)

    def ticks(self, value):
        time = datetime.fromisoformat(value)
        local = time.astimezone(OFFSET).replace(tzinfo=None) if time.tzinfo else time
        return Fraction((local - self.start) // MICROSECOND, self.tick // MICROSECOND)

    def round_down(self, ticks):
        """To a value that the type has."""
        return floor(ticks) if self.type == "date" else ticks


def days(monday, follows_wall):
    return Calendar("date", timedelta(days=1), "date_trunc('week', ts)::date", 7, monday, follows_wall)


def replayed(random):
    """A timeline on which only the rows move the clock."""
    monday = datetime(2024, 1, 1)
    return random.choice([
        Numbers("integer", Decimal(1), "ts / 5 * 5", 5),
        Numbers("bigint", Decimal(1000), "ts - ts % 4000", 4),
        Numbers("numeric", Decimal("0.25"), "floor(ts)", 4),
        Numbers("numeric", Decimal("0.1"), "floor(ts)", 10),
        days(monday, False),
        *(Calendar(name, timedelta(minutes=10), "date_trunc('hour', ts)", 6, monday)
          for name in ("timestamp", "timestamptz"))])


def live(random, now):
    """A timeline on which `now` is some 20 ticks from the start."""
    local = datetime.fromisoformat(now).astimezone(OFFSET).replace(tzinfo=None)
    name = random.choice(["timestamptz"] * 4 + ["timestamp"] * 2 + ["date"])
    if name == "date":
        return days(datetime(local.year, local.month, local.day) - timedelta(days=local.weekday() + 21), True)
    tick = timedelta(milliseconds=5)
    start = local - 15 * tick
    return Calendar(name, tick, f"date_bin('25 milliseconds', ts, {name} '{start}')", 5, start, True)
