"""The pattern of sharding.py on a Citus cluster: the rows that are fetched, and the time."""
import re
from dataclasses import replace

import citus
from measure import Bench, through_acer
from psql import literal
from results import Row, Table
from sharding import COLUMNS, FULL_ROWS, INDEX, QUERY, QUICK_ROWS, SETTINGS, events, load

WORKERS = 2
# Every match is returned, and not only their count.
MATCHES = QUERY.replace("count(*), sum(spent)", "*")
KEYS = {"by_card": "card", "by_time": "ts"}


def rows_fetched(bench: Bench, statement: str, *settings: str) -> int:
    with bench.settings(*settings):
        plan = "\n".join(bench.database.run(f"SELECT acer.explain_analyze({literal(statement)})"))
    # A subplan's rows come from the workers. Those of the plan above it do not.
    return int(re.findall(r"Citus Adaptive.*actual.* rows=(\d+)", plan)[-1])


def measure(bench: Bench, rows: int) -> None:
    bench.run(*load("cards", events(rows)))
    for name, key in KEYS.items():
        bench.run(f"CREATE TABLE {name} ({COLUMNS})", f"SELECT create_distributed_table('{name}', '{key}')",
                  f"INSERT INTO {name} TABLE cards", f"CREATE INDEX ON {name} {INDEX}",
                  f"VACUUM ANALYZE {name}")
    expected = bench.answer(through_acer(MATCHES.format("cards")))
    fetch = "SELECT count(*) FROM (SELECT kind, ts, card, amount FROM by_card OFFSET 0) AS every_row"
    fetching = bench.best("the table", lambda: bench.time_once(fetch))
    measured = {"(the table, with no pattern)": (rows, fetching)}
    for name, source, *settings in [("nothing", "by_card", "acer.enable_pushdown = off"),
                                    ("the variables' conditions", "by_time"),
                                    ("the whole pattern", "by_card")]:
        measured[name] = (rows_fetched(bench, MATCHES.format(source), *settings),
                          bench.time(name, through_acer(MATCHES.format(source)), expected, *settings))
    fetched, sending = measured["the whole pattern"]
    bench.result.figures |= {"Citus": fetching / sending, "Citus, rows": fetched / len(expected)}
    table: dict[str, Row] = {name: {"rows fetched": f"{count:,}", "ms": time, "speed-up": fetching / time}
                             for name, (count, time) in measured.items()}
    bench.report(Table(f"{rows:,} events on {WORKERS} workers", "sent to the workers", table))


def run(bench: Bench) -> None:
    if not citus.is_installed():
        bench.skip("Citus", "it is not installed")
        return
    rows = QUICK_ROWS if bench.quick else min(bench.rows or FULL_ROWS, FULL_ROWS)
    bench.progress.show(f"loading {rows:,} events three times", is_slow=not bench.quick)
    cluster = citus.citus_cluster(WORKERS, *SETTINGS, "citus.shard_count = 4")
    with cluster as nodes, nodes[0].connect() as database:
        on_coordinator = replace(bench, database=database)
        on_coordinator.result = bench.result
        measure(on_coordinator, rows)
