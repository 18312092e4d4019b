"""A thousand watches on as many tables: making them, refreshing them all, and a change beside them."""
from dataclasses import replace
from statistics import median

from measure import Bench, through_postgres
from psql import Psql
from results import Row, Table

FACTOR = 20


def make_watches(bench: Bench, family: str, numbers: range) -> float:
    """The tables FAMILY_NUMBER, each with the watched type FAMILY_NUMBER_hits. Returns the milliseconds."""
    bench.progress.show(f"making {len(numbers):,} watches")
    milliseconds = 0.0
    for number in numbers:
        table = f"{family}_{number}"
        bench.run(f"CREATE TABLE {table} (kind text, ts bigint)", f"CREATE INDEX ON {table} (ts)")
        statement = f"$$SELECT ts FROM {table} WHERE kind = 'hit'$$"
        milliseconds += bench.time_once(f"SELECT acer.create_rule('{table}', '{table}_hits', {statement})")
        milliseconds += bench.time_once(f"SELECT acer.watch('{table}_hits')")
    return milliseconds


def drop_watches(bench: Bench, family: str, numbers: range) -> None:
    for number in numbers:
        bench.run(f"DROP TABLE {family}_{number}_hits, {family}_{number} CASCADE")


def check_alerts(bench: Bench, family: str, expected: int) -> None:
    bench.check(f"alerts of {family}", through_postgres(
        f"SELECT count(*) FROM acer.alerts WHERE starts_with(event_type::text, '{family}_')"),
        [{"count": expected}])


def time_refresh(bench: Bench, argument: str, alerts: int) -> float:
    bench.check("refresh", through_postgres(f"SELECT acer.refresh({argument}) AS alerts"),
                [{"alerts": alerts}])
    return bench.database.milliseconds


def time_change(bench: Bench, is_in_writer: bool) -> float:
    """An INSERT of one row and the refresh of its watch, with their commits."""
    milliseconds = bench.time_once("BEGIN") if is_in_writer else 0
    milliseconds += bench.time_once("INSERT INTO lone_0 SELECT 'hit', coalesce(max(ts), 0) + 1 FROM lone_0")
    milliseconds += time_refresh(bench, "'lone_0_hits'", 1)
    return milliseconds + (bench.time_once("COMMIT") if is_in_writer else 0)


def time_changes(bench: Bench) -> dict[str, tuple[float, float]]:
    """The medians in a database with no other watch, and in this one, in turns."""
    bench.run("CREATE DATABASE alone")
    medians = {}
    with Psql(PGDATABASE="alone") as database:
        alone = replace(bench, database=database)
        alone.result = bench.result
        alone.run("CREATE EXTENSION IF NOT EXISTS acer")
        for side in alone, bench:
            make_watches(side, "lone", range(1))
        for way, is_in_writer in ("refreshed afterwards", False), ("refreshed by its writer", True):
            pairs = [[time_change(side, is_in_writer) for side in (alone, bench)]
                     for _ in range(5 if bench.quick else 500)]
            medians[way] = median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)
    drop_watches(bench, "lone", range(1))
    bench.run("DROP DATABASE alone WITH (FORCE)")
    return medians


def time_idle_refresh(bench: Bench) -> float:
    bench.progress.show("an idle refresh of all")
    return median(time_refresh(bench, "", 0) for _ in range(3 if bench.quick else 9))


def run(bench: Bench) -> None:
    few = 2 if bench.quick else 50
    many = few * FACTOR
    making_few = make_watches(bench, "many", range(few))
    idle_few = time_idle_refresh(bench)
    making_many = making_few + make_watches(bench, "many", range(few, many))
    idle_many = time_idle_refresh(bench)
    changes = time_changes(bench)
    for number in range(many):
        bench.run(f"INSERT INTO many_{number} VALUES ('hit', 1), ('miss', 2)")
    time_refresh(bench, "", many)
    check_alerts(bench, "many", many)
    drop_watches(bench, "many", range(many))

    growths: dict[str, Row] = {
        name: {f"{few:,} watches": small, f"{many:,} watches": large, "growth": large / small}
        for name, small, large in [("making them", making_few, making_many),
                                   ("an idle `acer.refresh()`", idle_few, idle_many)]}
    bench.report(Table("Many watches, ms", "work", growths))
    bench.report(Table("One new row and its alert, ms", "row", {
        way: {"alone": alone, f"beside {many:,} watches": beside, "ratio": beside / alone}
        for way, (alone, beside) in changes.items()}))
    bench.result.figures |= {
        "watches, making": making_many / making_few, "watches, idle": idle_many / idle_few,
        "watches, one change": max(beside / alone for alone, beside in changes.values())}
