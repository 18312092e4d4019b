"""A server with TimescaleDB, and a fresh database on it for each test."""
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from psql import Psql, SqlError, literal
from shards import Shard

ROOT = Path(__file__).resolve().parents[2]
NAME = "tested"
COLUMNS = "id integer, card integer, kind text, ts timestamptz NOT NULL, amount float8"
BY_KIND = "timescaledb.compress_segmentby = 'kind', timescaledb.compress_orderby = 'ts'"


def day(number, time_of_day="00:00"):
    return f"timestamptz '2020-03-{number:02} {time_of_day}+00'"


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


class Server:
    """At first it loads acer only on demand, and runs none of TimescaleDB's jobs."""

    def __init__(self):
        self._server = Shard("timescaledb", [
            "shared_preload_libraries = timescaledb", "timescaledb.max_background_workers = 0",
            "timescaledb.telemetry_level = off", "timezone = UTC", "autovacuum = off", "jit = off"])
        self.environment = {"PGPORT": str(self._server.port), "PGDATABASE": "postgres"}

    def __enter__(self):
        self._server.start()
        self.run("CREATE DATABASE model")
        with Psql(**self.environment | {"PGDATABASE": "model"}) as model:
            model.run("CREATE EXTENSION timescaledb")
            model.run("CREATE EXTENSION acer")
        return self

    def __exit__(self, *exception):
        self._server.remove()

    def run(self, *statements):
        with Psql(**self.environment) as connection:
            return [connection.run(statement) for statement in statements][-1]

    def restart(self, libraries, *settings):
        [directory] = self.run("SELECT coalesce(current_setting('extension_destdir', true), '') || setting "
                               "FROM pg_config WHERE name = 'PKGLIBDIR'")
        self.run("LOAD '$libdir/acer'", *(f"ALTER SYSTEM SET {setting}" for setting in [
            f"dynamic_library_path = {literal(directory + ':$libdir')}",
            f"shared_preload_libraries = {libraries}", *settings]), "CHECKPOINT")
        self._server.crash()
        self._server.start()


class Database:
    def __init__(self, server):
        self.server = server
        self.environment = server.environment | {"PGDATABASE": NAME}
        server.run(f"DROP DATABASE IF EXISTS {NAME} (FORCE)", f"CREATE DATABASE {NAME} TEMPLATE model")
        self._connection = self.connect()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._connection.__exit__()

    def connect(self):
        return Psql(**self.environment)

    def reconnect(self):
        self._connection.__exit__()
        self._connection = self.connect()

    def run(self, *statements):
        """Returns the rows of the last."""
        return [self._connection.run(statement) for statement in statements][-1]

    def value(self, statement):
        return self._connection.value(statement)

    def run_apart(self, *statements):
        """In a new connection, which has not loaded acer."""
        with self.connect() as connection:
            return [connection.run(statement) for statement in statements][-1]

    def error_of(self, statement):
        try:
            self.run(statement)
        except SqlError as error:
            return str(error)
        raise AssertionError(f"no error from {statement}")

    def run_program(self, *command, stdin=None):
        result = subprocess.run(command, cwd=ROOT, env=os.environ | self.environment, input=stdin,
                                capture_output=True, encoding="utf-8")
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def run_script(self, *command):
        return self.run_program(sys.executable, "-B", *command)

    def make_events(self, columns=COLUMNS, compression=BY_KIND, spaces=None):
        """An empty hypertable, with a chunk for each day."""
        self.run(f"CREATE TABLE events ({columns})",
                 "SELECT create_hypertable('events', by_range('ts', interval '1 day'))",
                 *([f"SELECT add_dimension('events', by_hash('card', {spaces}))"] if spaces else []),
                 f"ALTER TABLE events SET (timescaledb.compress, {compression})")

    def chunk(self, number):
        """The name of that day's, or of the first of them."""
        return self.value("SELECT format('%I.%I', chunk_schema, chunk_name) "
                          "FROM timescaledb_information.chunks WHERE hypertable_name = 'events' "
                          f"AND range_start = {day(number)} ORDER BY 1 LIMIT 1")

    def compress(self, before):
        self.run(f"SELECT compress_chunk(c) FROM show_chunks('events', older_than => {day(before)}) c")

    def call(self, function, statement, *arguments):
        return self.run(f"SELECT * FROM acer.{function}({', '.join([literal(statement), *arguments])})")

    def plan(self, statement, *arguments):
        return "\n".join(self.call("explain", statement, *arguments))

    def check(self, statement, *arguments):
        """It gives the rows that the table `plain` gives, in the same order."""
        expected = self.call("query_json", re.sub(r"\bevents\b", "plain", statement), *arguments)
        assert expected, "the statement has no rows to compare"
        assert self.call("query_json", statement, *arguments) == expected, statement
