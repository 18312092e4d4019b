-- The clause follows any FROM item, and ties come in physical order.
\pset format unaligned
\pset tuples_only
CREATE TABLE t (id int, grp int, ts int);
INSERT INTO t VALUES (1, 1, 5), (2, 1, 5), (3, 2, 5), (4, 2, 5);
\set ids 'MATCH_RECOGNIZE (ORDER BY ts MEASURES array_agg(id) AS ids PATTERN (A+))'

-- An UPDATE moves a row, and an index that gives another order changes nothing.
UPDATE t SET grp = 1 WHERE id = 1;
CREATE INDEX ON t (id DESC);
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SELECT acer.query_json('SELECT * FROM (SELECT * FROM t WHERE id > 0) ' || :'ids');
RESET enable_seqscan;
RESET enable_bitmapscan;
-- Any other source's rows come as they arrive.
SELECT acer.query_json('SELECT * FROM (SELECT * FROM t ORDER BY id DESC) s ' || :'ids');
SELECT acer.query_json('SELECT * FROM (VALUES (9, 0), (7, 0)) v(id, ts) ' || :'ids');

-- Partitions come in the order of their bounds, not of their creation.
CREATE TABLE parts (id int, ts int) PARTITION BY RANGE (id);
CREATE TABLE parts_high PARTITION OF parts FOR VALUES FROM (10) TO (20);
CREATE TABLE parts_low PARTITION OF parts FOR VALUES FROM (0) TO (10);
INSERT INTO parts VALUES (12, 0), (3, 0), (11, 0), (2, 0);
SELECT acer.query_json('SELECT * FROM parts ' || :'ids');

-- A foreign table, alone and as a partition.
CREATE EXTENSION file_fdw;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE parts_far PARTITION OF parts FOR VALUES FROM (20) TO (30)
    SERVER files OPTIONS (program 'echo 22,0; echo 21,0', format 'csv');
SELECT acer.query_json('SELECT * FROM parts_far ' || :'ids');
SELECT acer.query_json('SELECT * FROM parts ' || :'ids');

-- Correlated and lateral sources run again for each outer row, which a condition may name.
SELECT acer.query_json('SELECT g, (SELECT ids FROM (SELECT * FROM t WHERE grp = g) ' || :'ids' || ') FROM generate_series(1, 3) g');
SELECT acer.query_json($$SELECT g, n FROM generate_series(2, 3) g, generate_series(1, 4) s(i) MATCH_RECOGNIZE (
                             MEASURES sum(i) AS n PATTERN (^ A+) DEFINE A AS i <= g)$$);
SELECT acer.query_json($$WITH RECURSIVE r(id, ts) AS (VALUES (1, 9) UNION ALL SELECT id + 1, ts - 1 FROM r WHERE id < 3)
                         SELECT * FROM r $$ || :'ids');
SELECT acer.query_json($$WITH RECURSIVE r(i) AS (VALUES (1) UNION ALL
                             SELECT j + 1 FROM r MATCH_RECOGNIZE (MEASURES i AS j PATTERN (A) DEFINE A AS i < 3))
                         SELECT array_agg(i) AS counted FROM r$$);
-- A subquery needs no alias.
SELECT acer.query_json('SELECT (SELECT 1) IS DISTINCT FROM (SELECT 2) AS d, * FROM (SELECT * FROM t ' || :'ids' || '), (VALUES (7))');
SELECT acer.query_json($$SELECT count(*) FROM ((SELECT 1 AS id) UNION ALL (SELECT 2)) MATCH_RECOGNIZE (ALL ROWS PER MATCH PATTERN (A))
                         JOIN (t JOIN (SELECT 1 AS grp) USING (grp)) ON t.id IS DISTINCT FROM (SELECT 1)
                         UNION ALL VALUES (7), ((SELECT 8))$$);
-- One clause after another, and one that PostgreSQL analyses twice.
SELECT acer.query_json($$SELECT * FROM t MATCH_RECOGNIZE (ORDER BY id MEASURES sum(id) AS pair PATTERN (A A))
                                         MATCH_RECOGNIZE (MEASURES array_agg(pair) AS pairs PATTERN (A+))$$);
SELECT acer.query_json('SELECT (SELECT count(*) FROM t MATCH_RECOGNIZE (PATTERN (A))) BETWEEN 4 AND 4 AS four');
-- Matches are not unique on anything, whatever the planner hopes of a grouped subquery.
SELECT acer.query_json($$SELECT count(*) FROM t LEFT JOIN t MATCH_RECOGNIZE (MEASURES ts AS at PATTERN (A)) m ON m.at = t.ts$$);
SELECT acer.query_json('SELECT * FROM t WHERE id > 1 ' || :'ids');

-- A partition larger than work_mem spills, and so do its match and the choices that are open.
SET work_mem = '64kB';
SET acer.max_memory = '1MB';
CREATE TABLE big AS SELECT i, md5(i::text) AS word FROM generate_series(1, 100000) AS i;
SELECT acer.match('big', $$ORDER BY i MEASURES count(A.*) AS even, FIRST(word) = md5('1') AS first, max(word) AS top
                           PATTERN ((A | B)+) DEFINE A AS i % 2 = 0$$), (SELECT max(word) FROM big);
SELECT count(*) > 0 AS spilled FROM acer.explain_analyze('SELECT * FROM big MATCH_RECOGNIZE (PATTERN (A+))') AS line
WHERE line LIKE '%Disk Usage%';

-- Searches that would be quadratic or worse finish within a small number of steps.
SET acer.max_steps = 1;
RESET acer.max_memory;
RESET work_mem;
SELECT acer.query_json(format('SELECT count(*) FROM big MATCH_RECOGNIZE (ORDER BY i %s)', clause)) FROM unnest(ARRAY[
    'PATTERN (A+ B+ C+ E) DEFINE E AS i < 0',
    'PATTERN ((A | B)* (A B?)+ E) DEFINE E AS i < 0',
    'PATTERN (A+ E) DEFINE A AS sum(i) > 0, E AS i < 0',
    'SKIP TILL NEXT MATCH PATTERN (A B) DEFINE A AS i <= 50000, B AS B.i - 50000 = A.i',
    'SKIP TILL ANY MATCH PATTERN (A+ B) DEFINE B AS i < 0',
    'AFTER MATCH SKIP PAST LAST ROW SKIP TILL ANY MATCH PATTERN (A+ B) DEFINE B AS i = 100000',
    'AFTER MATCH SKIP PAST LAST ROW SKIP TILL ANY MATCH PATTERN (A+ B) DEFINE B AS i > 50000 AND count(A.*) >= 3',
    'AFTER MATCH SKIP TO NEXT ROW PATTERN (A Z*? B) DEFINE A AS i <= 50000, B AS B.i - 50000 = A.i',
    'AFTER MATCH SKIP TO NEXT ROW PATTERN (A Z* B) DEFINE B AS B.word IS NOT DISTINCT FROM A.word',
    'SKIP TILL NEXT MATCH PATTERN (A B) DEFINE B AS (B.i > 0) = (A.i > 0) AND B.word = A.word',
    'PATTERN (A+ B+ E) DEFINE E AS E.i < B.i']) AS clause;
-- PREV still finds its row when many have been released since the last start.
SELECT acer.query_json($$SELECT count(*) FROM big MATCH_RECOGNIZE (ORDER BY i SKIP TILL NEXT MATCH PATTERN (A B)
                             DEFINE A AS i % 1000 = 0, B AS PREV(B.word) = A.word)$$);
-- A search that cannot be linear stops at a named limit.
SELECT acer.query_json($$SELECT count(*) FROM generate_series(1, 40) s(i) MATCH_RECOGNIZE (
                             PATTERN ((A | B)+ C) DEFINE C AS array_agg(A.i) = '{0}')$$);
RESET acer.max_steps;
SET acer.max_memory = '1MB';
SELECT acer.query_json($$SELECT count(*) FROM generate_series(1, 40) s(i) MATCH_RECOGNIZE (
                             AFTER MATCH SKIP TO NEXT ROW SKIP TILL ANY MATCH PATTERN (A+ C)
                             DEFINE C AS i = 40 AND cardinality(array_agg(A.i)) = 2)$$);
-- An index reads in batches that fit the limit, even if every event is a candidate.
SET work_mem = '64kB';
CREATE INDEX ON big USING acer ((i % 2), i);
SELECT result FROM acer.explain_analyze($$SELECT count(*) FROM big MATCH_RECOGNIZE (
    ORDER BY i SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 1 DEFINE A AS i % 2 = 1, B AS i % 2 = 0)$$) AS result
WHERE result ~ 'Index:|Matches:';

DROP TABLE t, parts, big;
DROP SERVER files;
DROP EXTENSION file_fdw;
