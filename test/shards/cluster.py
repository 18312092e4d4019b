"""Fresh connections to a server and its shards, each in an empty schema."""
import re

from psql import Psql, literal

SCHEMA = "acer_shards"
PUSHED = "on the shards"
BY_HASH = "HASH (card)", [f"FOR VALUES WITH (MODULUS 2, REMAINDER {number})" for number in range(2)]
BY_TIME = "RANGE (id)", ["FOR VALUES FROM (MINVALUE) TO (1500)", "FOR VALUES FROM (1500) TO (MAXVALUE)"]

COLUMNS = "id integer, card integer, kind text, ts timestamptz, amount numeric(8, 2)"
# The times pass New York's change to summer time.
ROWS = """SELECT i, nullif(hashint4(i) & 15, 15),
                 (ARRAY['a', 'b', 'c', 'x', 'x'])[1 + (hashint4(-i) & 255) % 5],
                 timestamptz '2026-03-01 00:00+00' + i / 2 * interval '15 min',
                 (hashint8(i * 7) & 65535) / 100.0
          FROM generate_series(1, 3000) AS i"""
PAIRS = """SELECT * FROM events MATCH_RECOGNIZE (
    PARTITION BY card ORDER BY ts, id MEASURES A.id AS a, B.id AS b SKIP TILL NEXT MATCH
    PATTERN (A B) WITHIN '1 day' DEFINE A AS kind = 'a', B AS kind = 'b' AND amount > A.amount)"""


class Cluster:
    def __init__(self, shards):
        self.shards = shards
        self.here = Psql()
        self.there = [shard.connect() for shard in shards]
        self.run = self.here.run
        self.clear()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for connection in self.here, *self.there:
            connection.__exit__()
        with Psql() as connection:
            connection.run(f"DROP SCHEMA {SCHEMA} CASCADE")

    def everywhere(self, statement):
        for connection in self.here, *self.there:
            connection.run(statement)

    def clear(self):
        for statement in "DROP SCHEMA IF EXISTS {} CASCADE", "CREATE SCHEMA {}", "SET search_path = {}":
            self.everywhere(statement.format(SCHEMA))

    def add_partitions(self, parent, bounds, columns, servers=(0, 1), index=None):
        for number, bound in enumerate(bounds):
            server, name = servers[number % len(servers)], f"{parent}_{number}"
            self.there[server].run(f"CREATE TABLE {name} ({columns})")
            if index:
                self.there[server].run(f"CREATE INDEX ON {name} USING acer {index}")
            self.run(f"CREATE FOREIGN TABLE {name} PARTITION OF {parent} {bound} SERVER shard{server}")

    def load(self, layout=BY_HASH, columns=COLUMNS, rows=ROWS, servers=(0, 1)):
        """Makes `events` on the shards, and `whole` with the same rows here."""
        key, bounds = layout
        self.run(f"CREATE TABLE events ({columns}) PARTITION BY {key}")
        self.add_partitions("events", bounds, columns, servers, "(kind, ts)")
        self.fill(columns, rows)

    def fill(self, columns=COLUMNS, rows=ROWS):
        self.run(f"CREATE TABLE whole ({columns})")
        self.run(f"INSERT INTO whole {rows}")
        self.run("INSERT INTO events TABLE whole")

    def call(self, function, statement, *arguments):
        return self.run(f"SELECT * FROM acer.{function}({', '.join([literal(statement), *arguments])})")

    def shown(self, label, statement, *arguments, function="explain"):
        """What follows a label in the plan, wherever it stands."""
        lines = self.call(function, statement, *arguments)
        return [found[1] for line in lines if (found := re.match(rf"\s*{label}: (.*)", line))]

    def check(self, statement, where, *arguments):
        """It gives the rows that one table gives, in the same order, and is matched where expected."""
        [matched] = self.shown("Matched", statement, *arguments)
        assert where in matched, matched
        expected = self.call("query_json", re.sub(r"\bevents\b", "whole", statement), *arguments)
        assert expected, "the statement has no rows to compare"
        assert self.call("query_json", statement, *arguments) == expected, statement
