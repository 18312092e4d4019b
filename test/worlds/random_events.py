"""Random explicit events: uncertain tables and views, and the certain table c."""
from random import Random

from model import COLUMNS, ExplicitRow, Row, Table, column_list

PERCENTS = [0, 100, 100, 1, 99, *range(10, 100, 10), *range(15, 90, 10)]
SIZES = [(9,), (8,), (7,), (6,), (6, 2), (5, 3), (5, 3), (4, 4), (4, 3), (3, 3, 2), (5, 0), (3, 2)]
INDEXES = ["(kind, ts)", "(x)", "(ts DESC, y)", "USING acer (kind, ts, x, y)", "USING acer (kind, ts)",
           "USING acer (kind, ts, x, y, part, id, eid, probability)"]


def constant(value: int | float | str | None) -> str:
    return "NULL" if value is None else repr(value)


class EventMaker:
    def __init__(self, rng: Random, is_keyed: bool) -> None:
        self.rng = rng
        self.parts = [3] if is_keyed else [1, 2]
        self.x_type = rng.choice(["integer", "integer", "bigint", "numeric", "float8"])
        self.null_share = rng.choice([0, 0, 0.08, 0.2])

    def tables(self) -> list[Table]:
        rng = self.rng
        kinds = [self.plain_table] * 6 + [self.declared_view, self.partitioned_table]
        uncertain = [rng.choice(kinds)(name, size) for name, size in zip("abe", rng.choice(SIZES))]
        return [*uncertain, self.certain()]

    def values(self, size: int) -> list[Row]:
        rng = self.rng
        rows_a_tick, parts = rng.choice([0.5, 1, 1, 2]), rng.choice(self.parts)
        rows: list[Row] = []
        for i in range(size):
            row = (rng.randrange(parts), rng.choice("aaabbbc"), int(i / rows_a_tick), rng.randrange(5),
                   rng.randrange(3))
            fresh = (i, *(None if rng.random() < self.null_share else value for value in row))
            rows.append(rng.choice(rows) if rows and rng.random() < 0.08 else fresh)
        if rng.random() < 0.3:
            rng.shuffle(rows)
        return rows

    def rows(self, size: int) -> list[ExplicitRow]:
        rng = self.rng
        events = [None] if rng.random() < 0.5 else [None, 1, 1, 1, 2, 2, 3]
        ids = [rng.choice(events) for _ in range(size)]
        shares = {event: self.shares(ids.count(event)) for event in (1, 2, 3)}
        return [ExplicitRow(values, event, shares[event].pop() if event else rng.choice(PERCENTS))
                for values, event in zip(self.values(size), ids)]

    def shares(self, count: int) -> list[int]:
        """Percentages for the alternatives of one event, which often leave nothing over."""
        cuts = sorted(self.rng.randrange(0, 100, 5) for _ in range(count))
        if cuts and self.rng.random() < 0.45:
            cuts[-1] = 100
        return [high - low for low, high in zip([0, *cuts], cuts)]

    def insert(self, name: str, rows: list[Row]) -> list[str]:
        texts = [f"({', '.join(map(constant, row))})" for row in rows]
        return [f"INSERT INTO {name} VALUES\n    " + ",\n    ".join(texts)] if rows else []

    def plain_table(self, name: str, size: int, partitions: int = 0) -> Table:
        rng = self.rng
        rows = self.rows(size)
        statements = [f"CREATE TABLE {name} ({column_list(self.x_type)}, eid integer, "
                      f"probability {rng.choice(['float8', 'float8', 'numeric'])})"
                      + " PARTITION BY HASH (id)" * bool(partitions)]
        statements += [f"CREATE TABLE {name}_{i} PARTITION OF {name} "
                       f"FOR VALUES WITH (MODULUS {partitions}, REMAINDER {i})" for i in range(partitions)]
        statements += self.insert(name, [(*row.values, row.event, row.percent / 100) for row in rows])
        statements += [f"CREATE INDEX ON {name} {index}" for index in rng.sample(INDEXES, rng.randint(0, 2))]
        statements += rng.choice([[], [f"VACUUM ANALYZE {name}"]])
        ids = ", id_column => 'eid'" if any(row.event for row in rows) or rng.random() < 0.2 else ""
        statements.append(f"SELECT acer.declare_uncertain('{name}'{ids})")
        return Table(name, rows, statements, keeps_order=not partitions, shows_probability=True)

    def partitioned_table(self, name: str, size: int) -> Table:
        return self.plain_table(name, size, partitions=2)

    def declared_view(self, name: str, size: int) -> Table:
        rows = self.rows(size)
        hidden = (*self.values(1)[0], 1, 500)
        return Table(name, rows, [
            f"CREATE TABLE {name}_raw ({column_list(self.x_type)}, eid integer, percent integer)",
            *self.insert(f"{name}_raw", [(*row.values, row.event, row.percent) for row in rows] + [hidden]),
            f"CREATE VIEW {name} AS SELECT percent / 100.0 AS chance, 'no. ' || eid AS label, "
            f"{', '.join(COLUMNS)} FROM {name}_raw WHERE percent <= 100",
            f"SELECT acer.declare_uncertain('{name}', 'chance', 'label')"])

    def certain(self) -> Table:
        rows = self.values(self.rng.randint(1, 3))
        statements = [f"CREATE TABLE c ({column_list(self.x_type)})", *self.insert("c", rows)]
        return Table("c", list(map(ExplicitRow, rows)), statements, keeps_order=True)
