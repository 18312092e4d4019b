"""A workload of rules over uncertain events, with its true probabilities.

The relevant events belong to episodes, each with one event of each kind; the rest are noise. A sign
needs several events of neighbouring kinds, and shares some with the signs beside it. An alert needs one
sign and any of several others.
"""
from contextlib import contextmanager
from typing import Iterator, NamedTuple

from measure import Bench, through_postgres
from psql import literal

# The attributes repeat after this many episodes, so that every answer can be worked out here.
PERIOD = 53
KINDS = 50


class Sign(NamedTuple):
    number: int
    kinds: range
    fixed_chance: float | None

    def chance(self, episode: int) -> float:
        levels = level(episode, self.kinds[0]) + level(episode, self.kinds[-1])
        return self.fixed_chance or (320 + levels) / 520

    def statement(self) -> str:
        first, last = f"k{self.kinds[0]}", f"k{self.kinds[-1]}"
        joins = "".join(f"JOIN readings k{n} ON (k{n}.episode, k{n}.kind) = ({first}.episode, {n}) "
                        for n in self.kinds[1:])
        chance = self.fixed_chance or f"(320 + {first}.level + {last}.level) / 520.0"
        return (f"SELECT {first}.episode, {first}.level, {chance} AS probability "
                f"FROM readings {first} {joins}WHERE {first}.kind = {self.kinds[0]}")


class Alert(NamedTuple):
    number: int
    needed: Sign
    others: list[Sign]

    def statement(self) -> str:
        others = " UNION ALL ".join(f"SELECT episode FROM sign_{sign.number}" for sign in self.others)
        chance = self.needed.fixed_chance or "(140 + level) / 240.0"
        return (f"SELECT {self.number} AS number, episode, {chance} AS probability "
                f"FROM sign_{self.needed.number} WHERE episode IN ({others})")

    def probability(self, episode: int) -> float:
        """Walks along the kinds. For each length of the current run of events that occurred, it keeps the
        chance of that run with none of the other signs so far, given the events of the needed one."""
        runs, needed = [1.0], self.needed.chance(episode)
        for kind in range(KINDS):
            occurs = percent(episode, kind) / 100
            if kind in self.needed.kinds:
                needed, occurs = needed * occurs, 1
            runs = [sum(runs) * (1 - occurs), *(chance * occurs for chance in runs)]
            for sign in self.others:
                if sign.kinds[-1] == kind:
                    length, silent = len(sign.kinds), 1 - sign.chance(episode)
                    runs[length:] = [chance * silent for chance in runs[length:]]
        own = self.needed.fixed_chance or (140 + level(episode, self.needed.kinds[0])) / 240
        return needed * (1 - sum(runs)) * own


def make_sign(number: int, fixed_chance: float | None) -> Sign:
    """Of 2 to 15 kinds."""
    length = 2 + number * 9 % 14
    start = min(2 * number, KINDS - length)
    return Sign(number, range(start, start + length), fixed_chance)


class Workload(NamedTuple):
    events: int
    rules: int = 36
    relevant: int = 80  # per cent
    fixed_chance: float | None = None  # of every rule; otherwise it depends on the attributes

    @property
    def episodes(self) -> int:
        return self.events * self.relevant // 100 // KINDS

    def signs(self) -> list[Sign]:
        return [make_sign(number, self.fixed_chance) for number in range(self.rules * 2 // 3)]

    def alerts(self) -> list[Alert]:
        signs = self.signs()
        return [Alert(number, signs[2 * number], (signs * 2)[2 * number + 1:][:1 + 2 * number])
                for number in range(self.rules // 3)]

    def definitions(self) -> list[tuple[str, str, str]]:
        """Each rule's name, the table that it produces, and its statement."""
        return ([(f"sign_{sign.number}", f"sign_{sign.number}", sign.statement()) for sign in self.signs()]
                + [(f"alert_{alert.number}", "alerts", alert.statement()) for alert in self.alerts()])


def level(episode: int, kind: int) -> int:
    return (episode % PERIOD * 37 + kind * kind) % 100


def percent(episode: int, kind: int) -> int:
    return 60 + (episode % PERIOD * 11 + kind * 17) % 40


@contextmanager
def loaded(bench: Bench, workload: Workload) -> Iterator[None]:
    """Makes the rules, the table readings, and the table truth with each alert's probability."""
    events, episodes = workload.events, workload.episodes
    readings = ", ".join(f"({episode}, {kind}, {level(episode, kind)}, {percent(episode, kind)})"
                         for episode in range(PERIOD) for kind in range(KINDS))
    answers = ", ".join(f"({episode}, {alert.number}, {alert.probability(episode)}::float8)"
                        for episode in range(PERIOD) for alert in workload.alerts())
    each_episode = f"JOIN generate_series(0, {episodes - 1}) AS episode ON episode % {PERIOD} = phase"
    for statement in [
        "CREATE SCHEMA uncertain", "SET search_path = uncertain",
        f"""CREATE TABLE readings AS
            SELECT episode, kind, level, percent / 100::float8 AS probability
            FROM (VALUES {readings}) AS period(phase, kind, level, percent) {each_episode}
            UNION ALL
            SELECT i % {episodes or 1}, {KINDS} + i % 40, i % 100, 0.5
            FROM generate_series(1, {events - episodes * KINDS}) AS i
            ORDER BY episode, kind""",
        f"CREATE TABLE truth AS SELECT number, episode, truth "
        f"FROM (VALUES {answers}) AS period(phase, number, truth) {each_episode}",
        "CREATE INDEX ON readings (kind, episode)", "VACUUM ANALYZE readings, truth",
        "SELECT acer.declare_uncertain('readings')",
        *(f"SELECT acer.create_rule({', '.join(map(literal, rule))})" for rule in workload.definitions()),
    ]:
        bench.database.run(statement)
    # Choosing an order for 15 joins would take longer than a small run, and so hide what is measured.
    with bench.settings("join_collapse_limit = 1"):
        yield
    bench.run("DROP SCHEMA uncertain CASCADE", "RESET search_path")


def time_certain(bench: Bench, workload: Workload) -> float:
    """Each rule once, as if every event had occurred."""
    rules = workload.definitions()
    inserts = "".join(f"INSERT INTO {produces} {statement}; " for _, produces, statement in rules)

    def run_once() -> float:
        milliseconds = bench.time_once(f"DO $$ BEGIN {inserts} END $$")
        bench.check("certain", through_postgres("SELECT count(*) FROM alerts"),
                    [{"count": workload.episodes * len(workload.alerts())}])
        bench.run(f"TRUNCATE {', '.join(dict.fromkeys(produces for _, produces, _ in rules))}")
        return milliseconds

    return bench.best("certain", run_once)


def inference(width: float | None) -> str:
    """Sampled, or exact if there is no width."""
    options = f"'sample', width => {width}, seed => 1" if width else "'exact'"
    return f"acer.infer(NULL::alerts, method => {options})"


def time_inference(bench: Bench, width: float | None) -> tuple[float, dict[str, float]]:
    """The milliseconds, and how far the probabilities lie from the truth."""
    # An alert never seen has no interval. About 4 / width ** 2 samples often miss one that is this rare.
    easily_missed = (width or 0) ** 2
    [errors] = bench.answer(through_postgres(f"""
        SELECT count(*) - count(truth) AS impossible, count(probability) AS found,
               coalesce(max(probability_high - probability_low), 0) AS widest,
               coalesce(avg(error), 0) AS mean, coalesce(max(error), 0) AS worst,
               coalesce(avg(coalesce(truth BETWEEN probability_low AND probability_high,
                                     truth <= {easily_missed})::int), 1) AS held
        FROM {inference(width)} FULL JOIN truth USING (number, episode),
             abs(coalesce(probability, 0) - truth) AS error"""))
    # One interval in twenty may miss, so twice that is allowed.
    is_close = errors["widest"] <= width and errors["held"] >= 0.9 if width else errors["worst"] < 1e-9
    name = inference(width)
    bench.compare(name, [{"agrees": is_close and not errors["impossible"]}], [{"agrees": True}])
    count = through_postgres(f"SELECT count(*) FROM {name}")
    return bench.time(name, count, [{"count": errors["found"]}]), errors
