-- The index follows its table through every kind of change.
CREATE TEMP TABLE t (kind text, ts int, x int, note text) WITH (fillfactor = 70);
CREATE INDEX t_index ON t USING acer (kind, ts, x) WITH (buffer_size = 32);

-- How many pairs the index finds, and whether a join finds the same.
CREATE FUNCTION pg_temp.pairs(OUT pairs bigint, OUT agrees boolean) LANGUAGE plpgsql
SET enable_nestloop = off SET enable_bitmapscan = off AS $$
DECLARE
    scans bigint := pg_stat_get_xact_numscans('t_index'::text::regclass);
BEGIN
    WITH found AS (
        SELECT * FROM acer.match('t', 'ORDER BY ts MEASURES A.ts AS a, B.ts AS b, B.x AS x
                                       SKIP TILL ANY MATCH PATTERN (A B) WITHIN 9
                                       DEFINE A AS A.kind = ''k1'' AND A.x < 20,
                                              B AS B.kind IN (''k0'', ''k2'') AND B.x >= 70 AND B.ts > A.ts')
                      AS m(a int, b int, x int)),
    reach AS MATERIALIZED (
        SELECT ts, generate_series(ts + 1, ts + 9) AS later FROM t WHERE kind = 'k1' AND x < 20),
    expected AS (
        SELECT a.ts, b.ts, b.x FROM reach a JOIN t b ON b.ts = a.later WHERE b.kind IN ('k0', 'k2') AND b.x >= 70)
    SELECT (SELECT count(*) FROM found),
           NOT EXISTS ((TABLE found EXCEPT ALL TABLE expected) UNION ALL (TABLE expected EXCEPT ALL TABLE found))
    INTO pairs, agrees;
    agrees := agrees AND pg_stat_get_xact_numscans('t_index'::text::regclass) > scans;
END $$;

CREATE PROCEDURE pg_temp.add(first int, last int) LANGUAGE sql AS $$
    INSERT INTO t SELECT 'k' || i % 3, i, abs(hashint4(i)) % 100 FROM generate_series(first, last) i
$$;

SELECT * FROM pg_temp.pairs();

-- In the buffer, then sealed, then late.
CALL pg_temp.add(10001, 10300);
SELECT * FROM pg_temp.pairs();
CALL pg_temp.add(10301, 30000);
SELECT * FROM pg_temp.pairs();
CALL pg_temp.add(1, 12000);
SELECT * FROM pg_temp.pairs();

-- Rolled back, with seals in between.
BEGIN;
CALL pg_temp.add(1, 5000);
SELECT * FROM pg_temp.pairs();
ROLLBACK;
SELECT * FROM pg_temp.pairs();

UPDATE t SET note = 'HOT' WHERE ts % 7 = 0;
UPDATE t SET x = 99 - x WHERE ts % 11 = 0;
UPDATE t SET kind = NULL WHERE ts % 101 = 0;
UPDATE t SET ts = NULL WHERE ts % 103 = 0;
SELECT * FROM pg_temp.pairs();
VACUUM t;
SELECT * FROM pg_temp.pairs();

-- A few dead rows in large clusters, whose TIDs then go to other rows; then many; then all.
REINDEX INDEX t_index;
DELETE FROM t WHERE ts % 13 = 0;
VACUUM t;
CALL pg_temp.add(30001, 33000);
VACUUM t;
SELECT * FROM pg_temp.pairs();
DELETE FROM t WHERE ts % 17 = 0;
VACUUM t;
SELECT * FROM pg_temp.pairs();
SELECT reltuples = (SELECT count(*) FROM t) AS counted FROM pg_class WHERE relname = 't_index';
DELETE FROM t WHERE ts % 2 = 0;
VACUUM t;
SELECT * FROM pg_temp.pairs();
DELETE FROM t;
VACUUM t;
SELECT * FROM pg_temp.pairs();

-- Sealing frees pages for the same transaction: these events would take 3.8 MB as entries.
TRUNCATE t;
ALTER INDEX t_index SET (buffer_size = 512);
CALL pg_temp.add(1, 140000);
SELECT pg_relation_size('t_index') < 1.5e6 AS is_small;
SELECT * FROM pg_temp.pairs();

-- A build that must write clusters long before it has seen the whole table.
SET maintenance_work_mem = '1MB';
REINDEX INDEX t_index;
SELECT * FROM pg_temp.pairs();
RESET maintenance_work_mem;

-- Rare types share clusters.
TRUNCATE t;
INSERT INTO t SELECT 'k' || i / 2, i, 80 * (1 - i / 2 % 2) FROM generate_series(0, 199999) i;
REINDEX INDEX t_index;
SELECT * FROM pg_temp.pairs();
SELECT pg_relation_size('t_index') < 4e6 AS is_small;
DROP TABLE t;

-- Expressions, and a predicate that the conditions imply.
CREATE TEMP TABLE t (kind text, ts int, x int, y int);
INSERT INTO t VALUES ('A', 1, 1, 2), ('a', 2, 2, 2), ('a', 3, 2, 1), ('b', 4, 1, 2), ('a', 5, 0, 3);
CREATE INDEX t_index ON t USING acer (lower(kind), ts, (x + y)) WHERE x > 0;
BEGIN;
SELECT * FROM acer.match('t', $$ORDER BY ts MEASURES A.ts AS ts SKIP TILL ANY MATCH PATTERN (A)
                                DEFINE A AS lower(A.kind) = 'a' AND A.x + A.y = 3 AND A.x > 0$$) AS m(ts int);
SELECT pg_stat_get_xact_tuples_returned('t_index'::regclass) AS events_read;
COMMIT;
DROP TABLE t;

-- Rows that tie come in physical order, which a HOT update changes without telling the index.
CREATE TEMP TABLE t (kind text, ts numeric, id int, note text);
INSERT INTO t VALUES ('a', 1, 1), ('b', 1.0, 2), ('a', 1.00, 3),
                     ('a', 2.00000000000000000002, 5), ('a', 2.00000000000000000001, 4), ('a', NULL, 6);
CREATE INDEX ON t USING acer (kind, ts, id);
UPDATE t SET note = 'moved' WHERE id = 1;
VACUUM t;
SELECT * FROM acer.match('t', $$ORDER BY ts MEASURES A.id AS id, A.ts AS ts SKIP TILL ANY MATCH PATTERN (A)
                                DEFINE A AS A.kind IN ('a', 'b')$$) AS m(id int, ts numeric);

-- A query passes over the full pages of the buffer that have none of its times, but not over a late event or a null.
CREATE TEMP TABLE recent (kind text, ts int);
CREATE INDEX recent_index ON recent USING acer (kind, ts);
INSERT INTO recent SELECT 'k', CASE i WHEN 1500 THEN 7 WHEN 2500 THEN NULL ELSE i END FROM generate_series(1, 10000) i;
SELECT condition, (SELECT count(*) FROM acer.query_json(statement)) AS found,
       (SELECT trim(line) FROM acer.explain_analyze(statement) line WHERE line ~ 'Buffered') AS read
FROM unnest(ARRAY['ts = 7', 'ts IS NULL', 'ts IN (5000, 7000)', 'ts > 9990', 'ts <> 1']) condition,
     format('SELECT * FROM recent MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS ts SKIP TILL ANY MATCH PATTERN (A)
             DEFINE A AS kind = ''k'' AND %s)', condition) statement;
SELECT acer.check('recent_index');
