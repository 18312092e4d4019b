"""Watches: what a refresh costs as the history grows, what writers pay, and how soon an alert comes."""
from contextlib import contextmanager
from random import Random
from statistics import median
from typing import Iterator, NamedTuple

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


class Rule(NamedTuple):
    name: str
    is_uncertain: bool
    statement: str
    reads: str  # the kinds that it looks at
    ends: str  # those that can give an event
    chance: str  # that such a row does, from the window of its key's earlier rows


RULES = [
    Rule("rare pattern", False, f"""
        SELECT who, ts FROM stream MATCH_RECOGNIZE (
            PARTITION BY who ORDER BY ts MEASURES B.ts AS ts
            SKIP TILL ANY MATCH PATTERN (A NOT N B) WITHIN {WINDOW}
            DEFINE A AS kind = 'k0', B AS kind = 'k1', N AS kind = 'k2')""",
         "'k0', 'k1', 'k2'", "'k1'",
         "(max(ts) FILTER (WHERE kind = 'k0') OVER earlier "
         "> coalesce(max(ts) FILTER (WHERE kind = 'k2') OVER earlier, 0))::int"),
    Rule("common pattern", False, f"""
        SELECT who, ts FROM stream MATCH_RECOGNIZE (
            PARTITION BY who ORDER BY ts MEASURES B.ts AS ts
            SKIP TILL ANY MATCH PATTERN (A B) WITHIN {WINDOW}
            DEFINE A AS kind IN ({FIRST_KINDS}), B AS kind IN ({LAST_KINDS}))""",
         f"{FIRST_KINDS}, {LAST_KINDS}", LAST_KINDS,
         f"(bool_or(kind IN ({FIRST_KINDS})) OVER earlier)::int"),
    Rule("uncertain pattern", True, f"""
        SELECT who, ts FROM stream MATCH_RECOGNIZE (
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


def truth(rule: Rule, after: int = 0) -> str:
    """The rule's events after a time, by window functions."""
    return f"""
        SELECT who, ts, chance FROM (
            SELECT kind, who, ts, {rule.chance} AS chance
            FROM stream WHERE kind IN ({rule.reads}) AND ts > {after - WINDOW}
            WINDOW earlier AS (PARTITION BY who ORDER BY ts RANGE {WINDOW} PRECEDING)) AS windows
        WHERE kind IN ({rule.ends}) AND chance > 0 AND ts > {after}"""


def run(bench: Bench) -> None:
    history = QUICK_HISTORY if bench.quick else bench.rows // FACTOR if bench.rows else FULL_HISTORY
    time_loads(bench, history)

    bench.run(f"CREATE TABLE stream ({COLUMNS})")
    costs: dict[str, Row] = {}
    rates: dict[str, Row] = {}
    full: dict[tuple[Rule, int], float] = {}
    refresh: dict[tuple[Rule, int], float] = {}
    sizes = history, history * FACTOR
    for size in sizes:
        load_history(bench, size)
        for rule in RULES:
            with watched(bench, rule):
                full[rule, size] = time_inference(bench, rule)
                refresh[rule, size] = time_refresh(bench, rule, NEW_EVENTS, 3 if bench.quick else 21)
                if size == history:
                    rates[rule.name] = {f"{batch:,}": 1000 * batch / time_refresh(bench, rule, batch, 3)
                                        for batch in (history // 1000, history // 100, history // 10)}
                elif rule is RULES[0]:
                    delays = time_delays(bench)
                check_stored(bench, rule)
            costs[f"{rule.name}, {size:,}"] = {
                "full inference": full[rule, size], "refresh": refresh[rule, size],
                "full / refresh": full[rule, size] / refresh[rule, size]}
            bench.run(f"DELETE FROM stream WHERE ts > {size}", "VACUUM stream")
    bench.run("DROP TABLE stream")

    figures = bench.result.figures
    figures |= {f"refresh, {rule.name}": full[rule, history] / refresh[rule, history] for rule in RULES}
    figures["refresh, scale"] = max(refresh[rule, sizes[1]] / refresh[rule, history] for rule in RULES)
    bench.report(Table(f"A refresh after {NEW_EVENTS} new events, ms", "rule, history", costs))
    bench.report(Table("Events a second that one refresher takes in, by events a refresh", "rule", rates))
    bench.report(delays)


def last_time(bench: Bench) -> int:
    return int(bench.database.value("SELECT coalesce(max(ts), 0) FROM stream"))


def load_history(bench: Bench, size: int) -> None:
    bench.progress.show(f"loading {size:,} events", is_slow=not bench.quick)
    bench.run("DROP INDEX IF EXISTS stream_acer", f"INSERT INTO stream {events(last_time(bench) + 1, size)}",
              f"CREATE INDEX stream_acer ON stream {INDEX}", "VACUUM ANALYZE stream")


@contextmanager
def watched(bench: Bench, rule: Rule) -> Iterator[None]:
    if rule.is_uncertain:
        bench.run("SELECT acer.declare_uncertain('stream')")
    bench.run(f"SELECT acer.create_rule('noticed', 'noticed', {literal(rule.statement)})",
              "SELECT acer.watch('noticed', method => 'exact')", "ANALYZE noticed")
    yield
    bench.run("SELECT acer.unwatch('noticed')", "DROP TABLE noticed CASCADE")
    if rule.is_uncertain:
        bench.run("SELECT acer.declare_certain('stream')")


def time_inference(bench: Bench, rule: Rule) -> float:
    """It must give what the watch stored, which check_stored() compares with the truth."""
    summary = "SELECT count(*), sum(round(probability::numeric, 9)) FROM "
    return bench.time(f"{rule.name}, in full",
                      through_postgres(summary + "acer.infer(NULL::noticed, method => 'exact')"),
                      bench.answer(through_postgres(summary + "noticed")))


def time_refresh(bench: Bench, rule: Rule, batch: int, runs: int) -> float:
    """The median, since each run has other events."""
    bench.progress.show(f"{rule.name}, {batch:,} new events")
    times = []
    start = last_time(bench)
    for last in range(start, start + runs * batch, batch):
        bench.run(f"INSERT INTO stream {events(last + 1, last + batch)}")
        expected = bench.answer(through_postgres(
            f"SELECT count(*) AS alerts FROM ({truth(rule, last)}) AS truth WHERE chance >= 0.5"))
        bench.check(rule.name, through_postgres("SELECT acer.refresh('noticed') AS alerts"), expected)
        times.append(bench.database.milliseconds)
    return median(times)


def check_stored(bench: Bench, rule: Rule) -> None:
    bench.check(f"{rule.name}, stored", through_postgres(f"""
        SELECT count(*) AS wrong FROM noticed FULL JOIN ({truth(rule)}) AS truth USING (who, ts)
        WHERE (abs(probability - chance) < 1e-9) IS NOT TRUE"""), [{"wrong": 0}])


def time_loads(bench: Bench, rows: int) -> None:
    file = literal(str(server_file("stream.copy")))
    bench.run(f"COPY ({events(1, rows)}) TO {file}")
    table: dict[str, Row] = {}
    ratios = []
    for name, index in ("none", None), ("acer", INDEX):
        alone, under_watch = (time_load(bench, file, rows, index, is_watched) for is_watched in (False, True))
        ratios.append(under_watch / alone)
        table[name] = {"unwatched": alone, "watched": under_watch, "watched / unwatched": ratios[-1]}
    bench.result.figures["watched copy"] = max(ratios)
    bench.report(Table(f"COPY of {rows:,} events, ms", "index", table))


def time_load(bench: Bench, file: str, rows: int, index: str | None, is_watched: bool) -> float:
    copy = f"COPY stream FROM {file}"

    def run_once() -> float:
        bench.run(f"CREATE TABLE stream ({COLUMNS})", *([f"CREATE INDEX ON stream {index}"] if index else []))
        if is_watched:
            with watched(bench, RULES[0]):
                milliseconds = bench.time_once(copy)
                bench.run("SELECT acer.refresh('noticed')")
                check_stored(bench, RULES[0])
        else:
            milliseconds = bench.time_once(copy)
        bench.check("COPY", through_postgres("SELECT count(*) FROM stream"), [{"count": rows}])
        bench.run("DROP TABLE stream")
        return milliseconds

    return bench.best(f"COPY, {'watched' if is_watched else 'unwatched'}", run_once)


def time_delays(bench: Bench) -> Table:
    """From just before the commit of a match until a reader, who looks every millisecond, sees its alert."""
    bench.run("""
        CREATE OR REPLACE PROCEDURE pg_temp.await_alert(start bigint, OUT delay float8) LANGUAGE plpgsql AS $$
        DECLARE
            last_id bigint := coalesce(max(id), 0) FROM acer.alerts;
            sent timestamptz;
        BEGIN
            INSERT INTO stream VALUES ('k0', start, 0, 1), ('k1', start + 1, 0, 1);
            sent := clock_timestamp();
            COMMIT;
            WHILE NOT EXISTS (SELECT FROM acer.alerts WHERE id > last_id AND event @> jsonb_build_object(
                'ts', start + 1)) LOOP
                PERFORM pg_sleep(0.001);
            END LOOP;
            delay := 1000 * extract(epoch FROM clock_timestamp() - sent);
        END $$""")
    random, rows = Random(1), {}
    start = last_time(bench)
    for interval, runs in [(10, 3)] if bench.quick else [(10, 100), (100, 40)]:
        bench.progress.show(f"alerts from a worker, every {interval} ms")
        delays = []
        with refreshing_every(bench, interval), bench.settings("statement_timeout = '1min'"):
            for _ in range(runs):
                start += 2 * WINDOW
                bench.run(f"SELECT pg_sleep({random.random() * interval / 1000})")
                delays.append(float(bench.database.value(f"CALL pg_temp.await_alert({start}, NULL)")))
        row: Row = {"median": median(delays), "longest": max(delays)}
        rows[f"{interval} ms"] = row
    return Table("From commit to alert, ms", "acer.refresh_interval", rows)


@contextmanager
def refreshing_every(bench: Bench, milliseconds: int) -> Iterator[None]:
    bench.run(f"ALTER SYSTEM SET acer.refresh_interval = {milliseconds}", "SELECT pg_reload_conf()")
    yield
    bench.run("ALTER SYSTEM RESET acer.refresh_interval", "SELECT pg_reload_conf()")
