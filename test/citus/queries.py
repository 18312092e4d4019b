"""Where patterns run, and that they give what local tables give."""
import re
from pathlib import Path

from coordinator import COORDINATOR, PAIRS, SPREAD, WORKERS, call
from psql import literal

KEYLESS = PAIRS.replace("PARTITION BY card", "")
CARDS = "SELECT i, i % 3, i * 30 FROM generate_series(0, 12) AS i"
CARD_COLUMNS = "number integer, tier integer, most integer"
NEW_YORK = "timezone = 'America/New_York'"


def with_term(term, statement=PAIRS):
    return statement.replace("A AS kind = 'a'", f"A AS kind = 'a' AND {term}")


def over(source, statement=PAIRS):
    return statement.replace("FROM events", f"FROM {source}")


def make_view(coordinator, statement=PAIRS, name="pairs"):
    coordinator.on_both(f"SELECT acer.create_view('{name}', {literal(statement)})")


def test_the_manuals_example(coordinator):
    page = (Path(__file__).parents[2] / "docs" / "shards.md").read_text(encoding="utf-8")
    [example] = re.findall(r"^```sql citus\n(.*?);\n```", page, re.M | re.S)
    plan = "\n".join(coordinator.run(example))
    assert re.search(r"Task Count: 1.*MatchRecognize", plan, re.S), plan


def test_only_matches_come_back(coordinator):
    coordinator.load()
    matches = coordinator.check(PAIRS, WORKERS)
    assert coordinator.rows_fetched(PAIRS) == len(matches)
    assert coordinator.rows_fetched(PAIRS.replace("SELECT *", "SELECT count(*)")) == 4
    for statement in (PAIRS.replace("SELECT *", "SELECT b"), PAIRS.replace("SELECT *", "SELECT count(*)"),
                      PAIRS.replace("BY card", "BY amount > 300 AS large, kind < 'c' AS early, card"),
                      PAIRS.replace("SELECT *", "SELECT to_jsonb(m) -> 'b' AS b") + " AS m",
                      f"{PAIRS} LIMIT 7 OFFSET 3",
                      f"{PAIRS} ORDER BY b DESC, a LIMIT 5", with_term("ts < now() + interval '100 years'")):
        coordinator.check(statement, WORKERS)


def test_workers_use_their_indexes(coordinator):
    coordinator.load()
    plan = coordinator.run(call("explain", PAIRS))
    assert any("Index: events_kind_ts_card_amount_idx_" in line for line in plan), plan


def test_rows_of_matches_keep_their_order_and_ties(coordinator):
    coordinator.load()
    coordinator.check("""SELECT * FROM events MATCH_RECOGNIZE (
        PARTITION BY card ORDER BY date_trunc('day', ts) DESC
        MEASURES CLASSIFIER() AS c, MATCH_NUMBER() AS n, RUNNING sum(amount) AS s
        ALL ROWS PER MATCH WITH UNMATCHED ROWS
        PATTERN (S UP{2,}) DEFINE UP AS amount > PREV(amount))""", WORKERS)


def test_views_and_outer_filters(coordinator):
    coordinator.load()
    make_view(coordinator)
    make_view(coordinator, KEYLESS, "any_pairs")
    coordinator.on_both("CREATE VIEW late AS SELECT b FROM pairs WHERE began > '2026-03-10'")
    for statement in ("TABLE late", "SELECT * FROM pairs WHERE card = 3",
                      "SELECT * FROM pairs WHERE card IN (3, 4)", "SELECT * FROM pairs WHERE b - a < 20",
                      "SELECT card, max(b) FROM pairs GROUP BY 1 ORDER BY 1"):
        matches = coordinator.check(statement, WORKERS)
        assert coordinator.rows_fetched(statement) == len(matches), statement
    plan = "\n".join(coordinator.run("EXPLAIN SELECT * FROM pairs WHERE card = 3"))
    assert "Task Count: 1" in plan, plan
    coordinator.check("SELECT * FROM any_pairs WHERE b - a < 3", COORDINATOR)
    for view in "pairs", "any_pairs":
        coordinator.agree(f"SELECT a, kind FROM {view} JOIN events ON id = b + 1 ORDER BY 1, 2")
        coordinator.agree(f"SELECT id FROM events WHERE id IN (SELECT b FROM {view}) ORDER BY 1")
        coordinator.agree(f"SELECT a FROM {view} UNION ALL SELECT b FROM pairs ORDER BY 1")
    assert coordinator.run(f"SELECT statement FROM acer.views WHERE name = '{SPREAD}.pairs'::regclass") \
        == PAIRS.split("\n")
    with coordinator.nodes[1].connect() as worker:
        assert worker.run(f"TABLE {SPREAD}.pairs") == coordinator.run("TABLE pairs")


def test_a_connections_first_query(coordinator):
    coordinator.load()
    make_view(coordinator, with_term("extract(hour FROM ts) < 5"))
    make_view(coordinator, with_term("extract(hour FROM ts) < 5", KEYLESS), "any_pairs")
    for statement in "TABLE pairs", "TABLE any_pairs", "SELECT * FROM pairs WHERE card = 3":
        coordinator.reconnect(NEW_YORK)
        coordinator.run("BEGIN")
        first = coordinator.run(statement)
        assert coordinator.run("SHOW citus.enable_router_execution") == ["on"]
        assert first == coordinator.agree(statement)


def test_the_time_zone_is_the_sessions(coordinator):
    coordinator.load()
    make_view(coordinator, with_term("ts::date = '2026-03-08'"))
    coordinator.run("PREPARE every AS TABLE pairs")
    answers = []
    for zone in "UTC", "America/New_York", "Asia/Tokyo":
        coordinator.run(f"SELECT set_config('timezone', '{zone}', false)")
        answers.append(coordinator.run("EXECUTE every"))
        assert answers[-1] == coordinator.agree("TABLE pairs")
        coordinator.check(PAIRS, WORKERS)
    assert len({len(answer) for answer in answers}) > 1


def test_joins_in_the_source(coordinator):
    coordinator.load()
    coordinator.add_table("colocated", CARD_COLUMNS, CARDS, "number")
    coordinator.add_table("everywhere", CARD_COLUMNS, CARDS, is_reference=True)
    coordinator.add_table("elsewhere", CARD_COLUMNS, CARDS, "tier")
    coordinator.add_table("here", CARD_COLUMNS, CARDS)
    coordinator.run("SET citus.enable_repartition_joins = on")
    statement = with_term("amount > most")
    for table in "colocated", "everywhere", "here", "elsewhere":
        for source in (f"(SELECT * FROM events JOIN {table} ON number = card) AS e",
                       f"(events LEFT JOIN (SELECT * FROM {table} OFFSET 0) AS c ON number = card)",
                       f"(events JOIN {table} ON number = card)"):
            if table in ("colocated", "everywhere"):
                coordinator.check(over(source, statement), WORKERS)
            else:
                coordinator.agree(call("query_json", over(source, statement)))
            coordinator.check(over(source, statement).replace("BY card", "BY tier"), COORDINATOR)


def test_nulls_of_an_outer_join_are_one_partition(coordinator):
    coordinator.load()
    coordinator.add_table("colocated", CARD_COLUMNS, "VALUES (1, 1, 1)", "number")
    joined = "events LEFT JOIN colocated ON number = card"
    by_number = PAIRS.replace("BY card", "BY number")
    for statement in (over(f"({joined})", by_number), over(f"(SELECT * FROM {joined}) AS e", by_number),
                      f"WITH e AS (SELECT * FROM {joined}) {over('e', by_number)}",
                      over("(colocated FULL JOIN events ON number = card)", by_number)):
        coordinator.check(statement, COORDINATOR)
    coordinator.check(over(f"(SELECT * FROM {joined}) AS e"), WORKERS)


def test_a_sorted_source_keeps_its_order(coordinator):
    coordinator.load()
    statement = """SELECT * FROM (SELECT * FROM events ORDER BY id DESC) AS e MATCH_RECOGNIZE (
        {} MEASURES A.id AS a PATTERN (A B) DEFINE A AS kind = 'a', B AS kind = 'b')"""
    coordinator.check(statement.format("PARTITION BY card"), WORKERS)
    coordinator.check(statement.format(""), COORDINATOR)


def test_statements_that_collect_matches_first(coordinator):
    coordinator.load()
    make_view(coordinator)
    coordinator.add_table("colocated", CARD_COLUMNS, CARDS, "number")
    for statement in ("SELECT * FROM pairs WHERE random() < 2 ORDER BY a, b",
                      "SELECT * FROM colocated WHERE EXISTS (SELECT FROM pairs WHERE card = number) "
                      "ORDER BY 1"):
        coordinator.check(statement, WORKERS)


def test_columnar_tables(coordinator):
    coordinator.load()
    coordinator.run("CREATE EXTENSION IF NOT EXISTS citus_columnar")
    coordinator.reconnect()
    coordinator.run("CREATE TABLE packed USING columnar AS TABLE whole.events")
    coordinator.run("CREATE TABLE whole.packed AS TABLE whole.events")
    coordinator.agree(call("query_json", over("packed")))
    coordinator.run("SELECT create_distributed_table('packed', 'card')")
    coordinator.check(over("packed"), WORKERS)


def test_other_sources(coordinator):
    coordinator.load()
    few = "(SELECT * FROM events WHERE id < 900)"
    halves = "(SELECT * FROM events WHERE id % 2 = 0 UNION ALL SELECT * FROM events WHERE id % 2 = 1) AS e"
    for statement in PAIRS, KEYLESS:
        for text in (over(halves, statement), over("(SELECT * FROM events WHERE card = 3) AS e", statement),
                     over("(SELECT * FROM events ORDER BY id LIMIT 500) AS e", statement),
                     f"WITH few AS {few} {over('few', statement)}",
                     f"WITH few AS MATERIALIZED {few} {over('few', statement)}",
                     f"SELECT * FROM ({statement}) AS p MATCH_RECOGNIZE (ORDER BY a, b MEASURES X.a AS a "
                     "PATTERN (X Y) DEFINE Y AS b < X.b)"):
            coordinator.agree(call("query_json", text))
    coordinator.add_table("copied", "LIKE events", "TABLE events", is_reference=True)
    coordinator.agree(call("query_json", over("copied")))


def test_subqueries_in_the_clause(coordinator):
    coordinator.load()
    coordinator.add_table("colocated", CARD_COLUMNS, CARDS, "number")
    coordinator.add_table("everywhere", CARD_COLUMNS, CARDS, is_reference=True)
    coordinator.add_table("here", CARD_COLUMNS, CARDS)
    for table in "colocated", "everywhere", "here":
        for term in (f"card IN (SELECT number FROM {table} WHERE tier = 1)",
                     f"amount > (SELECT avg(most) FROM {table})"):
            coordinator.check(with_term(term), WORKERS)
            coordinator.agree(call("query_json", with_term(term, KEYLESS)))
            coordinator.agree(call("query_json", with_term(term) + " WHERE card = 4"))
        measure = f"(SELECT max(most) FROM {table})"
        coordinator.check(PAIRS.replace("MEASURES", f"MEASURES {measure} AS m,"), WORKERS)


def test_groups_across_shards_fetch_candidates(coordinator):
    coordinator.load("id")
    [candidates] = coordinator.run("SELECT count(*) FROM events WHERE kind IN ('a', 'b')")
    for statement in PAIRS, KEYLESS, PAIRS.replace("SKIP TILL NEXT MATCH", "").replace("(A B)", "(A Z*? B)"):
        coordinator.check(statement, COORDINATOR)
        assert coordinator.rows_fetched(statement) == int(candidates), statement
    guarded = over("(SELECT * FROM events WHERE abs(card) + 0 <> 0) AS e", with_term("100 / card > 30"))
    coordinator.check(guarded, COORDINATOR)
    coordinator.run("SET acer.enable_pushdown = off")
    assert coordinator.rows_fetched(PAIRS) == 3000


def test_own_types_and_functions_go_to_the_workers(coordinator):
    coordinator.on_both("CREATE TYPE letter AS ENUM ('a', 'b', 'c', 'x')")
    coordinator.on_both("CREATE FUNCTION is_even(integer) RETURNS boolean IMMUTABLE RETURN $1 % 2 = 0")
    coordinator.load()
    coordinator.on_both("ALTER TABLE events ADD letter letter")
    for letter in "abcx":
        coordinator.on_both(f"UPDATE events SET letter = '{letter}' WHERE kind = '{letter}'")
    coordinator.check(with_term("is_even(id)").replace("kind", "letter"), WORKERS)
    coordinator.check(KEYLESS.replace("kind", "letter"), COORDINATOR)
    assert coordinator.rows_fetched(KEYLESS.replace("kind", "letter")) < 1500


def test_what_depends_on_a_setting_stays(coordinator):
    coordinator.load()
    coordinator.run("SET app.least = 200; SET datestyle = German")
    for statement in (with_term("amount > current_setting('app.least', true)::integer"),
                      PAIRS.replace("MEASURES", "MEASURES A.ts::text AS written,")):
        coordinator.check(statement, COORDINATOR)
        coordinator.agree(call("query_json", f"{statement} WHERE card = 3"))
        coordinator.agree(call("query_json", over("(SELECT * FROM events WHERE card = 3) AS e", statement)))
    make_view(coordinator, statement)
    coordinator.reconnect("datestyle = German")
    first = coordinator.run("SELECT * FROM pairs WHERE card = 3")
    assert first == coordinator.agree("SELECT * FROM pairs WHERE card = 3")


def test_parameters(coordinator):
    coordinator.load()
    make_view(coordinator)
    coordinator.run("PREPARE one(integer) AS SELECT count(*) FROM pairs WHERE card = $1")
    for number in range(8):
        assert coordinator.run(f"EXECUTE one({number})") == \
            coordinator.agree(f"SELECT count(*) FROM pairs WHERE card = {number}")
    for statement in PAIRS, KEYLESS:
        calls = [call("query_json", with_term("amount > $1", statement), str(50 * i)) for i in range(9)]
        with coordinator.on_whole():
            expected = list(map(coordinator.run, calls))
        assert list(map(coordinator.run, calls)) == expected


def test_statements_that_write(coordinator):
    coordinator.load()
    make_view(coordinator, PAIRS.replace("MEASURES", "MEASURES MATCH_NUMBER() AS n,"))
    coordinator.add_table("found", "card integer, b integer", "VALUES (0, 0)", "card")
    for statement in ("INSERT INTO found SELECT card, b FROM pairs",
                      "INSERT INTO found SELECT card, a FROM pairs WHERE card = 3",
                      "DELETE FROM found WHERE b IN (SELECT b FROM pairs WHERE n = 2)",
                      "UPDATE found f SET b = -1 FROM pairs p WHERE f.card = 3 AND p.card = 3 AND f.b = a"):
        coordinator.on_both(statement)
        coordinator.agree("TABLE found ORDER BY 1, 2")
    coordinator.on_both("CREATE MATERIALIZED VIEW kept AS TABLE pairs")
    coordinator.agree("TABLE kept")


def test_privileges_and_row_security(coordinator):
    coordinator.load()
    coordinator.run("CREATE ROLE tenant LOGIN")
    coordinator.run(f"GRANT USAGE ON SCHEMA {SPREAD}, whole TO tenant")
    for statement in ("GRANT SELECT ON events TO tenant", "ALTER TABLE events ENABLE ROW LEVEL SECURITY",
                      "CREATE POLICY early ON events USING (id % 3 > 0)"):
        coordinator.on_both(statement)
    coordinator.add_table("secret", "LIKE events", "TABLE events", "card")
    everything = coordinator.run(call("query_json", PAIRS))
    coordinator.run("SET ROLE tenant")
    assert coordinator.check(PAIRS, WORKERS) != everything
    coordinator.check(KEYLESS, COORDINATOR)
    for statement in PAIRS, KEYLESS:
        coordinator.expect_error(call("query_json", over("secret", statement)), "permission denied")


def test_a_worker_that_is_down_is_an_error(coordinator):
    coordinator.load()
    coordinator.nodes[2].crash()
    try:
        for statement in PAIRS, KEYLESS:
            coordinator.expect_error(call("query_json", statement), "connection to the remote node")
    finally:
        coordinator.nodes[2].start()
