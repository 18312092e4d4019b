"""One seed's story of one watch, in which time passes, old rows are dropped, bad rows come and go, and the
user edits the type's table. Each refresh is checked against the model.

Under the wall clock a seed fixes the rules and the kinds of step, but the times follow the machine's pace.
The model is told each refresh's now(), so no check depends on that pace.
"""
from itertools import count
from math import floor, inf
from random import Random
from time import sleep

import timelines
from checks import Disagreement, compare, read_json
from history import SCHEMA
from modelled_rules import ModelledRules, Row, is_void
from watch_model import NEW_NOTE, THRESHOLD, WatchModel

ROUNDS = 16
COLUMNS = ("k", "ts", "x")
PARTITION_TICKS = 8
PARTITIONS = 7
# The model takes twice as long for each.
MOST_UNCERTAIN_ROWS = 3


class ModelledHistory:
    def __init__(self, seed, connection, counts):
        self.random = random = Random(seed)
        self.counts, self.script, self._connection = counts, [], connection
        self.run(f"SET search_path = {SCHEMA}")
        self.run(f"SET timezone = '{timelines.ZONE}'")
        self.timeline = timelines.live(random, self.now()) if seed % 3 == 0 else timelines.replayed(random)
        self.rule = ModelledRules(random, self.timeline).rule()
        self.model = WatchModel(self.rule, self.timeline, random.choice([0, 0, 1, 4]),
                                random.choice([None] * 6 + [(), (0,), (0, 2)]), counts)
        self.is_uncertain = random.random() < 0.3
        self.keys = [1, 2, 3] + [None] * (self.rule.is_windowed and random.random() < 0.3)
        # The end of each, by its start.
        self.partitions = {n * PARTITION_TICKS: (n + 1) * PARTITION_TICKS if n < PARTITIONS - 1 else inf
                           for n in range(PARTITIONS)}
        self.present = 20
        self.may_recompute = False
        self._ids = count(1)
        self._was_held = False
        self._last_alert = 0

    def run(self, statement, is_change=True):
        if is_change:
            self.script.append(statement)
        return self._connection.run(statement)

    def now(self):
        return read_json(self, "(SELECT now())")[0]["now"]

    def describe_rules(self):
        return self.run("SELECT name, evaluation, refresh FROM acer.rules", is_change=False)

    def play(self):
        random = self.random
        is_bounded = self.rule.is_keyed or self.rule.is_windowed
        mishaps = [mishap for mishap, chance in [
            (self.remove_partition, 0.4), (self.set_horizon, 0.3 * (self.rule.reach is not None)),
            (self.plant_bad_row, 0.4 * is_bounded), (self.delete_events, 0.3), (self.annotate, 0.5),
            (self.force_recompute, 0.5)] if random.random() < chance]
        try:
            self.set_up()
            for _ in range(ROUNDS):
                self.pass_time()
                steps = [self.write] * random.choice([0, 1, 2, 3, 5])
                steps += [mishap for mishap in mishaps if random.random() < 0.2]
                steps += [self.mend] * (random.random() < 0.25)
                self.take(random.sample(steps, len(steps)))
                self.refresh()
            while self.model.bad_rows():
                self.mend()
            self.refresh()
        finally:
            self.run("ROLLBACK", is_change=False)

    def take(self, steps):
        """Each in a transaction of its own, or all in one."""
        is_together = self.random.random() < 0.3 and self.force_recompute not in steps
        if is_together:
            self.run("BEGIN")
        gone = self.model.gone_ids()
        for step in steps:
            step()
        if is_together:
            self.run("COMMIT")
            self.model.undated_ids |= self.model.gone_ids() - gone

    def set_up(self):
        time, instant = self.timeline.type, self.timeline.instant
        for statement in [
                f"DROP SCHEMA IF EXISTS {SCHEMA} CASCADE", f"CREATE SCHEMA {SCHEMA}",
                f"CREATE TABLE events (id int, k int, ts {time}, x int, due {time}, d int, "
                "probability float8) PARTITION BY RANGE (ts)",
                *(f"CREATE TABLE events_{start} PARTITION OF events FOR VALUES FROM ({instant(start)}) "
                  f"TO ({'MAXVALUE' if end == inf else instant(end)})"
                  for start, end in self.partitions.items()),
                f"CREATE TABLE alarm (k int, ts {time}, x int, probability float8, "
                f"note text DEFAULT '{NEW_NOTE}')",
                *["SELECT acer.declare_uncertain('events')"] * self.is_uncertain, *self.rule.views]:
            self.run(statement)
        self.define_rules()
        if self.is_uncertain and self.run("SELECT 1 FROM acer.rules WHERE evaluation <> 'grounded'", False):
            self.run("SELECT acer.declare_certain('events')")
            self.is_uncertain = False
        self.insert([self.random.randrange(self.present) for _ in range(25)])
        self.run("BEGIN")
        self.watch()
        self.check_table()
        self.model.forget_alerts()
        self.check_alerts({})
        self.run("COMMIT")
        [claim] = self.run("SELECT refresh FROM acer.rules WHERE produces = 'alarm'::regclass", False)
        self.is_incremental = "recomputes" not in claim
        if not self.is_incremental and (self.rule.is_keyed or self.rule.is_windowed):
            raise Disagreement(f"a key or a window bounds the rule, but it {claim}")

    def define_rules(self):
        for name, sql in (self.rule.inner_rules | {"alarm": self.rule.sql}).items():
            self.run(f"SELECT acer.create_rule('{SCHEMA}_{name}', '{name}', $${sql}$$, replace => true)")

    def watch(self):
        model, timeline = self.model, self.timeline
        options = ["method => 'exact'"] * self.is_uncertain
        if timeline.follows_wall != (timeline.type == "timestamptz"):
            options.append(f"clock => '{'wall' if timeline.follows_wall else 'events'}'")
        if model.delay:
            options.append(f"delay => '{timeline.delay(model.delay)}'")
        if model.cooldown_by is not None:
            options.append("cooldown => '1 hour'")
        if model.cooldown_by:
            options.append(f"cooldown_by => '{{{','.join(COLUMNS[place] for place in model.cooldown_by)}}}'")
        self.run(f"SELECT acer.watch({', '.join([repr('alarm'), str(THRESHOLD), *options])})")

    # Changes to the source.

    def pass_time(self):
        ticks = self.random.choice([0, 1, 1, 2, 3, 6])
        if not self.timeline.follows_wall:
            self.present += ticks
            return
        sleep(min(ticks, 2) * 0.005)
        self.present = floor(self.timeline.ticks(self.now()))

    def has_partition(self, time):
        return any(start <= time < end for start, end in self.partitions.items())

    def any_time(self):
        """Mostly of the present, and sometimes very late."""
        lateness = self.random.randrange(self.random.choice([2, 2, 6, 12, 40]))
        return self.present + 2 * self.timeline.follows_wall - lateness

    def with_any_probability(self, row):
        has_room = sum(each.probability < 1 for each in self.model.rows.values()) < MOST_UNCERTAIN_ROWS
        may_be_uncertain = self.is_uncertain and has_room and not is_void(row)
        return row._replace(probability=self.random.choice([0.25, 0.5, 0.75, 1]) if may_be_uncertain else 1)

    def values(self, row):
        instant = self.timeline.instant
        return (f"({row.id}, {row.k or 'NULL'}, {instant(row.ts)}, {row.x}, {instant(row.due)}, {row.d}, "
                f"{row.probability})")

    def insert(self, times, **fixed):
        random, rows = self.random, []
        for time in times:
            row = Row(next(self._ids), random.choice(self.keys), time, random.choice([0, 0, 0, 1, 1, 2, 3]),
                      time + random.randint(0, 7), 1, 1)
            row = self.with_any_probability(row._replace(**fixed))
            if self.has_partition(time):
                self.model.put(row)
                rows.append(row)
        if rows:
            self.run(f"INSERT INTO events VALUES {', '.join(map(self.values, rows))}")

    def update(self, row):
        self.model.put(row)
        self.run(f"UPDATE events SET ({', '.join(Row._fields)}) = {self.values(row)} WHERE id = {row.id}")

    def delete(self, row):
        del self.model.rows[row.id]
        self.run(f"DELETE FROM events WHERE id = {row.id}")

    def write(self):
        random = self.random
        rows = sorted((row for row in self.model.rows.values() if row.d), key=lambda row: row.ts)
        # While the clock is unknown, no row that may have moved it goes away.
        if not rows or self.model.is_clock_unknown() or random.random() < 0.55:
            return self.insert([self.any_time() for _ in range(random.choice([1, 1, 3]))])
        row = random.choice(rows[-random.choice([1, 8, 8, len(rows)]):])
        changes = ["delete", "delete", "kind", "key", "time"] + ["probability"] * 4 * self.is_uncertain
        match random.choice(changes):
            case "delete":
                self.delete(row)
            case "kind":
                self.update(row._replace(x=random.randrange(4)))
            case "key":
                self.update(row._replace(k=random.choice(self.keys)))
            # An event that is only an id has the time of its row, which must be one time for the model.
            case "time" if self.has_partition(time := self.any_time()) and not self.rule.is_id_only:
                self.update(row._replace(ts=time))
            case "probability":
                row = random.choice([row for row in rows if row.probability < 1] or [row])
                del self.model.rows[row.id]
                self.update(self.with_any_probability(row))

    def plant_bad_row(self):
        self.insert([self.any_time()], x=0, d=0)

    def mend(self):
        for row in self.model.bad_rows()[:1]:
            if self.random.random() < 0.5 and not self.model.is_clock_unknown():
                self.delete(row)
            else:
                self.update(row._replace(d=1))

    def forget_rows(self, start, end):
        self.model.rows = {row.id: row for row in self.model.rows.values() if not start <= row.ts < end}

    def remove_partition(self):
        starts = [start for start, end in self.partitions.items() if end <= self.present]
        if not starts or self.model.is_clock_unknown():
            return
        start = self.random.choice([starts[0]] * 2 * len(starts) + starts)
        end = self.partitions.pop(start)
        self.run(self.random.choice([f"DROP TABLE events_{start}",
                                     f"ALTER TABLE events DETACH PARTITION events_{start}"]))
        self.model.undated_ids |= {row.id for row in self.model.rows.values() if start <= row.ts < end}
        has_ended = (isinstance(self.timeline, timelines.Calendar)
                     or any(row.ts >= start for row in self.model.rows.values()))
        self.forget_rows(start, end)
        if start == starts[0] and has_ended and self.rule.reach is not None:
            self.model.horizon = max(self.model.horizon, end)
        self.may_recompute = True

    def set_horizon(self):
        if self.model.is_clock_unknown():
            return
        horizon = max(1, self.present - self.random.randint(3, 25))
        self.run(f"SELECT acer.set_horizon('alarm', {self.timeline.instant(horizon)})")
        self.run(f"DELETE FROM events WHERE ts < {self.timeline.instant(horizon)}")
        self.forget_rows(-inf, horizon)
        self.model.horizon = max(self.model.horizon, horizon)

    def force_recompute(self):
        if self.random.random() < 0.5:
            self.define_rules()
        else:
            self.run(f"VACUUM FULL events_{max(self.partitions)}")
        self.may_recompute = True

    # Changes to the type's table.

    def some_events(self, most):
        events = sorted(self.model.table, key=str)
        return self.random.sample(events, min(most, len(events)))

    def condition_for(self, event):
        k, ts, x = event
        time = "NULL" if ts is None else self.timeline.instant(ts)
        return f"(k, ts, x) IS NOT DISTINCT FROM ({k or 'NULL'}, {time}, {x})"

    def delete_events(self):
        truncates = self.random.random() < 0.15
        events = list(self.model.table) if truncates else self.some_events(3)
        for event in events:
            self.model.delete_event(event)
        if truncates:
            self.run("TRUNCATE alarm")
            self.may_recompute = True
        elif events:
            self.run(f"DELETE FROM alarm WHERE {' OR '.join(map(self.condition_for, events))}")

    def annotate(self):
        note = f"seen at {self.present}"
        if events := self.some_events(10):
            self.model.notes |= dict.fromkeys(events, note)
            self.run(f"UPDATE alarm SET note = '{note}' WHERE {' OR '.join(map(self.condition_for, events))}")

    # Refreshes and their checks.

    def refresh(self):
        random, before = self.random, self.model.table
        if random.random() < 0.08:
            for statement in ["BEGIN", "SELECT acer.refresh('alarm')", "ROLLBACK"]:
                self.run(statement)
        self.run("BEGIN")
        if self.timeline.follows_wall and random.random() < 0.3:
            # A row whose window or age may end at this very instant.
            time = self.timeline.round_down(self.timeline.ticks(self.now()))
            self.insert([time - random.randint(1, 8)], x=0)
        [returned] = self.run("SELECT acer.refresh('alarm')")
        alerts = self.check_table()
        self.check_alerts(alerts)
        if int(returned) != len(alerts):
            raise Disagreement(f"refresh returned {returned} for {len(alerts)} alerts")
        self.check_state(self.model.table != before)
        self.run("COMMIT")
        self.counts["modelled refreshes"] += 1
        self.counts["modelled alerts"] += len(alerts)

    def event_of(self, row):
        ticks = None if row["ts"] is None else self.timeline.ticks(row["ts"])
        return row["k"], int(ticks) if ticks is not None and ticks.denominator == 1 else ticks, row["x"]

    def check_table(self):
        """Returns the alerts that are due."""
        rows = read_json(self, "alarm")
        stored = {self.event_of(row): float(row["probability"]) for row in rows}
        if len(stored) != len(rows):
            raise Disagreement(f"the table has an event twice: {rows}")
        now = self.timeline.ticks(self.now()) if self.timeline.follows_wall else None
        self.script[-1] += f" /* at tick {float(self.present if now is None else now)} */"
        alerts = self.model.refresh(now, stored)
        if wrong := [row for row in rows if row["note"] != self.model.notes[self.event_of(row)]]:
            raise Disagreement(f"the user's column has changed in {wrong}")
        return alerts

    def check_alerts(self, expected):
        alerts = read_json(self, f"(SELECT * FROM acer.alerts WHERE id > {self._last_alert} "
                                 "AND event_type = 'alarm'::regclass)")
        self._last_alert = max([self._last_alert, *(alert["id"] for alert in alerts)])
        actual = {(alert["change"], self.event_of(alert["event"])): (float(alert["probability"]),)
                  for alert in alerts}
        if len(actual) != len(alerts):
            raise Disagreement(f"an alert is repeated: {alerts}")
        compare("the alerts", actual, {alert: (probability,) for alert, probability in expected.items()})

    def check_state(self, has_changed):
        [state] = read_json(self, "acer.watches")
        is_held = state["last_error"] is not None
        if is_held and not (self.model.bad_rows() and "division by zero" in state["last_error"]):
            raise Disagreement(f"the watch is left with the error '{state['last_error']}'")
        self.counts["refreshes held up"] += is_held
        horizon = state["horizon"]
        if (-inf if horizon is None else self.timeline.ticks(horizon)) != self.model.horizon:
            raise Disagreement(f"the horizon is {horizon}, not tick {self.model.horizon}")
        # An error makes a refresh try the whole, in case it comes only of the edge of a region.
        may_recompute = self.may_recompute or self._was_held or self.model.bad_rows()
        if self.is_incremental and not may_recompute:
            if state["last_recomputed"]:
                raise Disagreement("the refresh recomputed, though acer.rules calls it incremental")
            self.counts["incremental as promised"] += has_changed
        self.may_recompute, self._was_held = False, is_held
