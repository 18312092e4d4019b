-- Lists of keys in clusters, and the buffer's pages that a session keeps as clusters, change no answer.
\pset format unaligned
\pset tuples_only on
SET max_parallel_workers_per_gather = 0;
CREATE TABLE clicks (kind text, ts int, who bigint, token uuid) WITH (autovacuum_enabled = off);
CREATE FUNCTION clicks(first int, last int) RETURNS SETOF clicks LANGUAGE sql AS $$
    SELECT CASE WHEN i % 4 = 0 THEN 'buy' ELSE 'view' END, i, nullif(who, 5) - 20000, md5(who::text)::uuid
    FROM generate_series(first, last) AS i, abs(hashint4(i / 3) % 40000) AS who $$;
-- How many rows meet the condition, if a bitmap scan and a pattern agree with a plain scan.
CREATE FUNCTION found(condition text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plain text;
    by_bitmap text;
    by_pattern text;
    summary CONSTANT text := 'SELECT count(*) || '' '' || sum(ts) AS s FROM ';
BEGIN
    EXECUTE summary || '(SELECT * FROM clicks OFFSET 0) AS clicks WHERE ' || condition INTO plain;
    SET LOCAL enable_seqscan = off;
    SET LOCAL acer.force_input = columns;
    EXECUTE summary || 'clicks WHERE ' || condition INTO by_bitmap;
    by_pattern := acer.query_json(summary || format(
        'clicks MATCH_RECOGNIZE (ORDER BY ts MEASURES ts AS ts PATTERN (A) DEFINE A AS %s)', condition)) ->> 's';
    RESET enable_seqscan;
    RETURN CASE WHEN (plain, plain) IS NOT DISTINCT FROM (by_bitmap, by_pattern)
                THEN coalesce(split_part(plain, ' ', 1), '0') ELSE 'DIFFERENT' END;
END $$;

INSERT INTO clicks SELECT * FROM clicks(1, 60000);
CREATE INDEX clicks_acer ON clicks USING acer (kind, ts, who, token);
VACUUM ANALYZE clicks;
SELECT min(who) AS least, max(who) AS greatest, min(who) FILTER (WHERE ts = 777) AS one FROM clicks \gset
SELECT condition, found(condition) FROM unnest(ARRAY[
    format('who = %s', :one), format('who IN (%s, %s, -19995, 20001)', :least, :greatest), 'who BETWEEN -3 AND 9', 'who IS NULL',
    format('who = %s OR ts < 3', :one), format('who <> %s', :one), format('token = %L', md5((:one + 20000)::text))]) AS condition;
SELECT acer.check('clicks_acer');

-- A reader that follows the new events keeps nothing of the buffer, which it would not read again.
CREATE TABLE ticks (kind text, ts int) WITH (autovacuum_enabled = off);
CREATE INDEX ON ticks USING acer (kind, ts) WITH (buffer_size = 100000);
SET enable_seqscan = off;
INSERT INTO ticks SELECT 'tick', generate_series(1, 20000);
SELECT count(*) FROM ticks WHERE kind = 'tick' AND ts > 0;
INSERT INTO ticks SELECT 'tick', generate_series(20001, 40000);
SELECT count(*) FROM ticks WHERE kind = 'tick' AND ts > 19990;
INSERT INTO ticks SELECT 'tick', generate_series(40001, 80000);
SELECT count(*) FROM ticks WHERE kind = 'tick' AND ts > 39990;
SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'acer buffer cache';
RESET enable_seqscan;
DROP TABLE ticks;

-- The third reader of a long buffer keeps it, and later ones add to that.
INSERT INTO clicks SELECT * FROM clicks(60001, 65000);
SELECT found('kind = ''buy''') FROM generate_series(1, 2);
SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'acer buffer cache';
DO $$ BEGIN
    FOR round IN 0..5 LOOP
        INSERT INTO clicks SELECT * FROM clicks(65001 + 3000 * round, 68000 + 3000 * round);
        RAISE NOTICE '%', found('kind = ''buy''');
    END LOOP;
END $$;
SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'acer buffer cache';

-- It must not outlast a VACUUM, after which other rows take the dead ones' places, even if that seals nothing.
ALTER INDEX clicks_acer SET (buffer_size = 100000);
SELECT found('kind = ''buy''') FROM generate_series(1, 2);
DELETE FROM clicks WHERE ts > 70000;
VACUUM (TRUNCATE off) clicks;
INSERT INTO clicks SELECT 'view', ts, who, token FROM clicks(90001, 100000);
SELECT found('kind = ''buy''') FROM generate_series(1, 2);

-- Nor a rebuild in the same file.
BEGIN;
TRUNCATE clicks;
INSERT INTO clicks SELECT * FROM clicks(1, 5000);
SELECT found('kind = ''buy''') FROM generate_series(1, 2);
TRUNCATE clicks;
INSERT INTO clicks SELECT * FROM clicks(2, 5003);
SELECT found('kind = ''buy''') FROM generate_series(1, 2);
ROLLBACK;
SELECT found('kind = ''buy''');

-- A key of the partition that is also equated is read once from each of several clusters.
CREATE TABLE pairs AS SELECT i AS ts, hashint4(i / 2) AS who, CASE i % 2 WHEN 0 THEN 'a' ELSE 'b' END AS kind
FROM generate_series(1, 1999) AS i;
CREATE INDEX ON pairs USING acer (kind, ts, who);
SET acer.force_input = index;
SELECT count(*) FROM acer.match('pairs', $$PARTITION BY who ORDER BY ts MEASURES A.ts AS a SKIP TILL NEXT MATCH
    PATTERN (A B) WITHIN 1 DEFINE A AS kind = 'a', B AS kind = 'b' AND B.who = A.who$$) AS m(who int, a int);
RESET acer.force_input;

DROP FUNCTION found, clicks;
DROP TABLE clicks, pairs;
