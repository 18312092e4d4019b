"""Shards and settings under which an expression would be judged otherwise than here."""
from cluster import BY_TIME, PAIRS, PUSHED, ROWS, SCHEMA
from psql import Psql

ONE_ROW = """SELECT * FROM events MATCH_RECOGNIZE (
    ORDER BY id MEASURES A.id AS a{measure} SKIP TILL NEXT MATCH PATTERN (A) DEFINE A AS {condition})"""
# It keeps the pattern from being sent whole, before any shard is asked.
LOCAL_MEASURE = ", random() < 2 AS m"


def check_fetched(cluster, statement, where):
    """It gives what it gives over the rows that postgres_fdw fetches."""
    cluster.run("DROP TABLE IF EXISTS whole; CREATE TABLE whole AS TABLE events")
    cluster.check(statement, where)


def test_no_condition_goes_to_a_column_of_another_type(cluster):
    for remote, declared, value, condition in [('text COLLATE "C"', "text", "É", "v ILIKE 'é'"),
                                               ("float4", "float8", "0.1", "v = 0.1"),
                                               ("numeric", "numeric(3, 1)", "1.26", "v = 1.3"),
                                               ("text", "varchar(2)", "ab ", "v = 'ab'"),
                                               ("text", "integer", "07", "v = 7"),
                                               ("integer", "bigint", "1", "v << 32 > 1")]:
        cluster.clear()
        cluster.there[0].run(f"CREATE TABLE events AS SELECT 1 AS id, '{value}'::{remote} AS v")
        cluster.run(f"CREATE FOREIGN TABLE events (id integer, v {declared}) SERVER shard0")
        check_fetched(cluster, ONE_ROW.format(measure="", condition=condition),
                      PUSHED if remote == "integer" else "other types or collations")
        check_fetched(cluster, ONE_ROW.format(measure=LOCAL_MEASURE, condition=condition), "calls random()")


def test_a_shard_that_agrees_still_gets_the_conditions(cluster):
    cluster.load(BY_TIME)
    cluster.there[1].run("ALTER TABLE events_1 ALTER kind TYPE char(1)")
    cluster.check(PAIRS, "several shards")
    assert "WHERE" in cluster.shown("Sent to shard0", PAIRS)[0]
    assert "WHERE" not in cluster.shown("Sent to shard1", PAIRS)[0]


def test_no_condition_goes_to_another_default_collation(cluster):
    usual = cluster.there[0]
    usual.run("CREATE DATABASE ascii_only TEMPLATE template0 LOCALE 'C'")
    cluster.run("ALTER SERVER shard0 OPTIONS (SET dbname 'ascii_only')")
    try:
        with Psql(PGPORT=str(cluster.shards[0].port), PGDATABASE="ascii_only") as there:
            there.run(f"CREATE SCHEMA {SCHEMA}")
            there.run(f"CREATE TABLE {SCHEMA}.events AS SELECT 1 AS id, text 'É' AS v")
        cluster.run("CREATE FOREIGN TABLE events (id integer, v text) SERVER shard0")
        check_fetched(cluster, ONE_ROW.format(measure="", condition="v ILIKE 'é'"), "lacks acer")
        assert "WHERE" in cluster.shown("Sent to shard0", ONE_ROW.format(measure="", condition="v = 'É'"))[0]
    finally:
        cluster.run("ALTER SERVER shard0 OPTIONS (SET dbname 'postgres')")
        usual.run("DROP DATABASE ascii_only WITH (FORCE)")


def test_what_depends_on_a_setting_stays(cluster):
    cluster.load(rows=ROWS.replace("3000", "300"))
    cluster.run("SET timezone_abbreviations = 'India'; SET quote_all_identifiers = on")
    for measure, where in [("A.ts AT TIME ZONE 'IST'", "timezone_abbreviations"),
                           ("A.ts AT TIME ZONE left('IST', A.id + 3)", "timezone_abbreviations"),
                           ("date_trunc('day', A.ts, 'IST')", "timezone_abbreviations"),
                           ("make_timestamptz(A.id, 1, 1, 0, 0, 0, 'IST')", "timezone_abbreviations"),
                           ("quote_ident(A.kind)", "quote_all_identifiers"),
                           ("format('%I', A.kind)", "quote_all_identifiers"),
                           ("A.id * money '1'", "lc_monetary")]:
        cluster.check(PAIRS.replace("MEASURES", f"MEASURES {measure} AS m,"), where)
    cluster.check(PAIRS.replace("kind = 'a'", "extract(hour FROM ts AT TIME ZONE 'IST') < 3"),
                  "timezone_abbreviations")
    cluster.run("RESET quote_all_identifiers")
    for measure in "A.ts AT TIME ZONE 'Asia/Kolkata'", "A.ts AT TIME ZONE 'utc'", "format('%s', A.kind)":
        cluster.check(PAIRS.replace("MEASURES", f"MEASURES {measure} AS m,"), PUSHED)
    cluster.run("SET array_nulls = off")
    cluster.check(PAIRS.replace("MEASURES", "MEASURES ARRAY[nullif(A.kind, 'a')] AS m,"), "array_nulls")


def test_a_shard_must_read_nulls_in_arrays(cluster):
    cluster.load(rows=ROWS.replace("3000", "300"))
    cluster.run("ALTER SERVER shard0 OPTIONS (options '-c array_nulls=off')")
    try:
        statement = PAIRS.replace("kind = 'a'", "id = ANY ('{1, 2, 3, 4, 5, NULL}')")
        cluster.check(statement, "has array_nulls off")
    finally:
        cluster.run("ALTER SERVER shard0 OPTIONS (DROP options)")
