"""Synthetic events: acer's index and queries against a covering B-tree, joins on it, and DuckDB."""
from events import load_events, race_case
from measure import Bench
from race import Times, mean, race_table
from results import Table

PEERS = ["joins", "DuckDB"]


def run(bench: Bench) -> None:
    events = load_events(bench)
    each = {case.question.name: race_case(bench, case) for case in events.cases}
    groups: dict[str, list[Times]] = {}
    for case in events.cases:
        groups.setdefault(case.question.strategy, []).append(each[case.question.name])
    means = {strategy: mean(results) for strategy, results in groups.items()}
    if "DuckDB" not in means["any"]:
        bench.skip("DuckDB", "micromamba, which installs it, is missing")
    bench.report(race_table(f"{events.rows:,} events", "queries",
                            {f"{len(groups[name])} {name}": times for name, times in means.items()}, PEERS))
    if bench.verbose:
        bench.report(Table("Each query, ms", "query", {name: {**times} for name, times in each.items()}))

    acer, btree = events.builds["acer"], events.builds["btree"]
    bench.report(Table("Indexes", "index", {
        name: {"bytes an event": build.size / events.rows, "seconds to build": build.seconds}
        for name, build in (("acer", acer), ("covering B-tree", btree))}))
    bench.result.figures |= {"size": acer.size / events.rows, "build": btree.seconds / acer.seconds} | {
        f"{strategy}, {peer}": times[peer] / times["acer"]
        for strategy, times in means.items() for peer in PEERS if peer in times}
