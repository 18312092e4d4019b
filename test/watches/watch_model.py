"""A plain model of one watch: what its type's table holds after a refresh, and which alerts that gives.

It works every event out afresh, in every possible world. Where the contract leaves a choice, near a bad row
or just past the horizon, it takes what the table holds; the alerts must follow from that all the same.
"""
from collections import Counter
from itertools import product
from math import inf, prod

from checks import compare
from modelled_rules import Time

THRESHOLD = 0.45  # no sum of the worlds' probabilities is near it
NEW_NOTE = "new"
# How far a bad row may hold events up, in a rule's reaches.
HELD_REACHES = 3


def in_column_order(event):
    return [(value is None, value or 0) for value in event]


class WatchModel:
    def __init__(self, rule, timeline, delay, cooldown_by, counts):
        """`cooldown_by` has the places of a group's columns, or is None. A cooldown outlasts the history."""
        self.rule, self.timeline, self.delay, self.cooldown_by = rule, timeline, delay, cooldown_by
        self.counts = counts
        self.rows = {}  # by id
        self.times = {}  # of every id that there has been
        self.undated_ids = set()  # whose rows went in a way that does not record the time of each
        self.horizon = -inf
        self.table = {}  # each event's probability
        self.notes = {}
        self._greatest = -inf
        self._deleted = set()
        self._perhaps_ended = set()  # deleted events that ended while they may have been held up
        self._cooling = set()
        self._unannounced = set()

    def put(self, row):
        self.rows[row.id] = row
        self.times[row.id] = row.ts

    def gone_ids(self):
        return self.times.keys() - self.rows.keys()

    def bad_rows(self):
        return [row for row in self.rows.values() if row.d == 0]

    def is_clock_unknown(self):
        """A source that fails has no greatest time."""
        return self.rule.source_can_fail and not self.timeline.follows_wall and bool(self.bad_rows())

    def delete_event(self, event):
        del self.table[event], self.notes[event]
        self._deleted.add(event)
        self._unannounced.discard(event)

    def refresh(self, now, stored):
        """Checks the probabilities that a refresh has stored, and returns the alerts that are due."""
        current = self._infer(Time(now, self._read_clock(now)))
        expected = {}
        for event in current.keys() | stored.keys() | self.table.keys() | self._deleted:
            if probability := self._settle(event, current.get(event), stored.get(event)):
                expected[event] = probability
        compare("the table", *({event: (p,) for event, p in each.items()} for each in (stored, expected)))
        alerts = self._alerts(expected)
        moved = [event for event, before in self.table.items() if expected.get(event, before) != before]
        self.counts["notes kept"] += sum(self.notes[event] != NEW_NOTE for event in moved)
        self.table = expected
        self.notes = {event: self.notes.get(event, NEW_NOTE) for event in expected}
        return alerts

    def forget_alerts(self):
        """What a new watch finds gives no alert, and so starts no cooldown."""
        self._cooling.clear()
        self._unannounced.clear()

    def _read_clock(self, now):
        if self.timeline.follows_wall:
            return self.timeline.round_down(now - self.delay)
        self._greatest = max([self._greatest, *(row.ts for row in self.rule.source(self.rows.values()))])
        return self._greatest - self.delay

    def _infer(self, time):
        certain = [row for row in self.rows.values() if row.probability == 1]
        uncertain = [row for row in self.rows.values() if row.probability < 1]
        events = Counter()
        for occurs in product([False, True], repeat=len(uncertain)):
            world = list(zip(uncertain, occurs))
            chance = prod(row.probability if does else 1 - row.probability for row, does in world)
            for event in self.rule.events(certain + [row for row, does in world if does], time):
                events[event] += chance
        return events

    def _time_of(self, event):
        _, ts, x = event
        return self.times[x] if self.rule.is_id_only else ts * self.rule.scale

    def _is_final(self, event):
        return self.horizon > -inf and self.rule.earliest(self._time_of(event)) < self.horizon

    def _may_be_final(self, event):
        if self.horizon == -inf:
            return False
        # For all that the watch can tell, such an id lay before the horizon.
        if self.rule.is_id_only and event[2] in self.undated_ids:
            return True
        return not self.rule.is_earliest_plain and self._time_of(event) <= self.horizon + self.rule.reach

    def _may_be_held(self, event):
        reach = self.rule.reach
        return self.is_clock_unknown() or any(
            (not self.rule.is_keyed or event[0] == bad.k)
            and (not self.rule.is_windowed or abs(self._time_of(event) - bad.ts) <= HELD_REACHES * reach)
            for bad in self.bad_rows())

    def _settle(self, event, current, stored):
        """The probability that the table must have for an event, or None."""
        before = self.table.get(event)
        if self._is_final(event):
            self.counts["final events kept"] += before != current
            return before
        is_held = self._may_be_held(event)
        may_lag = is_held or self._may_be_final(event)
        if event in self._deleted:
            if not (stored and event in self._perhaps_ended):
                self._follow_deleted(event, current, may_lag)
                return None
            self._deleted.remove(event)
            self._perhaps_ended.remove(event)
        if is_held:
            return stored
        if may_lag and stored == before != current:
            self.counts["events final too soon"] += 1
            return before
        self.counts["changes beside a bad row"] += before != current and bool(self.bad_rows())
        return current

    def _follow_deleted(self, event, current, may_lag):
        if current:
            self.counts["deleted events kept out"] += 1
        elif may_lag:
            self._perhaps_ended.add(event)
        else:
            self._deleted.remove(event)
            self._perhaps_ended.discard(event)

    def _alerts(self, table):
        was, now = ({event for event, p in each.items() if p >= THRESHOLD} for each in (self.table, table))
        alerts = {("retracted", event): table.get(event, 0) for event in was - now - self._unannounced}
        self._unannounced &= now
        for event in sorted(now - was, key=in_column_order):
            group = None if self.cooldown_by is None else tuple(event[place] for place in self.cooldown_by)
            if group is not None and group in self._cooling:
                self._unannounced.add(event)
                self.counts["alerts cooled"] += 1
            else:
                self._cooling.add(group)
                alerts["raised", event] = table[event]
        return alerts
