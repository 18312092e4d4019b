# A reader holds the TIDs of dead rows while VACUUM removes them and marks their pages all-visible.
# If it then trusted the visibility map, it would return them.

setup
{
    CREATE TABLE events (kind text, ts int);
    INSERT INTO events SELECT 'a', generate_series(1, 10000);
    CREATE INDEX events_index ON events USING acer (kind, ts);
    -- The first 10000 are in a cluster, and these are in the buffer.
    INSERT INTO events SELECT 'a', generate_series(10001, 10003);
    DO $do$ BEGIN PERFORM acer.create_view('found', $$
        SELECT * FROM events MATCH_RECOGNIZE (
            ORDER BY ts MEASURES A.ts AS ts SKIP TILL ANY MATCH PATTERN (A) DEFINE A AS kind = 'a')$$);
    END $do$;
}
setup { VACUUM events; }

teardown { DROP VIEW found; DROP TABLE events; }

session reader
step start_scan
{
    BEGIN;
    DECLARE scan CURSOR FOR SELECT * FROM (TABLE found OFFSET 0) events WHERE ts = 1 OR ts >= 9998;
    FETCH scan;
}
step finish_scan { FETCH ALL scan; }
teardown { COMMIT; SELECT pg_stat_get_xact_numscans('events_index'::regclass) > 0 AS used_index; }

session writer
step delete_from_cluster { DELETE FROM events WHERE ts = 9999; }
step delete_from_buffer { DELETE FROM events WHERE ts = 10002; }
step abort_insert { BEGIN; INSERT INTO events VALUES ('a', 10004); ROLLBACK; }
step vacuum { VACUUM (INDEX_CLEANUP on) events; }
step check_map { SELECT relallvisible = relpages AS all_visible FROM pg_class WHERE oid = 'events'::regclass; }

permutation delete_from_cluster start_scan vacuum check_map finish_scan
permutation delete_from_buffer start_scan vacuum check_map finish_scan
permutation abort_insert start_scan vacuum check_map finish_scan
