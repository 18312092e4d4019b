-- acer.infer, acer.probability and acer.network: their options, limits and errors.
\set SHOW_CONTEXT never
SET extra_float_digits = -6;
CREATE SCHEMA inference;
SET search_path = inference;

CREATE TABLE seen (eid int, ts int, v int, probability float8);
INSERT INTO seen VALUES (1, 1, 10, 0.5), (1, 1, 20, 0.25), (NULL, 2, 30, 0.5), (NULL, 3, 5, 1), (NULL, 4, 40, 0);
SELECT acer.declare_uncertain('seen', id_column => 'eid');
SELECT acer.create_rule('high', 'high', 'SELECT ts, 0.8 AS probability FROM seen WHERE v >= 10');

-- Alternatives add up, and an event of probability 0 is not listed.
SELECT * FROM acer.infer(NULL::high);

-- Two conclusions that rest on one event are not independent: 0.75 * 0.8, not its square.
SELECT acer.create_rule('again', 'again', 'SELECT a.ts FROM high a JOIN high b USING (ts)');
SELECT ts, probability FROM acer.infer(NULL::again);

-- Null counts as false, on both sides.
SELECT * FROM acer.probability('(SELECT max(v) FROM seen WHERE ts = 1) > 10');
SELECT * FROM acer.probability('EXISTS (SELECT FROM high WHERE ts = 1)',
                               given => '(SELECT max(v) FROM seen WHERE ts = 1) > 10');
SELECT probability FROM acer.probability('NULL');

-- An interval keeps to its width, and a seed fixes it.
SELECT method, samples, probability_high - probability_low <= 0.1 AS narrow,
       0.75 BETWEEN probability_low AND probability_high AS covers
FROM acer.probability('EXISTS (SELECT FROM seen WHERE ts = 1)', method => 'sample', width => 0.1, seed => 7);
SELECT * FROM acer.infer(NULL::high, method => 'sample', seed => 7);

-- Neither the place of a row nor an event that no rule selects changes a seed's answer.
CREATE TABLE first_answer AS SELECT * FROM acer.infer(NULL::high, method => 'sample', seed => 7);
UPDATE seen SET v = v WHERE v = 10;
INSERT INTO seen VALUES (NULL, 9, 1, 0.5);
TABLE first_answer EXCEPT SELECT * FROM acer.infer(NULL::high, method => 'sample', seed => 7);

-- Bad options.
SELECT * FROM acer.infer(NULL::high, method => 'guess');
SELECT * FROM acer.infer(NULL::high, method => NULL);
SELECT * FROM acer.infer(NULL::high, confidence => 1);
SELECT * FROM acer.infer(NULL::high, width => 'NaN');
SELECT * FROM acer.infer(NULL::high, method => 'sample', width => 1e-9);
SELECT * FROM acer.infer(NULL::pg_class);
SELECT * FROM acer.infer(1);
SELECT acer.network('high', 'png');

-- Bad conditions.
SELECT * FROM acer.probability(NULL);
SELECT * FROM acer.probability('1');
SELECT * FROM acer.probability('true FROM seen');
SELECT * FROM acer.probability('true; DROP TABLE seen');
SELECT * FROM acer.probability('random() < 0.5');
SELECT * FROM acer.probability('EXISTS (SELECT FROM seen FOR UPDATE)');
SELECT * FROM acer.probability('EXISTS (SELECT FROM high WHERE probability > 0.5)');

-- Evidence that cannot be, and evidence that sampling would never meet.
SELECT * FROM acer.probability('true', given => '(SELECT count(*) FROM seen WHERE ts = 1) = 2');
CREATE TABLE coins AS SELECT i, 0.5::float8 AS probability FROM generate_series(1, 2000) AS i;
SELECT acer.declare_uncertain('coins');
SELECT * FROM acer.probability('EXISTS (SELECT FROM coins WHERE i = 1)',
                               given => 'NOT EXISTS (SELECT FROM coins WHERE i > 1)', method => 'exact');
\set VERBOSITY terse
SELECT * FROM acer.probability('true', given => 'NOT EXISTS (SELECT FROM coins)', method => 'sample', seed => 1);

-- A dense network is refused, or sampled.
SELECT acer.create_rule('meet', 'meet', $$
    SELECT 0.001 AS probability FROM coins a, coins b WHERE a.i <= 60 AND b.i BETWEEN 61 AND 120 $$);
SELECT * FROM acer.infer(NULL::meet, method => 'exact');
SELECT method, probability BETWEEN 0.5 AND 0.7 AS near FROM acer.probability('EXISTS (SELECT FROM meet)', seed => 1);
\set VERBOSITY default

-- So is a rule with too many worlds.
SELECT acer.create_rule('gaps', 'gaps', $$
    SELECT i FROM (SELECT i, lag(i) OVER (ORDER BY i) AS before FROM coins WHERE i <= 30) AS c
    WHERE i = 30 AND before < 29 $$);
SELECT * FROM acer.infer(NULL::gaps, method => 'exact');
SELECT i, 0.25 BETWEEN probability_low AND probability_high AS covers FROM acer.infer(NULL::gaps, seed => 1);
SELECT method, 0.5 BETWEEN probability_low AND probability_high AS covers
FROM acer.probability('EXISTS (SELECT FROM coins WHERE i = 28)', given => 'EXISTS (SELECT FROM gaps)', seed => 1);

-- A sum with too many values is found out while it is grounded.
SELECT * FROM acer.probability('(SELECT sqrt(sum(2::float8 ^ i)) FROM coins WHERE i <= 40) > 2.0 ^ 20', method => 'exact');
SELECT method, 0.5 BETWEEN probability_low AND probability_high AS covers
FROM acer.probability('(SELECT sqrt(sum(2::float8 ^ i)) FROM coins WHERE i <= 40) > 2.0 ^ 20', seed => 1);

-- Memory has a bound.
SET acer.max_inference_memory = '1MB';
SELECT * FROM acer.probability('EXISTS (SELECT FROM coins a, coins b)');
RESET acer.max_inference_memory;

-- Bad probabilities name their row, also an alternative that no rule selects.
BEGIN;
INSERT INTO seen VALUES (1, 1, 0, 0.5);
SELECT * FROM acer.infer(NULL::high);
ROLLBACK;
BEGIN;
INSERT INTO seen VALUES (2, 7, 70, 'NaN');
SELECT * FROM acer.infer(NULL::high);
ROLLBACK;
SELECT acer.create_rule('wrong', 'wrong', 'SELECT ts, v / 25.0 AS probability FROM seen');
SELECT * FROM acer.infer(NULL::wrong);

-- A row that no world has is no error: two alternatives never occur together.
SELECT acer.create_rule('never', 'never', $$
    SELECT a.ts, 1 / (a.ts - b.ts) AS probability FROM seen a JOIN seen b ON a.eid = b.eid AND a.v < b.v $$);
SELECT * FROM acer.infer(NULL::never);

-- Nor is one that a guard keeps from every world. An error that some world has is raised.
SELECT probability FROM acer.probability($$EXISTS (SELECT FROM seen a WHERE
    CASE WHEN v = 5 THEN false ELSE EXISTS (SELECT FROM seen b WHERE b.ts = 2 AND b.v / (a.v - 5) = 6) END)$$);
SELECT probability FROM acer.probability('10 / (SELECT count(*) FROM seen WHERE ts = 2) = 10');
SELECT probability FROM acer.probability('EXISTS (SELECT FROM coins WHERE 1 / (i - 2000) = 7)', method => 'exact');

-- Rules write nothing, and cannot read events behind a function's back.
CREATE FUNCTION write() RETURNS int VOLATILE LANGUAGE sql AS 'INSERT INTO first_answer DEFAULT VALUES RETURNING 1';
CREATE FUNCTION sneak() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN write(); END';
SELECT * FROM acer.probability('sneak() = 1');
CREATE FUNCTION count_seen() RETURNS bigint STABLE LANGUAGE sql AS 'SELECT count(*) FROM seen';
SELECT * FROM acer.probability('count_seen() > 1');
INSERT INTO first_answer DEFAULT VALUES;

-- The functions that compute lineage serve nobody else.
SELECT acer._all('{2, 4}');
SELECT * FROM acer.probability('acer._any(''{123456}'') = 0');

SELECT acer.network('high');

SET client_min_messages = warning;
DROP SCHEMA inference CASCADE;
