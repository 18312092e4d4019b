-- Cases at the edges of a watch's clock and column dependencies, each reduced from a random history of test/watches.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
SET client_min_messages = warning;
CREATE SCHEMA edges;
SET search_path = edges;

-- The delay is taken from a numeric as a decimal: 1.6 less 0.4 is not past 1.2.
CREATE TABLE readings (ts numeric, kind text);
SELECT acer.create_rule('edges_delayed', 'delayed', $$
    SELECT * FROM readings MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS ts SKIP TILL NEXT MATCH
        PATTERN (A NOT B) WITHIN 0.5 DEFINE A AS kind = 'a', B AS kind = 'b') $$);
SELECT acer.watch('delayed', delay => '0.4');
INSERT INTO readings VALUES (0.7, 'a'), (1.6, 'other');
SELECT acer.refresh('delayed');
INSERT INTO readings VALUES (1.61, 'other');
SELECT acer.refresh('delayed');

-- So is a NOT's own bound added: a clock at 0.8 is not past 0.7 and 0.1.
CREATE TABLE samples (ts numeric, kind text);
SELECT acer.create_rule('edges_bounded', 'bounded', $$
    SELECT * FROM samples MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS ts SKIP TILL NEXT MATCH
        PATTERN (A NOT B) WITHIN 5 DEFINE A AS kind = 'a', B AS kind = 'b' AND B.ts - A.ts <= 0.1) $$);
SELECT acer.watch('bounded');
INSERT INTO samples VALUES (0.7, 'a'), (0.8, 'other');
SELECT acer.refresh('bounded');
INSERT INTO samples VALUES (0.81, 'other');
SELECT acer.refresh('bounded');

-- A refresh reads only the rows near a change, so at their edge a view may show a row that it does not have.
-- That row does not move the clock: the view's greatest time is 100, and then 133.
CREATE TABLE entries (ts int, kind text);
INSERT INTO entries SELECT generate_series(101, 130), 'other';
INSERT INTO entries SELECT generate_series(104, 132, 4), 'undo';
CREATE VIEW standing AS SELECT * FROM entries a
    WHERE NOT EXISTS (SELECT FROM entries b WHERE b.kind = 'undo' AND b.ts BETWEEN a.ts AND a.ts + 3);
SELECT acer.create_rule('edges_lonely', 'lonely', $$
    SELECT * FROM standing MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS ts SKIP TILL NEXT MATCH
        PATTERN (A NOT B) WITHIN 2 DEFINE A AS kind = 'a', B AS kind = 'b') $$);
SELECT acer.watch('lonely');
INSERT INTO entries VALUES (100, 'a');
SELECT acer.refresh('lonely');
INSERT INTO entries VALUES (133, 'other');
SELECT acer.refresh('lonely');

-- An id's time is looked up through a WITH query.
CREATE TABLE steps (id int, ts int, kind text);
SELECT acer.create_rule('edges_followed', 'followed', $$
    WITH known AS (SELECT id, ts FROM steps WHERE kind IS NOT NULL)
    SELECT a.id FROM known a JOIN known b ON b.ts BETWEEN a.ts + 1 AND a.ts + 5 $$);
SELECT refresh FROM acer.rules WHERE name = 'edges_followed';

-- A row moves the clock though no id is near it.
CREATE TABLE tickets (id int, ts int);
CREATE TABLE calls (ts int, kind text);
INSERT INTO tickets VALUES (7, 10);
INSERT INTO calls VALUES (10, 'a');
SELECT acer.create_rule('edges_unanswered', 'unanswered', $$
    SELECT t.id FROM tickets t WHERE EXISTS (SELECT FROM calls MATCH_RECOGNIZE (ORDER BY ts
        MEASURES A.ts AS ts SKIP TILL NEXT MATCH PATTERN (A NOT B) WITHIN 2
        DEFINE A AS kind = 'a', B AS kind = 'b') m WHERE m.ts = t.ts) $$);
SELECT acer.watch('unanswered');
INSERT INTO calls VALUES (50, 'other');
SELECT acer.refresh('unanswered');
SELECT last_recomputed FROM acer.watches WHERE event_type = 'unanswered'::regclass;

-- The row at 0 blocks the match that ends at 5, and so lets the one that ends at 9 win, more than a window away.
CREATE TABLE moves (ts int, kind text);
INSERT INTO moves VALUES (4, 'a'), (5, 'c'), (9, 'c');
SELECT acer.create_rule('edges_unprompted', 'unprompted', $$
    SELECT * FROM moves MATCH_RECOGNIZE (ORDER BY ts MEASURES C.ts AS ts AFTER MATCH SKIP TO NEXT ROW
        SKIP TILL ANY MATCH PATTERN (NOT B A C) WITHIN 5
        DEFINE A AS kind = 'a', B AS kind = 'b', C AS kind = 'c') $$);
SELECT acer.watch('unprompted');
INSERT INTO moves VALUES (0, 'b');
SELECT acer.refresh('unprompted');
SELECT ts FROM unprompted;

-- A bad row holds up its own bucket and those beside it, and no more.
CREATE TABLE sales (ts int, units int);
SELECT acer.create_rule('edges_totals', 'totals', $$
    SELECT ts / 10 * 10 AS ts, sum(100 / units) AS total FROM sales GROUP BY 1 $$);
SELECT acer.watch('totals');
INSERT INTO sales VALUES (15, 1), (35, 0), (55, 1);
SET client_min_messages = error;
SELECT acer.refresh('totals');
SET client_min_messages = warning;
SELECT ts, total FROM totals ORDER BY ts;

-- A certain row that decides a comparison of max() with now() leaves nothing to sample, as in acer.infer.
CREATE TABLE beats (device int, ts timestamptz, probability float8);
SELECT acer.declare_uncertain('beats');
INSERT INTO beats VALUES (1, now() - interval '3 days', 1), (1, now() - interval '2 days', 0.5),
    (1, now() - interval '1 day', 0.5);
SELECT acer.create_rule('edges_silent', 'silent', $$
    SELECT device FROM beats GROUP BY device HAVING max(ts) < now() - interval '1 hour' $$);
SELECT acer.create_rule('edges_silent_too', 'silent_too', $$
    SELECT device FROM (VALUES (1)) d(device)
    WHERE (SELECT max(ts) FROM beats b WHERE b.device = d.device) < now() - interval '1 hour' $$);
SELECT acer.watch('silent', method => 'sample'), acer.watch('silent_too', method => 'sample');
TABLE silent UNION ALL TABLE silent_too;

DROP SCHEMA edges CASCADE;
