"""Shards that are slow, down or given too much."""
import time
from concurrent.futures import ThreadPoolExecutor

from cluster import BY_TIME, PAIRS, PUSHED
from psql import Psql, SqlError, literal

PATIENCE = 60
# It needs no time zone, so it is sent whole to a view too.
HOURLY_PAIRS = PAIRS.replace("1 day", "24 hours")
EXPONENTIAL = """SELECT * FROM events MATCH_RECOGNIZE (
    PARTITION BY card ORDER BY ts, id MEASURES count(*) AS n
    SKIP TILL ANY MATCH PATTERN (A+) DEFINE A AS id > 0)"""


def await_value(connection, query, expected):
    deadline = time.monotonic() + PATIENCE
    while (value := connection.value(query)) != expected:
        assert time.monotonic() < deadline, f"{query} still gives {value}"
        time.sleep(0.02)


def await_sleepers(connection, count):
    await_value(connection, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'", str(count))


def stall(cluster, number):
    """The shard sleeps once it is asked for rows."""
    cluster.there[number].run(f"ALTER TABLE events_{number} RENAME TO hidden")
    cluster.there[number].run(f"CREATE VIEW events_{number} AS SELECT * FROM hidden "
                              f"WHERE (SELECT pg_sleep({2 * PATIENCE})) IS NOT NULL")


def error_of(run):
    try:
        rows = run()
    except SqlError as error:
        return error
    raise AssertionError(f"{len(rows)} rows came instead of an error")


def check_cancel(cluster, sleeping):
    backend = cluster.here.value("SELECT pg_backend_pid()")
    with ThreadPoolExecutor() as threads, Psql() as other:
        running = threads.submit(cluster.call, "query_json", HOURLY_PAIRS)
        for number in sleeping:
            await_sleepers(cluster.there[number], 1)
        other.run(f"SELECT pg_cancel_backend({backend})")
        assert error_of(running.result).sqlstate == "57014"
    for connection in cluster.there:
        await_sleepers(connection, 0)
    assert cluster.here.value("SELECT 1") == "1"


def test_all_shards_work_at_once_and_a_cancel_reaches_them(cluster):
    cluster.load()
    stall(cluster, 0)
    stall(cluster, 1)
    check_cancel(cluster, [0, 1])


def test_a_cancel_reaches_a_shard_that_sends_candidates(cluster):
    cluster.load(BY_TIME)
    stall(cluster, 1)
    check_cancel(cluster, [1])


def test_a_limit_ends_the_work(cluster):
    cluster.load()
    cluster.run(f"SET statement_timeout = '{PATIENCE}s'")
    cluster.check(EXPONENTIAL + " LIMIT 2500", PUSHED)


def test_waiting_rows_spill(cluster):
    cluster.load(("RANGE (card)", ["FOR VALUES FROM (0) TO (8)", "DEFAULT"]))
    cluster.run("SET work_mem = '64kB'")
    cluster.check(PAIRS.replace("NEXT", "ANY").replace("1 day", "1 year"), PUSHED)


def test_a_shard_that_is_down_is_an_error(cluster):
    cluster.load()
    cluster.run(f"SELECT acer.create_view('pairs', {literal(PAIRS)})")
    cluster.run("PREPARE planned AS TABLE pairs")
    before = cluster.run("EXECUTE planned")
    cluster.shards[1].crash()
    try:
        for statement in "EXECUTE planned", "TABLE pairs", "SET acer.enable_pushdown = off; TABLE pairs":
            assert error_of(lambda: cluster.run(statement)).sqlstate.startswith("08"), statement
    finally:
        cluster.shards[1].start()
    assert cluster.run("EXECUTE planned") == before


def test_a_shard_that_dies_midway_is_an_error(cluster):
    cluster.load()
    stall(cluster, 1)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(cluster.call, "query_json", HOURLY_PAIRS)
        await_sleepers(cluster.there[1], 1)
        cluster.shards[1].crash()
        cluster.shards[1].start()
        assert error_of(running.result).sqlstate.startswith("08")


def test_an_error_on_a_shard_keeps_its_code(cluster):
    cluster.load()
    failing = PAIRS.replace("B.id AS b", "1 / (B.id - B.id) AS b")
    assert error_of(lambda: cluster.call("query_json", failing)).sqlstate == "22012"
    cluster.check(PAIRS, PUSHED)
