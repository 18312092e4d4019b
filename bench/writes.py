"""COPY into an indexed table, and what the buffer that it fills costs a query."""
from statistics import geometric_mean

from events import INDEXES, copy_first_events, load_events, solve, time_acer
from measure import Bench, server_file, through_postgres
from psql import literal
from results import Table
from sweeps import sequences

BATCH = 500


def run(bench: Bench) -> None:
    rows = load_events(bench).rows // 10
    file = literal(str(server_file("events.copy")))
    bench.run(f"COPY (SELECT * FROM synthetic LIMIT {rows}) TO {file}")
    seconds = {name: time_copy(bench, file, rows, index) / 1000 for name, index in
               (("none", None), ("acer", INDEXES["acer"]), ("covering B-tree", INDEXES["btree"]))}
    bench.result.figures["copy"] = seconds["covering B-tree"] / seconds["acer"]
    bench.report(Table(f"COPY of {rows:,} events", "index",
                       {name: {"seconds": s} for name, s in seconds.items()}))

    copy_first_events(bench, "recent", rows)
    empty = time_queries(bench)
    buffered = fill_buffer(bench)
    bench.report(Table(f"Queries on {rows:,} events and a buffer", "events in the buffer",
                       {"0": {"ms": empty}, f"{buffered:,}": {"ms": time_queries(bench)}}))
    bench.run("DROP TABLE recent")


def time_copy(bench: Bench, file: str, rows: int, index: str | None) -> float:
    def run_once() -> float:
        bench.run("CREATE TABLE copied (LIKE synthetic)",
                  *([f"CREATE INDEX ON copied {index}"] if index else []))
        milliseconds = bench.time_once(f"COPY copied FROM {file}")
        with bench.settings("enable_seqscan = off"):
            bench.check("COPY", through_postgres("SELECT count(*) FROM copied WHERE ts > 0"),
                        [{"count": rows}])
        bench.run("DROP TABLE copied")
        return milliseconds

    return bench.best(f"COPY, {index or 'no index'}", run_once)


def time_queries(bench: Bench) -> float:
    return geometric_mean(time_acer(bench, solve(bench, question)) for question in sequences(table="recent"))


def fill_buffer(bench: Bench) -> int:
    """Fills it once to learn what it holds, and again to just below that."""
    def add_batch() -> int:
        bench.run("INSERT INTO recent SELECT type, a1, a2, a3, a4, nextval('clock') "
                  f"FROM (SELECT * FROM synthetic LIMIT {BATCH}) AS batch")
        return int(bench.database.value("SELECT buffered_events FROM acer.index_stats('recent_acer')"))

    bench.run("CREATE SEQUENCE clock OWNED BY recent.ts", "SELECT setval('clock', max(ts)) FROM recent")
    most = 0
    while (buffered := add_batch()) > most:
        most = buffered
    while buffered < most - 2 * BATCH:
        buffered = add_batch()
    return buffered
