"""DuckDB as a peer: a process on one thread; its copy of the table synthetic, and its best joins on that."""
import atexit
import json
import os
import subprocess
from functools import cache
from pathlib import Path

from measure import Answer, Bench, server_file
from psql import ConnectionLost, literal
from questions import Question

AN_HOUR_MS = 3_600_000


class Duck:
    def __init__(self, python: str, name: str) -> None:
        self.milliseconds = 0.0  # of the latest statement
        self._process = subprocess.Popen(
            [python, "-B", Path(__file__).with_name("duckdb_server.py"), server_file(f"{name}.duckdb")],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        atexit.register(self._process.communicate)

    def answer(self, statement: str, most_milliseconds: float = AN_HOUR_MS) -> Answer:
        """No rows if it takes longer."""
        assert self._process.stdin and self._process.stdout
        print(json.dumps([statement, most_milliseconds]), file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            raise ConnectionLost(f"DuckDB failed on: {statement}")
        rows: Answer
        rows, self.milliseconds = json.loads(line)
        return rows


@cache
def start_duckdb(bench: Bench) -> Duck | None:
    """None if bench/run could not install it."""
    if not (python := os.environ.get("ACER_DUCKDB")):
        return None
    bench.progress.show("copying the events to DuckDB", is_slow=True)
    file = server_file("events.csv")
    bench.run(f"COPY synthetic TO {literal(str(file))} (FORMAT csv)")
    duck = Duck(python, "events")
    duck.answer("CREATE TEMP TABLE arrived (type text, a1 int, a2 int, a3 double, a4 double, ts bigint)")
    duck.answer(f"COPY arrived FROM {literal(str(file))} (FORMAT csv, HEADER false)")
    # In this order its zone maps skip the other types, which makes it several times faster.
    duck.answer("CREATE TABLE synthetic AS SELECT * FROM arrived ORDER BY type, ts")
    duck.answer("DROP TABLE arrived")
    duck.answer("CHECKPOINT")
    file.unlink()
    return duck


def matches_by_buckets(question: Question) -> str:
    """Filters each variable, then joins it to the rarest by equality, on buckets of time a window wide.

    A row is listed under every bucket in which the rarest variable's row could lie.
    """
    def filtered(name: str, buckets: str) -> str:
        conditions = " AND ".join(question.terms(name))
        return f"(SELECT *, {buckets} AS bucket FROM synthetic {name} WHERE {conditions}) {name}"

    order, bucket = question.rarest_first, f"ts // {question.window}"
    joins = [filtered(order[0], bucket)]
    for i, name in enumerate(order[1:], 1):
        before, after = question.reach(order[0], name)
        buckets = [bucket] + [f"{bucket} - 1"] * bool(before) + [f"{bucket} + 1"] * bool(after)
        terms = [f"{name}.bucket = {order[0]}.bucket", *question.span(name, order[:i]),
                 *(each.sql() for each in question.comparisons if each.is_due(name, order[:i]))]
        listed = filtered(name, f"unnest([{', '.join(buckets)}])")
        joins.append(f"JOIN {listed} ON {' AND '.join(terms)}")
    return f"SELECT {question.times_sql()} FROM {' '.join(joins)} WHERE {question.shape.order_sql()}"
