"""Random statements that mostly keep the values of the column `part` apart, so that one of those can be hard
while another is easy. Some only look as if they did."""
from random import Random

from model import Statement

# Each gives (part, y), from {a} alone.
UNARY = [
    "SELECT part, sum(y) FROM {a} a GROUP BY part",
    "SELECT part, sum(y * y + 1) % 4 FROM {a} a GROUP BY part HAVING count(*) < 4",
    "SELECT part + 1, count(*) FROM {a} a GROUP BY part",
    "SELECT part, sum(y) FROM {a} a GROUP BY ROLLUP (part)",
    "SELECT y, sum(part) FROM {a} a GROUP BY y",
    "SELECT max(part), sum(y) FROM {a} a",
    "SELECT part, rank() OVER (PARTITION BY part ORDER BY y) FROM {a} a",
    "SELECT part, rank() OVER (ORDER BY y) FROM {a} a",
    "SELECT DISTINCT ON (part) part, y FROM {a} a ORDER BY part, y",
    "SELECT part, y FROM {a} a ORDER BY y, part LIMIT 2",
    "SELECT part, y FROM {a} a WHERE part <> 0 OR y > 1",
    "SELECT y, part FROM {a} a WHERE part = 1",
    "SELECT part, n FROM {a} a MATCH_RECOGNIZE (PARTITION BY part ORDER BY y MEASURES count(*) AS n "
    "PATTERN (A B+) DEFINE B AS true)",
    "SELECT part, n FROM {a} a MATCH_RECOGNIZE (ORDER BY y, part MEASURES A.part AS part, count(*) AS n "
    "SKIP TILL ANY MATCH PATTERN (A B+) DEFINE B AS B.part = A.part)",
    "SELECT part::bigint / 2, cardinality(array_agg(y)) FROM {a} a GROUP BY part",
    "SELECT part % 2, cardinality(array_agg(y)) FROM {a} a GROUP BY part % 2",
    "SELECT 2 / part, cardinality(array_agg(y)) FROM {a} a WHERE part > 0 GROUP BY 1",
    "SELECT min(part), sum(y) FROM {a} a GROUP BY part",
    "SELECT max(part) FILTER (WHERE y > 0), min(y) FROM {a} a GROUP BY part",
    "SELECT part, y FROM {a} a GROUP BY CUBE (part, y) HAVING count(*) = {n}",
    "SELECT coalesce(part, 1), count(*) FROM {a} a GROUP BY GROUPING SETS ((part), (y))",
    "SELECT part + 1, count(*) FROM {a} a GROUP BY GROUPING SETS ((part), (part + 1))",
    "SELECT part, 2 FROM {a} a WHERE part = {part} ORDER BY y LIMIT 1",
    "SELECT part, rank() OVER (ORDER BY y) FROM {a} a WHERE part = {part}",
]
# The same from {a} and a certain table, in which a part has no owner, one or several.
LOOKUPS = [
    "SELECT owner, y FROM {a} a {join} {owners} USING (part)",
    "SELECT part, owner FROM {a} a FULL JOIN {owners} USING (part) WHERE y IS DISTINCT FROM {n}",
    "SELECT owner, sum(y) FROM {a} a {join} {owners} USING (part) GROUP BY owner",
    "SELECT min(owner), max(owner) + sum(y) FROM {a} a {join} {owners} USING (part) GROUP BY a.part",
    "SELECT owner, count(*) FROM {owners} {join} {a} a ON a.part = o.part AND y <> owner GROUP BY 1",
    "SELECT owner, rank() OVER (PARTITION BY owner ORDER BY y) FROM {a} a, {owners} WHERE a.part = o.part",
    "SELECT next.owner, y FROM {a} a {join} ({owners} {join} (SELECT * FROM {owners}) AS next "
    "ON next.part = o.owner) ON o.part = a.part",
    "SELECT owner, 0 FROM {owners} "
    "WHERE {negation} EXISTS (SELECT FROM {a} a WHERE part = o.part AND y = {n})",
    "SELECT owner, y FROM {a} a {join} {owners} ON a.part BETWEEN o.part AND o.part + {part}",
    "SELECT owner, count(*) FROM {a} a {join} {owners} ON coalesce(o.part, 0) = a.part GROUP BY owner",
    "SELECT owner, y FROM {a} a LEFT JOIN LATERAL (SELECT owner FROM {owners} WHERE o.part >= a.part "
    "ORDER BY owner LIMIT 1) AS least ON owner <> {part}",
    "WITH w AS (SELECT * FROM {owners}) SELECT owner, y FROM {a} a {join} w USING (part)",
    "SELECT (SELECT max(owner) FROM {owners} WHERE o.part = a.part), y FROM {a} a",
    "SELECT 0, y FROM {a} a WHERE part {negation} IN (SELECT part FROM {owners} WHERE owner = {part})",
]
# The same from {a} and {b}.
BINARY = [
    "SELECT a.part, b.y FROM {a} a {join} {b} b ON {tie}",
    "SELECT b.part, a.y FROM {a} a {join} {b} b ON {tie} AND b.y = {n}",
    "SELECT a.part, 0 FROM {a} a LEFT JOIN {b} b ON {tie} AND b.y = {n} WHERE b.y IS NULL",
    "SELECT a.part, b.y FROM {a} a FULL JOIN {b} b ON a.part = b.part",
    "SELECT part, a.y + b.y FROM {a} a FULL JOIN {b} b USING (part)",
    "SELECT part, y FROM {a} a WHERE {negation} EXISTS (SELECT FROM {b} b WHERE {tie} AND b.y = {n})",
    "SELECT part, y FROM {a} a WHERE part {negation} IN (SELECT part FROM {b} b WHERE y = {n})",
    "SELECT part, (SELECT sum(b.y) FROM {b} b WHERE {tie}) FROM {a} a",
    "SELECT part, y FROM {a} a {operation} SELECT part, y FROM {b} b",
    "SELECT part, 0 FROM {a} a {operation} SELECT part, 0 FROM {b} b WHERE y = {n}",
]
CONDITIONS = ["{negation} EXISTS (SELECT FROM {a} a WHERE part = {part} AND y = {n})",
              "(SELECT sum(y) FROM {a} a WHERE part <> {part}) % 3 = 1",
              "{part} {negation} IN (SELECT part FROM {a} a WHERE y > {n})",
              "EXISTS (SELECT FROM {a} a {join} {owners} USING (part) WHERE owner = {part} AND y = {n})"]
TIES = ["b.part = a.part"] * 3 + ["b.part IS NOT DISTINCT FROM a.part", "b.part = a.part - 1",
                                  "b.part <> a.part", "b.y = a.part"]


class KeyedMaker:
    def __init__(self, rng: Random, names: list[str], x_type: str) -> None:
        self.rng, self.names, self.x_type = rng, names, x_type

    def owners(self) -> str:
        values = ["0", "0", "1", "1", "2", "2", "NULL"]
        part_type = self.rng.choice(["int", "int", "bigint"])
        rows = [f"({self.rng.choice(values)}::{part_type}, {self.rng.choice(values)}::int)" for _ in range(3)]
        return f"(VALUES {', '.join(rows)}) AS o (part, owner)"

    def fill(self, templates: list[str], a: str, b: str = "") -> str:
        choice = self.rng.choice
        return choice(templates).format(
            a=a, b=b, tie=choice(TIES), join=choice(["JOIN", "LEFT JOIN", "RIGHT JOIN"]), n=choice(range(4)),
            part=choice(range(2)), negation=choice(["", "NOT"]),
            operation=choice(["UNION", "EXCEPT", "INTERSECT"]), owners=self.owners())

    def rows(self, templates: list[str], a: str, b: str = "") -> str:
        return f"(SELECT part::int, y::int FROM ({self.fill(templates, a, b)}) AS s (part, y))"

    def source(self) -> str:
        sources = [self.rows(UNARY, name) if self.rng.random() < 0.6 else name for name in self.names]
        if len(sources) == 1 and self.rng.random() < 0.3:
            sources.insert(0, self.names[0])
        while len(sources) > 1:
            sources.append(self.rows(BINARY, sources.pop(0), sources.pop(0)))
        return self.rows(LOOKUPS, sources[0]) if self.rng.random() < 0.4 else sources[0]

    def rule(self, kept: list[str], is_pattern: bool) -> Statement:
        chance = self.rng.choice(["", "", ", 0.5 AS probability"])
        return Statement(f"SELECT 1 AS id, part, 'a'::text AS kind, 1 AS ts, 1::{self.x_type} AS x, "
                         f"y{chance} FROM {self.source()} AS s", set(self.names), [], False)

    def condition(self) -> Statement:
        return Statement(self.fill(CONDITIONS, self.source()), set(self.names), [], False)
