"""Rules over uncertain events: inference, exact and sampled, against the same rules run as plain SQL.

Four events in five belong to an episode, which has one event of each kind; the rest are noise. A sign
needs several events of neighbouring kinds, and shares some with the signs beside it. An alert needs one
sign and any of several others.
"""
from typing import NamedTuple

from measure import TIMED_RUNS, Bench, progress, report, through_postgres
from psql import literal

FULL_EVENTS = 20_000
QUICK_EVENTS = 500
FACTOR = 10
WIDTH = 0.05
# The attributes repeat after this many episodes, so that every answer can be worked out here.
PERIOD = 53


class Sign(NamedTuple):
    number: int
    kinds: range

    def chance(self, episode: int) -> float:
        return (320 + level(episode, self.kinds[0]) + level(episode, self.kinds[-1])) / 520

    def statement(self) -> str:
        first, last = f"k{self.kinds[0]}", f"k{self.kinds[-1]}"
        joins = "".join(f"JOIN readings k{n} ON (k{n}.episode, k{n}.kind) = ({first}.episode, {n}) "
                        for n in self.kinds[1:])
        return (f"SELECT {first}.episode, {first}.level, "
                f"(320 + {first}.level + {last}.level) / 520.0 AS probability "
                f"FROM readings {first} {joins}WHERE {first}.kind = {self.kinds[0]}")


class Alert(NamedTuple):
    number: int
    needed: Sign
    others: list[Sign]

    def statement(self) -> str:
        others = " UNION ALL ".join(f"SELECT episode FROM sign_{sign.number}" for sign in self.others)
        return (f"SELECT {self.number} AS number, episode, (140 + level) / 240.0 AS probability "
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
        return needed * (1 - sum(runs)) * (140 + level(episode, self.needed.kinds[0])) / 240


def make_sign(number: int) -> Sign:
    """Of 2 to 15 kinds."""
    length = 2 + number * 9 % 14
    start = min(2 * number, KINDS - length)
    return Sign(number, range(start, start + length))


KINDS = 50
SIGNS = [make_sign(number) for number in range(24)]
ALERTS = [Alert(number, SIGNS[2 * number], (SIGNS * 2)[2 * number + 1:][:1 + 2 * number])
          for number in range(12)]
RULES = ([(f"sign_{sign.number}", f"sign_{sign.number}", sign.statement()) for sign in SIGNS]
         + [(f"alert_{alert.number}", "alerts", alert.statement()) for alert in ALERTS])


def level(episode: int, kind: int) -> int:
    return (episode % PERIOD * 37 + kind * kind) % 100


def percent(episode: int, kind: int) -> int:
    return 60 + (episode % PERIOD * 11 + kind * 17) % 40


def run(bench: Bench) -> None:
    small = QUICK_EVENTS if bench.quick else FULL_EVENTS
    sizes = [small, small * FACTOR]
    # Choosing an order for 15 joins would take longer than the smaller run, and so hide the growth.
    bench.database.run("SET join_collapse_limit = 1")
    before, after = (time_methods(bench, events) for events in sizes)
    bench.database.run("RESET join_collapse_limit")
    header = [f"{events:,} events, {unit}" for events in sizes for unit in ("ms", "/ certain")]
    report(f"{len(RULES)} rules over uncertain events", ["run", *header, "growth"], [
        [name, *(cell for times in (before, after)
                 for cell in (f"{times[name]:.0f}", f"{times[name] / times['certain']:.1f}")),
         f"{after[name] / before[name]:.1f}"] for name in before])


def load(bench: Bench, events: int) -> int:
    """Makes the tables and the rules, and returns the number of possible alerts."""
    episodes = events * 4 // 5 // KINDS
    readings = ", ".join(f"({episode}, {kind}, {level(episode, kind)}, {percent(episode, kind)})"
                         for episode in range(PERIOD) for kind in range(KINDS))
    answers = ", ".join(f"({episode}, {alert.number}, {alert.probability(episode)}::float8)"
                        for episode in range(PERIOD) for alert in ALERTS)
    each_episode = f"JOIN generate_series(0, {episodes - 1}) AS episode ON episode % {PERIOD} = phase"
    for statement in [
        "CREATE SCHEMA uncertain", "SET search_path = uncertain",
        f"""CREATE TABLE readings AS
            SELECT episode, kind, level, percent / 100::float8 AS probability
            FROM (VALUES {readings}) AS period(phase, kind, level, percent) {each_episode}
            UNION ALL
            SELECT i % {episodes}, {KINDS} + i % 40, i % 100, 0.5
            FROM generate_series(1, {events - episodes * KINDS}) AS i
            ORDER BY episode, kind""",
        f"CREATE TABLE truth AS SELECT number, episode, truth "
        f"FROM (VALUES {answers}) AS period(phase, number, truth) {each_episode}",
        "CREATE INDEX ON readings (kind, episode)", "VACUUM ANALYZE readings, truth",
        "SELECT acer.declare_uncertain('readings')",
        *(f"SELECT acer.create_rule({', '.join(map(literal, rule))})" for rule in RULES),
    ]:
        bench.database.run(statement)
    return episodes * len(ALERTS)


def time_methods(bench: Bench, events: int) -> dict[str, float]:
    progress(f"loading {events} uncertain events")
    alerts = load(bench, events)
    times = {"certain": min(time_certain(bench, alerts) for _ in range(TIMED_RUNS))}
    for name, options, verdict in [
        ("exact", "method => 'exact'", "every(abs(coalesce(probability, 0) - coalesce(truth, 0)) < 1e-9)"),
        # One interval in twenty may miss, so twice that is allowed. An alert never seen has no interval.
        (f"sampled, width {WIDTH}", f"method => 'sample', width => {WIDTH}, seed => 1",
         f"every(truth IS NOT NULL) AND max(probability_high - probability_low) <= {WIDTH} AND 0.9 <= "
         "avg((truth BETWEEN coalesce(probability_low, 0) AND coalesce(probability_high, 0.003))::int)"),
    ]:
        progress(f"{name}, {events} events")
        source = f"acer.infer(NULL::alerts, {options})"
        bench.check(f"{name}, {events} events", through_postgres(
            f"SELECT {verdict} AS agrees FROM {source} FULL JOIN truth USING (number, episode)"),
            [{"agrees": True}])
        times[name] = min(bench.time_once(f"SELECT count(*) FROM {source}") for _ in range(TIMED_RUNS))
    bench.database.run("DROP SCHEMA uncertain CASCADE; RESET search_path")
    return times


def time_certain(bench: Bench, alerts: int) -> float:
    """Each rule once, as if every event had occurred."""
    inserts = "".join(f"INSERT INTO {produces} {statement}; " for _, produces, statement in RULES)
    milliseconds = bench.time_once(f"DO $$ BEGIN {inserts} END $$")
    bench.check("certain", through_postgres("SELECT count(*) FROM alerts"), [{"count": alerts}])
    bench.database.run(f"TRUNCATE {', '.join(dict.fromkeys(produces for _, produces, _ in RULES))}")
    return milliseconds
