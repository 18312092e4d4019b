"""Random tables t (id, part, kind, ts, x, y), each with an index and a history of changes.

The reference sees ts as a whole number of ticks, whatever its type. Fractions are quarters, which
every type holds exactly.
"""
import json
from typing import NamedTuple

KINDS = "abcd"


class Clock(NamedTuple):
    """A type for ts. Each other field is a format."""
    type: str
    from_ticks: str = "{}"
    to_ticks: str = "ts"
    within: str = "{}"
    difference: str = "{}"
    difference_to_ticks: str = "{}"


CLOCKS = [Clock(name) for name in ("integer", "integer", "bigint", "float8", "numeric")] + [
    Clock("date", "DATE '2000-01-01' + ({})", "ts - DATE '2000-01-01'", "INTERVAL '{} days'"),
    *(Clock(name, f"{name} '2000-01-01' + ({{}}) * INTERVAL '1 second'",
            f"extract(epoch FROM ts - {name} '2000-01-01')", "INTERVAL '{} seconds'", "INTERVAL '{} s'",
            "extract(epoch FROM {})")
      for name in ("timestamp", "timestamptz")),
]

# The smallest buffer is sealed into clusters every page or so.
INDEXES = [shape.format(f"buffer_size = {kilobytes}") for kilobytes in (8, 8, 1024) for shape in [
    *["(kind, ts, x, y, part, id) WITH ({})"] * 4,
    "(kind, ts) WITH ({})",
    "(kind, ts, y, x) WITH ({})",
    "(y, ts, kind, x) WITH ({})",
    "(part, ts, id, kind) WITH ({})",
    "(ts, kind, x, y, id) WITH ({}, event_type = off)",
    "(kind, ts, (x + y), id) WITH ({})",
    "(kind, ts, x, y) WITH ({}) WHERE kind IN ('a', 'b', 'c')",
]]


class Table:
    def __init__(self, rng, size):
        self.rng = rng
        self.size = size
        self.clock = rng.choice(CLOCKS)
        self.kind_type = rng.choice(["text", "text", "varchar(4)", "char(1)", "letter"])
        self.x_type = rng.choice(["integer", "integer", "smallint", "bigint", "float8", "real", "numeric"])
        self.null_share = rng.choice([0, 0, 0.05, 0.2])
        self.rows_a_tick = rng.choice([0.4, 1, 1, 3])
        self.lateness = rng.choice([0, 0, 0, 3, size])
        # Rows that no pattern asks for give the index stretches of time to skip.
        self.filler_share = 0 if size < 20 else rng.choice([0, 0.5, 0.8] if size < 1000 else [0.8, 0.97])
        self.statements = self.definition() + self.history()

    def definition(self):
        kind = self.kind_type
        table = f"CREATE TABLE t (id integer, part integer, kind {kind}, ts {self.clock.type}, " \
                f"x {self.x_type}, y integer)"
        statements = ["CREATE TYPE letter AS ENUM ('z', 'd', 'a', 'c', 'b')"] if kind == "letter" else []
        if self.rng.random() < 0.75:
            return statements + [table]
        if self.rng.random() < 0.3:
            key, bounds = "HASH (id)", [f"FOR VALUES WITH (MODULUS 2, REMAINDER {i})" for i in range(2)]
        else:
            ticks = sorted(self.rng.sample(range(int(self.size / self.rows_a_tick) + 3), 3))
            cuts = [self.clock.from_ticks.format(tick) for tick in ticks]
            key = "RANGE (ts)"
            bounds = [f"FOR VALUES FROM ({low}) TO ({high})" for low, high in zip(cuts, cuts[1:])]
            bounds.append("DEFAULT" if self.null_share else f"FOR VALUES FROM ({cuts[-1]}) TO (MAXVALUE)")
            if not self.null_share:
                bounds.insert(0, f"FOR VALUES FROM (MINVALUE) TO ({cuts[0]})")
        return statements + [f"{table} PARTITION BY {key}"] + [
            f"CREATE TABLE t{i} PARTITION OF t {bound}" for i, bound in enumerate(bounds)]

    def history(self):
        rng = self.rng
        cuts = [0, *sorted(rng.randint(0, self.size) for _ in range(rng.randint(0, 2))), self.size]
        statements = [self.insert(start, end) for start, end in zip(cuts, cuts[1:]) if start < end]
        for _ in range(rng.choice([0, 0, 1, 2, 4])):
            statements.insert(rng.randint(min(1, len(statements)), len(statements)), self.change())
        place = rng.choice([0, len(statements), len(statements), rng.randint(0, len(statements))])
        statements.insert(place, f"CREATE INDEX fuzzed ON t USING acer {rng.choice(INDEXES)}")
        return statements + rng.choice([[], ["VACUUM t"]])

    def change(self):
        rng = self.rng
        some = f"WHERE id % {rng.choice([3, 5, 7])} = {rng.randrange(3)}"
        return rng.choice([
            f"DELETE FROM t {some}",
            f"UPDATE t SET y = y {some}",  # a HOT update moves the row, and leaves the index as it was
            f"UPDATE t SET x = y, kind = '{rng.choice(KINDS)}' {some}",
            f"BEGIN; INSERT INTO t SELECT * FROM t {some}; ROLLBACK",
            "VACUUM t",
        ])

    def insert(self, start, end):
        fraction = 4 if self.x_type in ("float8", "real", "numeric") else 1
        if self.size > 20:
            return self.insert_by_formula(start, end, fraction)
        rng = self.rng

        def nullable(sql):
            return "NULL" if rng.random() < self.null_share else str(sql)

        def row(i):
            ticks = int(i / self.rows_a_tick) - rng.randint(0, self.lateness)
            values = [rng.randrange(2), repr(rng.choice("aaabbbccd")), self.clock.from_ticks.format(ticks),
                      rng.randrange(6 * fraction) / fraction, rng.randrange(3)]
            return f"({i}, {', '.join(map(nullable, values))})"

        return "INSERT INTO t VALUES " + ",\n    ".join(map(row, range(start, end)))

    def insert_by_formula(self, start, end, fraction):
        """Keeps the script that reproduces a failure short."""
        def below(limit):
            return f"(hashint4extended(i, {self.rng.randrange(10**6)}) & 1073741823)::integer % {limit}"

        def nullable(sql):
            percent = 100 * self.null_share
            return f"CASE WHEN {below(100)} >= {percent} THEN {sql} END" if percent else sql

        letter = f"substr('aaabbbccd', 1 + {below(9)}, 1)"
        kind = f"CASE WHEN {below(100)} < {100 * self.filler_share} THEN 'z' ELSE {letter} END"
        ticks = f"floor(i / {self.rows_a_tick})::integer - {below(self.lateness + 1)}"
        values = [below(2), f"({kind})::{self.kind_type}", self.clock.from_ticks.format(ticks),
                  f"round({below(6 * fraction)} / {fraction}.0, 2)", below(3)]
        columns = ",\n    ".join(map(nullable, values))
        return f"INSERT INTO t SELECT i,\n    {columns}\nFROM generate_series({start}, {end - 1}) AS i"

    def read(self, database):
        """The rows in physical order, which only the server knows."""
        columns = f"id, part, kind, ({self.clock.to_ticks})::integer AS ts, x, y"
        return [json.loads(line) for line in database.run(
            f"SELECT (SELECT to_json(r) FROM (SELECT {columns}) AS r) FROM t ORDER BY tableoid, ctid")]
