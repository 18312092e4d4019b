"""Patterns and rules over compressed, partly compressed and plain chunks."""
import re

from database import BY_KIND, COLUMNS, day
from psql import literal

INDEX = "CREATE INDEX ON events USING acer (kind, ts, card, amount, id)"
# Six days. Rows tie in pairs.
ROWS = f"""SELECT i, hashint4(i) & 3, (ARRAY['a', 'b', 'c'])[least(3, 1 + (hashint4(-i) & 31))],
                  {day(1)} + i / 2 * interval '1 minute', hashint4(i * 7) & 255
           FROM generate_series(0, 17279) AS i"""
CLAUSE = """MATCH_RECOGNIZE (
    PARTITION BY card ORDER BY ts, id MEASURES A.id AS a, B.id AS b, A.ts AS ts SKIP TILL NEXT MATCH
    PATTERN (A B) WITHIN '1 hour' DEFINE A AS kind = 'a', B AS kind = 'b' AND amount > A.amount)"""
PAIRS = f"SELECT * FROM events {CLAUSE}"
RISES = """SELECT * FROM events MATCH_RECOGNIZE (
    PARTITION BY card ORDER BY ts, id MEASURES FIRST(id) AS first, count(*) AS length
    PATTERN (U{4,}) DEFINE U AS amount > PREV(amount))"""
PARALLEL = ["SET parallel_setup_cost = 0", "SET parallel_tuple_cost = 0",
            "SET min_parallel_table_scan_size = 0"]


def where(condition):
    return f"SELECT * FROM (SELECT * FROM events WHERE {condition}) e {CLAUSE}"


def load(database, **layout):
    """Days 1 and 2 are compressed, day 3 partly, and the rest are plain."""
    database.make_events(**layout)
    database.run(INDEX, f"CREATE TABLE plain ({COLUMNS})", f"INSERT INTO plain {ROWS}")
    late = f"id % 5 = 0 AND ts >= {day(3)} AND ts < {day(4)}"
    database.run(f"INSERT INTO events SELECT * FROM plain WHERE NOT ({late})")
    database.compress(before=4)
    database.run(f"INSERT INTO events SELECT * FROM plain WHERE {late}", "ANALYZE events")


def days_read(database, plan):
    """Those whose chunks are read through the acer index, and those that are decompressed."""
    indexes = "".join(re.findall(r"Index: (.*)", plan))
    names = {number: database.chunk(number).split(".")[1] for number in range(1, 7)}
    return ([number for number, name in names.items() if f"{name}_" in indexes],
            [number for number, name in names.items() if re.search(rf"Scan\) on {name}\b", plan)])


def test_index_on_plain_chunks_and_segment_filter_on_compressed(database):
    load(database)
    plan = database.plan(PAIRS)
    assert days_read(database, plan) == ([4, 5, 6], [1, 2, 3]), plan
    assert len(re.findall(r"on compress_\w+.*\n *(?:Filter|Index Cond): \(kind = ANY", plan)) == 3, plan
    database.check(PAIRS)
    database.check(RISES)


def test_vectorized_filter(database):
    load(database, compression=BY_KIND.replace("'kind'", "'card'").replace("'ts'", "'ts DESC'"))
    plan = database.plan(PAIRS)
    assert plan.count("Vectorized Filter: (kind = ANY") == 3, plan
    database.check(PAIRS)
    database.check(RISES)


def test_chunk_exclusion(database):
    load(database)
    bounds = f"ts >= {day(2, '12:00')} AND ts < {day(5, '12:00')}"
    for statement in where(bounds), f"{PAIRS} WHERE {bounds}":
        plan = database.plan(statement)
        assert days_read(database, plan) == ([4, 5], [2, 3]), plan
        assert re.search(r"Vectorized Filter: .*ts >= ", plan) and re.search(r"_ts_meta_\w+ >= ", plan), plan
        database.check(statement)


def test_bound_by_now(database):
    load(database)
    hours = database.value(f"SELECT extract(epoch FROM now() - {day(3, '12:00')})::bigint / 3600")
    bound = f"ts > now() - interval '{hours} hours'"
    database.run("BEGIN")
    for statement in where(bound), f"{PAIRS} WHERE {bound}":
        assert days_read(database, database.plan(statement)) == ([4, 5, 6], [3]), database.plan(statement)
        database.check(statement)


def test_bound_that_is_known_only_at_the_start(database):
    load(database)
    statement = where("ts >= current_setting('test.since')::timestamptz")
    for append in "on", "off":
        database.run(f"SET timescaledb.enable_chunk_append = {append}", "SET test.since = '2020-03-03 12:00'")
        assert days_read(database, database.plan(statement))[0] == [4, 5, 6], database.plan(statement)
        database.check(statement)


def test_space_dimension(database):
    load(database, spaces=3)
    for statement in PAIRS, RISES, where("card = 2"), f"{PAIRS} WHERE card = 1":
        database.check(statement)
    assert database.plan(f"{PAIRS} WHERE card = 1").count("(ColumnarScan)") == 3


def test_ties_come_in_the_order_of_a_scan(database):
    load(database)
    database.run("TRUNCATE plain", "INSERT INTO plain TABLE events")
    for statement in PAIRS, RISES:
        for index in "on", "off":
            database.run(f"SET acer.enable_index = {index}")
            database.check(statement.replace("ORDER BY ts, id", "ORDER BY date_trunc('hour', ts)")
                           .replace("WITHIN '1 hour'", ""))
            database.check(statement.replace("ORDER BY ts, id", "ORDER BY ts"))


def test_ties_between_chunks_under_every_input(database):
    """The plans for single variables exclude different chunks."""
    database.make_events()
    database.run("SELECT add_dimension('events', by_hash('kind', 8))", INDEX,
                 "CREATE INDEX ON events (kind, card, ts)",
                 f"INSERT INTO events SELECT id, card, kind, date_trunc('hour', ts), amount "
                 f"FROM ({ROWS}) r (id, card, kind, ts, amount) ORDER BY kind DESC, id",
                 "ANALYZE events", "CREATE TABLE plain AS SELECT * FROM events ORDER BY tableoid, ctid")
    statement = PAIRS.replace("ORDER BY ts, id", "ORDER BY ts")
    taken = set()
    for append in "on", "off":
        for forced in "scan", "index", "columns", "candidates", "merge", "anchored", "probe":
            database.run(f"SET timescaledb.enable_chunk_append = {append}",
                         f"SET acer.force_input = {forced}")
            database.check(statement)
            taken.update(re.findall(r"Input: (.*)", database.plan(statement)))
    assert len(taken) >= 5, taken


def test_plans_outlast_compression(database):
    load(database)
    database.run(f"SELECT acer.create_view('pairs', {literal(PAIRS)})",
                 "SET plan_cache_mode = force_generic_plan",
                 "PREPARE pairs (timestamptz) AS SELECT to_jsonb(p) FROM pairs p WHERE ts >= $1")
    late = f"VALUES (-1, 1, 'a', {day(5, '12:00')}, -1)"
    for change in ["SELECT", f"SELECT compress_chunk('{database.chunk(5)}')",
                   f"INSERT INTO events {late}; INSERT INTO plain {late}",
                   f"SELECT compress_chunk('{database.chunk(5)}')",
                   f"SELECT decompress_chunk('{database.chunk(2)}')"]:
        database.run_apart(change)
        expected = database.call("query_json", f"SELECT * FROM plain {CLAUSE} WHERE ts >= {day(2)}")
        assert database.run(f"EXECUTE pairs({day(2)})") == expected, change
        database.check(PAIRS)
    assert days_read(database, database.plan(PAIRS)) == ([2, 4, 6], [1, 3, 5])


def test_joins_views_and_single_chunks(database):
    load(database)
    database.run("CREATE TABLE cards AS SELECT generate_series(1, 2) AS card", "ANALYZE cards")
    joined = f"SELECT * FROM (SELECT * FROM events JOIN cards USING (card) WHERE ts >= {{}}) e {CLAUSE}"
    for statement in [joined.format(day(1)), joined.format(day(4)),
                      f"SELECT m.* FROM cards JOIN ({PAIRS}) m USING (card) ORDER BY a",
                      f"SELECT m.* FROM cards c, LATERAL ({where('card = c.card')}) m ORDER BY a",
                      f"SELECT * FROM (SELECT * FROM events WHERE id % 2 = 0 UNION ALL "
                      f"SELECT * FROM events WHERE id % 2 = 1) e {CLAUSE}"]:
        database.check(statement)
    assert "CandidateScan" in database.plan(joined.format(day(4)))
    for number in 2, 3, 4:
        assert (database.call("query_json", f"SELECT * FROM {database.chunk(number)} {CLAUSE}")
                == database.call("query_json", where(f"ts >= {day(number)} AND ts < {day(number + 1)}")))


def test_settings(database):
    load(database)
    for settings in [PARALLEL, *([f"SET timescaledb.enable_{name} = off"] for name in
                                 ["optimizations", "constraint_exclusion", "bulk_decompression"])]:
        database.run("RESET ALL", *settings)
        for statement in PAIRS, RISES, where(f"ts >= {day(4)}"), where(f"ts < {day(2)}"):
            database.check(statement)
        assert database.call("query_json", f"SELECT * FROM {database.chunk(2)} {CLAUSE}")


def test_indexes_stay_sound(database):
    load(database)
    database.run(f"SELECT decompress_chunk('{database.chunk(1)}')",
                 "UPDATE events SET amount = 0 WHERE id = 3000",
                 f"SELECT reorder_chunk('{database.chunk(4)}', 'events_ts_idx')",
                 f"CALL merge_chunks('{database.chunk(5)}', '{database.chunk(6)}')",
                 f"CALL split_chunk('{database.chunk(4)}')", "UPDATE plain SET amount = 0 WHERE id = 3000")
    checked = database.run("SELECT acer.check(c.oid) FROM pg_class c JOIN pg_am a ON a.oid = relam "
                           "WHERE amname = 'acer'")
    assert len(checked) == 7
    database.check(PAIRS)


def test_probabilities_do_not_move_with_compression(database):
    """A sample's draws go by the values of the rows, also past a dropped column."""
    database.make_events(f"gone integer, {COLUMNS}, probability float8, eid integer")
    database.run("ALTER TABLE events DROP gone",
                 f"INSERT INTO events SELECT *, 0.3, id / 3 FROM ({ROWS}) r (id, card, kind) "
                 "WHERE kind < 'c' OR id % 50 = 0", "CREATE TABLE plain AS TABLE events")
    for table in "events", "plain":
        pairs = literal(PAIRS.replace("events", table))
        database.run(f"SELECT acer.declare_uncertain('{table}', id_column => 'eid')",
                     f"SELECT acer.create_rule('{table}', '{table}_found', {pairs})",
                     f"SELECT acer.create_rule('{table}_again', '{table}_again', $$SELECT a.card, a.ts "
                     f"FROM {table} a JOIN {table} b ON b.card = a.card AND b.ts > a.ts AND "
                     "b.ts < a.ts + interval '9 minutes' WHERE a.kind = 'a'$$)")

    def infer(table, method):
        return [database.run(f"SELECT card, ts, round(probability::numeric, 9) "
                             f"FROM acer.infer(NULL::{table}_{name}, method => '{method}', "
                             "width => 0.3, seed => 1) ORDER BY 1, 2, 3")
                for name in ("found", "again")]

    exact, sampled = infer("plain", "exact"), infer("events", "sample")
    assert all(exact) and sampled != exact and infer("events", "exact") == exact
    database.compress(before=4)
    database.run("UPDATE events SET amount = amount WHERE card = 1 AND kind = 'b'")
    assert infer("events", "exact") == exact
    assert infer("events", "sample") == sampled


def test_a_snapshot_from_before_a_decompression_is_refused(database):
    load(database)
    database.run("SELECT acer.create_rule('all', 'every', 'SELECT id FROM events')")
    statements = f"SELECT acer.query_json($${PAIRS}$$)", "SELECT acer.infer(NULL::every)"
    for number, statement in enumerate(statements):
        chunk = database.chunk(1 + number)
        database.run("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
        database.run_apart(f"SELECT decompress_chunk('{chunk}')")
        assert "40001" in database.error_of(statement)
        database.run("ROLLBACK")
