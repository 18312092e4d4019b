"""Measures acer beside its peers, checks every answer, and writes a report with plots under build/."""
import argparse
import os
import re
import sys
from datetime import date
from importlib import import_module
from pathlib import Path

from measure import ROOT, Bench
from psql import ConnectionLost, Psql, SqlError
from report import publish, write_report
from results import Result

# Modules with a function run(bench). The last pushes every other table out of memory.
PARTS = ["synthetic", "sweeps", "baselines", "parallel", "writes", "real", "vshape", "uncertain",
         "sequences", "explanations", "alerts", "watched_writes", "promptness", "many_watches", "sharding",
         "distributed", "growth", "ageing", "journeys", "scale"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__, allow_abbrev=False)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--without", action="append", default=[], metavar="PART", help="leave a part out")
    parser.add_argument("--quick", action="store_true", help="use small tables, and omit the real part")
    parser.add_argument("--rows", type=int, help="generate tables of this many events, ignoring ../shared")
    parser.add_argument("--verbose", action="store_true", help="list each synthetic query's times too")
    parser.add_argument("--redraw", action="store_true", help="only write the report, from saved results")
    parser.add_argument("--publish", action="store_true", help="likewise, and update docs/performance.md")
    options = parser.parse_args()
    if unknown := {*options.parts, *options.without} - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if options.rows is not None and options.rows < 10_000:
        parser.error("--rows must be at least 10000")
    if options.publish and (options.quick or options.rows):
        parser.error("only a run at full size can be published")
    return options


def describe_setting(database: Psql) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (f"Measured on {date.today()}: {os.cpu_count()} cores ({models[0] if models else 'unknown'}), "
            f"{gigabytes:.0f} GB, PostgreSQL {database.value('SHOW server_version').split()[0]}.")


def measure(parts: list[str], options: argparse.Namespace, directory: Path) -> None:
    with Psql() as database:
        bench = Bench(database, options.quick, options.rows, options.verbose)
        for number, part in enumerate(parts, 1):
            bench.progress.part = f"[{number}/{len(parts)}] {part}"
            bench.progress.show("starting", is_slow=True)
            bench.result = Result(describe_setting(database), not (options.quick or options.rows))
            import_module(part).run(bench)
            bench.result.save(directory / f"{part}.json")
        bench.progress.clear()


def main() -> None:
    options = parse_options()
    directory = ROOT / "build" / ("bench-small" if options.quick or options.rows else "bench")
    directory.mkdir(parents=True, exist_ok=True)
    if not (options.redraw or options.publish):
        measure([part for part in PARTS if part in (options.parts or PARTS) and part not in options.without],
                options, directory)
    results = {part: Result.load(path) for part in PARTS if (path := directory / f"{part}.json").exists()}
    if not results:
        sys.exit(f"{directory} has no results: run the benchmark first.")
    report = directory / "report.md"
    write_report(results, report)
    right, wrong = sum(each.right for each in results.values()), sum(each.wrong for each in results.values())
    print(f"{report.read_text()}\n{right} answers were right and {wrong} wrong. The report is {report}.")
    if wrong:
        sys.exit(1)
    if options.publish:
        publish(results, ROOT / "docs" / "performance.md")


if __name__ == "__main__":
    try:
        main()
    except (SqlError, ConnectionLost) as error:
        sys.exit(f"\n{error}")
