# Write skew: an auditor reads the events through the index and signs them off, while a clerk, who has seen
# no signature, changes them. One of the two must fail. The table is all-visible, so the auditor reads no
# row of it, and only the locks that acer takes can show the conflict.

setup
{
    CREATE TABLE signatures (events bigint);
    CREATE TABLE events (kind text, ts int);
    INSERT INTO events SELECT 'a', generate_series(1, 3);

    -- Indexes get a new row in the order of their creation, so this one can hold it up before acer's.
    CREATE FUNCTION gate(ts int) RETURNS int IMMUTABLE LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN ts; END';
    CREATE INDEX ON events (gate(ts));
    CREATE INDEX events_index ON events USING acer (kind, ts);

    DO $do$ BEGIN PERFORM acer.create_view('found', $$
        SELECT * FROM events MATCH_RECOGNIZE (
            ORDER BY ts MEASURES A.ts AS ts SKIP TILL ANY MATCH PATTERN (A) DEFINE A AS kind = 'a')$$);
    END $do$;
}
setup { VACUUM events; }

teardown { DROP VIEW found; DROP TABLE events, signatures; DROP FUNCTION gate; }

session auditor
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step sign
{
    INSERT INTO signatures SELECT count(*) FROM found
    RETURNING events, pg_stat_get_xact_numscans('events_index'::regclass) > 0 AS used_index;
}
step sign_by_bitmap
{
    SET LOCAL enable_seqscan = off;
    INSERT INTO signatures SELECT count(*) FROM events WHERE kind = 'a'
    RETURNING events, pg_stat_get_xact_numscans('events_index'::regclass) > 0 AS used_index;
}
step auditor_commit { COMMIT; }

session clerk
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step look { SELECT count(*) AS signatures FROM signatures; }
step insert { INSERT INTO events VALUES ('a', 4); }
step delete { DELETE FROM events WHERE ts = 3; }
step clerk_commit { COMMIT; }

session gatekeeper
step close_gate { BEGIN; DO 'BEGIN PERFORM pg_advisory_xact_lock(1); END'; }
step open_gate { COMMIT; }

# The change comes after the read.
permutation look sign insert auditor_commit clerk_commit
permutation look sign delete auditor_commit clerk_commit
# The change comes before the read.
permutation look insert sign auditor_commit clerk_commit
permutation look delete sign auditor_commit clerk_commit
# The read comes when the new row is in the table, but not yet in the index.
permutation look close_gate insert sign open_gate auditor_commit clerk_commit
# The same holds for an ordinary query, which makes a bitmap scan.
permutation look sign_by_bitmap insert auditor_commit clerk_commit
permutation look sign_by_bitmap delete auditor_commit clerk_commit
permutation look insert sign_by_bitmap auditor_commit clerk_commit
# A clerk who has not looked can be put after the auditor, so both commit.
permutation sign insert auditor_commit clerk_commit
