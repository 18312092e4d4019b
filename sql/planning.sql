-- What reaches a pattern's source, and how that is read. test/plans checks the answers of many more such plans.
\pset format unaligned
\pset tuples_only
CREATE TABLE visits (who int, ts int, kind text, n int);
INSERT INTO visits
SELECT i % 500, i, CASE WHEN i % 997 = 0 THEN 'error' WHEN i % 7 = 0 THEN 'buy' WHEN i % 3 = 0 THEN 'cart' ELSE 'view' END, i % 11
FROM generate_series(1, 60000) AS i;
CREATE INDEX by_who ON visits (who, ts) INCLUDE (kind);
CREATE INDEX by_kind ON visits (kind, who, ts);
CREATE INDEX by_time ON visits (ts);
CREATE TABLE people AS SELECT i AS who, i % 250 AS team FROM generate_series(0, 499) AS i;
SET default_statistics_target = 1000;
VACUUM ANALYZE visits, people;
SET random_page_cost = 1.1;
SET max_parallel_workers_per_gather = 0;

-- The plan's lines that say how rows are read, and whether the rows are those of a plain scan.
CREATE FUNCTION try(statement text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    answer text := format('SELECT count(*) || '' rows '' || coalesce(sum(hashtext(r::text)), 0) FROM acer.query_json(%L) AS r', statement);
    planned text;
    plain text;
BEGIN
    RETURN QUERY SELECT regexp_replace(trim(line), '^->  | on visits.*| on calls.*', '', 'g') FROM acer.explain(statement) AS line
                 WHERE line ~ 'Input|Anchor|Rows of|Probe|Index Only|Keyed|Candidate';
    EXECUTE answer INTO planned;
    SET LOCAL acer.enable_source_filter = off;
    SET LOCAL acer.enable_ordered_input = off;
    SET LOCAL acer.enable_probes = off;
    SET LOCAL acer.enable_index = off;
    EXECUTE answer INTO plain;
    RETURN NEXT split_part(planned, ' ', 1) || CASE WHEN planned = plain THEN ' rows, as by a scan' ELSE ' rows, WRONG' END;
END
$$ SET acer.enable_source_filter = on SET acer.enable_ordered_input = on SET acer.enable_probes = on SET acer.enable_index = on;
-- How many rows reach the node.
CREATE FUNCTION rows_read(statement text) RETURNS text LANGUAGE sql AS $$
    SELECT trim(line) FROM acer.explain_analyze(statement) AS line WHERE line ~ 'Rows Read'
$$;

SELECT acer.create_view('sessions', $$
    SELECT * FROM visits MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES FIRST(ts) AS began, count(*) AS n
                                          PATTERN (A B*) DEFINE B AS ts - PREV(ts) <= 500) $$);
SELECT acer.create_view('bought', $$
    SELECT * FROM visits MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES A.ts AS began, B.ts AS ended
                                          SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 1000
                                          DEFINE A AS kind = 'cart', B AS kind = 'buy') $$);

-- A filter on the key costs by that key's rows. One that could tell equal keys apart stays outside.
SELECT try('SELECT * FROM sessions WHERE who = 7');
SELECT rows_read('SELECT * FROM sessions WHERE who IN (7, 8) OR who IS NULL');
SELECT rows_read($$SELECT * FROM sessions WHERE who::text = '7'$$);
-- A key that can raise an error holds back only the filters on itself. So does such a time.
\set halves 'SELECT * FROM visits MATCH_RECOGNIZE (PARTITION BY who, ts / 30000 AS half ORDER BY ts + n MEASURES A.ts + A.n AS a PATTERN (A))'
SELECT rows_read(:'halves' || ' WHERE who = 7 AND half = 1 AND a > 100'), rows_read(:'halves' || ' WHERE who = 7 OR half = 1');
-- A join on the key costs by that key's rows too.
SELECT try('SELECT * FROM people JOIN sessions USING (who) WHERE team = 3');
SELECT try('SELECT * FROM people JOIN (SELECT who, max(n) FROM sessions GROUP BY who) AS longest USING (who) WHERE team = 3');
SELECT try('SELECT * FROM people JOIN (SELECT who, began FROM sessions UNION ALL SELECT who, began FROM bought) AS u USING (who) WHERE team = 3');

-- A bound on a matched time is widened by the window, where it must be.
SELECT rows_read('SELECT * FROM bought WHERE began >= 59000'), rows_read('SELECT * FROM bought WHERE ended >= 59000'),
       rows_read('SELECT * FROM bought WHERE began <= 1000');
SELECT try('SELECT * FROM bought WHERE ended BETWEEN 30000 AND 30100');
-- A session depends on the rows before it, so all are read.
SELECT rows_read('SELECT * FROM sessions WHERE began >= 59000');
-- A match that the bound cuts short is not computed: here it would divide by zero.
SELECT * FROM acer.query_json($$
    SELECT count(*) FROM visits MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS began, 1 / count(B.*) AS share
        AFTER MATCH SKIP TO NEXT ROW PATTERN (A B*) WITHIN 3 DEFINE A AS ts < 100) WHERE began <= 10 AND share >= 0 $$);

-- Rows that a B-tree gives in order are not sorted, so a LIMIT stops early.
SELECT try('TABLE sessions');
SELECT rows_read('TABLE sessions LIMIT 1');
SELECT rows_read('TABLE sessions ORDER BY who LIMIT 1');
SELECT try('TABLE bought');

-- A rare variable drives probes: by its window, by its neighbours, or by its partition.
\set from 'SELECT * FROM visits MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES A.ts AS a '
SELECT try(:'from' || $$SKIP TILL ANY MATCH PATTERN (A B) WITHIN 1000 DEFINE A AS kind = 'view', B AS kind = 'error')$$);
SELECT try(:'from' || $$PATTERN (A B) DEFINE A AS kind = 'error' AND PREV(kind) = 'view', B AS kind = 'cart')$$);
SELECT try(:'from' || $$PATTERN (A B+ C) DEFINE A AS kind = 'error', B AS kind <> 'buy', C AS kind = 'buy')$$);

-- A condition on the match's number depends on all the matches before it.
SELECT try(:'from' || $$AFTER MATCH SKIP TO NEXT ROW PATTERN (A) WITHIN 5 DEFINE A AS kind = 'buy' AND MATCH_NUMBER() <= 2) WHERE a > 30000$$);
-- No condition is pushed to where it would compute a column ahead of its guard.
SELECT * FROM acer.query_json($$SELECT count(*) FROM (SELECT who, 100 / min(n) AS x FROM visits WHERE ts < 2000 GROUP BY who
                                                      HAVING min(n) + 0 + 0 + 0 > 0)
                                MATCH_RECOGNIZE (ORDER BY who MEASURES A.x AS x SKIP TILL NEXT MATCH PATTERN (A) DEFINE A AS x > 20)$$);
-- Several plans must not share a hashed subquery whose outer value changes.
SET acer.force_input = probe;
SELECT try($$
    SELECT g, (SELECT count(*) FROM (SELECT * FROM visits WHERE who < 20 OR who NOT IN (SELECT who FROM people WHERE team % 3 >= g))
               MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES A.ts AS a SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 1000
                                DEFINE A AS kind = 'error', B AS kind = 'view')) AS n FROM unnest('{2, 1, 3}'::int[]) AS g$$);
RESET acer.force_input;
-- Where the clocks go forward, a later timestamp can be an earlier timestamptz.
SET TimeZone = 'America/New_York';
SELECT * FROM acer.query_json($$
    SELECT count(*) FROM (SELECT unnest('{2025-03-09 02:45, 2025-03-09 03:10}'::timestamp[]) AS ts)
    MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS a SKIP TILL NEXT MATCH PATTERN (A B) WITHIN INTERVAL '1 hour')
    WHERE a >= timestamptz '2025-03-09 03:30'$$);
-- So such a bound is widened, by two days. It holds at either end of time.
CREATE TABLE days AS SELECT generate_series(timestamp '2025-03-01', '2025-03-20', '1 day') AS ts;
\set days 'SELECT * FROM days MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS a SKIP TILL NEXT MATCH PATTERN (A B) WITHIN INTERVAL ''1 day'')'
SELECT filter, rows_read(:'days' || filter), (SELECT count(*) FROM acer.query_json(:'days' || filter))
FROM unnest(ARRAY[$$ WHERE a >= timestamptz '2025-03-18'$$, $$ WHERE a <= timestamptz '2025-03-02'$$, ' WHERE a > now()',
                  $$ WHERE a < timestamptz '294276-12-31 23:00+00'$$, $$ WHERE a > timestamptz '4714-11-24 00:00+00 BC'$$]) AS filter;
SELECT * FROM acer.query_json($$
    SELECT count(*) FROM (SELECT unnest('{2025-03-09 02:45, 2025-03-09 03:10}'::timestamp[]) AS ts)
    MATCH_RECOGNIZE (ORDER BY ts MEASURES B.ts AS b SKIP TILL NEXT MATCH PATTERN (A B) WITHIN INTERVAL '1 hour')
    WHERE b <= timestamptz '2025-03-09 03:30'$$);
RESET TimeZone;

-- An index-only scan knows a row by the root of its HOT chain, but ties go by where the row is now.
CREATE TABLE tied (who int, ts int, kind text, note int) WITH (fillfactor = 50);
CREATE INDEX ON tied (kind, who, ts);
INSERT INTO tied VALUES (1, 5, 'a', 0), (1, 5, 'b', 0), (NULL, 5, 'a', 0), (NULL, 6, 'b', 0);
UPDATE tied SET note = 1 WHERE who = 1 AND kind = 'a';
VACUUM tied;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SET acer.force_input = probe;
SELECT * FROM acer.query_json($$SELECT * FROM tied MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES A.ts AS a
    SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 5 DEFINE A AS kind = 'a', B AS kind = 'b')$$);
RESET acer.force_input;
RESET enable_bitmapscan;
RESET enable_seqscan;

-- An acer index yields to a B-tree that finds fewer rows. It serves a join, and a UNION ALL, in two phases.
CREATE INDEX ON visits USING acer (kind, ts, who, n);
CREATE TABLE calls AS SELECT i % 500 AS who, i * 997 + 500 AS ts FROM generate_series(1, 5) AS i;
CREATE INDEX ON calls USING acer (ts, who) WITH (event_type = off);
SELECT try('SELECT * FROM bought WHERE who = 7 AND began >= 55000');
DROP INDEX by_who, by_kind, by_time;
\set clause ' MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS a SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 10 DEFINE A AS kind = ''view'', B AS kind = '
\set joined 'SELECT * FROM (SELECT v.* FROM visits v JOIN people USING (who) WHERE team < 200)' :clause '''error'')'
\set united 'SELECT * FROM (SELECT ts, kind FROM visits UNION ALL SELECT ts, ''call''::text FROM calls)' :clause '''call'')'
SELECT try(:'joined'), rows_read(:'joined');
SELECT try(:'united'), rows_read(:'united');
\set hashed 'SELECT * FROM (SELECT * FROM visits WHERE who NOT IN (SELECT who FROM people WHERE team >= 200))' :clause '''error'')'
SELECT try(:'hashed');

-- The estimate of the matches is of the right size.
CREATE FUNCTION estimate(statement text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || statement INTO plan;
    RETURN plan->0->'Plan'->>'Plan Rows';
END
$$;
SELECT estimate('TABLE bought') / (SELECT count(*) FROM bought) BETWEEN 0.2 AND 5,
       estimate('SELECT * FROM bought WHERE who = 7') BETWEEN 3 AND 50;

-- The planner expects one row of B, since it takes x, y and z to be independent. A probe that no index narrows would read
-- all rows of A for each of the 200.
CREATE TABLE alike AS
SELECT i AS ts, CASE WHEN i % 500 = 0 THEN 'b' WHEN i % 10 = 1 THEN 'a' ELSE 'z' END AS kind, i % 500 AS x, i % 500 AS y, i % 500 AS z
FROM generate_series(1, 100000) AS i;
CREATE INDEX ON alike (kind);
ANALYZE alike;
SELECT count(*) FILTER (WHERE line ~ 'Probe for') AS probes FROM acer.explain($$SELECT * FROM alike MATCH_RECOGNIZE (
    ORDER BY ts MEASURES A.ts AS a SKIP TILL ANY MATCH PATTERN (A B) WITHIN 20
    DEFINE A AS kind = 'a', B AS kind = 'b' AND x = 0 AND y = 0 AND z = 0)$$) AS line;
DROP TABLE alike;

SET client_min_messages = warning;
DROP TABLE visits, people, days, tied, calls CASCADE;
DROP FUNCTION try, rows_read, estimate;
