-- A change to anything that a watched rule uses makes the next refresh recompute. Other DDL does not.
\pset format unaligned
\pset tuples_only on
CREATE SCHEMA hidden;
SET search_path = hidden;
SET client_min_messages = warning;

CREATE TYPE level AS ENUM ('a');
CREATE DOMAIN levels AS level[];
CREATE TYPE reading AS (levels levels);
CREATE TYPE span AS RANGE (subtype = level);
CREATE TABLE named ();
CREATE TABLE source (id int, level level, reading reading, spans span_multirange, origin regclass);
INSERT INTO source VALUES (1, 'a', ROW('{a}'), '{[a,a]}', 'named');

-- Watches an expression, and shows its stored value before and after a change and a refresh.
CREATE PROCEDURE try(expression text, change text, INOUT shown text DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM acer.create_rule('result', 'result', format('SELECT id, %s AS value FROM source', expression));
    PERFORM acer.watch('result');
    COMMIT;
    PERFORM acer.refresh('result');
    shown := value FROM result;
    EXECUTE change;
    COMMIT;
    PERFORM acer.refresh('result');
    SELECT format('%s -> %s, %s', shown, value, CASE WHEN last_recomputed THEN 'recomputed' ELSE 'left alone' END)
    INTO shown FROM result, acer.watches WHERE event_type = 'result'::regclass;
    DROP TABLE result CASCADE;
END $$;
CREATE PROCEDURE set_base(value int) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE FUNCTION base() RETURNS int IMMUTABLE RETURN %s', value);
END $$;
CALL set_base(0);

-- Functions that are reached through others.
CREATE FUNCTION parsed(n int) RETURNS int IMMUTABLE BEGIN ATOMIC SELECT n * base(); END;
CREATE FUNCTION quoted(n int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT n * hidden.base()';
CREATE FUNCTION procedural(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN n * hidden.base(); END';
CREATE FUNCTION defaulted(n int DEFAULT base()) RETURNS int IMMUTABLE RETURN n;
CREATE VIEW bases AS SELECT base();
CREATE FUNCTION viewed() RETURNS int IMMUTABLE RETURN (SELECT base FROM bases);
CREATE OPERATOR ### (RIGHTARG = int, FUNCTION = parsed);
CREATE FUNCTION as_int(level) RETURNS int IMMUTABLE RETURN base();
CREATE CAST (level AS int) WITH FUNCTION as_int;
CREATE AGGREGATE scaled(int) (SFUNC = int4pl, STYPE = int, FINALFUNC = parsed);
CALL try('parsed(id)', 'CALL set_base(1)');
CALL try('quoted(id)', 'CALL set_base(2)');
CALL try('procedural(id)', 'CALL set_base(3)');
CALL try('defaulted()', 'CALL set_base(4)');
CALL try('viewed()', 'CALL set_base(5)');
CALL try('viewed()', 'CREATE OR REPLACE VIEW bases AS SELECT -1 AS base');
CALL try('### id', 'CALL set_base(6)');
CALL try('level::int', 'CALL set_base(7)');
CALL try('(SELECT scaled(n) FROM generate_series(1, id) n)', 'CALL set_base(8)');
CALL try('(SELECT total FROM source MATCH_RECOGNIZE (ORDER BY id MEASURES scaled(A.id) AS total PATTERN (A) DEFINE A AS true))',
         'CALL set_base(9)');

-- An enum's labels, wherever it is nested.
CALL try('concat(level)', $$ALTER TYPE level RENAME VALUE 'a' TO 'b'$$);
CALL try('to_jsonb(reading)', $$ALTER TYPE level RENAME VALUE 'b' TO 'c'$$);
CALL try($$format('%s', spans)$$, $$ALTER TYPE level RENAME VALUE 'c' TO 'd'$$);
CREATE FUNCTION first_label() RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN enum_first(NULL::hidden.level); END';
CALL try('first_label()', $$ALTER TYPE level RENAME VALUE 'd' TO 'e'$$);

-- The names of fields and of objects.
CALL try('row_to_json(reading)::text', 'ALTER TYPE reading RENAME ATTRIBUTE levels TO steps');
CALL try('origin::text', 'ALTER TABLE named RENAME TO renamed');
CALL try($$concat('renamed'::regclass)$$, 'ALTER TABLE renamed RENAME TO named');

-- A cast that to_json looks up, a domain's constraint, and text search.
CREATE FUNCTION as_json(level) RETURNS json IMMUTABLE RETURN '7'::json;
CALL try('to_jsonb(level)', 'CREATE CAST (level AS json) WITH FUNCTION as_json');
CREATE DOMAIN small AS int;
CALL try('(id::small)::int', 'ALTER DOMAIN small ADD CHECK (VALUE < 5)');
CREATE TEXT SEARCH CONFIGURATION words (COPY = english);
CALL try($$to_tsvector('words', 'cats')::text$$,
         'ALTER TEXT SEARCH CONFIGURATION words ALTER MAPPING FOR asciiword WITH simple');

-- What the rule does not use. Even a body that cannot be read uses nothing temporary, and no new table.
CALL try('parsed(id)', 'CREATE FUNCTION unused() RETURNS int RETURN 1');
CALL try('id + 1', $$CALL set_base(10); ALTER TYPE level RENAME VALUE 'e' TO 'f'$$);
CALL try('procedural(id)', $$CREATE TEMP TABLE scratch (n int); CREATE TABLE other (n int);
                             CREATE FUNCTION pg_temp.helper() RETURNS int RETURN 1;
                             CREATE TYPE pg_temp.mood AS ENUM ('ok')$$);
CALL try('origin::text', 'CREATE TEMP TABLE more_scratch (note text)');

DROP SCHEMA hidden CASCADE;
