"""Synthetic events: acer's index and queries against a covering B-tree and joins on it."""
import re
from pathlib import Path
from typing import Iterator, NamedTuple

from measure import (SHARED, Bench, progress, read_json_lines, report, run_script, through_acer,
                     through_postgres)
from questions import make_questions
from race import Times, mean, race, report_races

FULL_ROWS = 10_000_000
QUICK_ROWS = 500_000
INDEXES = {
    "acer": "USING acer (type, ts, a1, a2, a3, a4)",
    "btree": "(type, ts) INCLUDE (a1, a2, a3, a4)",
}


class Case(NamedTuple):
    name: str
    strategy: str
    query: str
    join: str
    matches: int
    ts_sum: int  # of every time in every match: it tells apart answers of the same size


def run(bench: Bench) -> None:
    shared = SHARED / "bench"
    if shared.is_dir() and not bench.quick and not bench.rows:
        origin, cases = "../shared/bench", shared_cases(shared / "synthetic.jsonl")
        run_script(shared / "synthetic.sql")
    else:
        origin, cases = "bench", own_cases(bench)
        rows = bench.rows or (QUICK_ROWS if bench.quick else FULL_ROWS)
        run_script(Path(__file__).with_name("synthetic.sql"), f"--set=rows={rows}")
    rows = int(bench.database.value("SELECT count(*) FROM synthetic"))
    subject = f"{rows:,} synthetic events from {origin}"
    build_indexes(bench, rows, subject)

    each: dict[str, Times] = {}
    by_strategy: dict[str, list[Times]] = {}
    for case in cases:
        bench.check(case.name, through_acer(summing_times(case.query)), [{"ts_sum": case.ts_sum}])
        each[case.name] = race(bench, case.name, case.query, case.join, [{"n": case.matches}])
        by_strategy.setdefault(case.strategy, []).append(each[case.name])
    if bench.verbose:
        report_races(f"Each query on {subject}", each)
    report_races(f"Queries on {subject}, geometric means",
                 {f"{len(results)} {strategy}": mean(results) for strategy, results in by_strategy.items()})
    bench.database.run("DROP TABLE synthetic")


def shared_cases(path: Path) -> Iterator[Case]:
    for line in read_json_lines(path):
        yield Case(line["name"], line["strategy"], line["query"], line["join"], line["count"], line["ts_sum"])


def own_cases(bench: Bench) -> Iterator[Case]:
    """The joins supply the answers, so the table and its B-tree must exist before the first is drawn."""
    for question in make_questions():
        matches = f"({question.matches_by_join()}) AS matches"
        with bench.without_acer_indexes():
            [answer] = bench.answer(through_postgres(
                f"SELECT count(*), coalesce(sum(times), 0) AS ts_sum FROM {matches}"))
        yield Case(question.name, question.strategy, question.query(), f"SELECT count(*) AS n FROM {matches}",
                   answer["count"], answer["ts_sum"])


def summing_times(query: str) -> str:
    measures = " + ".join(re.findall(r"AS (\w+_ts)\b", query))
    return query.replace("count(*) AS n", f"coalesce(sum({measures}), 0) AS ts_sum", 1)


def build_indexes(bench: Bench, rows: int, subject: str) -> None:
    seconds, size = {}, {}
    for name, definition in INDEXES.items():
        progress(f"building the index {name}")
        seconds[name] = bench.time_once(f"CREATE INDEX {name} ON synthetic {definition}") / 1000
        size[name] = int(bench.database.value(f"SELECT pg_relation_size('{name}')")) / rows
    bench.database.run("CHECKPOINT")
    report(f"Indexes on {subject}", ["cost", "acer", "covering B-tree", "B-tree / acer"],
           [[label, f"{cost['acer']:.2f}", f"{cost['btree']:.2f}", f"{cost['btree'] / cost['acer']:.1f}"]
            for label, cost in (("bytes an event", size), ("seconds to build", seconds))])
