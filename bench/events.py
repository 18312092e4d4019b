"""The synthetic table, its two indexes and its questions. They are made once, for every part."""
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from duck import matches_by_buckets, start_duckdb
from measure import NO_ACER_INDEX, SHARED, Answer, Bench, read_json_lines, through_acer, through_postgres
from questions import SHAPES, Question, make_questions, parse_question
from race import Times, race

FULL_ROWS = 10_000_000
QUICK_ROWS = 200_000
INDEXES = {
    "acer": "USING acer (type, ts, a1, a2, a3, a4)",
    "btree": "(type, ts) INCLUDE (a1, a2, a3, a4)",
}
ONE_PHASE = "acer.enable_window_filter = off"


class Case(NamedTuple):
    question: Question
    query: str
    join: str
    matches: int
    ts_sum: int  # of every time in every match: it tells apart answers of the same size

    @property
    def expected(self) -> Answer:
        return [{"n": self.matches}]


class Build(NamedTuple):
    seconds: float
    size: int


class Events(NamedTuple):
    rows: int
    builds: dict[str, Build]
    cases: list[Case]

    def sample(self) -> list[Case]:
        """The first `any` question of each shape."""
        return list({case.question.shape.pattern: case for case in reversed(self.cases)
                     if case.question.strategy == "any"}.values())


@cache
def load_events(bench: Bench) -> Events:
    shared = SHARED / "bench"
    is_shared = shared.is_dir() and not bench.quick and not bench.rows
    rows = bench.rows or (QUICK_ROWS if bench.quick else FULL_ROWS)
    bench.run_script((shared if is_shared else Path(__file__).parent) / "synthetic.sql", rows=rows)
    builds = {kind: build_index(bench, "synthetic", kind) for kind in INDEXES}
    bench.run("CHECKPOINT")
    if not is_shared:
        return Events(rows, builds, [solve(bench, question) for question in make_questions()])
    return Events(rows, builds, [
        Case(parse_question(line["name"], line["strategy"], SHAPES[line["shape"]], line["query"]),
             line["query"], line["join"], line["count"], line["ts_sum"])
        for line in read_json_lines(shared / "synthetic.jsonl")])


def build_index(bench: Bench, table: str, kind: str, options: str = "") -> Build:
    bench.progress.show(f"building {table}_{kind}", is_slow=not bench.quick)
    milliseconds = bench.time_once(f"CREATE INDEX {table}_{kind} ON {table} {INDEXES[kind]} {options}")
    return Build(milliseconds / 1000, int(bench.database.value(f"SELECT pg_relation_size('{table}_{kind}')")))


def copy_first_events(bench: Bench, table: str, rows: int) -> None:
    bench.run(f"CREATE TABLE {table} AS SELECT * FROM synthetic LIMIT {rows}", f"VACUUM ANALYZE {table}")
    for kind in INDEXES:
        build_index(bench, table, kind)


def solve(bench: Bench, question: Question) -> Case:
    """The joins supply the answer."""
    matches = f"({question.matches_by_join()}) AS matches"
    with bench.settings(NO_ACER_INDEX):
        [answer] = bench.answer(through_postgres(f"SELECT count(*), sum(times) FROM {matches}"))
    return Case(question, question.query(), f"SELECT count(*) AS n FROM {matches}", answer["count"],
                answer["sum"] or 0)


def check_times(bench: Bench, name: str, query: str, ts_sum: int) -> None:
    measures = " + ".join(re.findall(r"AS (\w+_ts)\b", query))
    summing = query.replace("count(*) AS n", f"coalesce(sum({measures}), 0) AS ts_sum", 1)
    bench.check(name, through_acer(summing), [{"ts_sum": ts_sum}])


def time_acer(bench: Bench, case: Case, *settings: str) -> float:
    return bench.time(case.question.name, through_acer(case.query), case.expected, *settings)


def race_case(bench: Bench, case: Case) -> Times:
    question = case.question
    check_times(bench, question.name, case.query, case.ts_sum)
    times = race(bench, question.name, case.query, case.join, case.expected)
    times["acer, one phase"] = time_acer(bench, case, ONE_PHASE)
    if question.strategy == "any" and question.table == "synthetic" and (duck := start_duckdb(bench)):
        name = f"{question.name}, DuckDB"
        statement = f"SELECT count(*) AS n FROM ({matches_by_buckets(question)})"

        def run_once() -> float:
            assert duck
            bench.compare(name, duck.answer(statement), case.expected)
            return duck.milliseconds

        times["DuckDB"] = bench.best(name, run_once)
    return times
