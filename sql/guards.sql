-- A term raises no error where one that is written before it fails, even if it is checked at an earlier row.
\pset format unaligned
\pset tuples_only
CREATE TABLE t (id int, k text, x int);
INSERT INTO t VALUES (1, 'a', 10), (2, 'b', 0), (3, 'b', 20), (4, 'b', 2), (5, 'c', 1);
CREATE FUNCTION matches(strategy text, pattern text, definitions text) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
    RETURN (SELECT coalesce(string_agg(ids::text, ' '), 'none')
            FROM acer.match('t', format('ORDER BY id MEASURES array_agg(id) AS ids %s PATTERN (%s) DEFINE %s',
                                        strategy, pattern, definitions)) AS m(ids int[]));
EXCEPTION WHEN data_exception THEN
    RETURN SQLERRM;
END $$;
CREATE AGGREGATE quotient(int) (SFUNC = int4div, STYPE = int, INITCOND = 10);
CREATE VIEW answers AS
SELECT what, matches('SKIP TILL ANY MATCH', pattern, definitions) AS any_match,
       matches('SKIP TILL NEXT MATCH', pattern, definitions) AS next_match,
       matches('AFTER MATCH SKIP PAST LAST ROW SKIP TILL NEXT MATCH', pattern, definitions) AS winner
FROM (VALUES
    ('guarded',              'A B C', $$B AS k = 'b', C AS k = 'c' AND B.x <> 0 AND A.x / B.x > 1$$),
    ('as a null',            'A B C', $$B AS k = 'b', C AS k = 'c' AND A.x / nullif(B.x, 0) > 1$$),
    ('in a function',        'A B C', $$B AS k = 'b', C AS k = 'c' AND B.x <> 0 AND div(A.x, B.x) > 1$$),
    ('with a subquery',      'A B C', $$B AS k = 'b', C AS k = 'c' AND B.x <> 0 AND A.x / B.x > (SELECT min(id) FROM t)$$),
    ('with IN',              'A B C', $$B AS k = 'b', C AS k = 'c' AND B.x <> 0 AND A.x / B.x IN (SELECT id FROM t WHERE id > 1)$$),
    ('by a later row',       'A B C', $$B AS k = 'b', C AS k = 'c' AND C.x < B.x AND A.x / B.x > 1$$),
    ('by its own row',       'A B C', $$B AS k = 'b', C AS k = 'd' AND A.x / B.x > 1$$),
    ('unguarded',            'A B C', $$B AS k = 'b', C AS k = 'c' AND A.x / B.x > 1$$),
    ('unguarded, with IN',   'A B C', $$B AS k = 'b', C AS k = 'c' AND A.x / B.x IN (SELECT id FROM t)$$),
    ('with IN as a part',    'A B C', $$B AS k = 'b', C AS k = 'c' AND B.x <> 0 AND (A.x / B.x IN (SELECT id FROM t) OR A.x < 0)$$),
    ('with IN under IS',     'A B C', $$B AS k = 'b', C AS k = 'c' AND B.x <> 0 AND (A.x / B.x = ANY (SELECT 5)) IS TRUE$$),
    ('with IN under CASE',   'A B C', $$B AS k = 'b', C AS k = 'c' AND B.x <> 0 AND CASE WHEN A.x / B.x > ALL (SELECT 1) THEN true END$$),
    ('beside IN',            'A B C', $$B AS k = 'b', C AS k = 'c' AND B.x <> 0 AND (B.x IN (SELECT id FROM t) OR A.x / B.x > 1)$$),
    ('with IN inside IN',    'A B C', $$B AS k = 'b', C AS k = 'c' AND B.x <> 0 AND (A.x / B.x IN (SELECT id FROM t)) IN (SELECT true)$$),
    ('IN, never reached',    'A B C', $$B AS k = 'b', C AS k = 'c' AND (B.x = 0 OR A.x / B.x IN (SELECT id FROM t))$$),
    ('unguarded, as a part', 'A B C', $$B AS k = 'b', C AS k = 'c' AND (A.x / B.x IN (SELECT id FROM t) OR A.x < 0)$$),
    ('in an aggregate',      'B C',   $$B AS k = 'b' AND C.x < B.x AND sum(10 / B.x) > 0, C AS k = 'c'$$),
    ('in a sorted one',      'B C',   $$B AS k = 'b' AND C.x < B.x AND sum(DISTINCT 10 / B.x) > 0, C AS k = 'c'$$),
    ('in an ordered set',    'B C',   $$B AS k = 'b' AND C.x < B.x AND mode() WITHIN GROUP (ORDER BY 10 / B.x) > 0, C AS k = 'c'$$),
    ('in a filter',          'B C',   $$B AS k = 'b' AND C.x < B.x AND count(*) FILTER (WHERE 10 / B.x IN (SELECT id FROM t)) > 0, C AS k = 'c'$$),
    ('in a transition',      'B C',   $$B AS k = 'b' AND C.x < B.x AND quotient(B.x) > 0, C AS k = 'c'$$),
    ('unguarded aggregate',  'B C',   $$B AS k = 'b' AND C.x <> B.x AND sum(10 / B.x) > 0, C AS k = 'c'$$),
    ('over earlier rows',    'A B+ C', $$B AS k = 'b', C AS k = 'c' AND min(B.x) > 0 AND sum(10 / B.x) > 0$$),
    ('by another variable',  'A B C D', $$B AS k = 'b', C AS k = 'b' AND B.x <> 0, D AS A.x / B.x < 1$$),
    ('defined later',        'A B C', $$C AS A.x / B.x > 1, B AS k = 'b' AND B.x * A.x > 0$$),
    ('and with an equality', 'A B C', $$C AS A.x = 20 / B.x, B AS k = 'b' AND B.x * A.x > 0$$),
    -- The sum is still part of B's condition and the comparison is not, so the next B is row 3, and no match.
    ('meaning kept',         'A B C', $$B AS k = 'b', C AS k = 'c' AND B.x < 5 AND A.x + B.x > 10$$),
    ('guard that waits',     'B C',   $$B AS k = 'b' AND B.x > C.x AND 10 / B.x > 1, C AS k = 'c'$$),
    ('guard at the end',     'B C?',  $$B AS k = 'b' AND B.x > C.x AND 10 / B.x > 1, C AS k = 'c'$$),
    ('hashed, with no rows', 'B C?',  $$B AS k = 'b', C AS k = 'd' AND C.x = 10 / B.x$$)
) AS cases (what, pattern, conditions), concat(CASE WHEN pattern ~ 'A' THEN $$A AS k = 'a', $$ END, conditions) AS definitions;

TABLE answers;
CREATE TABLE unindexed AS TABLE answers;
CREATE INDEX ON t USING acer (k, id, x);
TABLE answers EXCEPT TABLE unindexed;

-- An aggregate over earlier rows waits for its guard without SKIP TILL too.
SELECT matches('', 'B+ C', $$B AS k = 'b', C AS k = 'c' AND min(B.x) > 0 AND sum(10 / B.x) > 0$$);

-- Over uncertain rows too, a row on which the term fails is not the next one.
CREATE TABLE maybe AS SELECT *, 0.5::float8 AS probability FROM t;
SELECT FROM acer.declare_uncertain('maybe');
SELECT FROM acer.create_rule('guarded', 'found', $$
    SELECT * FROM maybe MATCH_RECOGNIZE (ORDER BY id MEASURES B.id AS b SKIP TILL NEXT MATCH PATTERN (A B C)
        DEFINE A AS k = 'a', B AS k = 'b', C AS k = 'c' AND B.x <> 0 AND A.x / B.x > 1) $$);
SELECT b, probability FROM acer.infer(NULL::found);
SELECT FROM acer.drop_rule('guarded');

-- A run that would have workers.
INSERT INTO t SELECT i, substr('abc', 1 + i % 3, 1), CASE WHEN i % 3 = 1 THEN i % 2 ELSE 10 END FROM generate_series(6, 6005) AS i;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT count(*) FROM acer.match('t', $$ORDER BY id MEASURES A.id AS a SKIP TILL NEXT MATCH PATTERN (A B C) WITHIN 2
    DEFINE A AS k = 'a', B AS k = 'b', C AS k = 'c' AND B.x <> 0 AND A.x / B.x > 1$$) AS m(a int);

DROP VIEW answers;
DROP FUNCTION matches;
DROP AGGREGATE quotient(int);
DROP TABLE t, unindexed, maybe, found;
