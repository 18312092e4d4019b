"""The times of one question on several engines, and the tables that compare them."""
from statistics import geometric_mean
from typing import Iterable

from measure import NO_ACER_INDEX, Answer, Bench, through_acer, through_postgres
from results import Row, Table

# Milliseconds by engine.
Times = dict[str, float]


def race(bench: Bench, name: str, query: str, join: str, expected: Answer) -> Times:
    """The planner would let the join use an acer index, and a peer must stand on its own."""
    return {"acer": bench.time(name, through_acer(query), expected),
            "joins": bench.time(f"{name}, joins", through_postgres(join), expected, NO_ACER_INDEX)}


def mean(results: Iterable[Times]) -> Times:
    listed = list(results)
    return {engine: geometric_mean(times[engine] for times in listed) for engine in listed[0]}


def race_table(title: str, subject: str, results: dict[str, Times], compared: Iterable[str] = ("joins",),
               is_sweep: bool = False) -> Table:
    """Has each engine's time, and the ratio to acer's of those that are `compared`."""
    rows: dict[str, Row] = {
        name: {**times,
               **{f"{peer} / acer": times[peer] / times["acer"] for peer in compared if peer in times}}
        for name, times in results.items()}
    engines = list(dict.fromkeys(engine for times in results.values() for engine in times))
    return Table(f"{title}, ms", subject, rows, engines, is_sweep=is_sweep)
