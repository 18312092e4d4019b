"""Random sources for a pattern, over the tables of a Schema. Each has the columns of the logs."""
from typing import NamedTuple

from schemas import COLUMNS


class Source(NamedTuple):
    sql: str
    orders_ties: bool = True  # whether rows that tie come in one order under every plan
    hides_rows: bool = False
    as_reader: bool = False  # only then does the policy apply
    arrives_by_plan: bool = False  # so that it needs an ORDER BY


def columns(table, **replaced):
    return ", ".join(f"{replaced[name]} AS {name}" if name in replaced else f"{table}.{name}"
                     for name in COLUMNS)


def row_filter(rng, schema):
    return rng.choice([
        "x > 0", "y = 1", "kind <> 'b'", "kind IN ('a', 'b', 'd')", "part IS NOT NULL", "id % 4 <> 0",
        f"part = {schema.some_key('part')}", f"sub = {schema.some_key('sub')}",
        f"part IN ({schema.some_key('part')}, {schema.some_key('part')})",
        f"ts >= {schema.some_time()}", f"ts < {schema.some_time()}"])


def table(rng, schema):
    return Source("t")


def subquery(rng, schema):
    listed = rng.choice([*["*"] * 4, columns("t", kind="nullif(kind, 'c')"), columns("t", x="y", y="x")])
    return Source(f"(SELECT {listed} FROM t WHERE {row_filter(rng, schema)}) AS s")


def view(rng, schema):
    return Source("shown")


def barrier(rng, schema):
    filtered = f"(SELECT * FROM guarded WHERE {row_filter(rng, schema)}) AS s"
    return Source(rng.choice(["guarded", "guarded", filtered]), orders_ties=False, hides_rows=True)


def row_security(rng, schema):
    return rng.choice([table, table, subquery, join])(rng, schema)._replace(hides_rows=True, as_reader=True)


def plain_union(rng, schema):
    first, second = rng.sample(["t", "u"], 2)
    return Source(f"(SELECT * FROM {first} UNION ALL SELECT * FROM {second}) AS s", arrives_by_plan=True)


def union(rng, schema):
    def branch(name):
        constants = rng.choice([{}, {}, {"kind": f"'{rng.choice('abd')}'::text"}, {"x": "NULL::integer"},
                                {"part": schema.some_key("part")}, {"sub": schema.some_key("sub")}])
        where = f" WHERE {row_filter(rng, schema)}" * (rng.random() < 0.4)
        return f"SELECT {columns(name, **constants)} FROM {name}{where}"

    return Source(f"({branch('t')} UNION ALL {branch('u')}) AS s", orders_ties=False)


def join(rng, schema):
    on = "ON l.part = t.part"
    labelled = columns("t", y="l.label")
    select = rng.choice([
        f"{columns('t')} FROM t JOIN labels l {on} WHERE l.label = {rng.randrange(3)}",
        f"{labelled} FROM t JOIN labels l {on}",
        f"{columns('t', part='l.part')} FROM t JOIN labels l {on} WHERE l.label > 0",
        f"{labelled} FROM t LEFT JOIN labels l {on}",
        f"{columns('t', part='l.part')} FROM t LEFT JOIN labels l {on} AND l.label > 0",
        # The log on the nullable side.
        f"{columns('t', id='coalesce(t.id, -l.n)', part='l.part')} FROM labels l LEFT JOIN t {on}",
        # A row may come several times, but its copies are alike, so their order cannot matter.
        f"{columns('t')} FROM t JOIN wanted l {on}",
        f"{columns('t')} FROM t WHERE part IN (SELECT part FROM labels WHERE label < 2)",
    ])
    return Source(f"(SELECT {select}) AS s", orders_ties=False)


SOURCES = {make.__name__: make
           for make in (table, subquery, view, barrier, row_security, plain_union, union, join)}
USUAL_SOURCES = [*SOURCES, "table", "table", "row_security"]
