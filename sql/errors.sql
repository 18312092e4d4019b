-- A mistake gets an SQLSTATE, a cursor into the user's text and a hint.
\pset format unaligned
\pset tuples_only
CREATE TABLE t (id int, kind text, ts timestamptz, x int, doc json);

-- Names
SELECT acer.match('t', $$PATTERN (A B) DEFINE C AS x > 1$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A B) DEFINE B AS C.x > 1$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A B) DEFINE B AS 'é' = 'é' AND B.nope > 1$$);
\echo :SQLSTATE
SELECT acer.match('t', $$MEASURES count(C.*) AS n PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$ORDER BY A.ts PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A) DEFINE A AS x > 1, A AS x > 2$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A B) SUBSET A = (B)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$AFTER MATCH SKIP TO C PATTERN (A)$$);
\echo :SQLSTATE

-- Types
SELECT acer.match('t', $$PATTERN (A) DEFINE A AS x + 1$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A) DEFINE A AS kind > x$$);
\echo :SQLSTATE
SELECT acer.match('t', $$ORDER BY doc PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$ORDER BY ts PATTERN (A) WITHIN 5$$);
\echo :SQLSTATE
SELECT acer.match('t', $$ORDER BY kind PATTERN (A) WITHIN 5$$);
\echo :SQLSTATE
SELECT acer.match('t', $$ORDER BY x PATTERN (A) WITHIN -1$$);
\echo :SQLSTATE
SELECT acer.match('t', $$ORDER BY x PATTERN (A) WITHIN id$$);
\echo :SQLSTATE

-- Syntax
SELECT acer.match('t', $$DEFINE A AS x > 1$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN A B$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN ((A B)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A++)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A{3,2})$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A) DEFINE A AS x >$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A) DEFINE A AS kind = 'a$$);
\echo :SQLSTATE
SELECT acer.match('t', $$MEASURES A.x PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$ORDER BY 1 PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A) WITHIN 5$$);
\echo :SQLSTATE

-- Strategies
SELECT acer.match('t', $$PATTERN (A NOT B C)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$SKIP TILL ANY MATCH PATTERN (A NOT B C?)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$SKIP TILL ANY MATCH PATTERN (A (NOT B C?)+ D)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$SKIP TILL ANY MATCH PATTERN (A (NOT B | C) D)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$ORDER BY id SKIP TILL ANY MATCH PATTERN (NOT B A) DEFINE B AS B.id <= A.id + 5$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PREFER LONGEST PATTERN (A) OPTIONS (use_longest_match = FALSE)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$SKIP TILL ANY MATCH PATTERN (^ A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$SKIP TILL ANY MATCH PATTERN (A) DEFINE A AS MATCH_NUMBER() < 3$$);
\echo :SQLSTATE

-- Expressions
SELECT acer.match('t', $$MEASURES LAST(A.x + B.x) AS v PATTERN (A B)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$MEASURES sum(PREV(x)) AS v PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$MEASURES PREV(x, id) AS v PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$MEASURES FINAL abs(x) AS v PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A) DEFINE A AS FINAL count(*) > 1$$);
\echo :SQLSTATE
SELECT acer.match('t', $$MEASURES lag(x) OVER () AS v PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$MEASURES generate_series(1, x) AS v PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A) DEFINE A AS EXISTS (SELECT WHERE A.x > 1)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A) DEFINE A AS EXISTS (SELECT WHERE x > 1)$$);
\echo :SQLSTATE

-- What only other engines have
SELECT acer.match('t', $$MEASURES iff(x > 1, 1, 0) AS v PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A B) DEFINE B AS datediff(minute, A.ts, B.ts) < 5$$);
\echo :SQLSTATE
SELECT acer.match('t', $$MEASURES LAG(x, 1, 0) AS v PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$MEASURES A.`x` AS v PATTERN (A)$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A -> B)$$);
\echo :SQLSTATE

SELECT acer.match('t', $$PATTERN (A B) DEFINE B AS B.ts < A.ts + 1$$);
\echo :SQLSTATE

-- Limits
SELECT acer.match('t', $$PATTERN (((A{1000}){1000}){1000})$$);
\echo :SQLSTATE
SELECT acer.match('t', $$PATTERN (A{99999999999999999999})$$);
\echo :SQLSTATE
\set VERBOSITY sqlstate
SELECT acer.match('t', 'PATTERN ' || repeat('(', 200000) || 'A' || repeat(')', 200000));
SELECT acer.match('t', 'PATTERN (PERMUTE(' || string_agg('V' || i, ', ') || '))') FROM generate_series(1, 40) AS i;
SELECT acer.match('t', 'PATTERN (' || string_agg('V' || i, ' ') || ')') FROM generate_series(1, 300) AS i;

DROP TABLE t;
