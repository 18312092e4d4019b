-- Ordinary queries use the index through bitmap scans, and get the rows of a sequential scan.
\pset format unaligned
\pset tuples_only
SET timezone = 'America/New_York';
CREATE TYPE level AS ENUM ('low', 'high');
ALTER TYPE level ADD VALUE 'middle' BEFORE 'high';
CREATE TABLE t (id int, kind varchar(300), ts bigint, x smallint, r real, n numeric, at timestamp, l level,
                c char(3)) WITH (autovacuum_enabled = off);
CREATE PROCEDURE fill(low int, high int) LANGUAGE sql AS $$
    INSERT INTO t SELECT i, CASE i % 101 WHEN 0 THEN NULL WHEN 1 THEN repeat('k', 250) || i % 2 ELSE 'k' || i % 5 END,
        CASE WHEN i % 97 > 0 THEN i END, nullif(i % 50, 49), (i % 20) / 10.0, 1 + (i % 4) * 1e-20,
        timestamp '2024-03-01' + i * INTERVAL '1 minute', (enum_range(NULL::level))[1 + i % 3], 'c' || i % 2
    FROM generate_series(low, high) AS i
$$;
-- Rows in built clusters, in sealed ones and in the buffer, and dead rows whose places are used again.
CALL fill(1, 18000);
CREATE INDEX events ON t USING acer (kind, ts, x, r, n, at, l, c) WITH (buffer_size = 64);
DELETE FROM t WHERE id % 11 = 0;
VACUUM ANALYZE t;
CALL fill(18001, 20000);

-- The planner takes the index where it pays, and a B-tree for a single row.
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE kind = 'k1' AND ts BETWEEN 100 AND 900 AND x < 10;
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE ts > 100;
BEGIN;
CREATE INDEX tree ON t (kind, ts);
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE kind = 'k1' AND ts = 101;
ROLLBACK;
SET acer.enable_index = off;
EXPLAIN (COSTS OFF) SELECT * FROM t WHERE kind = 'k1' AND ts BETWEEN 100 AND 900 AND x < 10;
RESET acer.enable_index;

CREATE FUNCTION try(condition text, source text DEFAULT 't') RETURNS text LANGUAGE plpgsql
SET enable_seqscan = off SET acer.enable_index = on SET jit = off AS $$
DECLARE
    query text := format('SELECT array_agg(id ORDER BY id) FROM %s WHERE %s', source, condition);
    scans bigint := pg_stat_get_xact_numscans('events'::regclass);
    with_index int[];
    without int[];
BEGIN
    EXECUTE query INTO with_index;
    scans := pg_stat_get_xact_numscans('events'::regclass) - scans;
    SET LOCAL acer.enable_index = off;
    SET LOCAL enable_seqscan = on;
    EXECUTE query INTO without;
    RETURN format('%s: %s rows, %s scans%s', condition, coalesce(cardinality(with_index), 0), scans,
                  CASE WHEN with_index IS DISTINCT FROM without THEN ', WRONG' END);
END
$$;
SELECT try(condition) FROM unnest(ARRAY[
    $$kind = 'k1' AND ts BETWEEN 17000 AND 19990 AND x < 10$$,
    $$kind IN ('k1', 'k3', NULL, 'none') AND x IN (1, 3, 70000)$$,
    $$kind = 'k2' AND ts < 50 OR x = 7 AND ts > 19000$$,
    $$x = ANY ('{}'::int[])$$,
    $$x = (SELECT NULL::int)$$,
    $$x < ANY (ARRAY[1, 2])$$,
    $$kind IS NULL$$,
    $$ts IS NULL AND x IS NOT NULL$$,
    $$x > 5 AND x < 5$$,
    $$c = 'c1 ' AND ts < 100$$,
    $$l > 'low' AND l < 'high'$$,
    -- Constants of other types.
    $$x < 5000000000 AND 100::smallint >= ts$$,
    $$r = 0.1::float8$$,
    $$r <= 0.5::float8$$,
    $$at < date '2024-03-02'$$,
    -- The index passes more than these, and the table decides.
    $$kind = repeat('k', 250) || '1'$$,
    $$n > 1.00000000000000000002$$,
    $$at BETWEEN timestamptz '2024-03-10 01:30' AND timestamptz '2024-03-10 03:30'$$]) AS condition;

-- The inner side of a join is scanned again for each row.
SELECT try('true', '(VALUES (10), (NULL), (19990)) AS v(low), '
                   'LATERAL (SELECT id FROM t WHERE ts BETWEEN low AND low + 5 OFFSET 0) AS near');

-- A partial index may be scanned with no key at all.
DROP INDEX events;
CREATE INDEX events ON t USING acer (ts, (x + 1)) WITH (event_type = off) WHERE id % 10 = 0;
SELECT try('id % 10 = 0');
SELECT try('id % 10 = 0 AND x + 1 = 11');

DROP ROUTINE try, fill;
DROP TABLE t;
DROP TYPE level;
