"""Watches on a hypertable, as its chunks are made, written, compressed and rearranged."""
from threading import Thread

from database import COLUMNS, day, wait_until
from psql import literal

# An alarm is a 'b' that has no 'a' of its card in the hour before, so a row that is missed or lost shows.
ALARMS = """SELECT card, ts FROM events b WHERE kind = 'b' AND NOT EXISTS (
    SELECT FROM events a WHERE a.kind = 'a' AND a.card = b.card
                           AND a.ts BETWEEN b.ts - interval '1 hour' AND b.ts)"""


def insert(card, kind, time, table="events"):
    return f"INSERT INTO {table} (card, kind, ts) VALUES ({card}, '{kind}', {time})"


def fill(database, days=range(1, 6)):
    """Each day has an alarm of card 1 at noon. Card 2 has an 'a' before each midnight, and a 'b' after."""
    for number in days:
        database.run(insert(1, "b", day(number, "12:00")), insert(2, "a", day(number, "23:50")),
                     *([insert(2, "b", day(number, "00:10"))] if number > 1 else []))


def watch(database, rule=ALARMS):
    database.run(f"SELECT acer.create_rule('alarms', 'alarms', {literal(rule)})",
                 "SELECT acer.watch('alarms')")


def set_up(database, **layout):
    database.make_events(**layout)
    fill(database)
    watch(database)


def shown(database, column):
    return database.value(f"SELECT {column} FROM acer.watches")


def refresh(database, alerts, recomputes=False):
    """It gives so many alerts, and leaves what a full inference would."""
    assert (given := database.value("SELECT acer.refresh()")) == str(alerts), f"{given} alerts"
    assert recomputes is None or (shown(database, "last_recomputed") == "t") == recomputes
    assert (database.run("SELECT * FROM alarms a ORDER BY a")
            == database.run("SELECT * FROM acer.infer(NULL::alarms) a ORDER BY a"))
    assert shown(database, "horizon") == ""


def test_new_chunks(database):
    set_up(database)
    database.run_apart(insert(1, "b", day(6)))
    refresh(database, 1)
    database.run_apart("COPY events (card, kind, ts) FROM PROGRAM 'echo 1,b,2020-03-07' (FORMAT csv)")
    refresh(database, 1)
    database.run_apart(f"DELETE FROM events WHERE ts = {day(6)}",
                       f"UPDATE events SET card = 3 WHERE ts = {day(7)}")
    refresh(database, 3)
    database.run("BEGIN", insert(1, "b", day(8)))
    refresh(database, 1)
    database.run("COMMIT", "BEGIN", insert(1, "b", day(9)), "ROLLBACK")
    refresh(database, 0)
    assert database.value("SELECT refresh FROM acer.rules") == "incremental by ts, card"


def test_new_chunk_that_is_compressed_before_the_refresh(database):
    set_up(database)
    database.run("CREATE TABLE more (LIKE events)", insert(1, "b", day(9), "more"),
                 "CALL attach_chunk('events', 'more', '{\"ts\": [\"2020-03-09\", \"2020-03-10\"]}')",
                 "SELECT compress_chunk('more')")
    refresh(database, 1)


def test_writes_as_a_replica(database):
    set_up(database)
    as_replica = "SET session_replication_role = replica"
    database.run_apart(as_replica, insert(1, "b", day(6)))
    refresh(database, 1)
    database.run_apart(as_replica, insert(3, "b", day(6)), insert(4, "b", day(6), database.chunk(6)))
    refresh(database, 2)


def test_compression_gives_no_alert_and_no_recompute(database):
    set_up(database)
    database.run(insert(1, "b", day(6)))
    refresh(database, 1)
    first, second, third = map(database.chunk, (1, 2, 6))
    for command in [f"SELECT compress_chunk('{first}')", f"CALL convert_to_columnstore('{third}')",
                    f"SELECT compress_chunk('{first}', recompress => true)",
                    f"SELECT decompress_chunk('{third}')",
                    f"SET timescaledb.compress_truncate_behaviour = truncate_disabled; "
                    f"SELECT compress_chunk('{second}')",
                    f"SELECT reorder_chunk('{third}', 'events_ts_idx')", f"VACUUM FULL {first}"]:
        database.run_apart(command)
        refresh(database, 0)
    database.run(insert(3, "b", day(1)), f"SELECT compress_chunk('{first}')")
    refresh(database, 1)


def test_writes_to_compressed_chunks(database):
    set_up(database)
    direct = [f"SET timescaledb.enable_direct_compress_{command} = on" for command in ("insert", "copy")]
    for change, alerts in [
            (f"INSERT INTO events (card, kind, ts) SELECT generate_series(10, 29), 'b', {day(2)}", 20),
            ("COPY events (card, kind, ts) FROM PROGRAM 'echo 3,b,2020-03-02' (FORMAT csv)", 1),
            (insert(4, "b", day(2), database.chunk(2)), 1),
            (f"COPY {database.chunk(2)} (card, kind, ts) FROM PROGRAM 'echo 5,b,2020-03-02' (FORMAT csv)", 1),
            (f"UPDATE events SET card = 6 WHERE ts = {day(3, '12:00')}", 2),
            (f"DELETE FROM {database.chunk(1)} WHERE kind = 'a'", 1),
            ("DELETE FROM events WHERE kind = 'a'", 3),  # whole batches
            (f"DELETE FROM {database.chunk(5)}", 2)]:
        database.compress(before=9)
        database.run_apart(*direct, change)
        refresh(database, alerts)


def test_upsert_into_a_compressed_chunk(database):
    set_up(database, columns=f"{COLUMNS}, UNIQUE (card, ts)")
    database.compress(before=9)
    database.run(f"{insert(2, 'c', day(1, '23:50'))} ON CONFLICT (card, ts) DO UPDATE SET kind = 'c'")
    refresh(database, 1)


def test_truncate_is_a_correction(database):
    set_up(database)
    database.run_apart(insert(1, "b", day(6)))
    refresh(database, 1)
    database.compress(before=3)
    for table, alerts in (database.chunk(6), 1), (database.chunk(1), 2):
        database.run_apart(f"TRUNCATE {table}")
        refresh(database, alerts)
    database.run_apart("TRUNCATE events")
    refresh(database, 5, recomputes=True)
    fill(database)
    refresh(database, 5, recomputes=None)


def test_truncate_that_leaves_no_trace_in_the_files(database):
    set_up(database)
    chunk = database.chunk(2)
    database.run_apart("SET timescaledb.compress_truncate_behaviour = truncate_disabled",
                       f"SELECT compress_chunk('{chunk}')", f"TRUNCATE {chunk}",
                       f"SELECT decompress_chunk('{chunk}')")
    refresh(database, 2)
    database.run("BEGIN", f"SELECT compress_chunk('{database.chunk(4)}')")
    refresh(database, 0)
    database.run(f"TRUNCATE {database.chunk(4)}")
    refresh(database, 2)


def test_rule_that_is_tied_by_a_key_alone(database):
    database.make_events()
    fill(database)
    watch(database, "SELECT card, count(*) FROM events GROUP BY card")
    database.run_apart(insert(1, "b", day(6)))
    refresh(database, 2)
    database.compress(before=3)
    refresh(database, 0, recomputes=True)
    database.run_apart(insert(1, "b", day(1)))
    refresh(database, 2)


def test_merge_and_split(database):
    set_up(database)
    database.compress(before=3)
    for first in 1, 3:
        database.run_apart(f"CALL merge_chunks('{database.chunk(first)}', '{database.chunk(first + 1)}')")
        refresh(database, 0, recomputes=True)
        database.run(f"CALL split_chunk('{database.chunk(first)}')")
        refresh(database, 0, recomputes=True)
        database.run(insert(3, "b", day(first + 1)))
        refresh(database, 1)


def test_chunk_that_is_made_without_the_library(database):
    set_up(database)
    database.run_apart(f"CALL split_chunk('{database.chunk(2)}')")
    database.run_apart("SET session_replication_role = replica", insert(3, "b", day(2, "18:00")))
    refresh(database, 1, recomputes=True)
    assert "call acer.watch again" in database.value("SELECT refresh FROM acer.rules")
    database.run("SELECT acer.watch('alarms')", insert(4, "b", day(2, "18:00")))
    refresh(database, 1)


def test_watched_table_becomes_a_hypertable(database):
    database.run(f"CREATE TABLE events ({COLUMNS})")
    fill(database)
    watch(database)
    database.run_apart(
        "SELECT create_hypertable('events', by_range('ts', interval '1 day'), migrate_data => true)",
        insert(1, "b", day(6)))
    refresh(database, 1, recomputes=True)
    database.run("SELECT acer.watch('alarms')")
    database.run_apart(insert(1, "b", day(7)))
    refresh(database, 1)


def test_triggers_are_disabled_and_dropped(database):
    set_up(database)
    database.run(insert(1, "b", day(6)), "ALTER TABLE events DISABLE TRIGGER acer_alarms_events_insert",
                 insert(3, "b", day(6)), "ALTER TABLE events ENABLE ALWAYS TRIGGER acer_alarms_events_insert")
    refresh(database, 2, recomputes=True)
    database.run(insert(4, "b", day(6)))
    refresh(database, 1)
    left = ("SELECT (SELECT count(*) FROM pg_trigger WHERE tgname ~ '^acer_alarms'), "
            "(SELECT count(*) FROM acer.watch_chunks)")
    for ending in "SELECT acer.unwatch('alarms')", "DROP TABLE alarms CASCADE":
        database.run("SELECT acer.watch('alarms')", ending)
        assert database.value(left) == "0|0"
    database.run(insert(1, "b", day(7)))


def test_three_roles(database):
    """One owns the hypertable, one the type, and one writes."""
    database.make_events()
    fill(database)
    database.run("CREATE ROLE keeper", "CREATE ROLE watcher", "CREATE ROLE writer",
                 "ALTER TABLE events OWNER TO keeper", "GRANT SELECT, TRIGGER ON events TO watcher",
                 "GRANT INSERT ON events TO writer", "CREATE SCHEMA watcher AUTHORIZATION watcher")
    database.compress(before=3)
    database.run("SET ROLE watcher")
    watch(database)
    assert "lacks the USAGE privilege" in database.value("SELECT refresh FROM acer.rules")
    database.run_apart("SET ROLE writer", insert(1, "b", day(6)))
    refresh(database, 1, recomputes=True)
    database.run("GRANT USAGE ON SCHEMA watcher TO keeper", "SELECT acer.watch('alarms')")
    database.run_apart("SET ROLE writer", insert(1, "b", day(7)))
    database.run_apart(f"SELECT compress_chunk('{database.chunk(7)}')")
    refresh(database, 1)


def test_time_bucket_ties_a_rule(database):
    database.make_events()
    fill(database)
    for width in "'1 hour', ts", "'1 day', ts, 'Asia/Tokyo'", "'1 month', ts":
        database.run("DROP TABLE IF EXISTS alarms CASCADE")
        watch(database, f"SELECT time_bucket({width}) AS bucket, count(*) FROM events GROUP BY 1")
        database.run(insert(1, "b", day(3, "12:59")))
        refresh(database, 2)


def test_sampled_event_with_an_alternative_elsewhere(database):
    """The draw of an id depends on all its rows, also those far from the change."""
    database.make_events(f"{COLUMNS}, probability float8")
    database.run(f"INSERT INTO events SELECT i / 3, i, 'b', {day(1)} + i % 3 * interval '1 day', 0, 0.3 "
                 "FROM generate_series(0, 59) i",
                 "SELECT acer.declare_uncertain('events', id_column => 'id')",
                 "SELECT acer.create_rule('alarms', 'alarms', 'SELECT card, ts FROM events')")
    options = "method => 'sample', width => 0.3, seed => 1"
    database.run(f"SELECT acer.watch('alarms', 0.3, {options})")
    before = database.run("SELECT * FROM alarms ORDER BY card")
    database.compress(before=2)
    assert database.value("SELECT acer.refresh()") == "0"
    assert database.run("SELECT * FROM alarms ORDER BY card") == before
    database.run("CREATE TABLE chosen (card integer)", "SELECT acer.create_rule('alarms', 'alarms', "
                 "'SELECT card, ts FROM events JOIN chosen USING (card)', replace => true)",
                 "SELECT acer.refresh()", "INSERT INTO chosen SELECT generate_series(0, 59, 3)",
                 "SELECT acer.refresh()")
    assert shown(database, "last_recomputed") == "f"
    assert database.run("SELECT * FROM alarms ORDER BY card") == before[::3]


def test_continuous_aggregate(database):
    database.make_events()
    fill(database)
    database.run("CREATE MATERIALIZED VIEW daily WITH (timescaledb.continuous) AS "
                 "SELECT time_bucket('1 day', ts) AS ts, card, count(*) FROM events GROUP BY 1, 2")
    watch(database, "SELECT card, ts FROM daily WHERE card = 1 AND count > 1")
    for time in day(2), "timestamptz '2021-03-01'":
        database.run(insert(1, "b", time), insert(1, "b", time))
        refresh(database, 0)
        database.run_apart("CALL refresh_continuous_aggregate('daily', NULL, NULL)")
        refresh(database, 1)
    database.run("ALTER MATERIALIZED VIEW daily SET (timescaledb.materialized_only = false)",
                 *[insert(1, "b", "timestamptz '2022-03-01'")] * 2)
    refresh(database, 1, recomputes=True)


def test_rule_that_reads_one_chunk(database):
    database.make_events()
    fill(database)
    database.compress(before=3)
    watch(database, f"SELECT card, ts FROM {database.chunk(2)}")
    database.run("DELETE FROM events WHERE kind = 'b'")
    refresh(database, 2, recomputes=True)


def test_type_cannot_be_a_hypertable(database):
    set_up(database)
    database.run("SELECT create_hypertable('alarms', by_range('ts'), migrate_data => true)")
    for function in "refresh", "materialize":
        assert "which is a hypertable" in database.error_of(f"SELECT acer.{function}('alarms')")


def test_session_that_hides_compressed_rows(database):
    set_up(database)
    database.compress(before=3)
    for card, setting in enumerate(["enable_columnarscan = off", "restoring = on"], start=3):
        database.run(insert(card, "b", day(2, "12:00")), insert(1, "c", day(2, "12:00")))
        database.compress(before=3)
        assert database.run_apart(f"SET timescaledb.{setting}", "SELECT acer.refresh()") == ["1"]
        refresh(database, 0)


def test_snapshot_from_before_compression(database):
    set_up(database)
    database.run(insert(2, "b", day(2, "00:20")), "BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT")
    database.run_apart(f"SELECT compress_chunk('{database.chunk(1)}')")
    assert "40001" in database.error_of("SELECT acer.refresh()")
    database.run("ROLLBACK")
    refresh(database, 0)


def refresh_around(database, change):
    """Runs `change` while a refresh that has its snapshot waits to read the events. Returns its alerts."""
    given = []
    with database.connect() as holder, database.connect() as refresher:
        holder.run("BEGIN; LOCK acer.watch_changes IN SHARE MODE")
        thread = Thread(target=lambda: given.extend(refresher.run("SELECT acer.refresh()")))
        thread.start()
        wait_until(lambda: database.run("SELECT 1 FROM pg_locks WHERE NOT granted"))
        holder.run(change)
        holder.run("COMMIT")
        thread.join()
    return given


def test_recompression_during_a_refresh(database):
    set_up(database)
    database.compress(before=3)
    database.run(insert(3, "b", day(2)))
    assert refresh_around(database, f"SELECT compress_chunk('{database.chunk(2)}')") == ["1"]
    refresh(database, 0)


def test_new_chunk_during_a_refresh(database):
    set_up(database)
    database.run(insert(3, "b", day(2)))
    assert refresh_around(database, insert(1, "b", day(6))) == ["1"]
    refresh(database, 1)


def test_compression_keeps_the_digits_of_a_float_average(database):
    database.make_events(compression="timescaledb.compress_segmentby = 'card'")
    database.run(f"""INSERT INTO events (card, ts, amount)
        SELECT card, {day(1)} + i * interval '1 minute', 20 + i * i % 97 / 10.0
        FROM generate_series(0, 4319) AS i, generate_series(1, 3) AS card""")
    watch(database, "SELECT card, time_bucket('1 hour', ts) AS hour, avg(amount) FROM events GROUP BY 1, 2")
    database.compress(before=4)
    refresh(database, 0, None)
    database.run("SELECT decompress_chunk(c) FROM show_chunks('events') c")
    refresh(database, 0, None)


def test_buckets_with_more_arguments_are_incremental(database):
    database.make_events()
    fill(database)
    for number, more in enumerate(["timezone => 'Europe/Berlin'", f"origin => {day(1, '07:00')}",
                                   "interval '5 hours'", """ "offset" => interval '1 month' """]):
        watch(database, f"SELECT time_bucket('1 day', ts, {more}) AS day, count(*) FROM events GROUP BY 1")
        database.run(insert(number, "c", day(3, "06:00")))
        refresh(database, 2)
        database.run("DROP TABLE alarms CASCADE")
