"""A shop's log in DuckDB, copied there for speed: with times in UTC, and properties as columns."""
import os
import re

from duck import Duck
from journey_questions import Log
from measure import Bench, server_file, through_postgres
from psql import literal

PROPERTY = r"(\w+)->>'(\w+)'"


class DuckLog:
    def __init__(self, bench: Bench, log: Log, duck: Duck) -> None:
        self.duck = duck
        self.orders = [f"{log.kind}, {log.key}, {log.time}", f"{log.key}, {log.time}"]
        self._table = log.table
        for table in [*log.acer_indexes, *log.other_tables]:
            self._copy(bench, table, log.acer_indexes.get(table, ""))

    def _copy(self, bench: Bench, table: str, indexed: str) -> None:
        described = bench.answer(through_postgres(
            f"SELECT attname AS name, format_type(atttypid, atttypmod) AS type FROM pg_attribute "
            f"WHERE attrelid = '{table}'::regclass AND attnum > 0 AND atttypid <> 'jsonb'::regtype"))
        columns = [(column["name"], str(column["type"]).removesuffix(" with time zone"), column["name"])
                   for column in described]
        columns += [(key, "text", f"{holder}->>'{key}'") for holder, key in re.findall(PROPERTY, indexed)]
        file = server_file(f"{table}.csv")
        values = ", ".join(f"({value})::{kind}" for _, kind, value in columns)
        bench.run(f"COPY (SELECT {values} FROM {table}) TO {literal(str(file))} (FORMAT csv)")
        self.duck.answer(f"CREATE TABLE {table} ({', '.join(f'{name} {kind}' for name, kind, _ in columns)})")
        self.duck.answer(f"COPY {table} FROM {literal(str(file))} (FORMAT csv, HEADER false)")
        file.unlink()

    def sort(self, order: str) -> None:
        self.duck.answer(f"CREATE OR REPLACE TABLE {self._table} AS FROM {self._table} ORDER BY {order}")
        self.duck.answer("CHECKPOINT")

    @staticmethod
    def translate(statement: str) -> str:
        statement = statement.replace("SELECT FROM", "SELECT 1 FROM")
        return re.sub(r"(\d\d:\d\d)\+00'", r"\1'", re.sub(PROPERTY, r"\2", statement))


def start_duckdb(bench: Bench, log: Log) -> DuckLog | None:
    """None if bench/run could not install it."""
    if not (python := os.environ.get("ACER_DUCKDB")):
        return None
    bench.progress.show("copying the log to DuckDB", is_slow=not bench.quick)
    return DuckLog(bench, log, Duck(python, "journeys"))
