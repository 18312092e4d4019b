-- What rules' queries look like to other extensions, and what the functions that they call cannot do.
\set SHOW_CONTEXT never
SET extra_float_digits = -6;
CREATE SCHEMA rule_queries;
SET search_path = rule_queries;

CREATE TABLE seen (eid int, k numeric, ts int, probability float8) PARTITION BY RANGE (ts);
CREATE TABLE seen_early PARTITION OF seen DEFAULT;
INSERT INTO seen VALUES (1, 1.0, 1, 0.5), (1, 1.00, 2, 0.25), (2, 2, 3, 0.5);
CREATE TABLE scores AS SELECT 1 AS k, 60 AS score;
CREATE VIEW placed AS SELECT k, score / 100.0 AS probability FROM scores;
CREATE VIEW summed AS SELECT k, sum(score) / 100.0 AS probability FROM scores GROUP BY k;
SELECT acer.declare_uncertain('seen', id_column => 'eid'), acer.declare_uncertain('placed'),
       acer.declare_uncertain('summed');

-- Between them these call every internal function.
SELECT count(acer.create_rule('queries_' || name, 'found', format('SELECT %L AS rule, 0.5 AS probability %s', name, rest)))
FROM (VALUES
    ('views', 'FROM placed JOIN summed USING (k)'),
    ('groups', 'FROM seen GROUP BY k HAVING sum(ts) % 2 = 1 AND count(*) < 2'),
    ('sets', 'FROM (SELECT k FROM seen EXCEPT SELECT k FROM placed) AS s'),
    ('subqueries', 'FROM seen a LEFT JOIN placed b USING (k) WHERE (ts IN (SELECT k FROM summed)) IS NOT NULL'),
    ('pattern', 'FROM seen MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS ts PATTERN (A B) DEFINE B AS ts > PREV(ts))'),
    ('worlds', 'FROM (SELECT rank() OVER (PARTITION BY k ORDER BY ts) FROM seen) AS s WHERE rank = 1')
) AS rules (name, rest);
SELECT acer.create_rule('queries_next', 'next', 'SELECT DISTINCT ON (rule) rule FROM found');
CREATE TABLE unexplained AS SELECT * FROM acer.infer(NULL::next);

LOAD 'auto_explain';
SET auto_explain.log_min_duration = 0;
SET auto_explain.log_nested_statements = on;
SET auto_explain.log_verbose = on;
SELECT count(*) FROM (TABLE unexplained INTERSECT SELECT * FROM acer.infer(NULL::next)) AS same;
SET auto_explain.log_analyze = on;
SET auto_explain.log_format = json;
SELECT count(*) FROM (TABLE unexplained INTERSECT SELECT * FROM acer.infer(NULL::next)) AS same;
SELECT probability FROM acer.probability('EXISTS (SELECT FROM seen WHERE k = 1)');
SELECT FROM acer.watch('next', threshold => 0.9);
INSERT INTO seen SELECT eid, eid, eid, 1 FROM generate_series(3, 5) AS eid;
SELECT acer.refresh('next') > 0 AS alerted;
SELECT acer.unwatch('next');
RESET auto_explain.log_min_duration;

-- An integer is no handle, in a rule or outside.
SELECT acer._event(0, 'seen_early'::regclass, '(0,1)');
SELECT * FROM acer.probability('EXISTS (SELECT FROM seen WHERE acer._event(0, 1, ''(9,9)'') > 0)');
SELECT * FROM acer.probability('EXISTS (SELECT FROM seen WHERE acer._present(0, true, 2))');
SELECT * FROM acer.probability('EXISTS (SELECT FROM seen, acer._outcomes(0, k, ROW(0)) AS o (v int))');
SELECT * FROM acer.probability('EXISTS (SELECT FROM seen, acer._spellings(0, k) AS o (v int))');

-- A function that catches the refusal to read uncertain rows gives no answer either.
CREATE FUNCTION swallow(statement text) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
    RETURN true;
EXCEPTION WHEN OTHERS THEN
    RETURN false;
END $$;
SELECT probability FROM acer.probability('swallow(''TABLE scores'') AND NOT swallow(''SELECT 1 / 0'')');
SELECT probability FROM acer.probability('swallow(''TABLE seen'')');
SELECT probability FROM acer.probability('swallow(''TABLE seen_early'')');
SELECT probability FROM acer.probability('swallow(''TABLE placed'')');
SELECT probability FROM acer.probability('(SELECT swallow(''TABLE found'' || left('''', ts)) FROM seen LIMIT 1)');
SELECT probability FROM acer.probability($$swallow($q$SELECT acer.probability('swallow(''TABLE seen'')')$q$)$$);
-- Nor while the query is planned, or in a parallel worker.
ALTER FUNCTION swallow IMMUTABLE;
SELECT probability FROM acer.probability('swallow(''TABLE seen'')');
CREATE FUNCTION any_seen(int) RETURNS boolean STABLE PARALLEL SAFE LANGUAGE plpgsql AS
    'BEGIN RETURN EXISTS (SELECT FROM seen); END';
CREATE FUNCTION by_worker() RETURNS bigint STABLE LANGUAGE sql AS 'SELECT count(*) FROM scores WHERE any_seen(k)'
    SET parallel_setup_cost = 0 SET parallel_tuple_cost = 0 SET min_parallel_table_scan_size = 0
    SET parallel_leader_participation = off;
SELECT probability FROM acer.probability('by_worker() = 1');

SET client_min_messages = warning;
DROP SCHEMA rule_queries CASCADE;
