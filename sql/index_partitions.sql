-- Partitions and children use their own indexes, and matches span them.
\pset format unaligned
\pset tuples_only
-- An 'a' is at the end of each thousand, so its 'b' is often in the next partition.
CREATE TABLE plain AS
    SELECT i AS id, CASE WHEN i % 500 = 498 THEN 'a' WHEN i % 7 = 0 THEN 'b' ELSE 'z' END AS kind, i AS ts, i % 3 AS x
    FROM generate_series(0, 3999) AS i;
CREATE TABLE t (LIKE plain) PARTITION BY RANGE (ts);
CREATE TABLE t3 PARTITION OF t FOR VALUES FROM (2000) TO (4000) PARTITION BY RANGE (ts);
CREATE TABLE t3a PARTITION OF t3 FOR VALUES FROM (2000) TO (3000);
CREATE TABLE t3b PARTITION OF t3 FOR VALUES FROM (3000) TO (4000);
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (1000);
CREATE TABLE t2 (gone int, x int, ts int, kind text, id int);
ALTER TABLE t2 DROP gone;
ALTER TABLE t ATTACH PARTITION t2 FOR VALUES FROM (1000) TO (2000);
CREATE TABLE t0 PARTITION OF t DEFAULT;
INSERT INTO t SELECT * FROM plain;
INSERT INTO t VALUES (-1, 'a', NULL, 0), (-2, 'b', NULL, 0);
CREATE INDEX whole ON t USING acer (kind, ts, x);
VACUUM t;

CREATE FUNCTION statement(source text, clause text) RETURNS text RETURN format(
    'SELECT * FROM %s MATCH_RECOGNIZE (MEASURES FIRST(id) AS a, LAST(id) AS b %s '
    'DEFINE A AS kind = ''a'', B AS kind = ''b'')', source, clause);
CREATE FUNCTION compare(statement text) RETURNS text LANGUAGE plpgsql SET acer.enable_index = on AS $$
DECLARE
    with_index jsonb[] := ARRAY(SELECT acer.query_json(statement));
BEGIN
    SET LOCAL acer.enable_index = off;
    RETURN format('%s rows, %s', cardinality(with_index),
                  CASE WHEN with_index = ARRAY(SELECT acer.query_json(statement)) THEN 'as by a scan' ELSE 'WRONG' END);
END
$$;
CREATE FUNCTION try(source text, clause text DEFAULT 'ORDER BY ts SKIP TILL ANY MATCH PATTERN (A B) WITHIN 9')
RETURNS SETOF text LANGUAGE sql AS $$
    SELECT regexp_replace(trim(line), ' \(actual.*', '') FROM acer.explain_analyze(statement(source, clause)) AS line
    WHERE line ~ 'Index:|Filtering|Second Phase|Rows Read|(Seq|Foreign) Scan'
    UNION ALL SELECT compare(statement(source, clause))
$$;
CREATE VIEW shapes AS SELECT * FROM unnest(ARRAY[
    'ORDER BY ts SKIP TILL ANY MATCH PATTERN (A B) WITHIN 9',
    'ORDER BY ts SKIP TILL NEXT MATCH PATTERN (A B)',
    'ORDER BY ts DESC SKIP TILL NEXT MATCH PATTERN (B A) WITHIN 9',
    'ORDER BY ts, x DESC SKIP TILL ANY MATCH PATTERN (A NOT B) WITHIN 3',
    'ORDER BY ts SKIP TILL ANY MATCH PATTERN (NOT A B) WITHIN 400',
    'PARTITION BY x ORDER BY ts SKIP TILL ANY MATCH PATTERN (A B) WITHIN 30',
    'ORDER BY ts PATTERN (A Z{2,4} B) WITHIN 9',
    'ORDER BY x SKIP TILL NEXT MATCH PATTERN (A B)',
    'PATTERN (A Z*? B)']) AS clause;

-- Few of the 580 candidates are read, and the matches are those of one table.
SELECT try('t');
SELECT compare(statement('plain', (SELECT clause FROM shapes LIMIT 1)));
SELECT compare(statement('t', clause)) FROM shapes;

-- Pruned partitions are left out, and a single one is read as any table is.
SELECT try('(SELECT * FROM t WHERE ts BETWEEN 900 AND 1600)');
SELECT try('(SELECT * FROM t WHERE ts BETWEEN 1000 AND 1600)');
SELECT trim(line) FROM acer.explain(statement('(SELECT * FROM t WHERE ts BETWEEN $1 AND $2)',
                                              'ORDER BY ts PATTERN (A Z* B)'), 2000, 3500) AS line
WHERE line ~ 'Index:';
-- A filter may name a row's place.
SELECT try($$(SELECT * FROM t WHERE tableoid <> 't2'::regclass AND ctid > '(0,9)')$$);

-- A child without an index is scanned. While it has no candidates, the others keep both phases.
DROP INDEX whole;
CREATE INDEX i1 ON t1 USING acer (kind, ts);
CREATE INDEX i2 ON t2 USING acer (ts, kind, id) WITH (event_type = off);
CREATE INDEX i3 ON t3 USING acer (kind, ts, id);
DELETE FROM t0;
SELECT try('t');
CREATE EXTENSION file_fdw;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE t4 PARTITION OF t FOR VALUES FROM (4000) TO (5000)
    SERVER files OPTIONS (program 'echo 4002,b,4001,0; echo 4001,b,4001,1', format 'csv');
SELECT try('t');
SELECT compare(statement('t', clause)) FROM shapes;
-- Each execution has its own bounds.
SELECT compare('SELECT * FROM generate_series(0, 4000, 800) AS g, LATERAL (' ||
               statement('(SELECT * FROM t WHERE ts BETWEEN g AND g + 900)', (SELECT clause FROM shapes LIMIT 1)) || ')');
-- An index that cannot serve leaves its table to a scan.
DROP INDEX i1;
CREATE INDEX i1 ON t1 USING acer (kind, ts) WHERE kind = 'a';
SELECT try('(SELECT * FROM t WHERE ts BETWEEN 0 AND 1999)');

-- Inherited tables overlap in time. Ties come by table, then by place.
CREATE TABLE parent (LIKE plain);
CREATE TABLE elder (extra text) INHERITS (parent);
CREATE TABLE younger (x int, ts int, kind text, id int);
ALTER TABLE younger INHERIT parent;
INSERT INTO younger SELECT x, ts / 8, kind, id FROM plain WHERE id % 4 < 2 AND id > 1200;
INSERT INTO elder SELECT id, kind, ts / 8, x FROM plain WHERE id % 4 >= 2 AND id < 3000;
CREATE INDEX on_elder ON elder USING acer (kind, ts, id, x);
CREATE INDEX on_younger ON younger USING acer (kind, ts);
SELECT try('parent');
SELECT compare(statement('parent', clause)) FROM shapes;
INSERT INTO parent SELECT id, kind, ts / 8, x FROM plain WHERE id % 100 = 98;
SELECT compare(statement('parent', clause)) FROM shapes;
-- Where the tables overlap in time, each is read in the windows of the rarest variable of them all.
TRUNCATE parent;
INSERT INTO elder SELECT * FROM plain WHERE id % 2 = 0;
INSERT INTO younger SELECT x, ts, kind, id FROM plain WHERE id % 2 = 1;
SELECT try('parent', 'ORDER BY ts PATTERN (A Z{2,4} B) WITHIN 9');

DROP VIEW shapes;
DROP FUNCTION try, compare, statement;
DROP TABLE t, plain, younger, elder, parent;
DROP SERVER files;
DROP EXTENSION file_fdw;
