"""The fuzzer's tables and patterns, over shards."""
import random
from collections import Counter

from cluster import PUSHED
from psql import SqlError
from query import SortKey
from random_queries import FAMILIES, QueryMaker
from random_tables import INDEXES, Table

QUERIES_A_TABLE = 25
LAYOUTS = [
    ("LIST (part)", ["FOR VALUES IN (1)", "DEFAULT"]),
    ("LIST (part)", ["FOR VALUES IN (0)", "FOR VALUES IN (1)", "FOR VALUES IN (NULL)"]),
    ("HASH (part, y)", [f"FOR VALUES WITH (MODULUS 3, REMAINDER {number})" for number in range(3)]),
    ("HASH (id)", [f"FOR VALUES WITH (MODULUS 2, REMAINDER {number})" for number in range(2)]),
    ("LIST (kind)", ["FOR VALUES IN ('a', 'c')", "DEFAULT"]),
]


def load(cluster, rng):
    table = Table(rng, rng.choice([12, 40, 150]))
    cluster.clear()
    for statement in table.statements:
        (cluster.everywhere if statement.startswith("CREATE TYPE") else cluster.run)(statement)
    columns = (f"id integer, part integer, kind {table.kind_type}, ts {table.clock.type}, x {table.x_type}, "
               "y integer")
    key, bounds = rng.choice(LAYOUTS)
    cluster.run(f"CREATE TABLE sharded ({columns}) PARTITION BY {key}")
    cluster.add_partitions("sharded", bounds, columns, index=rng.choice(INDEXES))
    cluster.run("INSERT INTO sharded SELECT * FROM t ORDER BY tableoid, ctid")
    return table


def over_shards(query):
    return f"{query} LIMIT 3000".replace("FROM t ", "FROM sharded ", 1)


def check(cluster, seeds):
    counts = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        table = load(cluster, rng)
        for _ in range(QUERIES_A_TABLE):
            query = FAMILIES[rng.choice(list(FAMILIES))](QueryMaker(rng, table))
            if rng.random() < 0.5:
                query.partition_by = query.partition_by or ["part", "y"]
            is_pushed = cluster.shown("Matched", over_shards(query)) == [PUSHED]
            if not is_pushed or rng.random() < 0.2:
                query.order_by += [SortKey("id")]  # ties across shards have no one order
            try:
                cluster.run("SET statement_timeout = '1s'")
                expected = cluster.call("query_json", f"{query} LIMIT 3000")
            except SqlError:
                continue
            finally:
                cluster.run("SET statement_timeout = '60s'")
            if len(expected) < 3000:
                found = cluster.call("query_json", over_shards(query))
                assert found == expected, f"seed {seed}: {query}\ngave {found}\nand not {expected}"
                counts["pushed down" if is_pushed else "fetched"] += bool(expected)
    print(f"Random patterns with rows: {dict(counts)}")
    assert len(seeds) < 20 or min(counts["pushed down"], counts["fetched"]) > len(seeds)
