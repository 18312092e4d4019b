"""With acer preloaded, before TimescaleDB or after it, and its background worker refreshing."""
import reading
from database import NAME, day, wait_until
from retention import drop_before
from watching import insert, set_up, shown


def check_preloaded(database, libraries):
    set_up(database)
    database.compress(before=4)
    database.server.restart(libraries, f"acer.refresh_databases = {NAME}")
    database.reconnect()

    def check_worker(change, alerts):
        database.run_apart(change)
        wait_until(lambda: int(database.value("SELECT count(*) FROM acer.alerts")) >= alerts)
        assert database.run("SELECT change FROM acer.alerts") == ["raised"] * alerts

    # The worker must see the compressed 'a' that rules out the first.
    check_worker(f"BEGIN; {insert(2, 'b', day(3, '00:20'))}; {insert(3, 'b', day(4))}; COMMIT", 1)
    check_worker(f"CALL split_chunk('{database.chunk(5)}'); {insert(1, 'b', day(6))}", 2)
    assert database.value("SELECT refresh FROM acer.rules").startswith("incremental")
    database.run_apart(drop_before(3))
    wait_until(lambda: shown(database, "horizon"))
    check_worker(insert(1, "b", day(7)), 3)

    database.run("DROP TABLE alarms, events CASCADE")
    reading.test_index_on_plain_chunks_and_segment_filter_on_compressed(database)
    database.run("DROP TABLE events, plain")
    reading.test_joins_views_and_single_chunks(database)


def test_acer_preloaded_first(database):
    check_preloaded(database, "acer, timescaledb")


def test_acer_preloaded_last(database):
    check_preloaded(database, "timescaledb, acer")
