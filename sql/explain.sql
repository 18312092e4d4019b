-- When the index is used, which window is found, and that neither changes an answer.
\pset format unaligned
\pset tuples_only
CREATE TABLE t (id int, kind text, ts bigint, at timestamptz, x int) WITH (fillfactor = 50);
INSERT INTO t SELECT i, CASE WHEN i % 500 = 0 THEN 'a' WHEN i % 7 = 0 THEN 'b' ELSE 'z' END, i,
                     '2024-01-01Z'::timestamptz + i * INTERVAL '1 second', i % 10
FROM generate_series(1, 5000) AS i;
CREATE INDEX by_ts ON t USING acer (kind, ts, x);
VACUUM t;

SELECT line FROM acer.explain($$SELECT * FROM t MATCH_RECOGNIZE (ORDER BY ts MEASURES B.ts AS b
    SKIP TILL ANY MATCH PATTERN (B A | A B{2,} C??) WITHIN 10 DEFINE A AS kind = 'a', B AS kind = 'b')$$) AS line;
-- Every column is in the index, so the heap is not read.
SELECT regexp_replace(replace(line, '.00 loops', ' loops'), '[0-9]+\.[0-9]+', 'T', 'g') FROM acer.explain_analyze($$SELECT * FROM t MATCH_RECOGNIZE (
    ORDER BY ts MEASURES B.ts AS b SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 3
    DEFINE A AS kind = 'a', B AS kind = 'b' AND B.x > A.x)$$) AS line;

CREATE FUNCTION try(source text, clause text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    statement text := format('SELECT * FROM %s MATCH_RECOGNIZE (MEASURES FIRST(id) AS a, LAST(id) AS b %s, '
                             'A AS kind = ''a'')', source, clause);
    with_index jsonb[] := ARRAY(SELECT acer.query_json(statement));
BEGIN
    RETURN QUERY SELECT '  ' || trim(line) FROM acer.explain_analyze(statement) AS line
                 WHERE line ~ '^ *(Strategy: cont|Window|Index:|Filtering|Second Phase)';
    SET LOCAL acer.enable_index = off;
    RETURN NEXT format('  %s matches, %s', cardinality(with_index),
                       CASE WHEN with_index = ARRAY(SELECT acer.query_json(statement)) THEN 'as by a scan' ELSE 'WRONG' END);
    RESET acer.enable_index;
END
$$;
\set any 'ORDER BY ts SKIP TILL ANY MATCH PATTERN (A B) '
\set b 'DEFINE B AS kind = \'b\' '

-- Sources that only filter and project.
CREATE VIEW later AS SELECT id, kind, ts AS ts, x + 1 AS y FROM t WHERE ts > 2500;
SELECT try('later', :'any' || 'WITHIN 3 ' || :'b' || 'AND y > 1');
SELECT try('(SELECT * FROM t LIMIT 2500)', :'any' || 'WITHIN 3 ' || :'b');

-- Bounds in DEFINE.
SELECT try('t', :'any' || :'b' || 'AND B.ts - A.ts < 4');
SELECT try('t', :'any' || :'b' || 'AND B.ts BETWEEN A.ts AND A.ts + 3');
SELECT try('t', :'any' || :'b' || 'AND (B.ts - A.ts < 4 OR B.x = 99)');
SELECT try('t', 'ORDER BY ts DESC SKIP TILL ANY MATCH PATTERN (A B) ' || :'b' || 'AND A.ts - B.ts <= 3');
SELECT try('t', 'ORDER BY ts SKIP TILL ANY MATCH PATTERN (PERMUTE(A, B)) ' || :'b' || 'AND abs(B.ts - A.ts) <= 3');
SELECT try('t', 'ORDER BY ts SKIP TILL ANY MATCH PATTERN (A C B) ' || :'b' || 'AND B.ts - C.ts <= 2, C AS C.ts - A.ts <= 1');
SELECT try('t', 'ORDER BY at SKIP TILL ANY MATCH PATTERN (A B) ' || :'b' || $$AND B.at <= A.at + INTERVAL '3 seconds'$$);
SELECT try('t', 'ORDER BY at SKIP TILL ANY MATCH PATTERN (A B) ' || :'b' || 'AND extract(epoch FROM B.at - A.at) <= 3');

SELECT try('t', :'any' || :'b' || 'AND A.ts - B.ts >= -3');
SELECT try('t', :'any' || :'b' || 'AND (B.ts - A.ts) / 2 <= 1');
SELECT try('t', 'ORDER BY at SKIP TILL ANY MATCH PATTERN (A B) ' || :'b' || 'AND extract(epoch FROM B.at) - extract(epoch FROM A.at) < 4');
-- Of two bounded columns, the one that the index has as its time.
SELECT try('t', 'PATTERN (A Z* B) ' || :'b' || 'AND B.x <= A.x + 9 AND B.ts - A.ts <= 3');

-- The second phase looks within each partition.
SELECT trim(line) FROM acer.explain_analyze($$SELECT * FROM t MATCH_RECOGNIZE (PARTITION BY x ORDER BY ts
    SKIP TILL ANY MATCH PATTERN (A B) WITHIN 69 DEFINE A AS kind = 'a', B AS kind = 'b')$$) AS line
WHERE line ~ 'Events of|Matches';
SELECT try('t', 'PARTITION BY x ' || :'any' || 'WITHIN 69 ' || :'b');

-- Without the second phase more is read, and the matches are the same.
SET acer.enable_window_filter = off;
SELECT trim(line) FROM acer.explain_analyze($$SELECT * FROM t MATCH_RECOGNIZE (PARTITION BY x ORDER BY ts
    SKIP TILL ANY MATCH PATTERN (A B) WITHIN 69 DEFINE A AS kind = 'a', B AS kind = 'b')$$) AS line
WHERE line ~ 'Filtering|Events of|^ *Matches';
RESET acer.enable_window_filter;
-- A bound between dates gives a window on the time behind them.
SELECT try('t', 'ORDER BY at PATTERN (A Z* B) ' || :'b' || 'AND B.at::date - A.at::date <= 1');
-- Gaps are jumped over unless something can see their rows.
SELECT try('t', 'ORDER BY ts PATTERN (A Z* B) ' || :'b' || 'AND B.ts - A.ts <= 3, Z AS Z.ts - A.ts <= 3');
SELECT try('t', 'ORDER BY ts PATTERN (A Z* B) ' || :'b' || 'AND B.ts - A.ts <= 3, Z AS Z.ts - A.ts <= 1');
SELECT try('t', 'ORDER BY ts PATTERN (A Z*? B) ' || :'b' || 'AND B.ts - A.ts <= 3 AND count(Z.*) < 2');
SELECT try('t', 'ORDER BY ts PATTERN (A B) ' || :'b');
SELECT try('t', 'ORDER BY ts PATTERN (A Z* B) WITHIN 3 ' || :'b' || 'AND PREV(x) >= 0');

-- With no ORDER BY the window holds only while the time never decreases. Here an update that the index
-- never hears of moves row 497 behind row 500, and so makes one more match.
SELECT try('t', 'PATTERN (A Z* B) ' || :'b' || 'AND B.ts - A.ts <= 3');
UPDATE t SET id = id WHERE id = 497;
SELECT try('t', 'PATTERN (A Z* B) ' || :'b' || 'AND B.ts - A.ts <= 3');

-- A partial index serves only where each variable implies its predicate.
DROP INDEX by_ts;
CREATE INDEX partial ON t USING acer (kind, ts) WHERE kind IN ('a', 'b');
SELECT try('t', :'any' || 'WITHIN 3 ' || :'b');
SELECT try('t', :'any' || 'WITHIN 3 DEFINE B AS x = 2');
DROP INDEX partial;
SELECT try('t', :'any' || 'WITHIN 3 ' || :'b');

DROP VIEW later;
DROP TABLE t;
DROP FUNCTION try;

-- An index that would give most rows of a large table is read by columns. If it lacks one, it loses to a scan.
CREATE TABLE large AS SELECT i AS ts, i % 7 AS part, i % 1000 AS x, i AS y FROM generate_series(1, 60000) AS i;
CREATE INDEX large_index ON large USING acer (ts, part, x) WITH (event_type = off);
VACUUM ANALYZE large;
SELECT bound, compared, trim(line)
FROM (VALUES (1, 'y'), (500, 'x'), (500, 'y')) AS cases (bound, compared),
     acer.explain(format('SELECT * FROM large MATCH_RECOGNIZE (PARTITION BY part ORDER BY ts SKIP TILL NEXT MATCH
                          PATTERN (A B) WITHIN 20 DEFINE A AS x < %s, B AS B.%2$I > A.%2$I)',
                         bound, compared)) AS line
WHERE line LIKE '%Input:%';

-- Equalities filter as PARTITION BY does, but only if each variable is tied to one that is bound before it.
-- In the second query B takes the very next row, whatever its part, and so nothing matches.
SELECT acer.query_json(format('SELECT count(*) FROM large MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS a
                               SKIP TILL NEXT MATCH PATTERN (A B C) WITHIN 20
                               DEFINE A AS x = 1, B AS %s, C AS C.part = A.part AND C.part = B.part)', b))
FROM unnest(ARRAY['B.part = A.part', 'B.x > 0']) AS b;
DROP TABLE large;
