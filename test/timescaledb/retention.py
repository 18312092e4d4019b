"""The loss of chunks: the oldest move a watch's horizon, and any other is a correction."""
from database import day
from watching import ALARMS, fill, insert, refresh, set_up, shown, watch


def drop_before(number):
    return f"SELECT drop_chunks('events', older_than => {day(number)})"


def check_retained(database, horizon, alerts=0):
    """No event has gone, and none has come for want of an 'a'."""
    before = database.run("SELECT * FROM alarms")
    assert (given := database.value("SELECT acer.refresh()")) == str(alerts), f"{given} alerts"
    assert shown(database, "horizon") == f"2020-03-{horizon:02} 00:00:00+00", shown(database, "horizon")
    after = database.run("SELECT * FROM alarms")
    assert set(before) <= set(after) and len(after) == len(before) + alerts


def test_drop_chunks(database):
    set_up(database)
    database.compress(before=3)
    database.run_apart(drop_before(2))
    check_retained(database, 2)
    database.run_apart(drop_before(4), insert(3, "b", day(5)))
    check_retained(database, 4, alerts=1)
    database.run(insert(4, "b", day(5)))
    check_retained(database, 4, alerts=1)
    assert shown(database, "last_recomputed") == "f"
    database.run("SELECT acer.watch('alarms')")
    check_retained(database, 4)


def test_policy(database):
    set_up(database)
    job = database.value(f"SELECT add_retention_policy('events', drop_after => now() - {day(3, '12:00')})")
    database.run_apart(f"CALL run_job({job})")
    check_retained(database, 3)


def test_other_ways_to_lose_the_oldest(database):
    set_up(database)
    for number, command in enumerate(["DROP TABLE {}", "CALL detach_chunk('{}')"], start=1):
        database.run_apart(command.format(database.chunk(number)))
        check_retained(database, number + 1)
    database.run_apart(drop_before(4), "VACUUM FULL events")
    check_retained(database, 4)
    database.run_apart(drop_before(9))
    check_retained(database, 6)


def test_later_chunks_are_corrections(database):
    set_up(database)
    database.run_apart(f"DROP TABLE {database.chunk(2)}")
    refresh(database, 2, recomputes=True)
    database.run_apart(f"SELECT drop_chunks('events', newer_than => {day(5)})")
    refresh(database, 1, recomputes=True)


def test_chunk_that_has_not_ended(database):
    database.make_events()
    database.run(insert(1, "b", "now() + interval '1 hour'"))
    watch(database)
    database.run("SELECT drop_chunks('events', older_than => now() + interval '9 days')")
    refresh(database, 1, recomputes=True)


def test_space_dimension_loses_a_day_together(database):
    set_up(database, spaces=2)
    assert database.value(f"SELECT count(*) FROM show_chunks('events', older_than => {day(2)})") == "2"
    database.run_apart(f"DROP TABLE {database.chunk(1)}")
    refresh(database, 1, recomputes=True)
    database.run_apart(drop_before(3))
    check_retained(database, 3)


def test_late_row_brings_a_chunk_back(database):
    set_up(database)
    database.run_apart(drop_before(3), insert(3, "b", day(1)))
    check_retained(database, 3)


def test_chunks_that_no_refresh_saw(database):
    database.make_events()
    watch(database)
    fill(database)
    database.run_apart(drop_before(3))
    check_retained(database, 3, alerts=3)


def test_oldest_is_merged_into_a_chunk_that_no_refresh_saw(database):
    for has_triggers in True, False:
        database.run("DROP TABLE IF EXISTS events, alarms CASCADE")
        database.make_events()
        fill(database, [2, 3])
        watch(database)
        if not has_triggers:
            database.run("DROP TRIGGER acer_alarms_events_insert ON events")
        fill(database, [1])
        database.run(f"CALL merge_chunks('{database.chunk(1)}', '{database.chunk(2)}')")
        refresh(database, 2, recomputes=True)


def test_numbers_as_times(database):
    database.run("CREATE TABLE events (card integer, kind text, ts bigint NOT NULL)",
                 "SELECT create_hypertable('events', by_range('ts', 100))",
                 insert(1, "b", 50), insert(2, "a", 95), insert(2, "b", 103), insert(1, "b", 150))
    watch(database, ALARMS.replace("interval '1 hour'", "10"))
    database.run_apart("SELECT drop_chunks('events', older_than => 100)")
    assert database.value("SELECT acer.refresh()") == "0" and shown(database, "horizon") == "100"


def test_chunks_too_narrow_to_tell_apart(database):
    database.run("CREATE TABLE events (card integer, kind text, ts bigint NOT NULL)",
                 "SELECT create_hypertable('events', by_range('ts', 16))",
                 insert(1, "b", 2**60), insert(1, "b", 2**60 + 16))
    watch(database, ALARMS.replace("interval '1 hour'", "10"))
    database.run_apart(f"SELECT drop_chunks('events', newer_than => {2**60 + 16})")
    refresh(database, 1, recomputes=True)


def test_dump_and_restore(database):
    set_up(database)
    database.compress(before=4)
    database.run(drop_before(2), insert(1, "b", day(6)))
    check_retained(database, 2, alerts=1)
    triggers = ("SELECT tgrelid::regclass::text, tgname, tgenabled FROM pg_trigger "
                "WHERE tgname ~ '^acer' ORDER BY 1, 2")
    before = database.run(triggers)
    dump = database.run_program("pg_dump")
    database.server.run("CREATE DATABASE restored")
    database.environment["PGDATABASE"] = "restored"
    database.run_program("psql", "-Xq", "--set=ON_ERROR_STOP=on", stdin=(
        f"CREATE EXTENSION timescaledb; SELECT timescaledb_pre_restore(); {dump}"
        "SELECT public.timescaledb_post_restore();"))
    database.reconnect()
    assert database.run(triggers) == before
    # The retention policy may run before the first refresh.
    database.run_apart(drop_before(3))
    check_retained(database, 3)
    database.run_apart(insert(1, "b", day(7)))
    check_retained(database, 3, alerts=1)
    assert shown(database, "last_recomputed") == "f"
