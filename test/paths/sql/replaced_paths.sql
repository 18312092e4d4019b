-- Where another extension has replaced a table's paths, acer sees the rows that plain SQL sees.
-- Each table's own rows have a match at a time that ends in 0, and its stand-in's at one that ends in 5.
\pset format unaligned
\pset tuples_only
\getenv stand_in STAND_IN_LIBRARY
CREATE TABLE plain (kind text, ts int);
CREATE INDEX ON plain USING acer (kind, ts);
INSERT INTO plain VALUES ('a', 0), ('b', 1);
CREATE TABLE plain_stand_in AS SELECT kind, ts + 5 AS ts FROM plain;

CREATE TABLE parted (kind text, ts int) PARTITION BY RANGE (ts);
CREATE TABLE early PARTITION OF parted FOR VALUES FROM (0) TO (10);
CREATE TABLE late PARTITION OF parted FOR VALUES FROM (10) TO (20);
CREATE INDEX ON parted USING acer (kind, ts);
INSERT INTO parted VALUES ('a', 0), ('b', 1), ('a', 10), ('b', 11);
CREATE TABLE late_stand_in AS SELECT kind, ts + 5 AS ts FROM late;

CREATE TABLE parent (kind text, ts int);
CREATE TABLE child () INHERITS (parent);
CREATE INDEX ON child USING acer (kind, ts);
INSERT INTO child TABLE plain;
CREATE TABLE parent_stand_in AS TABLE plain_stand_in;

SELECT current_setting('unix_socket_directories') AS socket, current_setting('port') AS port \gset
CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'socket', port :'port', dbname :'DBNAME');
CREATE USER MAPPING FOR CURRENT_USER SERVER here;
CREATE FOREIGN TABLE shard (kind text, ts int) SERVER here OPTIONS (table_name 'plain');
CREATE TABLE shard_stand_in AS TABLE plain_stand_in;

CREATE FUNCTION try(source text, OUT starts text, OUT plan text) LANGUAGE plpgsql AS $$
DECLARE
    statement text := format($q$SELECT * FROM %s MATCH_RECOGNIZE (
        ORDER BY ts MEASURES A.ts AS ts SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 1
        DEFINE A AS kind = 'a', B AS kind = 'b')$q$, source);
BEGIN
    starts := string_agg(ts::text, ',') FROM acer.query(statement) AS m(ts int);
    plan := string_agg(trim(line), '; ') FROM acer.explain(statement) AS line WHERE line ~ 'Index:|Matched|Planned';
END
$$;
\set all 'SELECT name, tried.* FROM unnest(\'{plain,parted,parent,shard}\'::text[]) AS name, try(name) AS tried'

-- A rule looks rows up by a scan of its own, which takes the correlated condition away from the table.
CREATE TABLE probes AS SELECT * FROM (VALUES (0, 0.5), (5, 0.5)) AS v(ts, probability);
SELECT acer.declare_uncertain('probes');
SELECT acer.create_rule('found', 'found',
    'SELECT p.ts, (SELECT count(*) FROM plain WHERE plain.ts = p.ts) AS n FROM probes p');
-- And it fetches an uncertain row again by its ctid. Each of these has the probability 0.5.
CREATE TABLE doubts AS SELECT 1 AS n, 0.5 AS probability;
CREATE TABLE doubts_stand_in AS TABLE doubts UNION ALL TABLE doubts;
SELECT acer.declare_uncertain('doubts');
SELECT acer.create_rule('doubted', 'doubted', 'SELECT n FROM doubts GROUP BY n');
\set found 'SELECT ts, n FROM acer.infer(NULL::found) ORDER BY ts; SELECT probability FROM acer.infer(NULL::doubted)'

:all;
:found;

-- The other library comes after acer has planned both patterns and rules, ...
LOAD :'stand_in';
:all;
:found;

-- ... after acer has merely been loaded, ...
\connect
SELECT acer.columns('SELECT 1 AS one');
LOAD :'stand_in';
:all;
:found;

-- ... and before.
\connect
LOAD :'stand_in';
:all;
:found;

-- A watch finds the rows of a partition that is attached.
CREATE TABLE logs (ts int) PARTITION BY RANGE (ts);
SELECT acer.create_rule('logged', 'logged', 'SELECT ts FROM logs');
SELECT acer.watch('logged');
CREATE TABLE log_1 (ts int);
CREATE TABLE log_1_stand_in AS SELECT 5 AS ts;
ALTER TABLE logs ATTACH PARTITION log_1 DEFAULT;
SELECT FROM acer.refresh('logged');
SELECT ts FROM logged;

-- The other extension's scan is not sent to parallel workers.
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
SELECT * FROM try('early');
SELECT * FROM try('plain');

-- Rows without a ctid tie in the order of their arrival.
INSERT INTO plain_stand_in SELECT 'c' || i, i % 2 FROM generate_series(1, 2000) AS i;
SET work_mem = '64kB';
SELECT array_agg(kind) = ARRAY(SELECT kind FROM plain WHERE kind LIKE 'c%' ORDER BY ts, substr(kind, 2)::int)
FROM acer.match('plain', $$ORDER BY ts MEASURES A.kind AS kind PATTERN (A) DEFINE A AS kind LIKE 'c%'$$) AS m(kind text);
