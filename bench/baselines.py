"""The ACER paper's comparisons. Each finds the candidates in its own way, for acer's matcher."""
from statistics import geometric_mean
from typing import Callable

from events import load_events, race_case, time_acer
from measure import NO_ACER_INDEX, Bench
from questions import COLUMNS, Question
from race import mean
from results import Table


def is_candidate(question: Question) -> str:
    return " OR ".join(" AND ".join(question.terms(name)).replace(f"{name}.", "")
                       for name in question.variables)


def candidates(question: Question) -> str:
    return f"(SELECT * FROM synthetic WHERE {is_candidate(question)})"


def candidates_near_rarest(question: Question) -> str:
    rarest = question.rarest_first[0]
    before, after = map(max, zip(*(question.reach(name, rarest) for name in question.rarest_first[1:])))
    windows = (f"SELECT range_agg(int8range(ts - {before}, ts + {after} + 1)) "
               f"FROM synthetic {rarest} WHERE {' AND '.join(question.terms(rarest))}")
    scan = "SELECT * FROM synthetic WHERE ts >= lower(span) AND ts < upper(span) OFFSET 0"
    return (f"(SELECT near.* FROM unnest(({windows})) AS span, LATERAL ({scan}) AS near "
            f"WHERE {is_candidate(question)})")


def run(bench: Bench) -> None:
    cases = load_events(bench).sample()

    def time_source(source: Callable[[Question], str | None], *settings: str) -> float:
        fed = (case._replace(query=case.question.query(source(case.question))) for case in cases)
        return geometric_mean(time_acer(bench, case, NO_ACER_INDEX, *settings) for case in fed)

    def build_btrees(*columns: str) -> None:
        for column in columns:
            bench.progress.show(f"building a B-tree on {column}")
            bench.run(f"CREATE INDEX ON synthetic ({column})")

    times = mean(race_case(bench, case) for case in cases)
    times["acer, no index"] = time_source(lambda question: None)
    with bench.rolled_back():
        build_btrees("ts")
        times["interval scan"] = time_source(candidates_near_rarest)
        bench.run("DROP INDEX synthetic_btree, synthetic_ts_idx")
        times["full scan"] = time_source(candidates)
        build_btrees("type", *COLUMNS)
        times["a B-tree for each attribute"] = time_source(candidates, "enable_seqscan = off")
    bench.report(Table(f"{len(cases)} any queries", "method",
                       {name: {"ms": each, "/ acer": each / times["acer"]} for name, each in times.items()},
                       ["ms"]))
