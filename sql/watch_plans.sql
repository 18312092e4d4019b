-- A session keeps the plans of a watch's small refreshes. They serve other times and keys, but not other tables.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE TABLE readings (ts int, sensor text, level int);
CREATE INDEX readings_ts ON readings (ts);
INSERT INTO readings SELECT i, 's' || i % 50, i % 7 FROM generate_series(1, 5000) AS i;
ANALYZE readings;
CREATE FUNCTION least_rise() RETURNS int LANGUAGE sql IMMUTABLE RETURN 1;
SELECT acer.create_rule('rises', 'rises', $$
    SELECT sensor, ts FROM readings MATCH_RECOGNIZE (
        PARTITION BY sensor ORDER BY ts MEASURES B.ts AS ts
        SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 60 DEFINE B AS B.level >= A.level + least_rise()) $$);
SELECT acer.watch('rises');

-- Returns how many events are wrong after a refresh for each of so many new rows.
CREATE FUNCTION wrong_after(count int) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..count LOOP
        INSERT INTO readings SELECT max(ts) + 1, 's' || (max(ts) + 1) % 50, (max(ts) + 1) % 7 FROM readings;
        PERFORM acer.refresh('rises');
    END LOOP;
    RETURN (SELECT count(*) FROM rises FULL JOIN acer.infer(NULL::rises) AS truth USING (sensor, ts)
            WHERE rises.probability IS DISTINCT FROM truth.probability);
END $$;
CREATE VIEW kept AS SELECT count(*) AS plans FROM pg_backend_memory_contexts WHERE name = 'acer refresh plan';

SELECT wrong_after(5);
SELECT plans AS before FROM kept \gset
SELECT wrong_after(60), :before > 0 AS are_kept;
SELECT plans = :before AS are_reused FROM kept;

DROP INDEX readings_ts;
CREATE INDEX ON readings USING acer (sensor, ts, level);
SELECT wrong_after(5);
CREATE OR REPLACE FUNCTION least_rise() RETURNS int LANGUAGE sql IMMUTABLE RETURN 2;
SELECT wrong_after(5);
CREATE TABLE more_readings () INHERITS (readings);
SELECT acer.watch('rises');
INSERT INTO more_readings VALUES (5060, 's10', 100);
SELECT wrong_after(5);

SELECT acer.unwatch('rises');
DROP VIEW kept;
DROP TABLE rises, readings CASCADE;
DROP FUNCTION wrong_after, least_rise;
