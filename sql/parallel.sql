-- A long run is split among parallel workers, and gives the same rows in the same order.
\pset format unaligned
CREATE TABLE ticks AS
SELECT i AS id, 'sym' || nullif(i % 7, 0) AS sym, i * 37 % 1000 AS ts, i * 7919 % 101 AS price
FROM generate_series(1, 3000) AS i;
SET max_parallel_workers_per_gather = 2;
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 1;

CREATE FUNCTION try(clause text, source text DEFAULT 'ticks', tail text DEFAULT '',
                    OUT matches int, OUT same boolean, OUT planned boolean, OUT launched boolean) AS $$
DECLARE
    statement text := format('SELECT * FROM %s MATCH_RECOGNIZE (%s) %s', source, clause, tail);
    plan text := string_agg(line, ' ') FROM acer.explain_analyze(statement) AS line;
    split text[] := ARRAY(SELECT acer.query_json(statement)::text);
BEGIN
    SET LOCAL max_parallel_workers_per_gather = 0;
    SELECT cardinality(split), split = ARRAY(SELECT acer.query_json(statement)::text),
           plan ~ 'Workers Planned', plan ~ 'Workers Launched: [1-9]'
    INTO matches, same, planned, launched;
END
$$ LANGUAGE plpgsql SET max_parallel_workers_per_gather = 2;

\set pairs 'ORDER BY ts MEASURES A.id AS a, B.id AS b SKIP TILL ANY MATCH PATTERN (A B) WITHIN 5 DEFINE A AS price < 50, B AS price > A.price + 40'
\set dips 'PARTITION BY sym ORDER BY ts MEASURES MATCH_NUMBER() AS n ALL ROWS PER MATCH WITH UNMATCHED ROWS PATTERN (A D+ U+) DEFINE D AS price < PREV(price), U AS price > PREV(price)'
SELECT * FROM try(:'pairs');
SELECT * FROM try(:'dips');
CREATE INDEX ON ticks USING acer (sym, ts, price, id);
VACUUM ticks;
SELECT * FROM try(:'pairs');
SELECT * FROM try('PARTITION BY sym ' || :'pairs');

-- Rows with nulls, and some wider than a block of the workers' files.
SELECT * FROM try($$ ORDER BY ts
    MEASURES nullif(A.id % 3, 0) AS n, repeat(B.sym, CASE WHEN B.id % 99 = 0 THEN 20000 ELSE A.price END) AS wide
    SKIP TILL ANY MATCH PATTERN (A B) WITHIN 5 DEFINE A AS price < 50, B AS price > A.price + 40 $$);

-- Recent duplicates are dropped early only where the outer query ignores them, whatever the type of the key.
SELECT count(*) AS queries, count(*) FILTER (WHERE rows = fenced) AS same FROM
    unnest(ARRAY['sym', 'id % 7', 'repeat(sym, 90)', 'md5(sym)::uuid', 'nullif(id % 3, 0)::numeric']) AS key,
    format('ticks MATCH_RECOGNIZE (PARTITION BY %s AS k ORDER BY ts MEASURES count(*) AS n, nullif(C.price %% 2, 0) AS odd
                SKIP TILL NEXT MATCH PATTERN (A (B C?)?) WITHIN 9 DEFINE B AS price > 50, C AS price < 30)', key) AS matches,
    unnest(ARRAY['SELECT DISTINCT * FROM %s ORDER BY 1, 2, 3', 'SELECT k, max(n), count(*) FROM %s GROUP BY 1 ORDER BY 1']) AS query,
    LATERAL (SELECT ARRAY(SELECT acer.query_json(format(query, matches))::text) AS rows,
                    ARRAY(SELECT acer.query_json(format(query, format('(SELECT * FROM %s OFFSET 0) AS m', matches)))::text) AS fenced) AS answers;

-- The leader may stand by, unless no worker is free.
SET parallel_leader_participation = off;
SELECT * FROM try(:'pairs');
SET max_parallel_workers = 0;
SELECT * FROM try(:'pairs');
RESET max_parallel_workers;

-- A worker's error is the statement's, and so is a timeout.
\set VERBOSITY terse
SELECT * FROM try(replace(:'pairs', 'A.id AS a', '1 / (A.ts / 900 - 1) AS a'));
CREATE FUNCTION stall(ts int) RETURNS int STABLE PARALLEL SAFE LANGUAGE plpgsql
    AS 'BEGIN IF ts > 900 THEN PERFORM pg_sleep(600); END IF; RETURN ts; END';
SET statement_timeout = '200ms';
SELECT * FROM try(replace(:'pairs', 'A.id AS a', 'stall(A.ts) AS a'));
RESET statement_timeout;
RESET parallel_leader_participation;

-- The statement around may write, and may have parameters.
SELECT acer.create_view('pairs', format('SELECT * FROM ticks MATCH_RECOGNIZE (%s)', :'pairs'));
CREATE TABLE kept (n serial, a int, b int);
INSERT INTO kept (a, b) TABLE pairs;
SELECT count(*) FROM kept;
SELECT count(*) FROM acer.query_json(format('SELECT * FROM ticks MATCH_RECOGNIZE (%s)', replace(:'pairs', '40', '$1')), 40);

-- Once the workers' files are full, the leader goes on alone.
SET temp_file_limit = '256kB';
SELECT * FROM try(replace(:'pairs', 'WITHIN 5', 'WITHIN 30'));
RESET temp_file_limit;

-- Whoever opened a cursor had the privileges, not whoever fetches from it.
CREATE ROLE regress_acer_fetcher;
BEGIN;
DECLARE counted CURSOR FOR SELECT count(*) FROM pairs;
SET LOCAL ROLE regress_acer_fetcher;
FETCH counted;
ROLLBACK;
DROP ROLE regress_acer_fetcher;

-- These stay in one process: a match that depends on earlier ones, ...
SELECT * FROM try(replace(:'pairs', 'A.id AS a', 'MATCH_NUMBER() AS n'));
SELECT * FROM try(replace(:'pairs', 'SKIP TILL', 'AFTER MATCH SKIP PAST LAST ROW SKIP TILL'));
-- ... what a worker cannot evaluate or read, ...
CREATE FUNCTION unsafe(int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
SELECT * FROM try(replace(:'pairs', 'A.id', 'unsafe(A.id)'));
SELECT * FROM try(:'pairs', '(SELECT * FROM ticks WHERE unsafe(id) > 0)');
CREATE TEMP TABLE own_ticks AS TABLE ticks;
SELECT * FROM try(:'pairs', 'own_ticks');
-- ... a statement that wants only the first rows, and a short run.
SELECT * FROM try(:'pairs', tail => 'LIMIT 3');
SELECT * FROM try(:'pairs', tail => 'JOIN ticks ON id = a LIMIT 3');
RESET parallel_setup_cost;
SELECT * FROM try(:'pairs');

DROP VIEW pairs;
DROP TABLE ticks, kept;
DROP FUNCTION try, stall, unsafe;
