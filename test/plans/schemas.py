"""Random logs t and u (id, part, sub, kind, ts, x, y), with their indexes, histories, views and policy.

The columns are those that the generators of test/fuzz name, and sub, a second partition key. Beside the logs
are labels, a dimension of part, and wanted, a few keys with a time each. The policy on t and the view guarded
hide the same rows, and the functions sees_COLUMN raise an error when they are given a value of one.
"""
from typing import NamedTuple

from random_tables import Clock

READER = "acer_plans_reader"
LEAK = "a hidden row was seen"
HIDDEN_KEY, HIDDEN_TICK = 2, 5


class KeyType(NamedTuple):
    type: str
    from_number: str  # a format of the key's number, and of another that picks one of its spellings
    other_type: str  # of a value that it can be compared with


KEY_TYPES = [
    KeyType("integer", "{0}", "bigint"),
    KeyType("integer", "CASE {0} WHEN 0 THEN -2147483648 WHEN 3 THEN 2147483647 ELSE {0} END", "numeric"),
    KeyType("text", "repeat('k', least({0}, 1)) || repeat('0', {0} / 2) || repeat('1', {0} % 2)", "name"),
    KeyType("numeric", "round({0}, 1 + {1} % 2)", "float8"),
]


def across_clock_change(start):
    """Three ticks a day, an hour apart, so that it matters whether a day has 23, 24 or 25 hours."""
    hours = "(({0}) / 3 * 24 + ({0}) % 3)"
    return Clock("timestamptz", f"timestamptz '{start}' + {hours} * INTERVAL '1 hour'",
                 within="INTERVAL '{} days'", difference="INTERVAL '{} days'",
                 difference_to_ticks="extract(epoch FROM {}) / 86400")


TIME_ZONE = "America/New_York"
CLOCKS = [
    Clock("integer"), Clock("integer"), Clock("bigint"),
    Clock("float8", "({}) * 0.1::float8", within="{} * 0.1", difference="{} * 0.1"),
    Clock("float8", "({}) / 4.0", within="{} / 4.0", difference="{} / 4.0"),
    Clock("date", "DATE '2024-02-20' + ({})", within="INTERVAL '{} days'"),
    across_clock_change("2024-03-05 01:30-05"), across_clock_change("2024-10-29 00:30-04"),
]
EXTREMES = {
    "integer": ["-2147483648", "-2147483647", "2147483646", "2147483647"],
    "bigint": ["-9223372036854775808", "-9223372036854775807", "9223372036854775806", "9223372036854775807"],
    "float8": ["-Infinity", "-1.7e308", "-0", "1e17", "1.7e308", "Infinity", "NaN"],
    "date": ["-infinity", "4714-11-25 BC", "294276-12-31", "5874897-12-31", "infinity"],
    "timestamptz": ["-infinity", "4714-11-25 00:00+00 BC", "294276-12-31 00:00+00", "infinity"],
}
# For a range of times, a value of another type in the same B-tree family.
OTHER_TIME_TYPES = {"integer": "bigint", "bigint": "numeric", "float8": "real", "date": "timestamptz",
                    "timestamptz": "date"}

COLUMNS = ["id", "part", "sub", "kind", "ts", "x", "y"]
BTREES = ["part, ts", "part, ts", "kind, part, ts", "kind, part, ts", "kind, ts", "part", "ts",
          "part, ts, id", "kind, part, ts, id", "part, sub, ts", "kind, part, sub, ts", "sub, part, ts",
          "part, kind, ts"]
PREDICATES = ["kind = 'd'", "kind IN ('a', 'b', 'd')", "kind <> 'z'", "part IS NOT NULL", "ts IS NOT NULL",
              "x > 1"]
ACER_INDEXES = ["(kind, ts)", "(kind, ts, part)", *["(kind, ts, part, sub, x, y, id)"] * 3,
                "(ts, kind, part, x) WITH (event_type = off)", "(kind, ts, part, id) WITH (buffer_size = 8)",
                "(kind, ts, part, x, y) WHERE kind <> 'z'"]


class Schema:
    def __init__(self, rng):
        self.rng = rng
        self.size = rng.choice([25, 60, 150, 150, 400, 400, 1500])
        self.clock = rng.choice(CLOCKS)
        self.key_types = {"part": rng.choice(KEY_TYPES), "sub": rng.choice(KEY_TYPES)}
        self.keys = rng.choice([3, 4, 8] if self.size < 400 else [4, 8, 30])
        self.ticks = max(8, int(self.size / rng.choice([1, 3, 3, self.keys, 3 * self.keys])))
        self.null_percent = {name: rng.choice([0, 0, 4, 15]) for name in COLUMNS[1:]}
        self.extremes = EXTREMES[self.clock.type] if rng.random() < 0.25 else []
        # Of a hundred rows, by kind: d is rare, and no condition asks for z by name.
        self.kinds = rng.choice([(35, 30, 20, 15, 0), (40, 30, 24, 6, 0), (20, 15, 10, 4, 51)])
        self.partitioning = rng.choice([None] * 5 + ["ts", "ts", "part", "id"])
        self.statements = [*self.log("t", 0, self.size, self.partitioning),
                           *self.log("u", self.size, self.size + self.size // 3, None),
                           *self.small_tables(), *self.guards(),
                           f"GRANT USAGE ON SCHEMA acer_plans TO {READER}",
                           f"GRANT SELECT ON ALL TABLES IN SCHEMA acer_plans TO {READER}"]

    def key(self, name, number, spelling=0):
        key_type = self.key_types[name]
        return f"({key_type.from_number.format(f'({number})', f'({spelling})')})::{key_type.type}"

    def time(self, tick):
        return f"({self.clock.from_ticks.format(tick)})::{self.clock.type}"

    def some_key(self, name):
        """Now and then one that no row has."""
        return self.key(name, self.rng.randint(0, self.keys if name == "part" else 2), self.rng.randrange(2))

    def some_time(self):
        if self.rng.random() < (0.3 if self.extremes else 0.04):
            return f"'{self.rng.choice(EXTREMES[self.clock.type])}'::{self.clock.type}"
        return self.time(self.rng.randint(0, self.ticks))

    def log(self, table, start, end, partitioning):
        rng = self.rng
        middle = rng.randint(start, end)
        changes = [self.insert(table, middle, end), *(self.change(table) for _ in range(rng.randint(0, 3)))]
        for index in self.indexes(table):
            changes.insert(rng.choice([0, rng.randint(0, len(changes))]), index)
        # No index has the note, so this is a HOT update: the indexes keep ctids that the rows no longer have.
        if rng.random() < 0.75:
            changes.append(f"UPDATE {table} SET note = note + 1 WHERE id % {rng.choice([2, 3, 5])} = 0")
        changes.append(rng.choice([f"VACUUM ANALYZE {table}"] * 5 + [f"VACUUM {table}", f"ANALYZE {table}"]))
        if rng.random() < 0.15:
            changes.append(self.change(table))
        return [*self.definition(table, partitioning), self.insert(table, start, middle), *changes]

    def definition(self, table, partitioning):
        rng = self.rng
        types = {"id": "integer", "part": self.key_types["part"].type, "sub": self.key_types["sub"].type,
                 "kind": "text", "ts": self.clock.type, "x": "integer", "y": "integer"}
        columns = ", ".join(
            f"{name} {types[name]}{' NOT NULL' * (not self.null_percent.get(name) and rng.random() < 0.6)}"
            for name in COLUMNS)
        create = f"CREATE TABLE {table} ({columns}, note integer DEFAULT 0)"
        storage = f"WITH (fillfactor = {rng.choice([10, 50, 50, 100])}, autovacuum_enabled = off)"
        if not partitioning:
            return [f"{create} {storage}"]
        if partitioning == "ts":
            cuts = ["MINVALUE", *map(self.time, sorted(rng.sample(range(self.ticks), 2))), "MAXVALUE"]
            bounds = [f"FOR VALUES FROM ({low}) TO ({high})" for low, high in zip(cuts, cuts[1:])]
            bounds += ["DEFAULT"] * bool(self.null_percent["ts"])
        else:
            bounds = [f"FOR VALUES WITH (MODULUS 3, REMAINDER {i})" for i in range(3)]
        rng.shuffle(bounds)
        return [f"{create} PARTITION BY {'RANGE' if partitioning == 'ts' else 'HASH'} ({partitioning})",
                *(f"CREATE TABLE {table}{i} PARTITION OF {table} {bound} {storage}"
                  for i, bound in enumerate(bounds))]

    def insert(self, table, start, end):
        rng = self.rng

        def below(limit):
            return f"(hashint4extended(i, {rng.randrange(10**6)}) & 1073741823)::integer % {limit}"

        time = self.time("tick")
        if self.extremes:
            values = f"'{{{','.join(self.extremes)}}}'::{self.clock.type}[]"
            time = f"coalesce(({values})[1 + {below(6 * len(self.extremes))}], {time})"
        starts = [sum(self.kinds[:i]) for i in range(5)]
        values = {"part": self.key("part", "number", below(2)), "sub": self.key("sub", below(2), below(2)),
                  "kind": f"substr('abcdz', width_bucket({below(100)}, ARRAY{starts}), 1)", "ts": time,
                  "x": below(6), "y": below(3)}
        columns = ",\n    ".join(
            f"CASE WHEN {below(100)} >= {self.null_percent[name]} THEN {value} END"
            if self.null_percent[name] else value for name, value in values.items())
        tick = rng.choice([below(self.ticks), f"i % {self.size} * {self.ticks} / {self.size} + {below(2)}"])
        return (f"INSERT INTO {table} SELECT i,\n    {columns}\n"
                f"FROM generate_series({start}, {end - 1}) AS i,\n"
                f"    LATERAL (SELECT {below(self.keys)}, {tick}) AS drawn (number, tick)")

    def change(self, table):
        rng = self.rng
        some = f"WHERE id % {rng.choice([3, 5, 11])} = {rng.randrange(3)}"
        return rng.choice([f"DELETE FROM {table} {some}", f"UPDATE {table} SET note = note + 1 {some}",
                           f"UPDATE {table} SET kind = '{rng.choice('abc')}' {some}", f"VACUUM {table}"])

    def indexes(self, table):
        rng = self.rng
        shapes = rng.sample(BTREES, rng.choice([0, 1, 2, 3, 4]))
        if rng.random() < 0.6:
            shapes += ["part, ts", "kind, part, ts", "kind, ts"]
        definitions = [self.btree(shape.split(", ")) for shape in dict.fromkeys(shapes)]
        if rng.random() < 0.5:
            definitions.append(f"USING acer {rng.choice(ACER_INDEXES)}")
        # Now and then only one partition has an index.
        targets = [table] * 9 + ["t0" if table == "t" and self.partitioning else table]
        return [f"CREATE INDEX ON {rng.choice(targets)} {definition}" for definition in definitions]

    def btree(self, keys):
        rng = self.rng
        directions = [""] * 16 + [" DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"]
        others = [name for name in COLUMNS if name not in keys]
        included = rng.choice([[], others, others, rng.sample(others, 2)])
        return (f"({', '.join(key + rng.choice(directions) for key in keys)})"
                + f" INCLUDE ({', '.join(included)})" * bool(included)
                + f" WHERE {rng.choice(PREDICATES)}" * (rng.random() < 0.12))

    def small_tables(self):
        rng = self.rng
        key_type = self.key_types["part"].type
        # One label has no rows, and two keys no label: the hidden one would show through an outer join.
        labels = (f"SELECT n, {self.key('part', 'n')}, n % 3 FROM generate_series(1, {self.keys}) AS n "
                  f"WHERE n <> {HIDDEN_KEY}")
        rows = ", ".join(
            f"({n}, {'NULL' if rng.random() < 0.1 else self.some_key('part')}, {self.some_time()})"
            for n in range(rng.randint(1, 4)))
        return [f"CREATE TABLE labels (n integer, part {key_type} PRIMARY KEY, label integer)",
                f"INSERT INTO labels {labels}",
                f"CREATE TABLE wanted (n integer, part {key_type}, since {self.clock.type})",
                f"INSERT INTO wanted VALUES {rows}", "ANALYZE labels, wanted",
                "CREATE VIEW shown AS SELECT * FROM t WHERE y IS DISTINCT FROM 2"]

    def guards(self):
        hidden = {"id": "{} % 7 = 3", "part": f"{{}} = {self.key('part', HIDDEN_KEY)}",
                  "ts": f"{{}} = {self.time(HIDDEN_TICK)}"}
        is_hidden = " OR ".join(test.format(name) for name, test in hidden.items())

        def visible():
            return self.rng.choice([f"({is_hidden}) IS NOT TRUE", f"({is_hidden}) IS NOT TRUE",
                                    "id NOT IN (SELECT id FROM secrets)",
                                    "NOT EXISTS (SELECT FROM secrets WHERE secrets.id = t.id)"])

        # The message gets out even if the error is caught.
        functions = [
            f"CREATE FUNCTION sees_{name}(anyelement) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.001\n"
            f"AS $$BEGIN IF {test.format('$1')} THEN RAISE INFO '{LEAK}'; RAISE '{LEAK}'; END IF; "
            f"RETURN true; END$$" for name, test in hidden.items()]
        return [*functions, f"CREATE TABLE secrets AS SELECT id FROM t WHERE {is_hidden}", "ANALYZE secrets",
                f"CREATE VIEW guarded WITH (security_barrier) AS SELECT * FROM t WHERE {visible()}",
                "ALTER TABLE t ENABLE ROW LEVEL SECURITY", f"CREATE POLICY visible ON t USING ({visible()})"]
