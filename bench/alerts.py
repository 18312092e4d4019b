"""Watches: what a refresh costs as the history grows, and what a bulk load pays."""
from contextlib import contextmanager
from statistics import median
from typing import Iterator, NamedTuple, Sequence

from measure import Bench, server_file, through_postgres
from psql import literal
from results import Row, Table

FULL_HISTORY = 1_000_000
QUICK_HISTORY = 5_000
FACTOR = 10
NEW_EVENTS = 100
WINDOW = 200
COLUMNS = "kind text, ts bigint, who integer, probability float8"
INDEX = "USING acer (kind, ts, who)"
FIRST_KINDS, LAST_KINDS = "'k0', 'k2', 'k4', 'k6'", "'k1', 'k3', 'k5', 'k7'"


class Stream(NamedTuple):
    table: str
    size: int

    @property
    def noticed(self) -> str:
        """The name of its rule, and of the rule's type."""
        return f"noticed_in_{self.table}"


class Rule(NamedTuple):
    name: str
    is_uncertain: bool
    clause: str
    reads: str  # the kinds that it looks at
    ends: str  # those that can give an event
    chance: str  # that such a row does, from the window of its key's earlier rows


RULES = [
    Rule("rare pattern", False, f"""
        MATCH_RECOGNIZE (
            PARTITION BY who ORDER BY ts MEASURES B.ts AS ts
            SKIP TILL ANY MATCH PATTERN (A NOT N B) WITHIN {WINDOW}
            DEFINE A AS kind = 'k0', B AS kind = 'k1', N AS kind = 'k2')""",
         "'k0', 'k1', 'k2'", "'k1'",
         "(max(ts) FILTER (WHERE kind = 'k0') OVER earlier "
         "> coalesce(max(ts) FILTER (WHERE kind = 'k2') OVER earlier, 0))::int"),
    Rule("common pattern", False, f"""
        MATCH_RECOGNIZE (
            PARTITION BY who ORDER BY ts MEASURES B.ts AS ts
            SKIP TILL ANY MATCH PATTERN (A B) WITHIN {WINDOW}
            DEFINE A AS kind IN ({FIRST_KINDS}), B AS kind IN ({LAST_KINDS}))""",
         f"{FIRST_KINDS}, {LAST_KINDS}", LAST_KINDS,
         f"(bool_or(kind IN ({FIRST_KINDS})) OVER earlier)::int"),
    Rule("uncertain pattern", True, f"""
        MATCH_RECOGNIZE (
            PARTITION BY who ORDER BY ts MEASURES B.ts AS ts
            SKIP TILL ANY MATCH PATTERN (A B) WITHIN {WINDOW} DEFINE A AS kind = 'k0', B AS kind = 'k1')""",
         "'k0', 'k1'", "'k1'",
         "probability * (1 - exp(sum(ln(1 - probability)) FILTER (WHERE kind = 'k0') OVER earlier))"),
]


def events(first: int, last: int) -> str:
    """One for each tick, of 20 kinds and 50 keys."""
    return f"""
        SELECT 'k' || (hash & 65535) % 20, ts, (hash >> 16 & 65535) % 50,
               0.501 + (hash >> 32 & 255) / 521.0::float8
        FROM generate_series({first}::bigint, {last}) AS ts, hashint8extended(ts, 0) AS hash"""


def truth(stream: Stream, rule: Rule, after: int = 0) -> str:
    """The rule's events after a time, by window functions."""
    return f"""
        SELECT who, ts, chance FROM (
            SELECT kind, who, ts, {rule.chance} AS chance
            FROM {stream.table} WHERE kind IN ({rule.reads}) AND ts > {after - WINDOW}
            WINDOW earlier AS (PARTITION BY who ORDER BY ts RANGE {WINDOW} PRECEDING)) AS windows
        WHERE kind IN ({rule.ends}) AND chance > 0 AND ts > {after}"""


def run(bench: Bench) -> None:
    history = QUICK_HISTORY if bench.quick else bench.rows // FACTOR if bench.rows else FULL_HISTORY
    streams = short, long = Stream("short", history), Stream("long", history * FACTOR)
    time_loads(bench, short)

    for stream in streams:
        load_history(bench, stream)
    figures = bench.result.figures
    costs: dict[str, Row] = {}
    rates: dict[str, Row] = {}
    growths = []
    for rule in RULES:
        with watched(bench, short, rule), watched(bench, long, rule):
            full, refresh = time_in_turns(bench, streams, rule)
            rates[rule.name] = {
                f"{batch:,}": 1000 * batch / median(time_refreshes(bench, short, rule, batch, 3))
                for batch in (history // 1000, history // 100, history // 10)}
            for stream in streams:
                check_stored(bench, stream, rule)
        for stream in streams:
            costs[f"{rule.name}, {stream.size:,}"] = {
                "full inference": full[stream], "refresh": refresh[stream],
                "full / refresh": full[stream] / refresh[stream]}
            bench.run(f"DELETE FROM {stream.table} WHERE ts > {stream.size}", f"VACUUM {stream.table}")
        figures[f"refresh, {rule.name}"] = full[short] / refresh[short]
        growths.append(refresh[long] / refresh[short])
    figures["refresh, scale"] = max(growths)
    bench.report(Table(f"A refresh after {NEW_EVENTS} new events, ms", "rule, history", costs))
    bench.report(Table("Events a second that one refresher takes in, by events a refresh", "rule", rates))
    bench.run(f"DROP TABLE {short.table}, {long.table}")


def last_time(bench: Bench, stream: Stream) -> int:
    return int(bench.database.value(f"SELECT max(ts) FROM {stream.table}"))


def load_history(bench: Bench, stream: Stream) -> None:
    bench.progress.show(f"loading {stream.size:,} events", is_slow=not bench.quick)
    bench.run(f"CREATE TABLE {stream.table} ({COLUMNS})",
              f"INSERT INTO {stream.table} {events(1, stream.size)}",
              f"CREATE INDEX ON {stream.table} {INDEX}", f"VACUUM ANALYZE {stream.table}")


@contextmanager
def watched(bench: Bench, stream: Stream, rule: Rule) -> Iterator[None]:
    name, statement = literal(stream.noticed), literal(f"SELECT who, ts FROM {stream.table} {rule.clause}")
    if rule.is_uncertain:
        bench.run(f"SELECT acer.declare_uncertain('{stream.table}')")
    bench.run(f"SELECT acer.create_rule({name}, {name}, {statement})",
              f"SELECT acer.watch({name}, method => 'exact')", f"ANALYZE {stream.noticed}")
    yield
    bench.run(f"SELECT acer.unwatch({name})", f"DROP TABLE {stream.noticed} CASCADE")
    if rule.is_uncertain:
        bench.run(f"SELECT acer.declare_certain('{stream.table}')")


def time_in_turns(bench: Bench, streams: Sequence[Stream],
                  rule: Rule) -> tuple[dict[Stream, float], dict[Stream, float]]:
    """The median full inference and refresh. In turns, so that a slow spell of the machine falls on all."""
    full: dict[Stream, list[float]] = {stream: [] for stream in streams}
    refresh: dict[Stream, list[float]] = {stream: [] for stream in streams}
    for _ in range(1 if bench.quick else 7):
        for stream in streams:
            full[stream].append(time_inference(bench, stream, rule))
            refresh[stream] += time_refreshes(bench, stream, rule, NEW_EVENTS, 3 if bench.quick else 9)
    return ({stream: median(full[stream]) for stream in streams},
            {stream: median(refresh[stream]) for stream in streams})


def time_inference(bench: Bench, stream: Stream, rule: Rule) -> float:
    """It must give what the watch stored, which check_stored() compares with the truth."""
    bench.progress.show(f"{rule.name}, in full")
    summary = "SELECT count(*), sum(round(probability::numeric, 9)) FROM "
    stored = bench.answer(through_postgres(summary + stream.noticed))
    bench.check(f"{rule.name}, in full",
                through_postgres(summary + f"acer.infer(NULL::{stream.noticed}, method => 'exact')"), stored)
    return bench.database.milliseconds


def time_refreshes(bench: Bench, stream: Stream, rule: Rule, batch: int, runs: int) -> list[float]:
    bench.progress.show(f"{rule.name}, {batch:,} new events")
    times = []
    start = last_time(bench, stream)
    for last in range(start, start + runs * batch, batch):
        bench.run(f"INSERT INTO {stream.table} {events(last + 1, last + batch)}")
        expected = bench.answer(through_postgres(
            f"SELECT count(*) AS alerts FROM ({truth(stream, rule, last)}) AS truth WHERE chance >= 0.5"))
        bench.check(rule.name, through_postgres(f"SELECT acer.refresh('{stream.noticed}') AS alerts"),
                    expected)
        times.append(bench.database.milliseconds)
    return times


def check_stored(bench: Bench, stream: Stream, rule: Rule) -> None:
    bench.check(f"{rule.name}, stored", through_postgres(f"""
        SELECT count(*) AS wrong
        FROM {stream.noticed} FULL JOIN ({truth(stream, rule)}) AS truth USING (who, ts)
        WHERE (abs(probability - chance) < 1e-9) IS NOT TRUE"""), [{"wrong": 0}])


def time_loads(bench: Bench, stream: Stream) -> None:
    file = literal(str(server_file("stream.copy")))
    bench.run(f"COPY ({events(1, stream.size)}) TO {file}")
    table: dict[str, Row] = {}
    ratios = []
    for name, index in ("none", None), ("acer", INDEX):
        bench.progress.show(f"COPY, index: {name}")
        pairs = [[time_load(bench, stream, file, index, is_watched) for is_watched in (False, True)]
                 for _ in range(1 if bench.quick else 7)]
        alone, under_watch = sorted(pairs, key=lambda pair: pair[1] / pair[0])[len(pairs) // 2]
        ratios.append(under_watch / alone)
        table[name] = {"unwatched": alone, "watched": under_watch, "watched / unwatched": ratios[-1]}
    bench.result.figures["watched copy"] = max(ratios)
    bench.report(Table(f"COPY of {stream.size:,} events, ms", "index", table))


def time_load(bench: Bench, stream: Stream, file: str, index: str | None, is_watched: bool) -> float:
    copy = f"COPY {stream.table} FROM {file}"
    bench.run(f"CREATE TABLE {stream.table} ({COLUMNS})",
              *([f"CREATE INDEX ON {stream.table} {index}"] if index else []))
    if is_watched:
        with watched(bench, stream, RULES[0]):
            milliseconds = bench.time_once(copy)
            bench.run(f"SELECT acer.refresh('{stream.noticed}')")
            check_stored(bench, stream, RULES[0])
    else:
        milliseconds = bench.time_once(copy)
    bench.check("COPY", through_postgres(f"SELECT count(*) FROM {stream.table}"), [{"count": stream.size}])
    bench.run(f"DROP TABLE {stream.table}")
    return milliseconds
