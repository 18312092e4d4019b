-- The commands that build an index again, move it, or move its table's rows.
\pset format unaligned
\pset tuples_only
CREATE TABLE t (id int, kind text, ts int, x int, note text) WITH (fillfactor = 80, autovacuum_enabled = off);
CREATE PROCEDURE fill(low int, high int) LANGUAGE sql AS $$
    INSERT INTO t SELECT i, CASE WHEN i % 50 = 0 THEN 'a' WHEN i % 7 = 0 THEN 'b' ELSE 'z' END, i / 3, i % 10
    FROM generate_series(low, high) AS i
$$;
CREATE FUNCTION try() RETURNS text LANGUAGE plpgsql SET acer.enable_index = on AS $$
DECLARE
    statement text := 'SELECT * FROM t MATCH_RECOGNIZE (ORDER BY ts MEASURES A.id AS a, B.id AS b SKIP TILL ANY MATCH '
                      'PATTERN (A B) WITHIN 4 DEFINE A AS kind = ''a'', B AS kind = ''b'' AND x < 8)';
    used text := (SELECT trim(line) FROM acer.explain(statement) AS line WHERE line ~ 'Index:');
    with_index jsonb[] := ARRAY(SELECT acer.query_json(statement));
BEGIN
    SET LOCAL acer.enable_index = off;
    RETURN format('%s; %s matches, %s', used, cardinality(with_index),
                  CASE WHEN with_index = ARRAY(SELECT acer.query_json(statement)) THEN 'as by a scan' ELSE 'WRONG' END);
END
$$;

-- A concurrent build meets HOT chains and dead rows, and must add no row twice.
CALL fill(1, 3000);
UPDATE t SET note = 'moved' WHERE id % 14 = 0;
DELETE FROM t WHERE id % 21 = 0;
CREATE INDEX CONCURRENTLY events ON t USING acer (kind, ts, x) WITH (buffer_size = 8);
SELECT try();
CALL fill(3001, 4000);
REINDEX INDEX events;
SELECT try();
CALL fill(4001, 5000);
REINDEX TABLE CONCURRENTLY t;
SELECT try();

-- These give every row a new place, and so change the order of ties.
CREATE INDEX backward ON t (id DESC);
CLUSTER t USING backward;
SELECT try();
CLUSTER t USING events;
DELETE FROM t WHERE id <= 1000;
VACUUM FULL t;
SELECT try();

-- Changes of type with a rewrite and without, and one that the index cannot follow.
ALTER TABLE t ALTER ts TYPE numeric, ALTER x TYPE real;
SELECT try();
ALTER TABLE t ALTER kind TYPE varchar;
SELECT try();
ALTER TABLE t ALTER ts TYPE text;

SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_acer_space LOCATION '';
ALTER INDEX events SET TABLESPACE regress_acer_space;
CALL fill(5001, 6000);
SELECT try();
REINDEX (TABLESPACE pg_default) INDEX events;
DROP TABLESPACE regress_acer_space;
ALTER TABLE t SET UNLOGGED;
SELECT try();

BEGIN;
TRUNCATE t;
CALL fill(1, 500);
SELECT try();
ROLLBACK;
SELECT try();

-- A failed concurrent build leaves an index that is not used.
DROP INDEX CONCURRENTLY events;
CREATE INDEX CONCURRENTLY events ON t USING acer (kind, ts, (1 / (id - 2000)));
SELECT try();
DELETE FROM t WHERE id = 2000;
REINDEX INDEX CONCURRENTLY events;
SELECT try();
DROP TABLE t;

-- A temporary table has local buffers, and this one is emptied in place at each commit.
CREATE TEMP TABLE t (id int, kind text, ts int, x int) ON COMMIT DELETE ROWS;
CREATE INDEX events ON t USING acer (kind, ts, x) WITH (buffer_size = 8);
BEGIN;
CALL fill(1, 3000);
SELECT try();
COMMIT;
SELECT try();
BEGIN;
CALL fill(1, 500);
SELECT try();
COMMIT;

DROP ROUTINE try, fill;
