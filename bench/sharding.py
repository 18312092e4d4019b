"""A pattern over two shards on loopback: the rows that are fetched, and the time, by how much is sent."""
import re

from measure import Bench, through_acer
from psql import literal
from results import Row, Table
from shards import shards_of

FULL_ROWS = 4_000_000
QUICK_ROWS = 20_000
SHARDS = 2
SETTINGS = ["shared_buffers = 512MB", "work_mem = 256MB", "jit = off", "max_parallel_workers_per_gather = 0",
            "autovacuum = off"]
COLUMNS = "kind text, ts bigint, card integer, amount integer, shard integer"
INDEX = "USING acer (kind, ts, card, amount)"
QUERY = """SELECT count(*), sum(spent) FROM {} MATCH_RECOGNIZE (
    PARTITION BY card ORDER BY ts MEASURES B.amount AS spent SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 5000
    DEFINE A AS kind = 'k0' AND amount < 200, B AS kind = 'k1' AND amount > 800)"""
# Two ways to describe the same remote tables. Only the first tells that a card stays on one shard.
PARENTS = {"by_card": f"(card % {SHARDS})", "by_shard": "shard"}


def events(rows: int) -> str:
    """One for each tick, of 20 kinds and 1,000 cards."""
    return f"""
        SELECT 'k' || (hash & 65535) % 20 AS kind, ts, card, (hash >> 32 & 65535) % 1000 AS amount,
               card % {SHARDS} AS shard
        FROM generate_series(1::bigint, {rows}) AS ts, hashint8extended(ts, 0) AS hash,
             int4((hash >> 16 & 65535) % 1000) AS card"""


def load(table: str, source: str) -> list[str]:
    return [f"CREATE TABLE {table} ({COLUMNS})", f"INSERT INTO {table} {source}",
            f"CREATE INDEX ON {table} {INDEX}", f"VACUUM ANALYZE {table}"]


def rows_fetched(bench: Bench, statement: str, *settings: str) -> int:
    with bench.settings(*settings):
        plan = "\n".join(bench.database.run(f"SELECT acer.explain_analyze({literal(statement)})"))
    return sum(map(int, re.findall(r"Foreign Scan .* rows=(\d+)", plan)))


def run(bench: Bench) -> None:
    rows = QUICK_ROWS if bench.quick else min(bench.rows or FULL_ROWS, FULL_ROWS)
    bench.progress.show(f"loading {rows:,} events twice", is_slow=not bench.quick)
    bench.run(*load("cards", events(rows)),
              *(f"CREATE TABLE {name} ({COLUMNS}) PARTITION BY LIST ({key})"
                for name, key in PARENTS.items()))
    with shards_of(bench.database, SHARDS, *SETTINGS) as shards:
        for number, shard in enumerate(shards):
            with shard.connect() as remote:
                for statement in load("cards", f"SELECT * FROM ({events(rows)}) AS e WHERE shard = {number}"):
                    remote.run(statement)
            bench.run(f"ALTER SERVER {shard.name} OPTIONS (async_capable 'on', fetch_size '10000')",
                      *(f"CREATE FOREIGN TABLE {name}_{number} PARTITION OF {name} FOR VALUES IN ({number}) "
                        f"SERVER {shard.name} OPTIONS (table_name 'cards')" for name in PARENTS))
        expected = bench.answer(through_acer(QUERY.format("cards")))
        measured = {name: (rows_fetched(bench, QUERY.format(source), *settings),
                           bench.time(name, through_acer(QUERY.format(source)), expected, *settings))
                    for name, source, *settings in [("nothing", "by_card", "acer.enable_pushdown = off"),
                                                    ("the variables' conditions", "by_shard"),
                                                    ("the whole pattern", "by_card"),
                                                    ("(one local table)", "cards")]}
    bench.run(f"DROP TABLE cards, {', '.join(PARENTS)}")
    table: dict[str, Row] = {
        name: {"rows fetched": f"{fetched:,}", "ms": time, "speed-up": measured["nothing"][1] / time}
        for name, (fetched, time) in measured.items()}
    bench.report(Table(f"{rows:,} events on {SHARDS} shards", "sent to the shards", table))
