-- What acer.rules says of how far a change reaches.
\pset format unaligned
\pset tuples_only on
CREATE TABLE e (k text, ts int, at timestamptz, x int);
CREATE TABLE f (LIKE e);
CREATE FUNCTION how(statement text) RETURNS text AS $$
DECLARE
    refresh text;
BEGIN
    PERFORM acer.create_rule('r', 'found', statement);
    SELECT r.refresh INTO refresh FROM acer.rules AS r;
    PERFORM acer.drop_rule('r');
    DROP TABLE found;
    RETURN refresh;
END
$$ LANGUAGE plpgsql;

SELECT how('SELECT e.ts FROM e JOIN f ON f.ts BETWEEN e.ts AND e.ts + 5');
SELECT how('SELECT e.ts FROM e JOIN f ON f.ts > e.ts');
SELECT how('SELECT k, e.at FROM e JOIN f USING (k) WHERE abs(extract(epoch FROM e.at - f.at)) < 60');
SELECT how($$SELECT at FROM e WHERE NOT EXISTS (SELECT FROM f WHERE f.at > e.at AND f.at - e.at < '1 day')$$);
SELECT how('SELECT e.k FROM e LEFT JOIN f ON f.k = e.k WHERE f.k IS NULL');
SELECT how('SELECT f.k FROM e LEFT JOIN f ON f.k = e.k');
SELECT how('SELECT k FROM e WHERE k IN (SELECT k FROM f)');
SELECT how('SELECT k FROM e WHERE k NOT IN (SELECT k FROM f)');
SELECT how('SELECT ts / 60 AS minute FROM e GROUP BY 1 HAVING count(*) > 3');
SELECT how($$SELECT min(at) AS at FROM e GROUP BY date_trunc('day', at)$$);
SELECT how('SELECT to_timestamp(floor(extract(epoch FROM at) / 300) * 300) AS bucket FROM e GROUP BY 1');
SELECT how('SELECT max(ts) AS ts FROM e GROUP BY k');
SELECT how('SELECT max(ts) AS ts FROM e');
SELECT how('SELECT ts, sum(x) OVER (ORDER BY ts RANGE 5 PRECEDING) FROM e');
SELECT how('SELECT ts, rank() OVER (ORDER BY ts RANGE 5 PRECEDING) FROM e');
SELECT how('SELECT DISTINCT ON (k) k, ts FROM e ORDER BY k, ts');
SELECT how('WITH w AS (SELECT ts FROM e) TABLE w EXCEPT SELECT ts - 1 FROM f');
SELECT how('SELECT ts FROM e ORDER BY ts LIMIT 3');
SELECT how('SELECT at FROM e WHERE at < now()');
SELECT how('SELECT 1 AS one');

\set pattern 'SELECT * FROM e MATCH_RECOGNIZE (ORDER BY ts MEASURES A.k AS k, A.ts AS ts'
SELECT how(:'pattern' || ' SKIP TILL ANY MATCH PATTERN (A B) DEFINE B AS B.k = A.k AND B.ts - A.ts < 9)');
SELECT how(:'pattern' || ' SKIP TILL ANY MATCH PATTERN (A? B) WITHIN 9)');
SELECT how(:'pattern' || ' PATTERN (A B) WITHIN 9)');
SELECT how(:'pattern' || ' AFTER MATCH SKIP TO NEXT ROW PATTERN (A B) WITHIN 9 DEFINE B AS x > PREV(x))');
SELECT how(:'pattern' || ' AFTER MATCH SKIP TO NEXT ROW PATTERN (A B) WITHIN 9 DEFINE A AS x > PREV(x))');

-- A refresh reads only the rows near a change, however many changes there are.
INSERT INTO e SELECT 'k' || i % 10, i, NULL, 0 FROM generate_series(1, 20000) AS i;
SELECT acer.create_rule('r', 'found', 'SELECT a.ts FROM e a JOIN e b ON b.ts BETWEEN a.ts + 1 AND a.ts + 2 WHERE b.x = 1');
CREATE INDEX ON e (ts);
ANALYZE e;
SELECT acer.watch('found');
UPDATE e SET x = 1 WHERE ts % 5000 = 0;
BEGIN;
SELECT seq_tup_read + idx_tup_fetch AS before FROM pg_stat_xact_user_tables WHERE relname = 'e' \gset
SELECT acer.refresh('found');
SELECT seq_tup_read + idx_tup_fetch - :before < 200 FROM pg_stat_xact_user_tables WHERE relname = 'e';
COMMIT;
UPDATE e SET x = 1 WHERE ts % 7 = 0 AND ts % 5000 > 2;
SELECT acer.refresh('found') > 5000;
SELECT last_recomputed, NOT EXISTS (SELECT * FROM acer.infer(NULL::found) EXCEPT TABLE found) FROM acer.watches;
DROP INDEX e_ts_idx;
SELECT acer.watch('found');

-- A rule that puts out only ids is bounded through the rows that have them. An id need not be unique.
CREATE VIEW seen AS SELECT ts, x AS id FROM f;
SELECT acer.create_rule('ids', 'pairs', $$SELECT * FROM seen MATCH_RECOGNIZE (ORDER BY ts MEASURES A.id AS a
                                          SKIP TILL ANY MATCH PATTERN (A B) WITHIN 2)$$);
SELECT acer.watch('pairs');
INSERT INTO f (ts, x) VALUES (10, 1), (11, 2), (50, 1), (90, 3);
SELECT acer.refresh('pairs');
INSERT INTO f (ts, x) VALUES (51, 4), (91, 5);
SELECT acer.refresh('pairs');
DELETE FROM f WHERE ts = 11;
SELECT acer.refresh('pairs');
UPDATE f SET x = 6 WHERE ts = 50;
SELECT acer.refresh('pairs');
SELECT change, event FROM acer.alerts WHERE event_type = 'pairs'::regclass ORDER BY id;
SELECT last_recomputed FROM acer.watches WHERE event_type = 'pairs'::regclass;

SET client_min_messages = warning;
DROP TABLE e, f, found, pairs CASCADE;
DROP FUNCTION how;
