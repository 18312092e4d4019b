-- A unique last key in ORDER BY orders the rows that tie, and costs a query neither its index nor its window.
\pset format unaligned
SET acer.force_input = index;
-- Three rows share each time. `id` and `extra` are unique, and run against the physical order.
CREATE TABLE ties AS
SELECT CASE WHEN i % 500 = 0 THEN 'a' WHEN i % 2 = 1 THEN 'b' ELSE 'x' END AS kind,
       i / 3 AS ts, -i AS id, -i AS extra, i / 50 % 4 AS card
FROM generate_series(1, 9000) AS i;
CREATE TABLE periods (LIKE ties) PARTITION BY RANGE (ts);
CREATE TABLE early PARTITION OF periods FOR VALUES FROM (0) TO (1500);
CREATE TABLE late PARTITION OF periods DEFAULT;
INSERT INTO periods TABLE ties;
-- The reference: no index, and in the order that the last key asks for.
CREATE TABLE sorted AS SELECT * FROM ties ORDER BY ts, id;
CREATE INDEX ON ties USING acer (kind, ts, id, card);
CREATE INDEX ON periods USING acer (kind, ts, id, card);
VACUUM ties, periods;

CREATE TABLE clauses (name text, clause text);
INSERT INTO clauses
SELECT name || bound, format('%s %s DEFINE A AS kind = ''a'', B AS kind = ''b'' %s', pattern, within, term)
FROM (VALUES ('any match', 'SKIP TILL ANY MATCH PATTERN (A B)'),
             ('next match', 'SKIP TILL NEXT MATCH PATTERN (A B)'),
             ('gap', 'PATTERN (A Z*? B)'),
             ('contiguous', 'PATTERN (A B)')) AS patterns(name, pattern),
     (VALUES (', WITHIN', 'WITHIN 2', ''), (', DEFINE', '', 'AND B.ts - A.ts <= 2')) AS windows(bound, within, term);

CREATE FUNCTION statement(source text, keys text, clause text) RETURNS text
    RETURN format('SELECT * FROM %s MATCH_RECOGNIZE (%s MEASURES A.id AS a, B.id AS b %s)', source, keys, clause);
CREATE FUNCTION matches(statement text) RETURNS jsonb[] RETURN ARRAY(SELECT acer.query_json(statement));
CREATE FUNCTION plan(statement text) RETURNS text
    RETURN (SELECT string_agg(trim(line), '; ') FROM acer.explain_analyze(statement) AS line
            WHERE line ~ 'Window:|Index:|Filtering:|Split:|Workers|Events of');

-- For each clause, over all sources and last keys: whether both phases run, whether the plan and the counts of
-- the phases are those without the key, whether the rows are right, and whether the key changed them.
CREATE VIEW outcomes AS
SELECT name,
       bool_and(plan(keyed) ~ 'Window: 2 on ts.*Index: \w+_idx.*Filtering: two phases') AS filtered,
       bool_and(plan(keyed) = plan(unkeyed)) AS same_plan,
       bool_and(matches(keyed) = matches(reference)) AS right_rows,
       bool_and(matches(keyed) <> matches(unkeyed)) AS reordered,
       bool_or(plan(keyed) ~ 'by time.*Launched: [1-9]') AS split_by_time
FROM clauses, unnest('{ties,periods}'::text[]) AS source, unnest('{id,extra}'::text[]) AS key,
     unnest('{ORDER BY ts,PARTITION BY card ORDER BY ts}'::text[]) AS keys,
     statement(source, keys || ', ' || key, clause) AS keyed, statement(source, keys, clause) AS unkeyed,
     statement('sorted', keys, clause) AS reference
GROUP BY name ORDER BY name;
TABLE outcomes;

-- The counts of a parallel run depend on which process takes which slice.
CREATE OR REPLACE FUNCTION plan(statement text) RETURNS text
    RETURN (SELECT string_agg(trim(line), '; ') FROM acer.explain_analyze(statement) AS line
            WHERE line ~ 'Window:|Index:|Filtering:|Split:|Workers');
DELETE FROM clauses WHERE name !~ 'match, WITHIN';
SET max_parallel_workers_per_gather = 1;
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
TABLE outcomes;

DROP VIEW outcomes;
DROP TABLE ties, periods, sorted, clauses;
DROP FUNCTION statement, matches, plan;
