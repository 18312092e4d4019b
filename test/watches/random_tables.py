"""Tables of events, and random changes to their rows and to their parts."""
import shlex
from itertools import count

from columns import TICKS
from psql import literal

# A row belongs to the session id % SESSIONS, and no other touches it, so that no session waits.
SESSIONS = 4
COLUMNS = "id, k, ts, x, eid, probability"


class Table:
    def __init__(self, random, key, clock, name, uncertain, extremes):
        self.random, self.key, self.clock, self.name = random, key, clock, name
        self.uncertain = uncertain
        self.layout = random.choice(["plain", "plain", "partitioned", "inherited"])
        self.parts = []  # partitions or children, attached or not
        self.detached = set()
        self._has_alternatives = uncertain and random.random() < 0.5
        self._extremes = extremes
        self._numbers = count()
        self._part_numbers = count()

    def definition(self, reverse=False):
        columns = ["id integer", f"k {self.key.type}", f"ts {self.clock.type}", "x integer", "eid integer",
                   "probability float8", "note integer"]
        return ", ".join(reversed(columns) if reverse else columns)

    def create(self):
        name = self.name
        yield (f"CREATE TABLE {name} (gone integer, {self.definition()})"
               + (" PARTITION BY RANGE (ts)" if self.layout == "partitioned" else ""))
        yield f"ALTER TABLE {name} DROP gone"
        if self.layout == "partitioned":
            yield f"CREATE TABLE {name}_rest PARTITION OF {name} DEFAULT PARTITION BY HASH (id)"
            # It stays, so that dropping any other is a correction, and does not move the horizon.
            yield (f"CREATE TABLE {name}_oldest PARTITION OF {name} FOR VALUES "
                   f"FROM ({literal(self.clock.instant(-20))}) TO ({literal(self.clock.instant(-10))})")
            for n in range(2):
                yield (f"CREATE TABLE {name}_rest_{n} PARTITION OF {name}_rest "
                       f"FOR VALUES WITH (MODULUS 2, REMAINDER {n})")
        if self.layout != "plain":
            yield from self.add_part()
        if index := self.random.choice([None, "(ts)", "(k, ts)", "USING acer (x, ts)"]):
            yield f"CREATE INDEX ON {name} {'(ts)' if self.clock.type == 'numeric' else index}"
        yield self.load()
        if self.uncertain:
            id_column = "'eid'" if self._has_alternatives else "NULL"
            yield f"SELECT acer.declare_uncertain('{name}', id_column => {id_column})"

    def time(self, ticks=range(TICKS)):
        return self.clock.instant(self.random.choice(ticks))

    def any_time(self):
        luck = self.random.random()
        if luck < 0.04:
            return None
        return self.random.choice(self.clock.extremes) if self._extremes and luck < 0.12 else self.time()

    def any_key(self):
        return None if self.random.random() < 0.1 else self.random.choice(self.key.values)

    def row(self, session, ts):
        """Three rows in turn may share an eid, whatever their keys and times."""
        number = next(self._numbers)
        eid = number // 3 if self.random.random() < (0.4 if self._has_alternatives else 0.9) else None
        is_alternative = self._has_alternatives and eid is not None
        return (number * SESSIONS + session, self.any_key(), ts, self.random.randrange(4), eid,
                self.random.choice([0.1, 0.25, 0.33] if is_alternative else [0, 0.3, 0.5, 0.8, 0.9, 1, 1]))

    def rows(self, session):
        return [self.row(session, self.any_time()) for _ in range(self.random.choice([1, 1, 2, 4]))]

    def load(self):
        size = self.random.choice([15, 25] if self.uncertain else [20, 40, 70])
        return insert(self.name, [self.row(n % SESSIONS, self.any_time()) for n in range(size)])

    def write(self, session):
        """One statement, on the table or directly on one of its parts."""
        random = self.random
        target = random.choice([self.name] * 3 + self.parts)
        into = target if self.layout == "inherited" else self.name
        mine = f"id % {SESSIONS} = {session}"
        some = (f"id IN (SELECT id FROM {target} WHERE {mine} "
                f"ORDER BY hashint4(id + {random.randrange(1000)}) LIMIT {random.choice([1, 1, 3])})")
        match random.choice(["insert"] * 3 + ["update", "delete"] * 2 + ["copy", "move", "merge"]):
            case "insert":
                return insert(into, self.rows(session))
            case "copy":
                lines = ["\t".join("\\N" if value is None else str(value) for value in row)
                         for row in self.rows(session)]
                program = shlex.join(["printf", "%s\\n", *lines])
                return f"COPY {into} ({COLUMNS}) FROM PROGRAM {literal(program)}"
            case "update":
                # A change to the note moves the row behind those that it ties with.
                change = random.choice([f"k = {constant(self.any_key())}", "x = (x + 1) % 4", "note = 1",
                                        "probability = probability / 2", "eid = NULL"])
                return f"UPDATE {target} SET {change} WHERE {some}"
            case "move":
                return f"UPDATE {self.name} SET ts = {constant(self.any_time())} WHERE {some}"
            case "delete":
                return f"DELETE FROM {target} WHERE {some}"
        return (f"MERGE INTO {self.name} USING (SELECT min(id) AS oldest FROM {self.name} WHERE {mine}) s "
                "ON id = oldest WHEN MATCHED AND x = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET x = x - 1")

    def ticks_of(self, part):
        first = int(part.rsplit("_", 1)[1]) * 10
        return range(first, first + 10)

    def attach(self, part):
        if self.layout == "inherited":
            return [f"ALTER TABLE {part} INHERIT {self.name}"]
        ticks = self.ticks_of(part)
        low, high = (literal(self.clock.instant(tick)) for tick in (ticks.start, ticks.stop))
        return [f"DELETE FROM {self.name}_rest WHERE ts >= {low} AND ts < {high}",
                f"ALTER TABLE {self.name} ATTACH PARTITION {part} FOR VALUES FROM ({low}) TO ({high})"]

    def add_part(self):
        """It has rows already, and its columns are in another order."""
        part = f"{self.name}_{next(self._part_numbers)}"
        self.parts.append(part)
        rows = [self.row(n, self.time(self.ticks_of(part))) for n in range(SESSIONS)]
        return [f"CREATE TABLE {part} ({self.definition(reverse=True)})", insert(part, rows),
                *self.attach(part)]

    def alter(self):
        """Statements that need the table to themselves."""
        random, name = self.random, self.name
        if self.layout == "plain" or random.random() < 0.25:
            return random.choice([
                [f"TRUNCATE {name}", self.load()], [f"VACUUM FULL {name}"], [f"VACUUM ANALYZE {name}"],
                [f"CREATE INDEX backwards ON {name} (id DESC)", f"CLUSTER {name} USING backwards",
                 "DROP INDEX backwards"]])
        if not self.parts or random.random() < 0.3:
            return self.add_part()
        part = random.choice(self.parts)
        if part in self.detached:
            self.detached.remove(part)
            return self.attach(part)
        match random.choice(["truncate", "drop", "detach", "detach", "detach and attach"]):
            case "truncate":
                return [f"TRUNCATE {part}"]
            case "drop":
                self.parts.remove(part)
                return [f"DROP TABLE {part}"]
            case "detach":
                self.detached.add(part)
                return [self.detach(part)]
        return [self.detach(part), f"UPDATE {part} SET x = 3 - x", *self.attach(part)]

    def detach(self, part):
        if self.layout == "inherited":
            return f"ALTER TABLE {part} NO INHERIT {self.name}"
        return f"ALTER TABLE {self.name} DETACH PARTITION {part}"


def constant(value):
    return "NULL" if value is None else literal(value) if isinstance(value, str) else str(value)


def insert(table, rows):
    values = ", ".join(f"({', '.join(map(constant, row))})" for row in rows)
    return f"INSERT INTO {table} ({COLUMNS}) VALUES {values}"
