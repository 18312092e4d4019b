"""The fuzzer's tables and patterns, over Citus."""
import random
from collections import Counter

from coordinator import COORDINATOR, WORKERS, call
from psql import SqlError
from query import SortKey
from random_queries import FAMILIES, QueryMaker
from random_tables import INDEXES, Table

QUERIES_A_TABLE = 25
MOST_ROWS = 3000


def load(coordinator, rng):
    """Citus refuses a null in the distribution column, so such rows are left out of both tables."""
    table = Table(rng, rng.choice([12, 40, 150]))
    key = rng.choice(["part", "part", "y", "id"])
    coordinator.clear()
    for statement in table.statements:
        coordinator.run(statement)
    rows = f"SELECT * FROM t WHERE {key} IS NOT NULL ORDER BY tableoid, ctid"
    coordinator.run(f"CREATE TABLE single AS {rows}")
    coordinator.run("CREATE TABLE sharded (LIKE single)")
    if index := rng.choice(INDEXES):
        coordinator.run(f"CREATE INDEX ON sharded USING acer {index}")
    coordinator.run(f"SELECT create_distributed_table('sharded', '{key}')")
    coordinator.run("INSERT INTO sharded TABLE single")
    return table


def over(name, query):
    return f"{query} LIMIT {MOST_ROWS}".replace("FROM t ", f"FROM {name} ", 1)


def check(coordinator, seeds):
    counts = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        table = load(coordinator, rng)
        for _ in range(QUERIES_A_TABLE):
            query = FAMILIES[rng.choice(list(FAMILIES))](QueryMaker(rng, table))
            if rng.random() < 0.5:
                query.partition_by = query.partition_by or ["part", "y"]
            where = coordinator.where_matched(over("sharded", query))
            if where == COORDINATOR or rng.random() < 0.2:
                query.order_by += [SortKey("id")]  # ties across shards have no one order
            try:
                coordinator.run("SET statement_timeout = '1s'")
                expected = coordinator.run(call("query_json", over("single", query)))
            except SqlError:
                continue
            finally:
                coordinator.run("SET statement_timeout = '60s'")
            if len(expected) < MOST_ROWS:
                found = coordinator.run(call("query_json", over("sharded", query)))
                assert found == expected, f"seed {seed}: {query}\ngave {found}\nand not {expected}"
                counts[where] += bool(expected)
    print(f"Random patterns with rows: {dict(counts)}")
    assert len(seeds) < 20 or min(counts[WORKERS], counts[COORDINATOR]) > len(seeds)
