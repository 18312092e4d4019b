"""An index that grew a row at a time under VACUUM, against a fresh build of the same events in order."""
from statistics import geometric_mean
from typing import NamedTuple

from measure import Bench, through_acer, through_postgres
from results import Row, Table

FULL_ROWS = 2_000_000
QUICK_ROWS = 20_000
# About as often as autovacuum would come, which waits for a table to grow by a fifth.
VACUUMS = 5
QUERIES = 4
INDEX = "USING acer (kind, ts, level)"


class Case(NamedTuple):
    name: str
    types: int
    late: str  # whether the event at ts is
    window: int
    level: int  # the levels below it, of 1000, are selected


CASES = [
    Case("10% of events late", 20, "hashint4(ts + 1) % 10 = 0", 1000, 10),
    Case("100,000 kinds", 100_000, "false", 200_000, 1000),
]


def run(bench: Bench) -> None:
    events = QUICK_ROWS if bench.quick else FULL_ROWS
    rows: dict[str, Row] = {}
    for case in CASES:
        bench.progress.show(f"inserting, {case.name}", is_slow=True)
        make_tables(bench, case, events)
        file, used = (ratio_of(bench, size) for size in ("total_bytes", "total_bytes - free_bytes"))
        fresh, aged = (time_queries(bench, case, table) for table in ("tidy", "aged"))
        rows[case.name] = {"pages in use / fresh": used, "file / fresh": file, "fresh, ms": fresh,
                           "aged, ms": aged, "aged / fresh": aged / fresh}
        bench.run("DROP TABLE tidy, aged")
    bench.report(Table(f"Ageing, {events:,} events", "case", rows))


def make_tables(bench: Bench, case: Case, events: int) -> None:
    execute = bench.database.run
    execute(f"CREATE TABLE tidy AS SELECT 'type ' || abs(hashint4(ts) % {case.types}) AS kind, ts, "
            f"abs(hashint4(-ts) % 1000) AS level FROM generate_series(1, {events}) AS ts")
    execute(f"CREATE INDEX tidy_index ON tidy {INDEX}")
    execute("VACUUM ANALYZE tidy")
    # The buffer keeps its share of the events at either size.
    execute("CREATE TABLE aged (LIKE tidy); "
            f"CREATE INDEX aged_index ON aged {INDEX} WITH (buffer_size = {4096 * events // FULL_ROWS})")
    # A late event arrives at any time after its own.
    arrival = f"CASE WHEN {case.late} THEN ts + abs(hashint4(ts + 2)) % ({events} - ts + 1) ELSE ts END"
    for part in range(VACUUMS):
        execute(f"INSERT INTO aged SELECT * FROM tidy WHERE ({arrival} - 1) / {events // VACUUMS} = {part} "
                f"ORDER BY {arrival}")
        execute("VACUUM ANALYZE aged")


def ratio_of(bench: Bench, size: str) -> float:
    aged, fresh = (int(bench.database.value(f"SELECT {size} FROM acer.index_stats('{index}')"))
                   for index in ("aged_index", "tidy_index"))
    return aged / fresh


def time_queries(bench: Bench, case: Case, table: str) -> float:
    times = []
    for number in range(QUERIES):
        a = f"A.kind = 'type {2 * number}' AND A.level < {case.level}"
        b = f"B.kind = 'type {2 * number + 1}' AND B.level < {case.level}"
        total = "SELECT count(*) AS matches, coalesce(sum(gap), 0) AS total FROM"
        join = (f"{total} (SELECT B.ts - A.ts AS gap FROM tidy A, tidy B "
                f"WHERE {a} AND {b} AND B.ts - A.ts BETWEEN 1 AND {case.window}) AS pairs")
        pattern = (f"{total} {table} MATCH_RECOGNIZE (ORDER BY ts MEASURES B.ts - A.ts AS gap "
                   f"SKIP TILL ANY MATCH PATTERN (A B) WITHIN {case.window} DEFINE A AS {a}, B AS {b})")
        expected = bench.answer(through_postgres(join))
        times.append(bench.time(f"{case.name}, {table} {number}", through_acer(pattern), expected))
    return geometric_mean(times)
