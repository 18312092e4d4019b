"""Ten times the events: the time and the private memory of a build and of queries."""
import re
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean
from typing import Callable, Iterator

from events import Events, build_index, check_times, load_events, time_acer
from measure import Bench, through_acer
from psql import Psql
from questions import WINDOW
from results import Table

COPIES = 10


def run(bench: Bench) -> None:
    events = load_events(bench)
    small, large = (measure(bench, events, copies) for copies in (1, COPIES))
    growth = {cost: large[cost] / small[cost] for cost in small}
    bench.result.figures |= {"scale, query": growth["query, ms"], "scale, build": growth["build, s"],
                             "scale, memory": max(growth["query, MB"], growth["build, MB"])}
    bench.report(Table("Time and peak private memory", "events", {
        f"{events.rows:,}": {**small}, f"{events.rows * COPIES:,}": {**large}, "growth": {**growth}}))


def measure(bench: Bench, events: Events, copies: int) -> dict[str, float]:
    """The copies lie more than a window apart, so the answers follow from those for one."""
    period = events.rows + WINDOW
    bench.progress.show(f"making {events.rows * copies:,} events", is_slow=True)
    bench.run("CREATE UNLOGGED TABLE scaled AS " + " UNION ALL ".join(
        f"SELECT type, a1, a2, a3, a4, ts + {copy * period} AS ts FROM synthetic" for copy in range(copies)),
        "VACUUM ANALYZE scaled")
    cases = [case._replace(query=case.query.replace("FROM synthetic", "FROM scaled"),
                           matches=case.matches * copies,
                           ts_sum=case.ts_sum * copies
                           + case.matches * len(case.question.variables) * period * sum(range(copies)))
             for case in events.cases]
    builds = []
    build_memory = peak_megabytes(bench, lambda: builds.append(build_index(bench, "scaled", "acer")))
    query_memory = peak_megabytes(bench, lambda: bench.run(*(through_acer(case.query) for case in cases)))
    for case in cases:
        check_times(bench, case.question.name, case.query, case.ts_sum)
    milliseconds = geometric_mean(time_acer(bench, case) for case in cases)
    bench.run("DROP TABLE scaled")
    return {"query, ms": milliseconds, "build, s": builds[0].seconds, "query, MB": query_memory,
            "build, MB": build_memory}


@contextmanager
def new_backend(bench: Bench) -> Iterator[None]:
    usual = bench.database
    with Psql() as bench.database:
        yield
    bench.database = usual


def peak_megabytes(bench: Bench, work: Callable[[], None]) -> float:
    """Sampled, since the kernel's own high-water mark counts shared buffers too."""
    with new_backend(bench), ThreadPoolExecutor() as pool:
        status = Path("/proc", bench.database.value("SELECT pg_backend_pid()"), "status")
        job, kilobytes = pool.submit(work), 0
        while not (job.done() and kilobytes):
            kilobytes = max(kilobytes, int(re.findall(r"RssAnon:\s*(\d+)", status.read_text())[0]))
            wait([job], timeout=0.002)
        job.result()
    return kilobytes / 1024
