-- A column of a type's table that no rule fills is the user's own.
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA users_columns;
SET search_path = users_columns;
CREATE TABLE logins (who text, ts int);
INSERT INTO logins VALUES ('ann', 1);

-- It may be there before the first rule, and of any kind. It gets its default.
CREATE DOMAIN status AS text NOT NULL DEFAULT 'new' CHECK (VALUE IN ('new', 'seen'));
CREATE TABLE seen (id int GENERATED ALWAYS AS IDENTITY, who text, ticket serial, gone int, status status,
                   probability float8, loud text GENERATED ALWAYS AS (upper(who)) STORED,
                   "A note" json NOT NULL DEFAULT '{}');
ALTER TABLE seen DROP gone;
SELECT acer.create_rule('seen', 'seen', 'SELECT who FROM logins');
SELECT acer.materialize('seen');
TABLE seen;
SELECT * FROM acer.infer(NULL::seen);

-- A refresh keeps its value, and leaves it out of alerts. One can be added while the type is watched.
SELECT acer.watch('seen');
UPDATE seen SET status = 'seen';
ALTER TABLE seen ADD place point DEFAULT '(1,2)';
ALTER TABLE seen RENAME who TO person;
INSERT INTO logins VALUES ('bob', 2);
SELECT acer.refresh('seen');
SELECT * FROM seen ORDER BY id;
DELETE FROM logins WHERE who = 'ann';
SELECT acer.refresh('seen');
SELECT change, event FROM acer.alerts WHERE event_type = 'seen'::regclass ORDER BY id;

-- No rule or condition may read it.
SELECT acer.create_rule('bad', 'bad', 'SELECT person, status FROM seen');
\set VERBOSITY terse
SELECT acer.create_rule('bad', 'bad', $$SELECT person FROM seen WHERE "A note" ->> 'x' IS NULL$$);
SELECT acer.create_rule('bad', 'bad', 'SELECT who FROM logins WHERE ts NOT IN (SELECT id FROM seen)');
SELECT acer.create_rule('bad', 'bad', 'SELECT who FROM logins LEFT JOIN seen ON ts = ticket WHERE person IS NULL');
SELECT acer.create_rule('bad', 'bad', 'SELECT to_jsonb(seen) AS whole FROM seen');
SELECT acer.create_rule('bad', 'bad', $$SELECT * FROM seen MATCH_RECOGNIZE (
    ORDER BY person MEASURES A.person AS person PATTERN (A) DEFINE A AS status = 'new')$$);
SELECT acer.probability($$EXISTS (SELECT FROM seen WHERE loud = 'BOB')$$);
\set VERBOSITY default

-- A star that reads nothing may cover it, and so may a pattern's source.
SELECT acer.create_rule('again', 'again', 'SELECT ts FROM logins WHERE EXISTS (SELECT * FROM seen WHERE person = who)');
SELECT ts, probability FROM acer.infer(NULL::again);
SELECT acer.create_rule('matched', 'matched', $$SELECT * FROM seen MATCH_RECOGNIZE (
    ORDER BY person MEASURES A.person AS person PATTERN (A) DEFINE A AS person > 'a')$$);
ALTER TABLE matched ADD note json;
SELECT person, probability FROM acer.infer(NULL::matched);

-- All of a type's rules fill the same columns. To add one, replace each in turn.
CREATE TABLE pairs (who text, ts int, probability float8);
SELECT acer.create_rule('first', 'pairs', 'SELECT who FROM logins');
SELECT acer.watch('pairs');
SELECT acer.create_rule('second', 'pairs', 'SELECT who, ts FROM logins');
SELECT acer.create_rule('second', 'pairs', $$SELECT 'cy' AS who$$);
SELECT acer.refresh('pairs');
SELECT acer.create_rule('second', 'pairs', $$SELECT 'cy' AS who, 7 AS ts$$, replace => true);
SELECT * FROM acer.infer(NULL::pairs);
SELECT acer.create_rule('first', 'pairs', 'SELECT who, ts FROM logins', replace => true);
SELECT acer.refresh('pairs');
SELECT * FROM pairs ORDER BY who;

-- A column goes back to the user with the last rule that fills it.
SELECT acer.create_rule('reader', 'readers', 'SELECT ts FROM pairs');
SELECT acer.create_rule('first', 'pairs', 'SELECT who FROM logins', replace => true);
SELECT acer.drop_rule('second');
SELECT acer.create_rule('first', 'pairs', 'SELECT who FROM logins', replace => true);
BEGIN;
SELECT acer.create_rule('first', 'pairs', 'SELECT who, ts FROM logins', replace => true);
SELECT * FROM acer.infer(NULL::pairs);
ROLLBACK;
SELECT * FROM acer.infer(NULL::pairs);
SELECT * FROM acer.infer(NULL::readers);

SET client_min_messages = warning;
DROP SCHEMA users_columns CASCADE;
