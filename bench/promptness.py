"""The background worker at its default settings: how soon an alert comes, and what it uses while idle."""
import os
import time
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import median
from typing import Iterator

import alerts
from many_watches import check_alerts, drop_watches, make_watches
from measure import Bench, through_postgres
from results import Row, Table

DEFAULT_INTERVAL = "(SELECT boot_val FROM pg_settings WHERE name = 'acer.refresh_interval')"
WINDOW = "INTERVAL '1 hour'"
TEMPORARY_TABLE = "CREATE TEMPORARY TABLE brief (id integer PRIMARY KEY, note text)", "DROP TABLE brief"


def run(bench: Bench) -> None:
    # It looks every millisecond.
    bench.run("""
        CREATE OR REPLACE FUNCTION pg_temp.await_alert(last_id bigint, wanted jsonb, since timestamptz)
        RETURNS float8 LANGUAGE plpgsql AS $$
        BEGIN
            WHILE NOT EXISTS (SELECT FROM acer.alerts WHERE id > last_id AND event @> wanted) LOOP
                PERFORM pg_sleep(0.001);
            END LOOP;
            RETURN 1000 * extract(epoch FROM clock_timestamp() - since);
        END $$""")
    with bench.settings("statement_timeout = '10min'"):
        after_commits, after_windows = time_commits(bench), time_windows(bench)
    bench.result.figures |= {"commit to alert": median(after_commits),
                             "window to alert": median(after_windows)}
    bench.report(Table("Until a reader sees the alert, ms", "from", {
        "a commit": summary(after_commits), "a window's closing": summary(after_windows)}))
    measure_idleness(bench)


def summary(delays: list[float]) -> Row:
    return {"median": median(delays), "longest": max(delays)}


@contextmanager
def worker_running(bench: Bench) -> Iterator[None]:
    default = bench.database.value(f"SELECT {DEFAULT_INTERVAL}")
    bench.run(f"ALTER SYSTEM SET acer.refresh_interval = {default}", "SELECT pg_reload_conf()",
              "SELECT pg_sleep(0.5)")
    yield
    bench.run("ALTER SYSTEM RESET acer.refresh_interval", "SELECT pg_reload_conf()", "SELECT pg_sleep(0.1)")


def time_commits(bench: Bench) -> list[float]:
    """From just before the commit of a match."""
    history = alerts.QUICK_HISTORY if bench.quick else bench.rows or alerts.FULL_HISTORY
    stream = alerts.Stream("prompt", history)
    alerts.load_history(bench, stream)
    bench.run(f"""
        CREATE OR REPLACE PROCEDURE pg_temp.commit_match(start bigint, OUT delay float8)
        LANGUAGE plpgsql AS $$
        DECLARE
            last_id bigint := coalesce(max(id), 0) FROM acer.alerts;
            sent timestamptz;
        BEGIN
            INSERT INTO {stream.table} VALUES ('k0', start, 0, 1), ('k1', start + 1, 0, 1);
            sent := clock_timestamp();
            COMMIT;
            delay := pg_temp.await_alert(last_id, jsonb_build_object('ts', start + 1), sent);
        END $$""")
    bench.progress.show("from commit to alert")
    random, delays = Random(1), []
    with alerts.watched(bench, stream, alerts.RULES[0]):
        with worker_running(bench):
            for number in range(1, 1 + (3 if bench.quick else 200)):
                start = stream.size + 2 * alerts.WINDOW * number
                bench.run(f"SELECT pg_sleep({random.random() / 50})")
                delays.append(float(bench.database.value(f"CALL pg_temp.commit_match({start}, NULL)")))
        alerts.check_stored(bench, stream, alerts.RULES[0])
    bench.run(f"DROP TABLE {stream.table}")
    return delays


def time_windows(bench: Bench) -> list[float]:
    """Each order that is timed is nearly an hour old when it arrives. The others stay open throughout."""
    waiting = 5_000 if bench.quick else bench.rows or 1_000_000
    bench.progress.show(f"opening {waiting:,} windows", is_slow=not bench.quick)
    bench.run(
        "CREATE TABLE orders (kind text, ts timestamptz, who integer)",
        f"""INSERT INTO orders SELECT 'ordered', now() - INTERVAL '10 minutes' * (1 - who / {waiting}.0), who
            FROM generate_series(1, {waiting}) AS who""",
        "CREATE INDEX ON orders USING acer (kind, ts, who)", "VACUUM ANALYZE orders",
        f"""SELECT acer.create_rule('unpaid', 'unpaid', $$
            SELECT who, ts FROM orders MATCH_RECOGNIZE (
                PARTITION BY who ORDER BY ts MEASURES A.ts AS ts
                SKIP TILL ANY MATCH PATTERN (A NOT B) WITHIN {WINDOW}
                DEFINE A AS kind = 'ordered', B AS kind = 'paid') $$)""",
        "SELECT acer.watch('unpaid')")
    bench.progress.show("from a window's closing to its alert")
    delays = []
    late = range(-1, -1 - (3 if bench.quick else 40), -1)
    with worker_running(bench):
        for who in late:
            last_id = bench.database.value("SELECT coalesce(max(id), 0) FROM acer.alerts")
            closing = bench.database.value(f"""
                INSERT INTO orders VALUES ('ordered', clock_timestamp() - {WINDOW} + INTERVAL '0.2 s', {who})
                RETURNING ts + {WINDOW}""")
            delays.append(float(bench.database.value(
                f"SELECT pg_temp.await_alert({last_id}, jsonb_build_object('who', {who}), '{closing}')")))
    bench.compare("alerts before their windows closed", [{"early": sum(delay < 0 for delay in delays)}],
                  [{"early": 0}])
    bench.check("unpaid orders", through_postgres("SELECT count(*), max(who) FROM unpaid"),
                [{"count": len(late), "max": -1}])
    bench.run("SELECT acer.unwatch('unpaid')", "DROP TABLE unpaid, orders CASCADE")
    return delays


def measure_idleness(bench: Bench) -> None:
    count, seconds = (20, 1) if bench.quick else (1000, 10)
    make_watches(bench, "idle", range(count))
    bench.progress.show("an idle worker")
    with worker_running(bench):
        pid = bench.database.value("SELECT pid FROM pg_stat_activity WHERE backend_type = 'acer refresher'")
        # Its first look at each watch is not idleness.
        for _ in range(20):
            if share_of_core(bench, pid, 0.5, "SELECT pg_sleep(0.1)") < 10:
                break
        shares = {"none": share_of_core(bench, pid, seconds, "SELECT pg_sleep(0.1)"),
                  "about 100 temporary tables a second": share_of_core(
                      bench, pid, seconds, *TEMPORARY_TABLE, "SELECT pg_sleep(0.008)")}
        bench.result.figures["idle worker"] = max(shares.values())
        # Every process of the server reads the invalidation messages of each table, and this shows that cost.
        shares["temporary tables without pause"] = share_of_core(bench, pid, seconds, *TEMPORARY_TABLE)
        bench.run("INSERT INTO idle_0 VALUES ('hit', 1)", "SELECT pg_sleep(1)")
        check_alerts(bench, "idle", 1)
    drop_watches(bench, "idle", range(count))
    bench.report(Table(f"An idle worker with {count:,} watches", "other work",
                       {name: {"% of a core": share} for name, share in shares.items()}))


def processor_seconds(pid: str) -> float:
    user, system = Path("/proc", pid, "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def share_of_core(bench: Bench, pid: str, seconds: float, *statements: str) -> float:
    """The percentage that a process uses while the statements are run over and over."""
    before, start = processor_seconds(pid), time.monotonic()
    while time.monotonic() < start + seconds:
        bench.run(*statements)
    return 100 * (processor_seconds(pid) - before) / (time.monotonic() - start)
