"""Event matching as a watch sees it, by trying every choice of rows. It shares nothing with the extension."""
from dataclasses import dataclass
from typing import Callable

# The value of x that each variable asks for. Only M and N are negated.
KINDS = {"A": 0, "B": 1, "M": 2, "N": 3}
NEGATED = "MN"


@dataclass
class Bound:
    """N's own limit in time, which is worked out from the last A."""
    limit: Callable
    is_included: bool
    ticks: int | None = None  # if it is always so long after A

    def allows(self, time, a):
        return time <= self.limit(a) if self.is_included else time < self.limit(a)


@dataclass
class Pattern:
    words: list[str]  # such as "ANB" for A NOT N B
    window: int | None
    bound: Bound | None
    key: str  # "partition", "define" or "none"
    strategy: str  # "ANY" or "NEXT"
    skip: str | None  # "TO NEXT ROW" or "PAST LAST ROW"
    prefers_longest: bool

    def matches(self, rows, clock):
        """Each is a list of rows."""
        partitions = {}
        for row in sorted(rows, key=lambda row: (row.ts, row.id)):
            partitions.setdefault(row.k if self.key == "partition" else None, []).append(row)
        return [[partition[place] for place in match] for partition in partitions.values()
                for match in self._reported(partition, clock)]

    def _reported(self, rows, clock):
        found = {places for word in self.words for places in self._choices(rows, word)
                 if self._gaps_hold(rows, word, places, clock)}
        if self.prefers_longest:
            by_merit = sorted(found, key=lambda places: (-len(places), places[-1], places), reverse=True)
            found = {places[0]: places for places in by_merit}.values()
        resume = 0
        for places in sorted(found, key=lambda places: (places[0], places[-1], -len(places), places)):
            if places[0] >= resume:
                yield places
                resume = {None: 0, "TO NEXT ROW": places[0] + 1, "PAST LAST ROW": places[-1] + 1}[self.skip]

    def _meets(self, variable, row, first):
        has_key = self.key != "define" or (row.k is not None and row.k == first.k)
        return row.x == KINDS[variable] and has_key and self._is_in_window(row.ts, first)

    def _is_in_window(self, time, first):
        return self.window is None or time <= first.ts + self.window

    def _choices(self, rows, word):
        opener, *others = (variable for variable in word if variable not in NEGATED)
        choices = [(place,) for place, row in enumerate(rows) if row.x == KINDS[opener]]
        for variable in others:
            choices = [(*places, place) for places in choices for place in self._next(rows, variable, places)]
        return choices

    def _next(self, rows, variable, places):
        later = [place for place in range(places[-1] + 1, len(rows))
                 if self._meets(variable, rows[place], rows[places[0]])]
        return later[:1] if self.strategy == "NEXT" else later

    def _gaps_hold(self, rows, word, places, clock):
        first = rows[places[0]]
        last_a = [rows[place] for place in places if rows[place].x == KINDS["A"]][-1]

        def allows(variable, time):
            return self._is_in_window(time, first) and (
                variable != "N" or self.bound is None or self.bound.allows(time, last_a))

        taken = 0
        for variable in word:
            if variable not in NEGATED:
                taken += 1
                continue
            is_last = taken == len(places)
            if is_last and allows(variable, clock):
                return False  # a row may yet come
            gap = rows[places[taken - 1] + 1:None if is_last else places[taken]]
            if any(self._meets(variable, row, first) and allows(variable, row.ts) for row in gap):
                return False
        return True
