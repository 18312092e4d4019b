-- Measures and conditions are PostgreSQL's own expressions, in text as people paste it.
\pset format unaligned
\pset tuples_only
CREATE TABLE t (id int, name text, v bigint, price numeric, ts timestamptz);
INSERT INTO t VALUES (1, 'b', 30, 1.5, '2024-01-01 10:00Z'), (2, 'A', 10, 2.25, '2024-01-01 10:04Z'),
                     (3, 'b', NULL, 3, '2024-01-01 10:08Z'), (4, 'c', 20, 0.5, '2024-01-01 10:20Z');

-- Any letter case, comments, CRLF, a byte order mark, no-break spaces, a closing semicolon.
SELECT acer.query_json(E'\uFEFFselect * from T match_recognize -- why (\r\n(order\u00A0by ID /* a /* b */ ) */\r\n'
                       'measures Count(*) N pattern(a+b$)define B as b.V=20) ;\r\n');
-- Variables named like keywords.
SELECT acer.match('t', $$ORDER BY id MEASURES end.id AS e, count(user.*) AS n, CLASSIFIER(left) AS l, FINAL LAST(final.id) AS f
                         AFTER MATCH SKIP TO LAST end PATTERN (user left final end) DEFINE end AS end.v < user.v$$);
-- The clause may come with its keyword.
SELECT acer.match('t', 'MATCH_RECOGNIZE (MEASURES count(*) AS n PATTERN (A+));');

-- Other engines' spellings.
SELECT acer.match('t', $$ORDER BY id
    MEASURES LAG(id) AS a, LEAD(id, 2) AS b, FIRST_VALUE(id) AS c, LAST_VALUE(id) AS d, MATCH_SEQUENCE_NUMBER() AS e,
             MATCH_ROW_NUMBER() AS f, MATCH_ROWTIME() AS g
    ALL ROWS PER MATCH PATTERN (A B+) DEFINE B AS ts - LAG(ts) <= INTERVAL '5' MINUTES$$);

SELECT acer.query_json($$SELECT INTERVAL '1.5' HOURS = '90 minutes' AS plural, INTERVAL '1 hour' days$$);

-- A bound in DEFINE keeps its own meaning where a window would differ: null, Infinity - Infinity and NaN.
SELECT condition, acer.query_json(format($$SELECT count(*) FROM (VALUES (%s, 'a'), (%s, 'z'), (%2$s, 'b')) v(ts, kind)
    MATCH_RECOGNIZE (ORDER BY ts PATTERN (A Z* B) %s)$$, first, later, condition))
FROM (VALUES ('1', '2', $$WITHIN 9 DEFINE A AS kind = 'a', B AS kind = 'b', Z AS Z.ts - LAST(A.ts, 1) <= 9$$),
             ($$'Infinity'::numeric$$, $$'Infinity'$$, $$WITHIN 9 DEFINE A AS kind = 'a', B AS kind = 'b', Z AS Z.ts - A.ts <= 9$$),
             ('1::float8', $$'NaN'$$, $$DEFINE A AS kind = 'a', B AS kind = 'b' AND A.ts - B.ts >= -9$$)) AS v(first, later, condition);

-- DISTINCT, ORDER BY, FILTER, ordered sets, and states that cannot be copied.
SELECT * FROM acer.match('t', $$ORDER BY id
    MEASURES count(DISTINCT name) AS names, string_agg(A.name, '' ORDER BY price DESC) AS by_price,
             sum(v) FILTER (WHERE id > 1) AS later, avg(price)::float8 AS mean, jsonb_agg(v) AS json,
             percentile_disc(0.5) WITHIN GROUP (ORDER BY v) AS median, FINAL max(name COLLATE "C") AS top
    ALL ROWS PER MATCH PATTERN (A+)$$)
    AS m(id int, names int, by_price text, later int, mean float8, json jsonb, median int, top text);

-- An aggregate follows the match back as rows are given up: 1 + ... + 37 = 703.
CREATE AGGREGATE total(bigint) (SFUNC = int8pl, STYPE = bigint);
CREATE TABLE numbers AS SELECT i::bigint FROM generate_series(1, 1000) AS i;
SELECT condition, acer.match('numbers', 'ORDER BY i MEASURES LAST(A.i) AS upto PATTERN (^ A+ B) DEFINE B AS ' || condition)
FROM unnest(ARRAY['sum(A.i) = 703', 'total(A.i) = 703', 'avg(A.i::int) = 19', 'avg(A.i::float8) = 19',
                  'cardinality(array_agg(A.i)) = 37', 'count(DISTINCT A.i) = 37', $$max(lpad(A.i::text, 4)) = '  37'$$,
                  'percentile_cont(0.5) WITHIN GROUP (ORDER BY A.i) = 19']) AS condition;

-- Arithmetic keeps PostgreSQL's errors, and a term is not tried before its guard.
SELECT acer.match('t', 'MEASURES B.id AS b PATTERN (A B) DEFINE B AS A.id * 2000000000 + B.id * 1000000000 > 0');
SELECT acer.match('t', 'ORDER BY id MEASURES B.id AS b PATTERN (A B) DEFINE A AS id = 1, B AS 10 / (id - 1) > 0');
SELECT acer.match('t', $$ORDER BY id MEASURES B.id AS b SKIP TILL NEXT MATCH PATTERN (A B)
                         DEFINE A AS id = 1, B AS B.id <> A.id + 1 AND 10 / (B.id - 2) > 0$$);

SELECT acer.query_json($$SELECT * FROM (VALUES (1, 0), (2, 0), (3, 1), (1, 1), (2, 2), (3, 1)) v(kind, x) MATCH_RECOGNIZE (
    MEASURES count(*) AS n AFTER MATCH SKIP PAST LAST ROW SKIP TILL ANY MATCH PATTERN (A B+ C)
    DEFINE A AS kind = 1, B AS kind = 2 AND B.x > A.x, C AS kind = 3 AND C.x / B.x >= 0)$$);

-- Whole rows, subqueries, and a value that lives in the TOAST table.
SELECT acer.match('t', $$MEASURES to_jsonb(A.*) - 'ts' AS a PATTERN (A) DEFINE A AS A.v IN (SELECT max(v) FROM t)$$);
ALTER TABLE t ALTER name SET STORAGE EXTERNAL;
UPDATE t SET name = repeat(name, 50000);
SELECT acer.match('t', $$ORDER BY id MEASURES length(A.name || B.name) AS n SKIP TILL ANY MATCH PATTERN (A B)
                         DEFINE B AS B.name = A.name$$);

-- One variable both wanted and forbidden: the nearest b before each c.
SELECT acer.match('t', $$ORDER BY id MEASURES B.id AS b SKIP TILL ANY MATCH PATTERN (B NOT B C)
                         DEFINE B AS name LIKE 'b%', C AS name LIKE 'c%'$$);

-- Past 64 variables there are no masks, and the answer is the same.
SELECT acer.match('numbers', format('ORDER BY i MEASURES V1.i AS i %s PATTERN (%s) DEFINE %s', strategy,
                                    string_agg('V' || n, ' '), string_agg(format('V%s AS i = %s', n, n + 7), ', ')))
FROM generate_series(1, 70) AS n, unnest(ARRAY['', 'SKIP TILL ANY MATCH']) AS strategy GROUP BY strategy;

DROP TABLE t, numbers;
DROP AGGREGATE total(bigint);

-- Native arithmetic on numerics and times agrees with the server's, whatever the scale or the size.
CREATE TABLE edges AS
SELECT row_number() OVER ()::int AS id, x::numeric, y::numeric,
       CASE y WHEN 'NaN' THEN 'infinity' ELSE timestamptz '2024-03-10' + length(x) * interval '1 hour' END AS ts
FROM unnest('{0, 0.00, 1, 1.0, -1, 0.99, 0.9900001, -0.0001, 10000, 1e15, 1e-20, 1e-70, 1e70, 99999999.99999999,
              36028797018963968, 9223372036854775807, NaN, Infinity, -Infinity, NULL}'::text[]) AS x,
     unnest('{1, -3037000500.5, NaN}'::text[]) AS y;
CREATE INDEX ON edges USING acer (id, x, y) WITH (event_type = off);
SELECT condition,
       (SELECT jsonb_agg(m) FROM acer.query_json(format(
            'SELECT count(*) FROM edges MATCH_RECOGNIZE (ORDER BY id MEASURES A.id AS a SKIP TILL ANY MATCH
             PATTERN (A B) DEFINE B AS %s)', condition)) AS m) =
       (SELECT jsonb_agg(j) FROM acer.query_json(format(
            'SELECT count(*) FROM edges A JOIN edges B ON A.id < B.id AND %s', condition)) AS j) AS agrees
FROM unnest(ARRAY['B.x = A.x', 'B.x <= A.x * 0.99', 'B.x * B.y > A.x * A.y', 'abs(B.x - A.x) < 0.01',
                  'B.x + A.id >= A.y', 'B.x >= B.y * 0.99', 'B.x * B.x < B.y * B.y',
                  $$B.ts > A.ts + interval '2 hours'$$, $$B.ts - interval '1 day' < A.ts$$]) AS condition;

-- Keys that are equal make one partition though their bytes differ, in any order of arrival, in memory or not.
CREATE TABLE shuffled AS
SELECT round(i % 3, i % 2) AS part, i * 7919 % 3001 AS step FROM generate_series(1, 3000) AS i;
PREPARE runs AS SELECT acer.match('shuffled', 'PARTITION BY part ORDER BY step MEASURES count(*) AS n
                                               PATTERN (A B*) DEFINE B AS step > PREV(step)');
EXECUTE runs;
SET work_mem = 64;
EXECUTE runs;
RESET work_mem;
DROP TABLE edges, shuffled;
