"""A fresh connection to the coordinator, with each table twice: spread by Citus, and whole."""
import re
from contextlib import contextmanager

from psql import SqlError, literal

SPREAD, WHOLE = "spread", "whole"
WORKERS, COORDINATOR = "on the workers", "on the coordinator"
COLUMNS = "id integer, card integer, kind text, ts timestamptz, amount numeric(8, 2)"
# The times pass New York's change to summer time.
ROWS = """SELECT i, hashint4(i) & 15, (ARRAY['a', 'b', 'c', 'x', 'x'])[1 + (hashint4(-i) & 255) % 5],
                 timestamptz '2026-03-01 00:00+00' + i / 2 * interval '15 min',
                 (hashint8(i * 7) & 65535) / 100.0
          FROM generate_series(1, 3000) AS i"""
PAIRS = """SELECT * FROM events MATCH_RECOGNIZE (
    PARTITION BY card ORDER BY ts, id MEASURES A.id AS a, B.id AS b, A.ts AS began SKIP TILL NEXT MATCH
    PATTERN (A B) WITHIN '1 day' DEFINE A AS kind = 'a', B AS kind = 'b' AND amount > A.amount)"""


def call(function, statement, *arguments):
    return f"SELECT * FROM acer.{function}({', '.join([literal(statement), *arguments])})"


class Coordinator:
    def __init__(self, nodes):
        self.nodes = nodes
        self.connection = nodes[0].connect()
        self.clear()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.connection.__exit__()

    def reconnect(self, *settings):
        """The new connection has not loaded acer, nor have its connections to the workers."""
        self.connection.__exit__()
        self.connection = self.nodes[0].connect()
        for setting in f"search_path = {SPREAD}", *settings:
            self.run(f"SET {setting}")

    def run(self, statement):
        return self.connection.run(statement)

    def expect_error(self, statement, words):
        try:
            self.run(statement)
        except SqlError as error:
            assert words in str(error), error
        else:
            raise AssertionError(f"no error from {statement}")

    def clear(self):
        for schema in WHOLE, SPREAD:
            self.run(f"DROP SCHEMA IF EXISTS {schema} CASCADE")
            self.run(f"CREATE SCHEMA {schema}")
        self.run(f"SET search_path = {SPREAD}")

    @contextmanager
    def on_whole(self):
        self.run(f"SET search_path = {WHOLE}")
        try:
            yield
        finally:
            self.run(f"SET search_path = {SPREAD}")

    def on_both(self, statement):
        """The rows over Citus's tables, and over the whole ones."""
        with self.on_whole():
            expected = self.run(statement)
        return self.run(statement), expected

    def add_table(self, name, columns, rows, key=None, is_reference=False):
        self.on_both(f"CREATE TABLE {name} ({columns})")
        if key or is_reference:
            self.run(f"SELECT create_distributed_table('{name}', '{key}')" if key
                     else f"SELECT create_reference_table('{name}')")
        self.on_both(f"INSERT INTO {name} {rows}")

    def load(self, key="card"):
        self.add_table("events", COLUMNS, ROWS, key)
        self.on_both("CREATE INDEX ON events USING acer (kind, ts, card, amount)")

    def agree(self, statement):
        found, expected = self.on_both(statement)
        assert expected, f"no rows to compare: {statement}"
        assert found == expected, (f"{statement}\ngave {found[:5]} of {len(found)}\n"
                                   f"not {expected[:5]} of {len(expected)}")
        return found

    def where_matched(self, statement, *arguments):
        plan = "\n".join(self.run(call("explain", statement, *arguments)))
        ports = re.findall(r"Node: .* port=(\d+)", plan[:plan.index("MatchRecognize")])
        return COORDINATOR if int(ports[-1]) == self.nodes[0].port else WORKERS

    def rows_fetched(self, statement):
        self.run("SET citus.explain_all_tasks = on")
        plan = "\n".join(self.run(call("explain_analyze", statement)))
        return int(re.search(r"Citus Adaptive.*actual.* rows=(\d+)",
                             plan[max(0, plan.find("Distributed Subplan")):])[1])

    def check(self, statement, where, *arguments):
        """It gives the rows that one table gives, in the same order, and is matched where expected."""
        found = self.agree(call("query_json", statement, *arguments))
        assert self.where_matched(statement, *arguments) == where, statement
        return found
