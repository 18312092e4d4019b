"""The fuzzer's tables and patterns, over random chunks."""
import random
from collections import Counter

from psql import SqlError
from query import SortKey
from random_queries import FAMILIES, QueryMaker
from random_tables import INDEXES, Table

QUERIES_A_TABLE = 25
MOST_ROWS = 3000
INPUTS = [""] * 6 + ["index", "columns", "candidates", "merge", "anchored", "probe"]


def load(database, rng):
    """Makes the hypertable `chunked`, with the rows of `t`. Returns None if TimescaleDB refuses the time."""
    table = Table(rng, rng.choice([12, 40, 150]))
    if table.clock.type in ("float8", "numeric"):
        return None
    database.run("DROP SCHEMA IF EXISTS random CASCADE", "CREATE SCHEMA random",
                 "SET search_path = random, public", *table.statements, "DELETE FROM t WHERE ts IS NULL",
                 "CREATE TABLE chunked (LIKE t)")
    ticks = max(2, int(table.size / table.rows_a_tick / rng.choice([2, 5])))
    database.run(f"SELECT create_hypertable('chunked', by_range('ts', {table.clock.within.format(ticks)}))")
    if rng.random() < 0.3:
        database.run("SELECT add_dimension('chunked', by_hash('part', 2))")
    if rng.random() < 0.8:
        database.run(f"CREATE INDEX ON chunked USING acer {rng.choice(INDEXES)}")
    late = f"hashint4(id) % {rng.choice([3, 20])} = 0"
    database.run("ALTER TABLE chunked SET (timescaledb.compress, "
                 f"timescaledb.compress_segmentby = '{rng.choice(['', 'kind', 'part', 'part, y'])}', "
                 f"timescaledb.compress_orderby = '{rng.choice(['ts', 'ts DESC', 'x, ts'])}')",
                 f"INSERT INTO chunked SELECT * FROM t WHERE NOT {late}")
    share = rng.choice([0, 0.5, 0.5, 1])
    for chunk in database.run("SELECT show_chunks('chunked')"):
        if rng.random() < share:
            database.run(f"SELECT compress_chunk('{chunk}')")
    database.run(f"INSERT INTO chunked SELECT * FROM t WHERE {late}", *rng.choice([[], ["ANALYZE chunked"]]))
    return table


def check(database, seeds):
    counts = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        while not (table := load(database, rng)):
            pass
        for _ in range(QUERIES_A_TABLE):
            query = FAMILIES[rng.choice(list(FAMILIES))](QueryMaker(rng, table))
            query.order_by += [SortKey("id")]  # compression reorders the rows that tie
            statement = f"{query} LIMIT {MOST_ROWS}"
            try:
                database.run("RESET acer.force_input", "SET statement_timeout = '1s'")
                expected = database.call("query_json", statement)
            except SqlError:
                continue
            finally:
                database.run("SET statement_timeout = '60s'")
            if len(expected) == MOST_ROWS:
                continue
            if forced := rng.choice(INPUTS):
                database.run(f"SET acer.force_input = {forced}")
            statement = statement.replace("FROM t ", "FROM chunked ", 1)
            found = database.call("query_json", statement)
            assert found == expected, f"seed {seed}, {forced}: {statement}\ngave {found}\nand not {expected}"
            plan = database.plan(statement)
            ways = ["indexes"] * ("Index: _hyper" in plan) + ["compressed chunks"] * ("ColumnarScan" in plan)
            counts[" and ".join(ways) or "neither"] += bool(expected)
    print(f"Random patterns with rows, by what they read: {dict(counts)}")
    assert len(seeds) < 10 or counts["indexes and compressed chunks"] > len(seeds)
