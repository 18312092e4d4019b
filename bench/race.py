"""One question put to acer and to its peers, and the tables that compare their times."""
from statistics import geometric_mean

from measure import Answer, Bench, report, through_acer, through_postgres

# Milliseconds by engine. A new peer is one more entry in race().
Times = dict[str, float]


def race(bench: Bench, name: str, query: str, join: str, expected: Answer) -> Times:
    times = {"acer": bench.time(name, through_acer(query), expected)}
    with bench.without_acer_indexes():
        times["join"] = bench.time(f"{name}, the join", through_postgres(join), expected)
    return times


def mean(results: list[Times]) -> Times:
    return {engine: geometric_mean(times[engine] for times in results) for engine in results[0]}


def report_races(title: str, results: dict[str, Times]) -> None:
    engines = list(next(iter(results.values())))
    peers = [engine for engine in engines if engine != "acer"]
    header = ["queries", *(f"{engine}, ms" for engine in engines), *(f"{peer} / acer" for peer in peers)]
    report(title, header, [[name, *(f"{times[engine]:.2f}" for engine in engines),
                            *(f"{times[peer] / times['acer']:.1f}" for peer in peers)]
                           for name, times in results.items()])
