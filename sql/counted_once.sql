-- Uncertainty is never counted twice, nor lost.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE SCHEMA once;
SET search_path = once;
CREATE TABLE readings (id int, score float8, probability numeric);
INSERT INTO readings VALUES (1, 0.25, 0.5), (2, 0.75, 0.8);
SELECT acer.declare_uncertain('readings');
CREATE TABLE manual AS SELECT 3 AS id, 0.1 AS probability;
CREATE VIEW renamed AS SELECT id, probability AS belief FROM readings;
CREATE VIEW everything AS SELECT id, probability FROM readings UNION ALL SELECT id, 1.0 FROM manual;

-- The events of a rule, or why it is refused.
CREATE FUNCTION events(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    found text;
BEGIN
    PERFORM acer.create_rule('tried', 'tried', statement);
    EXECUTE $q$SELECT string_agg(id || ':' || probability::real, ' ' ORDER BY id) FROM acer.infer(NULL::tried)$q$
        INTO found;
    DROP TABLE tried;
    RETURN found;
EXCEPTION WHEN invalid_object_definition OR null_value_not_allowed OR data_exception THEN
    RETURN SQLERRM;
END $$;

-- No alias passes for the name by which acer marks rows as accounted for.
SET client_min_messages = warning;
SELECT events('SELECT id FROM readings AS "*rows that acer has accounted for, and which are read as they are*"');
RESET client_min_messages;

-- A probability that is passed on leaves the rule a chance of 1: each of these gives 1:0.5 2:0.8.
SELECT events(statement) FROM (VALUES
    ('SELECT * FROM readings'),
    ('SELECT id, probability::real::float8 FROM readings'),
    ('SELECT id, belief AS probability FROM renamed'),
    ('SELECT id, p AS probability FROM (SELECT id, probability FROM readings) AS r (id, p)'),
    ('WITH r AS (TABLE readings) SELECT id, probability FROM r'),
    ('SELECT id, probability FROM readings a JOIN readings b USING (id, probability)'),
    ('SELECT id, l.probability FROM readings r, LATERAL (VALUES (r.probability)) AS l (probability)'),
    ('SELECT id, probability FROM readings GROUP BY id, probability'),
    ('SELECT DISTINCT id, probability FROM readings ORDER BY probability LIMIT 5'),
    ('SELECT id, probability FROM readings EXCEPT TABLE manual'),
    ('SELECT * FROM readings MATCH_RECOGNIZE (ORDER BY id MEASURES A.id AS id, LAST(A.probability) AS probability
                                              PATTERN (A))'),
    ('SELECT id, probability FROM readings MATCH_RECOGNIZE (ORDER BY id ALL ROWS PER MATCH PATTERN (A))'),
    ('WITH RECURSIVE r AS (SELECT id, probability FROM readings UNION TABLE r) TABLE r')) AS v (statement);

-- So it does in one branch of a UNION, while the other keeps its own chance.
SELECT events('TABLE everything');
SELECT events('SELECT id, probability FROM readings UNION ALL TABLE manual');
SELECT events('SELECT id, probability FROM readings WHERE id = 1 UNION SELECT id, 0.5 FROM readings WHERE id = 2');
SELECT events('SELECT * FROM (SELECT id, probability FROM readings UNION ALL TABLE manual) AS mixed');
-- Where an outer join finds no row there is nothing to pass on.
SELECT events('SELECT m.id, r.probability FROM manual m LEFT JOIN readings r ON r.id = 1');

-- Any other formula of it is refused.
SELECT events(statement), count(*) FROM (VALUES
    ('SELECT id, probability * 0.9 AS probability FROM readings'),
    ('SELECT id, 1 - belief AS probability FROM renamed'),
    ('SELECT 1 AS id, max(probability) AS probability FROM readings'),
    ('SELECT id, CASE WHEN probability > 0.6 THEN 0.9 ELSE 0.1 END AS probability FROM readings'),
    ('SELECT id, (SELECT probability FROM readings WHERE id = 1) FROM manual'),
    ('SELECT id, (SELECT r.probability / 2) AS probability FROM readings r'),
    ('SELECT id, lag(probability, 0) OVER () AS probability FROM readings'),
    ('SELECT id, (to_jsonb(r) ->> ''probability'')::float8 AS probability FROM readings r'),
    ('SELECT id, p AS probability FROM readings, unnest(ARRAY[probability]) AS p'),
    ('SELECT * FROM readings MATCH_RECOGNIZE (ORDER BY id MEASURES B.id AS id,
                                              A.probability * B.probability AS probability PATTERN (A B))'))
    AS v (statement) GROUP BY 1;
SELECT acer.create_rule('scaled', 'scaled', 'SELECT id, probability * 0.9 AS probability FROM readings');

-- So it is under another name.
CREATE TABLE copies (id int, probability float8, copy real GENERATED ALWAYS AS (probability) STORED,
                     half real GENERATED ALWAYS AS (probability / 2) STORED);
INSERT INTO copies VALUES (1, 0.5);
CREATE VIEW twice AS SELECT id, probability AS belief, probability FROM manual;
SELECT acer.declare_uncertain('copies'), acer.declare_uncertain('twice');
SELECT events('SELECT id, copy AS probability FROM copies');
SELECT events('SELECT id, half AS probability FROM copies');
SELECT events('SELECT id, belief AS probability FROM twice');
DROP VIEW twice;

-- It may select rows, or become an attribute; and other columns are free to use.
SELECT events('SELECT id, 0.5 AS probability FROM readings WHERE probability > 0.6');
SELECT events('SELECT id, probability AS stated FROM readings');
SELECT events('SELECT id, score AS probability FROM readings');
SELECT events('SELECT id, probability FROM manual');
SELECT events('SELECT id, CASE WHEN EXISTS (SELECT * FROM readings WHERE probability < 0.6) THEN 1 ELSE 0 END
                          AS probability FROM manual');

-- What counts is the declaration at the time of use.
SELECT acer.create_rule('copied', 'copied', 'TABLE manual'),
       acer.create_rule('halved', 'halved', 'SELECT id, probability / 2 AS probability FROM manual');
SELECT acer.declare_uncertain('manual');
SELECT id, probability FROM acer.infer(NULL::copied);
SELECT id, probability FROM acer.infer(NULL::halved);
SELECT acer.declare_certain('manual');
SELECT id, probability FROM acer.infer(NULL::halved);

-- A view of uncertain events cannot be declared, nor can what a declared view reads.
\set VERBOSITY terse
SELECT acer.declare_uncertain('renamed', 'belief');
CREATE VIEW deeper AS SELECT 1 AS probability WHERE EXISTS (TABLE renamed);
SELECT acer.declare_uncertain('deeper');
CREATE VIEW of_type AS SELECT id, 0.5 AS probability FROM copied;
SELECT acer.declare_uncertain('of_type');
CREATE TABLE raw (id int, probability float8) PARTITION BY LIST (id);
CREATE TABLE raw_1 PARTITION OF raw FOR VALUES IN (1);
INSERT INTO raw VALUES (1, 0.5);
CREATE VIEW of_part AS TABLE raw_1;
SELECT acer.declare_uncertain('of_part');
SELECT acer.declare_uncertain('raw_1');
SELECT acer.declare_uncertain('raw');
SELECT acer.create_rule('beneath', 'raw_1', 'SELECT 1 AS id');
SELECT probability FROM acer.probability('EXISTS (TABLE of_part)');
CREATE OR REPLACE VIEW of_part AS SELECT id, probability::float8 FROM readings;
SELECT probability FROM acer.probability('EXISTS (TABLE of_part)');

-- A materialized view of them, or their parent table, would give them as certain.
CREATE MATERIALIZED VIEW frozen AS TABLE renamed;
SELECT acer.declare_uncertain('frozen', 'belief');
SELECT probability FROM acer.probability('EXISTS (TABLE frozen)');
CREATE FUNCTION all_readings() RETURNS SETOF readings STABLE BEGIN ATOMIC TABLE readings; END;
CREATE MATERIALIZED VIEW by_function AS SELECT * FROM all_readings();
SELECT probability FROM acer.probability('EXISTS (TABLE by_function)');
-- So would acer.infer, which lists every possible event.
CREATE VIEW inferred AS SELECT * FROM acer.infer(NULL::copied);
SELECT probability FROM acer.probability('EXISTS (TABLE inferred)');
SELECT acer.declare_uncertain('inferred');
SELECT acer.declare_uncertain('raw_1');
SELECT probability FROM acer.probability('EXISTS (TABLE raw)');
CREATE TABLE left_parent (probability float8);
CREATE TABLE right_parent (probability float8);
CREATE TABLE child () INHERITS (left_parent, right_parent);
INSERT INTO child VALUES (0.5);
SELECT acer.declare_uncertain('left_parent');
SELECT probability FROM acer.probability('EXISTS (TABLE left_parent)');
SELECT probability FROM acer.probability('EXISTS (TABLE right_parent)');
SELECT probability FROM acer.probability('EXISTS (SELECT FROM ONLY right_parent)');
\set VERBOSITY default

-- A table that keeps the probabilities of its last rule is neither certain nor uncertain until it is told.
SELECT acer.create_rule('later', 'later', 'SELECT id FROM halved'), acer.materialize('halved');
SELECT acer.drop_rule('halved');
SELECT id, probability FROM acer.infer(NULL::later);
SELECT acer.declare_uncertain('halved');
SELECT id, probability FROM acer.infer(NULL::later);
SELECT acer.declare_certain('halved');
SELECT id, probability FROM acer.infer(NULL::later);
-- Likewise after a CASCADE.
SELECT acer.materialize('copied');
SET client_min_messages = warning;
DROP TABLE manual CASCADE;
SELECT name FROM acer.rules;
SELECT probability FROM acer.probability('EXISTS (TABLE copied)');
-- With none but certain rows, it is an ordinary table at once.
SELECT acer.materialize('later'), acer.drop_rule('later');
SELECT probability FROM acer.probability('EXISTS (TABLE later)');

DROP SCHEMA once CASCADE;
