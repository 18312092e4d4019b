# A concurrent build ends with each event once, in whichever of its phases the event arrived.

setup
{
    CREATE TABLE events (kind text, ts int);
    INSERT INTO events SELECT 'a', generate_series(1, 1000);
    DO $do$ BEGIN PERFORM acer.create_view('found', $$
        SELECT * FROM events MATCH_RECOGNIZE (
            ORDER BY ts MEASURES A.ts AS ts SKIP TILL ANY MATCH PATTERN (A) DEFINE A AS kind = 'a')$$);
    END $do$;
}

teardown { DROP VIEW found; DROP TABLE events; }

session builder
step create { CREATE INDEX events_index ON events USING acer (kind, ts) WITH (buffer_size = 8); }
step create_concurrently
{
    CREATE INDEX CONCURRENTLY events_index ON events USING acer (kind, ts) WITH (buffer_size = 8);
}
step reindex_concurrently { REINDEX INDEX CONCURRENTLY events_index; }

# The build waits for this one, and then finds its events in the table.
session early
step early_insert { BEGIN; INSERT INTO events SELECT 'a', generate_series(1001, 2000); }
step early_commit { COMMIT; }

# The build misses these events, and their writer does not know of the index: validation adds them.
session missed
step missed_insert { BEGIN; INSERT INTO events SELECT 'a', generate_series(2001, 3000); }
step missed_commit { COMMIT; }

# These go into the new index, its clusters and its buffer: validation must not add them again.
session late
step late_insert { INSERT INTO events SELECT 'a', generate_series(3001, 5000); }
step late_delete { DELETE FROM events WHERE ts <= 100; }

session reader
step count
{
    SELECT count(*), count(DISTINCT ts) AS different FROM found;
    SELECT pg_stat_get_xact_numscans('events_index'::regclass) > 0 AS used_index;
}

# The first count comes while the index is not yet valid.
permutation early_insert create_concurrently missed_insert early_commit late_insert late_delete count
    missed_commit count
permutation create early_insert reindex_concurrently missed_insert early_commit late_insert late_delete
    missed_commit count
