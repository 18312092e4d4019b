-- Repeated calls reuse their plan, and give what a first call would.
CREATE SCHEMA plan_cache;
CREATE SCHEMA plan_cache_front;
SET search_path = plan_cache_front, plan_cache;
\pset tuples_only on
\pset format unaligned

CREATE TABLE plan_cache.t (k int, ts int, v int) WITH (autovacuum_enabled = off);
INSERT INTO t VALUES (1, 1, 10), (1, 2, 20), (1, 4, 30), (2, 1, 5), (2, 3, 50);

-- The planner evaluates planned(), and so counts its own runs.
CREATE SEQUENCE plan_cache.plans;
CREATE FUNCTION plan_cache.planned() RETURNS boolean IMMUTABLE LANGUAGE plpgsql
    AS $$BEGIN RETURN nextval('plan_cache.plans') > 0; END$$;
-- Runs a call for each i from 1 to n, and gives its different results and the number of plans.
CREATE FUNCTION plan_cache.calls(n int, call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before bigint := nextval('plan_cache.plans');
    result text;
    results text[] := '{}';
BEGIN
    FOR i IN 1..n LOOP
        EXECUTE format('SELECT coalesce(string_agg(r::text, '' ''), ''none'') FROM (SELECT $1) s(i), %s r', call)
            INTO result USING i;
        IF result <> ALL (results) THEN
            results := results || result;
        END IF;
    END LOOP;
    RETURN format('%s; %s plans', array_to_string(results, ' | '), nextval('plan_cache.plans') - before - 1);
END$$;
CREATE VIEW plan_cache.kept AS SELECT ident FROM pg_backend_memory_contexts WHERE name = 'CachedPlanSource';
CREATE TYPE plan_cache.total AS (n bigint);

-- The second call's plan is kept, whichever function makes it.
SELECT calls(9, $c$acer.query_json('SELECT count(*) AS n FROM t WHERE planned()')$c$);
SELECT calls(9, $c$acer.query_as(NULL::total, 'SELECT count(*) AS n FROM t WHERE planned()')$c$);
SELECT * FROM acer.query('SELECT count(*) AS n FROM t WHERE planned()') AS (n int);
SELECT * FROM acer.query('SELECT count(*) AS n FROM t WHERE planned()') AS (m int);
-- acer.explain plans each time.
SELECT setval('plans', 1000);
SELECT count(*) > 0 FROM acer.explain('SELECT count(*) AS n FROM t WHERE planned()');
SELECT currval('plans');

-- One clause over two sources.
CREATE TABLE plan_cache.u AS SELECT * FROM t WHERE k = 2;
SELECT n FROM unnest('{t,t,t,u,u,u,t}'::regclass[]) source,
    acer.match(source, 'MEASURES count(*) AS n PATTERN (A+) DEFINE A AS v > 0') AS (n int);

-- After five plans for their values, one serves all.
SELECT calls(20, $c$acer.query_json('SELECT sum(v) FROM t WHERE planned() AND k = $1', i % 2 + 1)$c$);
SET plan_cache_mode = force_generic_plan;
SELECT calls(6, $c$acer.query_json($$SELECT * FROM (SELECT * FROM t WHERE planned() AND k <= $1) MATCH_RECOGNIZE (
    ORDER BY k, ts MEASURES count(*) + $3 AS n PATTERN (A+) DEFINE A AS v >= $2)$$, i % 2 + 1, i * 10, 100)$c$);
SELECT calls(6, $c$acer.query_json($$SELECT * FROM t MATCH_RECOGNIZE (ORDER BY k, ts MEASURES A.v AS v PATTERN (A B)
    DEFINE A AS k IN (SELECT $1 WHERE planned()), B AS B.v - A.v IN (SELECT $2))$$, i % 2 + 1, 45)$c$);
-- Nulls, and values that are not passed by value.
SELECT calls(6, $c$acer.query_json('SELECT $1 AS x WHERE planned()', nullif(i % 3, 0)::text)$c$);
-- Arguments of other types make another statement.
SELECT acer.query_json('SELECT $1 / 2 AS x', 1) FROM generate_series(1, 3);
SELECT acer.query_json('SELECT $1 / 2 AS x', 1::float8);

-- Values that shape the pattern get a plan each: a bound, an offset, a width, and a term on two rows.
CREATE VIEW plan_cache.one AS SELECT * FROM t WHERE k = 1 AND planned();
SELECT calls(12, $c$acer.query_json($$SELECT * FROM one MATCH_RECOGNIZE (
    ORDER BY ts MEASURES count(*) AS n PATTERN (A{$1}) DEFINE A AS v > 0)$$, i % 2 + 2)$c$);
SELECT calls(12, $c$acer.query_json($$SELECT * FROM one MATCH_RECOGNIZE (
    ORDER BY ts MEASURES PREV(v, $1) AS v PATTERN (A) DEFINE A AS v = 30)$$, i % 2 + 1)$c$);
SELECT calls(12, $c$acer.query_json($$SELECT * FROM one MATCH_RECOGNIZE (
    ORDER BY ts MEASURES count(*) AS n PATTERN (A{2,}) WITHIN $1 DEFINE A AS v > 0)$$, i % 2 * 2 + 1)$c$);
SELECT calls(12, $c$acer.query_json($$SELECT * FROM one MATCH_RECOGNIZE (
    ORDER BY ts MEASURES A.ts AS ts PATTERN (A B) DEFINE B AS B.ts - A.ts = $1)$$, i % 2 + 1)$c$);
-- So do arguments that have no type, and records.
SELECT acer.query_json('SELECT 1 + $1 AS x', '1') FROM generate_series(1, 3);
SELECT acer.query_json('SELECT 1 + $1 AS x', '2');
SELECT calls(6, $c$acer.query_json('SELECT $1 AS x WHERE planned()', ROW(i % 2, 'a'::text))$c$);

-- What is right only for known values stays right.
SELECT calls(4, $c$acer.query_json('SELECT k + $1 AS x FROM one GROUP BY k + $2', 1, 1)$c$);
SELECT acer.query_json('SELECT k + $1 AS x FROM one GROUP BY k + $2', 1, 2);
SELECT calls(4, $c$acer.query_json('SELECT CASE WHEN $1 THEN 1 / 0 ELSE 0 END AS x WHERE planned()', i < 0)$c$);
RESET plan_cache_mode;

-- A value that fails spoils no later call.
SELECT calls(3, $c$acer.query_json('SELECT 6 / $1 AS x WHERE planned()', i)$c$);
SELECT acer.query_json('SELECT 6 / $1 AS x WHERE planned()', 0);
SELECT acer.query_json('SELECT 6 / $1 AS x WHERE planned()', 6);

-- Literals that read the clock are read each time, however they are spelled.
SELECT calls(4, $c$acer.query_json($$SELECT timestamptz 'now' = now() AS x WHERE planned()$$)$c$);
SELECT calls(4, $c$acer.query_json($$SELECT E'{\x54oday}'::date[] = ARRAY[current_date] AS x WHERE planned()$$)$c$);
SELECT calls(4, $c$acer.query_json($$SELECT $1 > current_date AS x WHERE planned()$$, 'tomorrow 10:00')$c$);
SELECT calls(4, $c$acer.query_json($$SELECT timetz '10:00' IS NULL AS x WHERE planned()$$)$c$);
SELECT calls(4, $c$acer.query_json($$SELECT 'unknown' AS x WHERE planned() AND now() IS NOT NULL$$)$c$);

-- Settings decide what a text means, and how it is planned.
\set call 'acer.query_json($$SELECT extract(month FROM date ''01/02/2026'') AS m, extract(epoch FROM timestamptz ''1970-01-01'')::int AS s WHERE planned()$$)'
SET DateStyle = 'ISO, MDY';
SET TimeZone = 'UTC';
SELECT calls(3, :'call');
SET DateStyle = 'ISO, DMY';
SELECT calls(3, :'call');
SET TimeZone = 'Etc/GMT+1';
SELECT calls(3, :'call');
SET enable_seqscan = off;
SELECT calls(3, :'call');
SET acer.enable_pushdown = off;
SELECT calls(3, :'call');
RESET acer.enable_pushdown;
RESET enable_seqscan;
SELECT calls(3, :'call');
DISCARD PLANS;
SELECT calls(3, :'call');
RESET DateStyle;
RESET TimeZone;

-- A change to another table keeps the plan.
\set call 'acer.query_json($$SELECT max(v) FROM u WHERE planned()$$)'
CREATE TEMP TABLE other ();
SELECT calls(3, :'call');
DROP TABLE other;
SELECT calls(3, :'call');
-- A table that shadows the one it read does not.
CREATE TABLE plan_cache_front.u AS SELECT 1 AS v;
SELECT calls(3, :'call');
BEGIN;
CREATE TEMP TABLE u AS SELECT 2 AS v;
SELECT calls(3, :'call');
ROLLBACK;
SELECT calls(3, :'call');
-- An error points into the user's text.
ALTER TABLE u RENAME v TO w;
SELECT :call;
DROP TABLE u;

-- A function that is replaced, or that fits better.
CREATE FUNCTION plan_cache.f(bigint) RETURNS int IMMUTABLE RETURN 1;
\set call 'acer.query_json($$SELECT * FROM one MATCH_RECOGNIZE (ORDER BY ts MEASURES PREV(v, f(0)) AS v PATTERN (A) DEFINE A AS v = 30)$$)'
SELECT calls(3, :'call');
CREATE OR REPLACE FUNCTION plan_cache.f(bigint) RETURNS int IMMUTABLE RETURN 2;
SELECT calls(3, :'call');
CREATE FUNCTION plan_cache.f(int) RETURNS int IMMUTABLE RETURN 0;
SELECT calls(3, :'call');
-- A row type that gains a field.
SELECT calls(3, $c$acer.query_json('SELECT (NULL::total).* WHERE planned()')$c$);
ALTER TYPE total ADD ATTRIBUTE m int;
SELECT calls(3, $c$acer.query_json('SELECT (NULL::total).* WHERE planned()')$c$);

-- Rights and policies apply at once.
CREATE ROLE regress_plan_cache;
GRANT USAGE ON SCHEMA plan_cache TO regress_plan_cache;
GRANT ALL ON t, plans TO regress_plan_cache;
\set call 'acer.query_json($$SELECT count(*) FROM plan_cache.t WHERE plan_cache.planned()$$)'
SET ROLE regress_plan_cache;
SELECT calls(3, :'call');
RESET ROLE;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY mine ON t USING (k = current_setting('app.k')::int);
SELECT calls(3, :'call');
SET ROLE regress_plan_cache;
SET app.k = 1;
SELECT calls(3, :'call');
SET app.k = 2;
SELECT calls(3, :'call');
RESET ROLE;
REVOKE USAGE ON SCHEMA plan_cache FROM regress_plan_cache;
SET ROLE regress_plan_cache;
SELECT :call;
RESET ROLE;
GRANT USAGE ON SCHEMA plan_cache TO regress_plan_cache;
SET ROLE regress_plan_cache;
SELECT calls(3, :'call');
RESET ROLE;
REVOKE SELECT ON t FROM regress_plan_cache;
SET ROLE regress_plan_cache;
SELECT :call;
RESET ROLE;

-- A table with a foreign partition is planned each time, even if the values prune that.
CREATE FOREIGN DATA WRAPPER plan_cache_wrapper;
CREATE SERVER plan_cache_server FOREIGN DATA WRAPPER plan_cache_wrapper;
CREATE TABLE plan_cache.spread (k int) PARTITION BY LIST (k);
CREATE TABLE plan_cache.near PARTITION OF spread FOR VALUES IN (1);
CREATE FOREIGN TABLE plan_cache.far PARTITION OF spread FOR VALUES IN (2) SERVER plan_cache_server;
SELECT calls(12, $c$acer.query_json('SELECT count(*) FROM spread WHERE k = $1 AND planned()', 1)$c$);

-- A text may run inside itself, and while it is being planned.
CREATE FUNCTION plan_cache.depth(n int) RETURNS int STABLE LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE WHEN n = 0 THEN 0 ELSE (SELECT d FROM acer.match('one',
        'ORDER BY ts MEASURES depth($1) + 1 AS d PATTERN (A+) DEFINE A AS v > 0', n - 1) AS (d int)) END;
END$$;
SELECT depth(12), depth(12);
ALTER FUNCTION depth IMMUTABLE;
SELECT depth(12), depth(12);

-- The cache is bounded, and a cursor outlives its plan's eviction and a subtransaction's failure.
\set call 'acer.query_json($$SELECT * FROM one MATCH_RECOGNIZE (ORDER BY ts MEASURES v + $1 AS v, 1 / (v - $2) AS z PATTERN (A) DEFINE A AS v > 0)$$'
SET plan_cache_mode = force_generic_plan;
SELECT :call, 0, 0) LIMIT 1;
SELECT :call, 1, 0) LIMIT 1;
SELECT :call, 2, 20);
BEGIN;
DECLARE early CURSOR FOR SELECT :call, 3, 0);
DECLARE failing CURSOR FOR SELECT :call, 4, 20);
FETCH early;
SAVEPOINT s;
FETCH failing;
FETCH failing;
ROLLBACK TO s;
SELECT count(*) FROM generate_series(0, 599) i, acer.query_json('SELECT ''filler'', ' || i / 2 || ' AS i');
SELECT count(*) FILTER (WHERE ident ~ '^SELECT ''filler'), count(*) FILTER (WHERE ident ~ '^SELECT \* FROM one') FROM kept;
FETCH ALL early;
COMMIT;
RESET plan_cache_mode;
-- No call has kept a hold on it.
SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'CachedPlan' AND ident ~ '^SELECT \* FROM one';

-- A large statement is not kept, and many of middling size share the memory.
SELECT count(*) FROM generate_series(1, 3) i,
    acer.query_json('SELECT 1 AS large -- ' || repeat('x', 2000000 + 0 * i));
SELECT count(*) FROM kept WHERE ident ~ '^SELECT 1 AS large';
SELECT count(*) FROM generate_series(0, 119) i, acer.query_json('SELECT ' || i / 2 || ' AS middling -- ' || repeat('x', 250000));
SELECT count(*) BETWEEN 10 AND 44 FROM kept WHERE ident ~ '^SELECT \d+ AS middling';

SET client_min_messages = warning;
DROP SCHEMA plan_cache, plan_cache_front CASCADE;
DROP FOREIGN DATA WRAPPER plan_cache_wrapper CASCADE;
DROP ROLE regress_plan_cache;
