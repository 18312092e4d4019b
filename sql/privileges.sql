-- The index lets no role see more than a scan would, and a statement can only read.
\pset format unaligned
\pset tuples_only
\set VERBOSITY terse
CREATE ROLE regress_acer_guest;
CREATE TABLE t (kind text, ts int, owner text, secret int) PARTITION BY RANGE (ts);
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (100);
INSERT INTO t VALUES ('a', 1, 'guest', 7), ('b', 2, 'guest', 7), ('a', 11, 'boss', 0), ('b', 12, 'boss', 0);
CREATE INDEX events ON t USING acer (kind, ts, owner, secret);
VACUUM t;
\set clause ' MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS a SKIP TILL ANY MATCH PATTERN (A B) WITHIN 3 DEFINE A AS kind = \'a\', B AS kind = \'b\''
\set counts ' AS line WHERE line ~ \'Index:|Filter Order|Counts|Clusters|Events|Rows R|Rows S|Matches:\''
SELECT trim(line) FROM acer.explain_analyze('SELECT * FROM t' || :'clause' || ')') :counts;

-- Every column that is read needs a privilege, even if the index has it.
SET ROLE regress_acer_guest;
SELECT acer.query_json('SELECT * FROM t' || :'clause' || ')');
SELECT acer.explain('SELECT * FROM t' || :'clause' || ')');
RESET ROLE;
GRANT SELECT (kind, ts) ON t TO regress_acer_guest;
SET ROLE regress_acer_guest;
SELECT acer.query_json('SELECT * FROM t' || :'clause' || ')');
SELECT acer.query_json('SELECT * FROM t' || :'clause' || ' AND secret = 7)');
SELECT acer.query_json('SELECT * FROM (SELECT kind, ts FROM t WHERE secret = 7)' || :'clause' || ')');
-- A privilege on the parent is none on the partition.
SELECT acer.query_json('SELECT * FROM t1' || :'clause' || ')');
RESET ROLE;
REVOKE ALL ON t FROM regress_acer_guest;

-- The index counts rows that a view hides, so the counts are hidden too. No term sees such a row.
CREATE VIEW own AS SELECT * FROM t WHERE owner LIKE 'g%';
CREATE VIEW barred WITH (security_barrier) AS SELECT * FROM t WHERE owner LIKE 'g%';
SELECT acer.create_view('matches', 'SELECT * FROM own' || :'clause' || ')');
GRANT SELECT ON own, barred, matches TO regress_acer_guest;
SET ROLE regress_acer_guest;
SELECT acer.query_json('SELECT * FROM own' || :'clause' || ' AND 7 / secret = 1)');
SELECT acer.query_json('SELECT * FROM barred' || :'clause' || ' AND 7 / secret = 1)');
SELECT trim(line) FROM acer.explain_analyze('SELECT * FROM own' || :'clause' || ')') :counts;
CREATE FUNCTION pg_temp.explained() RETURNS SETOF text LANGUAGE plpgsql
    AS 'BEGIN RETURN QUERY EXPLAIN (ANALYZE, BUFFERS OFF, COSTS OFF, TIMING OFF, SUMMARY OFF) TABLE matches; END';
SELECT replace(line, '.00 loops', ' loops') FROM pg_temp.explained() AS line;
DROP FUNCTION pg_temp.explained;
RESET ROLE;

-- More hidden rows change none of acer's lines, only PostgreSQL's own count for the scan.
CREATE TEMPORARY TABLE plans (run text, line text);
GRANT ALL ON plans TO regress_acer_guest;
\set statement 'SELECT * FROM barred' :clause ')'
\set untimed 'regexp_replace(trim(line), \'time=[0-9.]+|[0-9.]+ ms\', \'\')'
SET ROLE regress_acer_guest;
INSERT INTO plans SELECT 'before', :untimed FROM acer.explain_analyze(:'statement') AS line;
RESET ROLE;
BEGIN;
INSERT INTO t VALUES ('a', 21, 'boss', 0), ('b', 22, 'boss', 0), ('c', 23, 'boss', 0);
SET LOCAL ROLE regress_acer_guest;
INSERT INTO plans SELECT 'after', :untimed FROM acer.explain_analyze(:'statement') AS line;
SELECT min(run), line FROM plans GROUP BY line HAVING count(DISTINCT run) = 1 ORDER BY line;
SELECT trim(line) FROM acer.explain_analyze('TABLE barred') AS line WHERE line ~ 'Removed';
ROLLBACK;
DROP TABLE plans;

-- The index serves under row security. A view's owner may be exempt from that, but its reader is not.
GRANT SELECT ON t TO regress_acer_guest;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY guests ON t USING (owner = 'guest');
SET ROLE regress_acer_guest;
SELECT acer.query_json('SELECT * FROM t' || :'clause' || ' AND 7 / secret = 1)');
SELECT trim(line) FROM acer.explain('SELECT * FROM t' || :'clause' || ')') :counts;
SELECT trim(line) FROM acer.explain_analyze('SELECT * FROM own' || :'clause' || ')') :counts;
RESET ROLE;
-- With no policy there is no row.
DROP POLICY guests ON t;
SET ROLE regress_acer_guest;
SELECT count(*) FROM acer.query_json('SELECT * FROM t' || :'clause' || ')');
RESET ROLE;

-- No statement writes, or brings another along.
SELECT acer.query_json('DELETE FROM t RETURNING *');
SELECT acer.explain_analyze('DELETE FROM t');
SELECT acer.query_json('WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone');
SELECT acer.explain_analyze('WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone');
SELECT acer.explain_analyze('SELECT * INTO copied FROM t');
SELECT acer.query_json('SELECT * FROM t FOR UPDATE');
SELECT acer.query_json('SELECT 1; DELETE FROM t');
SELECT acer.create_view('two', 'SELECT 1; DELETE FROM t');
SELECT acer.match('t', 'PATTERN (A)); DELETE FROM t; --');
SELECT count(*) FROM t;

-- Odd names stay names.
CREATE TABLE "t""; DROP TABLE t; --" ("k'ind)" text, "t s" int);
INSERT INTO "t""; DROP TABLE t; --" VALUES ('a', 1), ('b', 2);
CREATE INDEX "i""; --" ON "t""; DROP TABLE t; --" USING acer ("k'ind)", "t s");
\set odd 'ORDER BY "t s" MEASURES "a""\'"."t s" AS "x""; --" SKIP TILL ANY MATCH PATTERN ("a""\'" "$1") DEFINE "a""\'" AS "k\'ind)" = \'a\', "$1" AS "k\'ind)" = \'b\''
SELECT acer.match('"t""; DROP TABLE t; --"', :'odd');
SELECT acer.create_view('"v""; --"', 'SELECT * FROM "t""; DROP TABLE t; --" MATCH_RECOGNIZE (' || :'odd' || ')');
SELECT to_json(v) FROM "v""; --" AS v;
EXPLAIN (COSTS OFF) SELECT * FROM "v""; --";

-- What acer adds to a statement does not go by the search path, even one that puts look-alikes first.
CREATE SCHEMA decoys;
CREATE FUNCTION decoys.wrong(int, int) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RAISE ''decoy''; END';
CREATE OPERATOR decoys.= (FUNCTION = decoys.wrong, LEFTARG = int, RIGHTARG = int);
CREATE OPERATOR decoys.< (FUNCTION = decoys.wrong, LEFTARG = int, RIGHTARG = int);
CREATE OPERATOR decoys.<= (FUNCTION = decoys.wrong, LEFTARG = int, RIGHTARG = int);
CREATE OPERATOR decoys.- (FUNCTION = decoys.wrong, LEFTARG = int, RIGHTARG = int);
CREATE OPERATOR decoys.+ (FUNCTION = decoys.wrong, LEFTARG = int, RIGHTARG = int);
CREATE TYPE decoys.text AS ();
CREATE TYPE decoys.int8 AS ();
CREATE TYPE decoys.bool AS ();
CREATE TABLE decoys.t ();
SET search_path = decoys, pg_catalog;
SELECT acer.query_json('SELECT * FROM public.t' || :'clause' || ')');
SELECT acer.match('public.t', 'PARTITION BY secret ORDER BY ts MEASURES MATCH_NUMBER() AS n, CLASSIFIER() AS c,
                               PREV(ts) AS p, count(A.*) AS rows PATTERN (A{2}) WITHIN 3');
SET search_path = '';
SELECT * FROM public.matches;
RESET search_path;

SET client_min_messages = warning;
DROP SCHEMA decoys CASCADE;
DROP TABLE t, "t""; DROP TABLE t; --" CASCADE;
DROP ROLE regress_acer_guest;
