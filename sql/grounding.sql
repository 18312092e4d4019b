-- Where uncertain events can live, and what grounding makes of rules too large to run world by world.
-- test/worlds compares small ones with an enumeration.
\set SHOW_CONTEXT never
SET extra_float_digits = -6;
CREATE SCHEMA grounding;
SET search_path = grounding;
CREATE FUNCTION p(condition text) RETURNS float8 LANGUAGE sql AS
    $$ SELECT probability FROM acer.probability(condition, method => 'exact') $$;

-- Rows of two partitions may have one ctid, and their columns another order.
CREATE TABLE parted (k int, gone int, probability numeric) PARTITION BY LIST (k);
ALTER TABLE parted DROP gone;
CREATE TABLE part_1 PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE part_2 (probability numeric, k int);
ALTER TABLE parted ATTACH PARTITION part_2 FOR VALUES IN (2);
INSERT INTO parted VALUES (1, 0.5), (2, 0.2);
SELECT acer.declare_uncertain('parted');
SELECT p('EXISTS (SELECT FROM parted a, parted b WHERE a.k < b.k)') AS "0.1",
       p('EXISTS (SELECT FROM parted a LEFT JOIN parted b ON b.k > a.k WHERE a.k = 1 AND b.k IS NULL)') AS "0.4";
SELECT p('EXISTS (SELECT FROM part_1)');

-- Nor is a child by inheritance read as certain, whichever of its ancestors is uncertain.
CREATE TABLE labelled (label text);
CREATE TABLE doubted (probability float8);
CREATE TABLE heir () INHERITS (labelled, doubted);
CREATE TABLE late_heir () INHERITS (heir);
INSERT INTO late_heir VALUES ('a', 0.5);
SELECT acer.declare_uncertain('doubted');
SELECT p('EXISTS (SELECT FROM heir)');
SELECT p('EXISTS (SELECT FROM late_heir)');
DROP TABLE late_heir, heir, doubted, labelled;

-- Two scans of a view see the same events, whether or not its rows have places. Equal rows are two events.
CREATE TABLE scores (k int, score int);
INSERT INTO scores VALUES (1, 50), (1, 50), (2, 20);
CREATE VIEW placed AS SELECT k, score / 100.0 AS probability FROM scores;
CREATE VIEW summed AS SELECT k, sum(score) / 200.0 AS probability FROM scores GROUP BY k;
SELECT acer.declare_uncertain('placed'), acer.declare_uncertain('summed');
SELECT p('EXISTS (SELECT FROM placed a JOIN placed b USING (k) WHERE k = 1)') AS "0.75",
       p('EXISTS (SELECT FROM summed a JOIN summed b USING (k) WHERE k = 1)') AS "0.5",
       p($$EXISTS (SELECT FROM placed a WHERE a::text LIKE '(2%')$$) AS "0.2";

-- Thirds in single precision are all of an event's alternatives.
CREATE TABLE thirds (id text, v int, probability real);
INSERT INTO thirds SELECT 'x', v, 1 / 3.0 FROM generate_series(1, 3) AS v;
SELECT acer.declare_uncertain('thirds', id_column => 'id');
SELECT p('NOT EXISTS (SELECT FROM thirds)') AS "0";

-- Selection uses the indexes, so a bad row that no rule selects is never read.
CREATE TABLE log (kind text, ts int NOT NULL, probability float8);
INSERT INTO log SELECT 'noise', i, NULL FROM generate_series(1, 20000) AS i;
INSERT INTO log VALUES ('a', 100, 0.5), ('b', 101, 0.5), ('b', 102, 0.5), ('a', 9000, 0.5);
CREATE INDEX log_acer ON log USING acer (kind, ts);
ANALYZE log;
SELECT acer.declare_uncertain('log');
SELECT acer.create_rule('answered', 'answered', $$
    SELECT * FROM log MATCH_RECOGNIZE (ORDER BY ts MEASURES B.ts AS ts SKIP TILL NEXT MATCH
        PATTERN (A B) WITHIN 10 DEFINE A AS kind = 'a', B AS kind = 'b') $$);
CREATE VIEW scans AS SELECT pg_stat_get_xact_numscans('log'::regclass) AS n;
BEGIN;
SELECT n AS before FROM scans \gset
SELECT ts, probability FROM acer.infer(NULL::answered);
SET LOCAL acer.enable_grounding = off;
SELECT ts, probability FROM acer.infer(NULL::answered);
RESET acer.enable_grounding;
SELECT n - :before AS sequential_scans FROM scans;

-- Without a B-tree, a correlated subquery still reads its table once.
SELECT n AS before FROM scans \gset
SELECT p($$EXISTS (SELECT FROM generate_series(90, 100) AS t WHERE
                   EXISTS (SELECT FROM log WHERE kind = 'b' AND ts BETWEEN t AND t + 1))$$) AS "0.5";
SELECT n - :before AS sequential_scans FROM scans;
COMMIT;

-- A condition that holds for all rows or none leaves such a scan its columns.
SELECT p($$EXISTS (SELECT FROM placed a WHERE (SELECT max(b.k) FROM placed b
                   WHERE b.k = a.k AND EXISTS (SELECT FROM scores)) = 2)$$) AS "0.2";
SELECT p('(SELECT k FROM parted WHERE k > 0 AND EXISTS (SELECT FROM scores) ORDER BY k LIMIT 1) = 2') AS "0.1";

-- These have 2^60 worlds or more.
CREATE TABLE coins AS SELECT i, 0.5::float8 AS probability FROM generate_series(1, 61) AS i;
SELECT acer.declare_uncertain('coins');
SELECT p('(SELECT count(*) FROM coins) > 30') AS "0.5",
       p('(SELECT sum(i) % 2 FROM coins) = 1') AS "0.5",
       p('(SELECT count(DISTINCT i / 31) FROM coins WHERE i <> 61 AND i % 31 > 1) = 2') > 0.999 AS likely,
       p('7 NOT IN (SELECT nullif(i, 8) FROM coins)') AS "0.25",
       p('EXISTS (SELECT i FROM coins EXCEPT SELECT i + 1 FROM coins INTERSECT SELECT 9)') > 0.999 AS likely;

-- Nor does a comparison list the values of its aggregate, or OR those of its terms.
SELECT p('(SELECT sum(i - 31) FROM coins) > 0') + p('(SELECT sum(i - 31) FROM coins) = 0') / 2 AS "0.5",
       p('(SELECT avg(i) FROM coins) < 31') + p('(SELECT avg(i) FROM coins) = 31.0') / 2 AS "0.5",
       p('(SELECT max(sqrt(i)) FROM coins) < sqrt(60)') AS "0.25",
       p('2 < (SELECT min(i) FROM coins)') AS "0.25",
       p(string_agg(format('NOT EXISTS (SELECT FROM coins WHERE i IN (%s, 61))', i), ' OR ')) AS "0.5"
FROM generate_series(1, 40) AS i;
SELECT method, 0.5 BETWEEN probability_low AND probability_high AS covers
FROM acer.probability('(SELECT sum((i - 31) * 1234567.89 + 0.01 * i * i) FROM coins) > 0', seed => 1);

-- A join may make many rows of few events.
SELECT p('(SELECT round(avg(a.i * b.i)) FROM coins a, coins b, coins c
          WHERE a.i <= 7 AND b.i <= 7 AND c.i <= 7) = 49') AS "1/128";

-- A long pattern is sampled on those of its matches that the sampled worlds have. 4000 starts a match if it
-- and the next two rows are there.
CREATE TABLE ticks AS SELECT i, 0.5::float8 AS probability FROM generate_series(1, 5000) AS i;
SELECT acer.declare_uncertain('ticks');
SELECT method, 0.125 BETWEEN probability_low AND probability_high AS covers
FROM acer.probability($$EXISTS (SELECT FROM ticks MATCH_RECOGNIZE (ORDER BY i MEASURES A.i AS first, LAST(i) AS last
    AFTER MATCH SKIP TO NEXT ROW PATTERN (A B{2}) DEFINE B AS true) WHERE first = 4000 AND last = 4002)$$, seed => 1);

-- A greedy run ends at 61 if that is there, and has three rows unless at most one other is.
SELECT p($$EXISTS (SELECT FROM coins MATCH_RECOGNIZE (ORDER BY i MEASURES LAST(i) AS last PATTERN (A{3,})
                   DEFINE A AS true) WHERE last = 61)$$) AS "0.5";
-- 30 is followed by 33 if both are there, and 31 and 32 are not.
SELECT p($$EXISTS (SELECT FROM coins MATCH_RECOGNIZE (ORDER BY i MEASURES A.i AS i PATTERN (A)
                   DEFINE A AS NEXT(i) = i + 3) WHERE i = 30)$$) AS "0.0625";

-- A policy hides events from inference as it does from a query.
CREATE ROLE regress_acer_viewer;
GRANT USAGE ON SCHEMA grounding TO regress_acer_viewer;
GRANT SELECT (i) ON coins TO regress_acer_viewer;
SET ROLE regress_acer_viewer;
SELECT p('EXISTS (SELECT FROM coins WHERE i = 1)');
RESET ROLE;
GRANT SELECT (probability) ON coins TO regress_acer_viewer;
ALTER TABLE coins ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON coins USING (i <= (SELECT 2));
SET ROLE regress_acer_viewer;
SELECT p('EXISTS (SELECT FROM coins)') AS "0.75",
       p('EXISTS (SELECT FROM coins a LEFT JOIN coins b ON b.i = a.i + 1 WHERE a.i = 2 AND b.i IS NULL)') AS "0.5",
       p('(SELECT i FROM coins ORDER BY i DESC LIMIT 1) = 2') AS "0.5";
RESET ROLE;

-- Nor does an error show a row that the policy hides, and a view reads all the same.
UPDATE coins SET probability = 2 WHERE i = 9;
CREATE VIEW some_coins AS SELECT 1 FROM coins;
GRANT SELECT ON coins, some_coins TO regress_acer_viewer;
SET ROLE regress_acer_viewer;
SELECT p('EXISTS (SELECT FROM some_coins)');
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA grounding CASCADE;
DROP ROLE regress_acer_viewer;
