"""One seed's story: tables, rules and watches, then rounds of writes that each end in a checked refresh.

One thread drives every session, so a seed always gives the same interleaving, and a session that waits for
another runs into lock_timeout.
"""
from copy import copy
from datetime import datetime, timezone
from itertools import count
from random import Random
from time import monotonic

import checks
from checks import Disagreement, Watch
from columns import CLOCKS, FOLDED_TYPE, KEY_TYPES, KEYS, ZONE, Key
from psql import SqlError
from random_rules import RuleMaker
from random_tables import SESSIONS, Table

SCHEMA = "acer_watches"
ROUNDS = 14
# What a writer notes must not depend on how its session prints values.
SETTINGS = [[f"timezone = '{ZONE}'"], ["timezone = 'Asia/Kolkata'", "datestyle = 'SQL, DMY'"],
            ["extra_float_digits = -3", "datestyle = 'German'"], []]
# Under the second, a key of a few rows is too hard to be exact.
BUDGETS = [["acer.max_worlds = 128", "acer.max_exact_steps = 500000"],
           ["acer.max_worlds = 8", "acer.max_exact_steps = 15000"]]


class Session:
    def __init__(self, number, connection, script, budget):
        self.number, self._connection, self._script = number, connection, script
        self.in_transaction = False
        self.has_savepoint = False
        for setting in [f"search_path = {SCHEMA}", "lock_timeout = '5s'", "statement_timeout = '60s'",
                        "jit = off", *budget, *SETTINGS[number]]:
            connection.run(f"SET {setting}")

    def run(self, statement, is_change=True):
        if is_change:
            self._script.append(f"/* {self.number} */ {statement}")
        return self._connection.run(statement)

    def value(self, statement):
        [row] = self.run(statement, is_change=False)
        return row

    def begin(self, isolation="READ COMMITTED"):
        self.run(f"BEGIN ISOLATION LEVEL {isolation}")
        self.in_transaction = True

    def end(self, verb):
        if self.in_transaction:
            self.run(verb)
        self.in_transaction = self.has_savepoint = False


class History:
    def __init__(self, seed, seconds, connections, counts):
        self.random = random = Random(seed)
        self.seconds, self.counts = seconds, counts
        self.script = []
        self.is_starved = seed % 3 == 0
        budget = BUDGETS[self.is_starved]
        self.sessions = [Session(n, connections[n], self.script, budget) for n in range(SESSIONS)]
        self.refresher, *self.writers = self.sessions
        self.key, self.clock = random.choice(KEYS), random.choice(CLOCKS)
        # Draws go by a row's bytes, and which synonym stands for a group is up to the plan.
        self.may_sample = not self.key.synonyms or random.random() < 0.3
        if not self.may_sample:
            self.key = Key(self.key.type, self.key.values + self.key.synonyms)
        uncertain, extremes = random.random() < 0.5 or self.is_starved, random.random() < 0.3
        # acer.infer has no clock. It agrees with a watch whose clock is past every window, as the wall's is.
        self.windows_close = self.clock.type.startswith(("date", "timestamp")) and not extremes
        # Half of the histories do without it, and so are the same at any pace.
        self.racing_now = self.clock.racing_now(datetime.now(timezone.utc)) if seed % 2 == 0 else None
        self.tables = [Table(random, self.key, self.clock, f"events_{n}", uncertain and n != 1, extremes)
                       for n in range(random.randint(1, 3))]
        self.types = []
        self.rules = {}  # the number of the type that each produces
        self.watches = {}
        self._statement_numbers = count()

    def play(self):
        """A few rule sets are very costly: no round starts after so many seconds."""
        try:
            self.set_up()
            deadline = monotonic() + self.seconds
            for _ in range(ROUNDS):
                if monotonic() > deadline:
                    break
                if self.random.random() < 0.15:
                    self.alter()
                for _ in range(self.random.choice([1, 2, 4, 8])):
                    self.step()
                self.refresh()
            self.finish()
        finally:
            for session in self.sessions:
                session.run("ROLLBACK", is_change=False)

    def set_up(self):
        for statement in [f"DROP SCHEMA IF EXISTS {SCHEMA} CASCADE", f"CREATE SCHEMA {SCHEMA}", *KEY_TYPES,
                          *(FOLDED_TYPE if self.key.type == "folded" else []),
                          *(statement for table in self.tables for statement in table.create())]:
            self.refresher.run(statement)
        for number in range(self.random.randint(1, 3)):
            self.types.append(f"type_{number}")
            self.refresher.run(f"CREATE TABLE type_{number} (k {self.key.type}, ts {self.clock.type}, x int, "
                               "probability float8, probability_low float8, probability_high float8)")
            for letter in self.random.choice(["a", "a", "a", "ab"]):
                self.define_rule(f"{SCHEMA}_{number}{letter}", number)
        for name in self.types:
            if name == self.types[-1] or self.random.random() < 0.7:
                self.watch(name)

    def define_rule(self, name, number):
        maker = RuleMaker(self.random, self.key, self.clock, self.tables, self.types[:number],
                          f"s{next(self._statement_numbers)}", self.windows_close, self.racing_now)
        sql = maker.keyed_rule() if self.is_starved and self.random.random() < 0.5 else maker.rule()
        for view in maker.views:
            self.refresher.run(view)
        self.refresher.run(f"SELECT acer.create_rule('{name}', 'type_{number}', $${sql}$$, replace => true)")
        self.rules[name] = number

    def watch(self, name):
        """Starts a watch, which gives no alerts, or changes its options, which may."""
        grounded = self.refresher.value("SELECT every(evaluation = 'grounded') FROM acer.rules "
                                        f"WHERE name LIKE '{SCHEMA}%' AND produces::text <= '{name}'")
        methods = ["auto", "auto" if self.is_starved else "sample"] if self.may_sample else []
        method = self.random.choice(methods + ["exact"] * (grounded == "t" or not methods))
        watch = Watch(name, self.random.choice([0.5, 0.5, 0.2, 0.75, 1]), method, self.random.randrange(1000))
        self.refresher.begin()
        if (inferred := checks.infer(self.refresher, watch)) is not None:
            last_id = self.last_alert()
            self.refresher.run(f"SELECT acer.watch('{watch.type}', {watch.threshold}, {watch.options()}, "
                               f"clock => '{'wall' if self.windows_close else 'auto'}')")
            checks.check_table(self.refresher, watch, inferred)
            checks.check_alerts(self.refresher, watch, self.watches.get(watch.type, watch).raised(), last_id)
            self.watches[watch.type] = watch
        self.refresher.end("COMMIT")

    def write(self, session):
        session.run(self.random.choice(self.tables).write(session.number))

    def step(self):
        random = self.random
        session = random.choice(self.writers)
        luck = random.random()
        if not session.in_transaction:
            if luck < 0.35:
                session.begin(random.choice(["READ COMMITTED", "REPEATABLE READ"]))
        elif luck < 0.45:
            return session.end("COMMIT" if luck < 0.35 else "ROLLBACK")
        elif luck < 0.7:
            session.run(random.choice(["ROLLBACK TO s", "RELEASE s; SAVEPOINT s"]) if session.has_savepoint
                        else "SAVEPOINT s")
            session.has_savepoint = True
        self.write(session)

    def commit_writers(self):
        for session in self.random.sample(self.writers, len(self.writers)):
            session.end("COMMIT")

    def alter(self):
        self.commit_writers()
        name = self.random.choice(self.types)
        match self.random.choice(["table"] * 5 + ["rule", "rule", "watch", "unwatch"]):
            case "table":
                session = self.random.choice(self.sessions)
                for statement in self.random.choice(self.tables).alter():
                    session.run(statement)
            case "rule":
                self.define_rule(*self.random.choice(list(self.rules.items())))
            case "watch":
                self.watch(name)
            case "unwatch" if len(self.watches) > 1 and self.watches.pop(name, None):
                self.refresher.run(f"SELECT acer.unwatch('{name}')")

    def last_alert(self):
        return self.refresher.value("SELECT coalesce(max(id), 0) FROM acer.alerts")

    def refresh(self):
        """In a transaction that may write too, may stay open while others write, and may roll back."""
        random, before = self.random, {name: copy(watch) for name, watch in self.watches.items()}
        self.refresher.begin()
        for _ in range(random.choice([1, 1, 1, 1, 2])):
            if random.random() < 0.2:
                self.write(self.refresher)
            self.refresh_some([watch for watch in self.watches.values() if random.random() < 0.85])
            if random.random() < 0.3:
                self.step()
        if random.random() < 0.1:
            self.refresher.end("ROLLBACK")
            self.watches = before
        self.refresher.end("COMMIT")

    def refresh_some(self, watches):
        """Returns whether it could refresh them all."""
        inferred = {watch.type: checks.infer(self.refresher, watch) for watch in watches}
        sound = [watch for watch in watches if inferred[watch.type] is not None]
        self.counts["failing rules"] += len(watches) - len(sound)
        if len(sound) == len(self.watches) and self.random.random() < 0.5:
            self.check_refresh("", sound, inferred)
        else:
            for watch in sound:
                self.check_refresh(f"'{watch.type}'", [watch], inferred)
        return len(sound) == len(watches)

    def check_refresh(self, argument, watches, inferred):
        session, last_id = self.refresher, self.last_alert()
        behind = session.run("SELECT event_type FROM acer.watches WHERE backlog > 0", is_change=False)
        [returned] = session.run(f"SELECT acer.refresh({argument})")
        alerts = 0
        for watch in watches:
            raised = watch.raised()
            backlog, recomputed, error = session.value(
                "SELECT backlog, last_recomputed, replace(last_error, E'\\n', ' ') FROM acer.watches "
                f"WHERE event_type = '{watch.type}'::regclass").split("|", 2)
            if backlog != "0" or error:
                raise Disagreement(f"{watch.type} is left with a backlog of {backlog}, and error '{error}'")
            checks.check_table(session, watch, inferred[watch.type])
            alerts += checks.check_alerts(session, watch, raised, last_id)
            if watch.type in behind:
                self.counts["full" if recomputed == "t" else "incremental"] += 1
                self.counts["mixed"] += recomputed == "f" and watch.is_mixed()
        if int(returned) != alerts:
            raise Disagreement(f"refresh returned {returned} for {alerts} alerts")
        self.counts["alerts"] += alerts

    def finish(self):
        self.commit_writers()
        self.refresher.begin()
        if self.refresh_some(list(self.watches.values())):
            if (left := self.refresher.value("SELECT count(*) FROM acer.watch_changes")) != "0":
                raise Disagreement(f"{left} changes are left in the log after every watch was refreshed")
        self.refresher.end("COMMIT")

    def describe_rules(self):
        try:
            return self.refresher.run("SELECT name, evaluation, refresh FROM acer.rules", is_change=False)
        except SqlError as error:
            return [str(error)]
