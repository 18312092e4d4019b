"""What is sent to shards, and what must not be."""
import re

from cluster import BY_HASH, BY_TIME, COLUMNS, PAIRS, PUSHED, ROWS, SCHEMA
from psql import Psql, SqlError, literal


def with_term(term):
    return PAIRS.replace("A AS kind = 'a'", f"A AS kind = 'a' AND {term}")


def with_measure(measure):
    return PAIRS.replace("MEASURES", f"MEASURES {measure} AS m,")


def rows_read(cluster, statement):
    return int(*cluster.shown("Rows Read", statement, function="explain_analyze"))


def test_only_matches_come_back(cluster):
    cluster.load()
    cluster.check(PAIRS, PUSHED)
    cluster.check(PAIRS.replace("SELECT *", "SELECT b"), PUSHED)
    cluster.check(PAIRS.replace("SELECT *", "SELECT count(*)"), PUSHED)
    cluster.check(PAIRS.replace("BY card", "BY amount > 300, card"), PUSHED)
    plan = "\n".join(cluster.call("explain_analyze", PAIRS))
    fetched = re.findall(r"Async Foreign Scan .* rows=(\d+)", plan)
    assert sum(map(int, fetched)) == len(cluster.call("query_json", PAIRS)) + 2, plan
    for number in range(2):
        assert re.search(rf"Sent to shard{number}: .*\.events_{number}\b.*PATTERN", plan), plan
    cluster.run("SET enable_async_append = off")
    cluster.check(PAIRS, PUSHED)


def test_shards_use_their_indexes(cluster):
    cluster.load()
    [sent] = cluster.shown("Sent to shard0", PAIRS)
    cluster.there[0].run(f"PREPARE sent AS {sent}")
    plan = cluster.there[0].run("EXPLAIN EXECUTE sent('UTC')")
    assert any("Index: events_0_kind_ts_idx" in line for line in plan), plan


def test_contiguous_patterns_keep_their_ties(cluster):
    cluster.load()
    cluster.check("""SELECT * FROM events MATCH_RECOGNIZE (
        PARTITION BY card ORDER BY date_trunc('day', ts) DESC
        MEASURES CLASSIFIER() AS c, MATCH_NUMBER() AS n, RUNNING sum(amount) AS s,
                 FINAL string_agg(DISTINCT id::text, ',' ORDER BY id::text) FILTER (WHERE kind <> 'x') AS ids
        ALL ROWS PER MATCH WITH UNMATCHED ROWS
        PATTERN (S UP{2,}) DEFINE UP AS amount > PREV(amount))""", PUSHED)


def test_groups_across_shards_fetch_candidates(cluster):
    cluster.load(BY_TIME)
    candidates = int(cluster.here.value("SELECT count(*) FROM whole WHERE kind IN ('a', 'b')"))
    gaps = PAIRS.replace("SKIP TILL NEXT MATCH", "").replace("(A B)", "(A Z*? B)")
    for statement in PAIRS, gaps, with_term("ts::date > '2026-03-03' AND amount >= 0"):
        cluster.check(statement, "can lie on several shards")
        assert rows_read(cluster, statement) == candidates, statement
        assert "kind = 'a'" in cluster.shown("Sent to shard1", statement)[0]
    cluster.check(PAIRS.replace("PARTITION BY card", ""), "no PARTITION BY")
    # In a zone with summer time, this bound does not follow from the window.
    bounded = gaps.replace("DEFINE", "DEFINE Z AS ts - A.ts <= '24 hours',")
    assert rows_read(cluster, bounded) == 3000
    cluster.run("SET acer.enable_pushdown = off")
    cluster.check(PAIRS, "enable_pushdown")
    assert rows_read(cluster, PAIRS) == 3000


def test_guards_hold_on_the_shards(cluster):
    cluster.load()
    statement = """SELECT * FROM (SELECT * FROM events WHERE {}) AS e MATCH_RECOGNIZE (
        {} ORDER BY id MEASURES FIRST(id) AS a SKIP TILL NEXT MATCH PATTERN (A{{2}}) DEFINE A AS {})"""
    for keys, where in ("PARTITION BY card", PUSHED), ("", "no PARTITION BY"):
        for condition, definition in [("true", "abs(card) + 0 <> 0 AND 100 / card > 30"),
                                      ("card <> 0", "100 / card > 30 AND card <> 0"),
                                      ("card <> 0 AND 100 / card > 30", "card <> 0"),
                                      ("coalesce(card, 0) <> 0", "100 / card > 30"),
                                      ("abs(card) + 0 <> 0", "100 / card > 30")]:
            cluster.check(statement.format(condition, keys, definition), where)
    guarded = statement.format("card <> 0", "", "kind = 'a' AND 100 / card > 30")
    candidates = cluster.here.value("SELECT count(*) FROM whole WHERE kind = 'a' AND card BETWEEN 1 AND 3")
    assert rows_read(cluster, guarded) == int(candidates)


def test_one_shard_needs_no_key(cluster):
    cluster.load(BY_TIME)
    early = PAIRS.replace("FROM events", "FROM (SELECT * FROM events WHERE id < 1000) AS early")
    cluster.check(early, PUSHED)
    assert not cluster.shown("Sent to shard1", early)
    assert cluster.shown("Matched", PAIRS.replace("events", "events_1")) == [PUSHED]
    assert cluster.call("query_json", early.replace("id < 1000", "false")) == []


def test_partitions_of_partitions(cluster):
    cluster.run(f"CREATE TABLE events ({COLUMNS}) PARTITION BY {BY_HASH[0]}")
    for server, bound in enumerate(BY_HASH[1]):
        cluster.run(f"CREATE TABLE half{server} PARTITION OF events {bound} PARTITION BY {BY_TIME[0]}")
        cluster.add_partitions(f"half{server}", BY_TIME[1], COLUMNS, [server])
    cluster.fill()
    cluster.check(PAIRS, PUSHED)


def load_periods(cluster, late_layout=BY_HASH, late_servers=(0, 1)):
    """Time above the key. The late period has its columns in another order."""
    cluster.clear()
    cluster.run(f"CREATE TABLE events ({COLUMNS}) PARTITION BY {BY_TIME[0]}")
    cluster.run(f"CREATE TABLE early PARTITION OF events {BY_TIME[1][0]} PARTITION BY {BY_HASH[0]}")
    cluster.add_partitions("early", BY_HASH[1], COLUMNS)
    swapped = COLUMNS.replace("id integer, card integer", "card integer, id integer")
    cluster.run(f"CREATE TABLE late ({swapped}) PARTITION BY {late_layout[0]}")
    cluster.add_partitions("late", late_layout[1], COLUMNS, late_servers)
    cluster.run(f"ALTER TABLE events ATTACH PARTITION late {BY_TIME[1][1]}")
    cluster.fill()


def test_periods_that_are_split_alike(cluster):
    load_periods(cluster)
    cluster.check(PAIRS, PUSHED)
    cluster.check(PAIRS.replace("FROM events", "FROM (SELECT * FROM events WHERE card = 3) e"), PUSHED)
    cluster.check(PAIRS.replace("BY card", "BY kind = 'x'"), "several shards")


def test_periods_that_are_split_otherwise(cluster):
    late_only = PAIRS.replace("FROM events", "FROM (SELECT * FROM events WHERE id >= 1500) e")
    by_both = PAIRS.replace("BY card", "BY card, id / 1000")
    thirds = [f"FOR VALUES WITH (MODULUS 3, REMAINDER {number})" for number in range(3)]
    for layout, servers in ((BY_HASH, (1, 0)), ((BY_HASH[0], thirds), (0, 1)),
                            (("HASH ((card + 1))", BY_HASH[1]), (0, 1))):
        load_periods(cluster, layout, servers)
        cluster.check(PAIRS, "several shards")
        cluster.check(late_only, PUSHED)
    load_periods(cluster, ("HASH ((id / 1000))", BY_HASH[1]))
    cluster.check(by_both, "several shards")


def test_a_key_that_follows_from_the_group(cluster):
    cluster.load(("LIST ((card % 3))", ["FOR VALUES IN (0)", "FOR VALUES IN (1)", "DEFAULT"]))
    cluster.check(PAIRS, PUSHED)
    cluster.check(PAIRS.replace("BY card", "BY card % 3"), PUSHED)
    cluster.check(PAIRS.replace("BY card", "BY card % 2"), "several shards")


def test_equal_keys_that_are_unlike(cluster):
    cluster.load(("LIST (scale(card))", ["FOR VALUES IN (1)", "DEFAULT"]),
                 COLUMNS.replace("card integer", "card numeric"),
                 ROWS.replace("nullif(hashint4(i) & 15, 15)", "round(i % 3, i % 2)"))
    cluster.check(PAIRS.replace("SELECT *", "SELECT a, b"), "several shards")


def test_a_local_partition(cluster):
    cluster.run(f"CREATE TABLE events ({COLUMNS}) PARTITION BY {BY_HASH[0]}")
    cluster.add_partitions("events", BY_HASH[1][:1], COLUMNS)
    cluster.run(f"CREATE TABLE nearby PARTITION OF events {BY_HASH[1][1]}")
    cluster.fill()
    cluster.check(PAIRS, '"nearby" is not a postgres_fdw table')


def test_a_shard_without_acer(cluster):
    cluster.load()
    cluster.there[1].run("DROP EXTENSION acer CASCADE")
    try:
        cluster.check(PAIRS, 'server "shard1" lacks acer')
    finally:
        cluster.there[1].run("CREATE EXTENSION acer")


def test_the_time_zone_goes_along(cluster):
    cluster.load()
    cluster.run(f"SELECT acer.create_view('days', {literal(with_measure('A.ts::date'))})")
    cluster.run("PREPARE days AS SELECT sum(m - date '2026-01-01'), count(*) FROM days")
    answers = set()
    for zone in "UTC", "America/New_York", "Asia/Kathmandu":
        cluster.run(f"SET timezone = '{zone}'")
        cluster.check(PAIRS.replace("NEXT", "ANY"), PUSHED)
        cluster.check(with_term("extract(hour FROM ts) < 6"), PUSHED)
        answer = cluster.here.value("EXECUTE days")
        assert answer == cluster.here.value("SELECT sum(m - date '2026-01-01'), count(*) FROM days")
        answers.add(answer)
    assert len(answers) == 3


def test_a_shard_computes_its_rows_in_utc(cluster):
    """As it does for postgres_fdw, whatever the session's zone."""
    columns = COLUMNS + ", day date"
    cluster.load(columns=columns, rows=f"SELECT *, NULL::date FROM ({ROWS}) AS made")
    cluster.run("SET timezone = 'Asia/Tokyo'")
    by_hours = with_measure("A.day").replace("'1 day'", "'24 hours'")

    def check(where_with_zone):
        cluster.run("TRUNCATE whole; INSERT INTO whole TABLE events")
        cluster.check(by_hours, PUSHED)
        cluster.check(with_measure("A.day"), where_with_zone)
        cluster.check(by_hours.replace("A.day", "A.day - A.ts::date"), where_with_zone)

    check(PUSHED)
    cluster.there[1].run("ALTER TABLE events_1 RENAME TO stored")
    cluster.there[1].run("CREATE VIEW events_1 AS "
                         "SELECT id, card, kind, ts, amount, ts::date AS day FROM stored")
    check('computes the rows of "events_1" in UTC')
    cluster.there[0].run("ALTER TABLE events_0 ENABLE ROW LEVEL SECURITY")
    check('computes the rows of "events_0" in UTC')


def test_columns_must_be_as_declared(cluster):
    """A shard's cast is not always what postgres_fdw makes of the value's text."""
    cluster.load()
    ordered = with_term("upper(kind) < 'B'")
    for change, where in [("kind TYPE varchar(9)", PUSHED),
                          ('kind TYPE text COLLATE "C"', "other types or collations"),
                          ("kind TYPE char(2)", "other types or collations"),
                          ("amount TYPE numeric(9, 3) USING amount + 0.004", "other types or collations")]:
        cluster.there[1].run("DROP INDEX IF EXISTS events_1_kind_ts_idx")
        cluster.there[1].run("ALTER TABLE events_1 ALTER kind TYPE text")
        cluster.there[1].run(f"ALTER TABLE events_1 ALTER {change}")
        cluster.run("TRUNCATE whole; INSERT INTO whole TABLE events")
        cluster.check(ordered.replace("kind = 'a' AND", "").replace("kind = 'b' AND", ""), where)


def test_the_default_collation_must_agree_where_it_matters(cluster):
    usual = cluster.there[0]
    usual.run("CREATE DATABASE ascii_only TEMPLATE template0 LOCALE 'C'")
    cluster.run("ALTER SERVER shard0 OPTIONS (SET dbname 'ascii_only')")
    try:
        with Psql(PGPORT=str(cluster.shards[0].port), PGDATABASE="ascii_only") as cluster.there[0]:
            cluster.there[0].run(f"CREATE EXTENSION acer; CREATE SCHEMA {SCHEMA}; SET search_path = {SCHEMA}")
            # There, é has no upper case.
            cluster.load(rows=ROWS.replace("'c'", "'é'"))
            cluster.check(PAIRS, PUSHED)
            cluster.check(with_term("kind IN ('a', 'b') AND kind <> 'x'"), PUSHED)
            for statement in [with_measure("upper(B.kind)").replace("kind = 'b'", "kind = 'é'"),
                              PAIRS.replace("kind = 'b'", "kind > A.kind"),
                              PAIRS.replace("BY ts, id", "BY ts, kind, id"),
                              PAIRS.replace("BY card", "BY card, left(kind, 0)"),
                              with_measure("array_agg(id ORDER BY kind)"), with_measure("max(kind)")]:
                cluster.check(statement, "another default collation")
    finally:
        cluster.there[0] = usual
        cluster.run("ALTER SERVER shard0 OPTIONS (SET dbname 'postgres')")
        usual.run("DROP DATABASE ascii_only WITH (FORCE)")


def test_a_group_on_two_shards_is_refused(cluster):
    cluster.load()
    cluster.run("INSERT INTO events_1 SELECT * FROM events_0 WHERE id < 500")
    try:
        cluster.call("query_json", PAIRS)
        raise AssertionError("the group was matched in two parts")
    except SqlError as error:
        assert error.sqlstate == "23514", error


def test_a_last_key_costs_no_index_and_no_window(cluster):
    cluster.load()
    for number, shard in enumerate(cluster.there):
        shard.run(f"CREATE INDEX with_id ON events_{number} USING acer (kind, ts, id)")
    inferred = PAIRS.replace("WITHIN '1 day'", "").replace("amount > A.amount", "ts - A.ts <= '24 hours'")
    for index in "with_id", "events_0_kind_ts_idx":
        for statement in PAIRS.replace("1 day", "24 hours"), inferred:
            cluster.check(statement, PUSHED)
            [sent] = cluster.shown("Sent to shard0", statement)
            plan = "\n".join(cluster.there[0].run(f"EXPLAIN {sent}"))
            assert re.search(r"Window: .* on ts.*\n.*\n *Index: \w+\n *Filtering: two phases", plan), plan
        cluster.there[0].run(f"DROP INDEX {index}")


def test_values_of_this_server_go_along(cluster):
    cluster.load()
    cluster.run("SET datestyle = 'SQL, DMY'")
    cluster.run("SET intervalstyle = sql_standard")
    cluster.check(with_term("amount > $1 AND ts > $2 + '-1 day -2 hours'"), PUSHED,
                  "100", "timestamptz '2026-03-05'")
    cluster.check(with_term("ts < now() + '1000 years' AND ts::date <> current_date - 99999"), PUSHED)
    cluster.check(with_term("amount > (SELECT avg(amount) FROM whole)"), PUSHED)
    # Each run but the last is abandoned with fetches under way.
    cluster.run("ALTER SERVER shard0 OPTIONS (fetch_size '2')")
    cluster.check(f"SELECT n, m.* FROM generate_series(0, 650, 50) AS n, "
                  f"LATERAL ({with_term('amount > n')} LIMIT 3) AS m", PUSHED)
    cluster.run("ALTER SERVER shard0 OPTIONS (DROP fetch_size)")


def test_two_scans_share_a_connection(cluster):
    cluster.load(("HASH (card)", [f"FOR VALUES WITH (MODULUS 4, REMAINDER {i})" for i in range(4)]))
    cluster.check(f"SELECT n, m.*, (SELECT kind FROM events WHERE id = m.b) "
                  f"FROM generate_series(0, 650, 50) AS n, "
                  f"LATERAL ({with_term('amount > n')} LIMIT 3) AS m", PUSHED)
    cluster.run("BEGIN")
    for table in "events", "whole":
        cluster.run(f"INSERT INTO {table} VALUES (4000, 99, 'a', now(), 1), (4001, 99, 'b', now(), 2)")
    cluster.check(PAIRS + " WHERE card = 99", PUSHED)
    cluster.run("ROLLBACK")


def test_what_means_something_else_there_stays(cluster):
    cluster.load()
    cluster.run("CREATE FUNCTION mine(int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql "
                "AS 'BEGIN RETURN $1 > 9; END'")
    for statement, why in [(with_term("mine(id)"), "calls mine()"),
                           (with_term("random() < 2"), "calls random()"),
                           (with_term("id NOT IN (SELECT id FROM whole WHERE id < 99)"), "subquery"),
                           (with_term('kind COLLATE "POSIX" < \'b\''), "COLLATE"),
                           (with_measure("A.ts::text"), "casts timestamp with time zone to text"),
                           (with_measure("to_char(A.ts, 'TMDay')"), "calls to_char()"),
                           (with_measure("concat(A.ts)"), "calls concat()"),
                           (with_measure("jsonb_object_agg(id, ts - ts)"), "calls jsonb_object_agg()"),
                           (with_measure("current_user"), "cannot be sent"),
                           (with_measure("'pg_class'::regclass"), "type regclass")]:
        cluster.check(statement, why)
    for measure in ["CASE A.kind WHEN 'a' THEN 1 END", "concat(A.id, B.kind)", "(array_agg(id))[2]", "1",
                    "NULL", "array_to_string(array_agg(CLASSIFIER()), '')", "greatest(A.amount, 5)",
                    "A.amount::float8 / 7", "jsonb_object_agg(kind, amount)"]:
        cluster.check(with_measure(measure), PUSHED)


def test_a_collation_that_the_text_would_lose_stays(cluster):
    # Only the default collation knows that these letters are one.
    cluster.load(columns=COLUMNS + ', plain text, c text COLLATE "C", posix text COLLATE "POSIX"',
                 rows=ROWS.replace("100.0", "100.0, 'É', 'É', 'É'"))
    for term in "c NOT ILIKE 'é'", "plain ILIKE 'é'", "CASE c WHEN 'É' THEN plain END ILIKE 'é'":
        cluster.check(with_term(term), PUSHED)
    for term in ["c ILIKE 'é' COLLATE \"default\"", "coalesce('é', c) NOT ILIKE plain",
                 "CASE WHEN false THEN c WHEN id > 0 THEN plain END NOT ILIKE 'é'",
                 'c COLLATE "C" = posix']:
        cluster.check(with_term(term), "mixes collations")


def test_enums_must_agree(cluster):
    cluster.everywhere("CREATE TYPE letter AS ENUM ('x', 'b', 'a', 'c')")
    cluster.load(columns=COLUMNS.replace("text", "letter"), rows=ROWS.replace("'x'])", "'x']::letter[])"))
    cluster.check(with_term("kind > 'b'"), PUSHED)
    cluster.there[1].run("ALTER TYPE letter ADD VALUE 'd' BEFORE 'x'")
    cluster.check(with_term("kind > 'b'"), "the same enum types")


def test_extensions_must_be_listed(cluster):
    cluster.everywhere("CREATE EXTENSION fuzzystrmatch")
    cluster.load()
    statement = with_term("levenshtein(id::text, '100') < 3")
    cluster.check(statement, 'server "shard0" does not list "fuzzystrmatch"')
    for shard in cluster.shards:
        cluster.run(f"ALTER SERVER {shard.name} OPTIONS (extensions 'fuzzystrmatch')")
    cluster.check(statement, PUSHED)
    for shard in cluster.shards:
        cluster.run(f"ALTER SERVER {shard.name} OPTIONS (DROP extensions)")


def test_an_operator_that_goes_unnamed_stays(cluster):
    cluster.everywhere("CREATE EXTENSION citext")
    cluster.load(columns=COLUMNS.replace("text", "citext"))
    for shard in cluster.shards:
        cluster.run(f"ALTER SERVER {shard.name} OPTIONS (extensions 'citext')")
    try:
        cluster.check(with_term("kind = 'A'"), PUSHED)
        for term in ["kind IS NOT DISTINCT FROM 'A'", "nullif(kind, 'A') IS NULL",
                     "CASE kind WHEN 'A' THEN true END"]:
            cluster.check(with_term(term), "an extension's =")
    finally:
        for shard in cluster.shards:
            cluster.run(f"ALTER SERVER {shard.name} OPTIONS (DROP extensions)")


def test_names_and_texts_are_quoted(cluster):
    cluster.load()
    for number, shard in enumerate(cluster.there):
        shard.run(f'ALTER TABLE events_{number} RENAME amount TO "How much\'"')
    cluster.there[0].run('ALTER TABLE events_0 RENAME kind TO "ki""nd; --"')
    cluster.there[0].run("ALTER TABLE events_0 ALTER id TYPE bigint")
    cluster.there[0].run('ALTER TABLE events_0 RENAME TO "select ""x"""')
    cluster.run("""ALTER FOREIGN TABLE events_0 OPTIONS (table_name 'select "x"'),
                   ALTER kind OPTIONS (column_name 'ki"nd; --')""")
    for table in "events", "whole":
        cluster.run(f'ALTER TABLE {table} RENAME amount TO "How much\'"')
    statement = with_measure("$1 || A.kind").replace("amount", '"How much\'"')
    cluster.check(statement, PUSHED, literal("\\'); DROP TABLE events_1; -- $1 é") + "::text")


def test_privileges_and_row_security_hold(cluster):
    cluster.load()
    cluster.run("CREATE ROLE shard_reader")
    cluster.run(f"GRANT USAGE ON SCHEMA {SCHEMA} TO shard_reader")
    cluster.run("GRANT SELECT (id, card, kind, ts, amount) ON whole TO shard_reader")
    cluster.run("GRANT SELECT (id, card, kind, ts) ON events TO shard_reader")
    try:
        cluster.run("SET ROLE shard_reader")
        try:
            cluster.call("query_json", PAIRS)
            raise AssertionError("a column was read without the right to")
        except SqlError as error:
            assert error.sqlstate == "42501", error
        cluster.run("RESET ROLE; GRANT SELECT ON events TO shard_reader; SET ROLE shard_reader")
        cluster.check(PAIRS, PUSHED)
        cluster.run("RESET ROLE")
        for table in "events", "whole":
            cluster.run(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
            cluster.run(f"CREATE POLICY few ON {table} USING (id % 3 > 0)")
        cluster.run("SET ROLE shard_reader")
        cluster.check(PAIRS, "row security")
    finally:
        cluster.run("RESET ROLE; DROP OWNED BY shard_reader; DROP ROLE shard_reader")


def test_rules_read_shards(cluster):
    cluster.load(columns=COLUMNS + ", probability float8", rows=ROWS.replace("100.0", "100.0, 0.5"))
    for table in "events", "whole":
        statement = PAIRS.replace("events", table).replace("NEXT", "ANY")
        cluster.run(f"SELECT acer.create_rule('of_{table}', 'of_{table}', {literal(statement)})")
    for probability in "1", "0.25":
        found = [cluster.run(f"SELECT * FROM acer.infer(NULL::of_{table})") for table in ("events", "whole")]
        assert found[0] == found[1] and found[0][0].split("|")[3] == probability, found[0][:1]
        cluster.run("SELECT acer.declare_uncertain('events'), acer.declare_uncertain('whole')")
