# A reader keeps the events of its snapshot, each once, whatever is done to the index meanwhile.

setup
{
    CREATE TABLE events (kind text, ts int, note text);
    INSERT INTO events SELECT 'a', generate_series(1, 5000);
    CREATE INDEX events_index ON events USING acer (kind, ts) WITH (buffer_size = 32);
    -- The first 5000 are in a cluster, and these are in the buffer.
    INSERT INTO events SELECT 'a', generate_series(5001, 6000);
    DO $do$ BEGIN PERFORM acer.create_view('found', $$
        SELECT * FROM events MATCH_RECOGNIZE (
            ORDER BY ts MEASURES A.ts AS ts SKIP TILL ANY MATCH PATTERN (A) DEFINE A AS kind = 'a')$$);
    END $do$;
}

teardown { DROP VIEW found; DROP TABLE events; }

session reader
setup { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step count { SELECT count(*), min(ts), max(ts) FROM found; }
# The cursor stops at the first event, and then shows only the last ones, with their numbers.
step start_scan
{
    DECLARE scan CURSOR FOR
        SELECT * FROM (SELECT row_number() OVER () AS nth, ts FROM found) numbered WHERE nth = 1 OR ts >= 6000;
    FETCH scan;
}
step finish_scan { FETCH ALL scan; }
step new_snapshot { COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; }
teardown { COMMIT; SELECT pg_stat_get_xact_numscans('events_index'::regclass) > 0 AS used_index; }

session writer
step begin { BEGIN; }
step insert { INSERT INTO events VALUES ('a', 6001); }
step insert_and_seal { INSERT INTO events SELECT 'a', generate_series(6001, 12000); }
step delete { DELETE FROM events WHERE ts % 2 = 1; }
step update_in_place { UPDATE events SET note = 'seen' WHERE ts = 6000; }
step update_time { UPDATE events SET ts = 0 WHERE ts = 6000; }
step commit { COMMIT; }
step rollback { ROLLBACK; }

session janitor
step vacuum { VACUUM (TRUNCATE off) events; }

# An insert is seen once it has committed, and only by later snapshots.
permutation begin insert count commit count new_snapshot count
# A seal publishes events that are not committed, and may never be.
permutation begin insert_and_seal count rollback new_snapshot count
# The buffer is sealed and its pages are reused in the middle of a scan.
permutation start_scan insert_and_seal finish_scan new_snapshot count
# VACUUM keeps what an old snapshot can see.
permutation count delete vacuum count new_snapshot vacuum count
# An updated event is found once, where the snapshot has it.
permutation count update_in_place update_time vacuum count new_snapshot count
# In the middle of a scan its cluster is replaced, and new rows take the dead ones' places in the table.
permutation delete start_scan vacuum vacuum insert_and_seal finish_scan
