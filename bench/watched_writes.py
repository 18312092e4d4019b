"""What a watch costs those who write one row at a time."""
import re
import subprocess
import tempfile
from statistics import median

import alerts
from measure import Bench, through_postgres
from psql import Psql
from results import Row, Table

PLAIN, WATCHED = alerts.Stream("unwatched_rows", 0), alerts.Stream("watched_rows", 0)
STREAMS = PLAIN, WATCHED
RULE = alerts.RULES[0]


def insert(stream: alerts.Stream, time: str) -> str:
    return f"INSERT INTO {stream.table} VALUES ('k' || {time} % 20, {time}, {time} % 7, 1)"


class Writer:
    """Gives both tables the same rows, one for each tick, in short turns."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.written = 0

    def by_client(self, stream: alerts.Stream, count: int, protocol: str) -> float:
        with tempfile.NamedTemporaryFile("w", suffix=".sql") as script:
            script.write(f"\\set tick :tick + 1\n{insert(stream, ':tick::bigint')}\n")
            script.flush()
            report = subprocess.run(
                ["pgbench", "--no-vacuum", f"--protocol={protocol}", f"--transactions={count}",
                 f"--define=tick={self.written}", f"--file={script.name}"],
                check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
        return float(re.findall(r"tps = ([\d.]+)", report)[0])

    def by_loop(self, stream: alerts.Stream, count: int, ending: str) -> float:
        return 1000 * count / self._bench.time_once(f"""
            DO $$ BEGIN FOR tick IN {self.written + 1}..{self.written + count} LOOP
                {insert(stream, 'tick')}; {ending}
            END LOOP; END $$""")

    def compare(self, is_client: bool, manner: str) -> Row:
        """The rates in the turn that has the median ratio."""
        turns, count = (1, 200) if self._bench.quick else (15, 3000)
        pairs = []
        for _ in range(turns):
            pairs.append([(self.by_client if is_client else self.by_loop)(stream, count, manner)
                          for stream in STREAMS])
            self.written += count
        ratio = median(under_watch / alone for alone, under_watch in pairs)
        alone, under_watch = min(pairs, key=lambda pair: abs(pair[1] / pair[0] - ratio))
        return {"unwatched": alone, "watched": under_watch, "watched / unwatched": ratio}


def memory_in_procedure(bench: Bench, stream: alerts.Stream, ticks: range) -> list[int]:
    """The backend's kilobytes, C++ heap included, after a tenth of the commits and after all."""
    bench.progress.show(f"{len(ticks):,} commits in a procedure", is_slow=not bench.quick)
    size = r"substring(pg_read_file('/proc/self/status', 0, 10000) FROM 'RssAnon:\s*(\d+)')"
    # On a new connection, whose heap has no freed room to hide growth in.
    with Psql() as database:
        database.run(f"""
            CREATE PROCEDURE pg_temp.commit_often(OUT early integer, OUT late integer) LANGUAGE plpgsql AS $$
            BEGIN
                FOR tick IN {ticks[0]}..{ticks[-1]} LOOP
                    {insert(stream, 'tick')};
                    COMMIT;
                    IF tick = {ticks[len(ticks) // 10]} THEN
                        early := {size};
                    END IF;
                END LOOP;
                late := {size};
            END $$""")
        return [int(size) for size in database.value("CALL pg_temp.commit_often(NULL, NULL)").split("|")]


def measure_memory(bench: Bench, writer: Writer) -> None:
    """PL/pgSQL itself keeps a few bytes for each commit, so what counts is the growth beyond that."""
    commits = 2000 if bench.quick else bench.rows or 1_000_000
    ticks = range(writer.written + 1, writer.written + 1 + commits)
    alone, under_watch = (memory_in_procedure(bench, stream, ticks) for stream in STREAMS)
    writer.written += commits
    bench.result.figures["commits, memory"] = (under_watch[1] - (alone[1] - alone[0])) / under_watch[0]
    bench.report(Table("Memory of a procedure that commits each row, kB", "table", {
        name: {f"after {commits // 10:,}": early, f"after {commits:,}": late}
        for name, (early, late) in [("unwatched", alone), ("watched", under_watch)]}))


def run(bench: Bench) -> None:
    for stream in STREAMS:
        bench.run(f"CREATE TABLE {stream.table} ({alerts.COLUMNS})",
                  f"CREATE INDEX ON {stream.table} {alerts.INDEX}")
    writer = Writer(bench)
    with alerts.watched(bench, WATCHED, RULE):
        rates = {}
        for name, is_client, manner in [("a client, prepared", True, "prepared"),
                                        ("a client, as text", True, "simple"),
                                        ("a procedure, in one transaction", False, ""),
                                        ("a procedure that commits each", False, "COMMIT;")]:
            bench.progress.show(f"single rows from {name}")
            rates[name] = writer.compare(is_client, manner)
        bench.report(Table("Single-row inserts a second", "from", rates))
        ratios = [float(row["watched / unwatched"] or 0) for row in rates.values()]
        bench.result.figures |= {"watched inserts": min(ratios[:3]),
                                 "watched inserts, commits": ratios[3]}
        measure_memory(bench, writer)
        bench.check("the changes that wait", through_postgres(
            f"SELECT backlog FROM acer.watches WHERE event_type = '{WATCHED.noticed}'::regclass"),
            [{"backlog": writer.written}])
        bench.run(f"SELECT acer.refresh('{WATCHED.noticed}')")
        alerts.check_stored(bench, WATCHED, RULE)
    bench.run(f"DROP TABLE {PLAIN.table}, {WATCHED.table}")
