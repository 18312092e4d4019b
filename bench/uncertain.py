"""Inference, exact and sampled, against the same rules run as plain SQL."""
import re
from typing import Any

from episodes import Workload, loaded, time_certain, time_inference
from measure import SHARED, Bench
from race import Times
from results import Row, Table

FULL_EVENTS = 20_000
QUICK_EVENTS = 500
FACTOR = 10
WIDTH = 0.05
RUNS = ["certain", "exact", "sampled"]
SWEEPS: dict[str, tuple[str, list[Any]]] = {
    "rules": ("rules", [6, 18, 36]),
    "relevant events, %": ("relevant", [0, 1, 20, 80]),
    "each rule's probability": ("fixed_chance", [0.1, 0.5, 0.9]),
}


def run(bench: Bench) -> None:
    events = QUICK_EVENTS if bench.quick else FULL_EVENTS
    results = {f"{size:,}": time_runs(bench, Workload(size)) for size in (events, events * FACTOR)}
    if (SHARED / "bench").is_dir():
        results[f"{events * FACTOR:,}, ../shared/bench"] = time_shared(bench, events * FACTOR)
    *_, judged = results.values()
    bench.result.figures |= {run: judged[run] / judged["certain"] for run in RUNS[1:]}
    bench.report(Table("36 rules, 80% relevant, ms", "events", {
        name: {**times, **{f"{run} / certain": times[run] / times["certain"] for run in RUNS[1:]}}
        for name, times in results.items()}))

    for subject, (parameter, values) in SWEEPS.items():
        rows: dict[str, Row] = {}
        for value in values[:1] if bench.quick else values:
            times = time_runs(bench, Workload(events, **{parameter: value}))
            rows[str(value)] = {run: 1000 * events / times[run] for run in RUNS}
        bench.report(Table(f"Events a second by {subject}", subject, rows, RUNS, "events a second", True))
    sweep_width(bench, Workload(events))


def time_runs(bench: Bench, workload: Workload) -> Times:
    with loaded(bench, workload):
        return {"certain": time_certain(bench, workload), "exact": time_inference(bench, None)[0],
                "sampled": time_inference(bench, WIDTH)[0]}


def sweep_width(bench: Bench, workload: Workload) -> None:
    rows: dict[str, Row] = {}
    with loaded(bench, workload):
        for width in (0.02, 0.05, 0.1, 0.2):
            milliseconds, errors = time_inference(bench, width)
            rows[str(width)] = {"sampled": 1000 * workload.events / milliseconds,
                                "widest interval": errors["widest"], "mean error": errors["mean"],
                                "worst error": errors["worst"], "truths inside, %": 100 * errors["held"]}
    bench.report(Table("Events a second by width", "width", rows, ["sampled"], "events a second", True))


def time_shared(bench: Bench, events: int) -> Times:
    """The script prints its own times. It has no answers for this size, so the methods check each other."""
    times = []
    for _ in range(1 if bench.quick else 2):
        output = bench.run_script(SHARED / "bench" / "uncertain.sql", events=events, rules=36, relevant=80)
        times.append([float(each) for each in re.findall(r"^Time: ([\d.]+)", output, re.MULTILINE)])
        exact, sampled, _ = map(float, re.findall(r"^\d+\|([\d.]+)$", output, re.MULTILINE))
        bench.compare("uncertain.sql", [{"agrees": abs(sampled - exact) < WIDTH * exact}], [{"agrees": True}])
    return {run: min(each[i] for each in times) for i, run in enumerate(RUNS)}
