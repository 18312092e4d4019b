-- Declarations and rules: what is accepted, how columns fit, and how they follow DDL.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE SCHEMA defined;
SET search_path = defined;
CREATE VIEW public.table_columns AS
    SELECT attrelid::regclass AS relation,
           string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum) AS columns
    FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped GROUP BY 1;
CREATE VIEW public.labels AS
    SELECT objoid::regclass, attname, label
    FROM pg_seclabel LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid ORDER BY objoid, objsubid;
CREATE DOMAIN chance AS numeric CHECK (VALUE BETWEEN 0 AND 1);
CREATE TABLE heat (eid int, ts int, site varchar(8) COLLATE "C", v int, note json, probability real, p chance);
INSERT INTO heat VALUES (1, 1, 'north', 5, NULL, 0.5, 0.25), (2, 2, 'south', 7, NULL, 1, 1);

-- Declaring again replaces, and declaring certain twice is harmless.
SELECT acer.declare_uncertain('heat', 'p');
TABLE public.labels;
SELECT acer.declare_certain('heat'), acer.declare_certain('heat');
SELECT count(*) FROM public.labels;
SELECT acer.declare_uncertain('heat', 'p'), acer.declare_uncertain('heat', id_column => 'eid');
TABLE public.labels;

-- Every kind of relation that has rows can be declared, and simply dropped.
CREATE TABLE parted (k int, probability int) PARTITION BY LIST (k);
CREATE TABLE plain (probability numeric);
CREATE VIEW seen AS TABLE plain;
CREATE MATERIALIZED VIEW kept AS TABLE plain;
CREATE FOREIGN DATA WRAPPER nowhere;
CREATE SERVER nowhere FOREIGN DATA WRAPPER nowhere;
CREATE FOREIGN TABLE remote (probability float8) SERVER nowhere;
SELECT count(acer.declare_uncertain(r)) FROM unnest('{parted, seen, kept, remote}'::regclass[]) r;
SELECT count(acer.declare_certain(r)) FROM unnest('{parted, seen, kept}'::regclass[]) r;
SELECT probability FROM acer.probability('EXISTS (SELECT FROM parted, seen, kept)');
SELECT count(acer.declare_uncertain(r)) FROM unnest('{parted, seen, kept}'::regclass[]) r;
SET client_min_messages = warning;
DROP TABLE parted, plain CASCADE;
DROP FOREIGN DATA WRAPPER nowhere CASCADE;
RESET client_min_messages;
SELECT DISTINCT objoid FROM public.labels;

CREATE SEQUENCE counter;
CREATE TEMP TABLE passing (probability float8);
SELECT acer.declare_uncertain('counter');
SELECT acer.declare_uncertain('passing');
SELECT acer.declare_uncertain(0);
SELECT acer.declare_uncertain(NULL);
SELECT acer.declare_uncertain('heat', 'missing');
SELECT acer.declare_uncertain('heat', 'site');
SELECT acer.declare_uncertain('heat', id_column => 'note');
SELECT acer.declare_uncertain('heat', id_column => 'ctid');
SELECT acer.declare_uncertain('heat', id_column => 'probability');

-- A missing table is made from the statement, with its lengths and collations.
SELECT acer.create_rule('warm', 'warm', 'SELECT 0.5 AS probability, ts, site FROM heat WHERE v > 3');
SELECT columns FROM public.table_columns WHERE relation = 'warm'::regclass;
SELECT attcollation::regcollation FROM pg_attribute WHERE attrelid = 'warm'::regclass AND attname = 'site';
SELECT acer.create_rule('any', 'anything', 'SELECT FROM warm');
SELECT columns FROM public.table_columns WHERE relation = 'anything'::regclass;
SELECT name, position, reads, produces, statement FROM acer.rules;

-- Dumps hold these labels and this policy, and later versions must read them.
SELECT * FROM public.labels WHERE objoid = 'warm'::regclass;
SELECT policyname, permissive, roles, cmd, qual, replace(with_check, 'heat.', '') FROM pg_policies
WHERE tablename = 'warm';

SELECT acer.create_rule('warm', 'warm', 'SELECT ts, site FROM heat');
SELECT acer.drop_rule('cold');
SELECT acer.drop_rule('cold', if_exists => true);
BEGIN;
SELECT acer.create_rule('warm', 'other', 'SELECT ts FROM heat', replace => true), acer.drop_rule('any');
SELECT name, produces FROM acer.rules;
ROLLBACK;
SELECT name, produces FROM acer.rules;
BEGIN READ ONLY;
SELECT acer.drop_rule('any');
ROLLBACK;

-- Columns fit an existing table by name, with assignment casts, and a bare literal takes its column's type.
CREATE TABLE fitted (probability float8, day date, n smallint, label text);
SELECT acer.create_rule('fits', 'fitted', $$SELECT v AS label, v / 2.0 AS n, '2024-02-29' AS day FROM heat$$);
SELECT probability, to_char(day, 'YYYY-MM-DD'), n, label FROM acer.infer(NULL::fitted) ORDER BY n;
SELECT acer.drop_rule('fits');

SELECT acer.create_rule('bad', 'warm', 'SELECT ts FROM heat');
SELECT acer.create_rule('bad', 'warm', 'SELECT ts, site, v FROM heat');
SELECT acer.create_rule('bad', 'warm', 'SELECT ts, site, v AS ts FROM heat');
SELECT acer.create_rule('bad', 'warm', 'SELECT site AS ts, site FROM heat');
SELECT acer.create_rule('bad', 'warm', 'SELECT ts, site, true AS probability FROM heat');
SELECT acer.create_rule('bad', 'fresh', 'SELECT ts, 0.1 AS probability_low FROM heat');
SELECT acer.create_rule('bad', 'fresh', 'SELECT note FROM heat');
SELECT acer.create_rule('bad', 'fresh', 'SELECT ROW(ts, v) AS pair FROM heat');
CREATE TABLE misfit (ts int);
SELECT acer.create_rule('bad', 'misfit', 'SELECT ts FROM heat');
ALTER TABLE misfit ADD probability numeric;
SELECT acer.create_rule('bad', 'misfit', 'SELECT ts FROM heat');
ALTER TABLE misfit ALTER probability TYPE float8, ADD later int GENERATED ALWAYS AS (ts + 1) STORED;
SELECT acer.create_rule('bad', 'misfit', 'SELECT ts, v AS later FROM heat');

-- What cannot be produced, and what a statement cannot do.
SELECT acer.create_rule('bad', 'heat', 'SELECT 1');
SELECT acer.declare_uncertain('warm');
SELECT acer.declare_certain('warm');
SELECT acer.create_rule('bad', 'counter', 'SELECT 1');
SELECT acer.create_rule('bad', 'passing', 'SELECT');
SELECT acer.create_rule('bad', 'pg_temp.fresh', 'SELECT');
SELECT acer.create_rule('bad', 'fresh', 'TABLE passing');
SELECT acer.create_rule('', 'fresh', 'SELECT');
SELECT acer.create_rule('bad', NULL, 'SELECT');
SELECT acer.create_rule('bad', 'fresh; DROP TABLE heat', 'SELECT');
SELECT acer.create_rule('bad', 'fresh', 'SELECT 1 AS x; SELECT 2');
SELECT acer.create_rule('bad', 'fresh', 'SELECT ts FROM (SELECT ts FROM heat FOR SHARE) h');
SELECT acer.create_rule('bad', 'fresh', 'SELECT ts FROM heat TABLESAMPLE BERNOULLI (50)');
SELECT acer.create_rule('bad', 'fresh', 'SELECT ts, probability FROM warm');
\set SHOW_CONTEXT errors
SELECT acer.create_rule('bad', 'fresh', 'SELECT nothing FROM heat');
\set SHOW_CONTEXT never

-- A table's first rule is refused if another rule reads its probability.
SELECT acer.create_rule('copy', 'copied', 'SELECT n, probability FROM fitted');
SELECT acer.create_rule('bad', 'fitted', 'SELECT NULL AS day, 1 AS n, NULL AS label');
SELECT acer.drop_rule('copy');

-- Volatile functions are found wherever they are.
CREATE VIEW lucky AS SELECT ts FROM heat WHERE random() < 0.5;
CREATE FUNCTION jitter(x int, y float8 DEFAULT random()) RETURNS float8 IMMUTABLE RETURN x + y;
CREATE FUNCTION add(int, int) RETURNS int VOLATILE RETURN $1 + $2;
CREATE AGGREGATE total(int) (SFUNC = add, STYPE = int, INITCOND = 0);
SELECT acer.create_rule('bad', 'fresh', 'SELECT 1 AS x WHERE EXISTS (TABLE lucky)');
SELECT acer.create_rule('bad', 'fresh', 'SELECT jitter(v) FROM heat');
SELECT acer.create_rule('bad', 'fresh', 'SELECT total(v) FROM heat');
SELECT acer.create_rule('bad', 'fresh',
    'SELECT FROM heat MATCH_RECOGNIZE (ORDER BY ts MEASURES A.v AS v PATTERN (A) DEFINE A AS A.v > random())');
SELECT to_regclass('fresh') IS NULL, count(*) FROM acer.rules;
DROP VIEW lucky;

-- A rule that is broken afterwards says why, and does not hide the others.
ALTER FUNCTION add STABLE;
SELECT acer.create_rule('sum', 'sums', 'SELECT add(ts, v) FROM heat');
ALTER FUNCTION add VOLATILE;
SELECT name, evaluation FROM acer.rules;
SELECT * FROM acer.infer(NULL::sums);
ALTER POLICY "acer rule sum" ON sums
    WITH CHECK (false AND acer._holds_rule('sum', '', EXISTS (SELECT sums.add), ROW(add, probability)));
SELECT * FROM acer.infer(NULL::sums);
DROP POLICY "acer rule sum" ON sums;
SELECT name, statement, evaluation FROM acer.rules WHERE name = 'sum';
SELECT * FROM acer.infer(NULL::sums);
SELECT acer.drop_rule('sum');

-- A rule reads through a view, unless that is declared; the order follows, cycles included.
BEGIN;
CREATE TABLE sick (ts int, probability float8);
CREATE VIEW ill AS SELECT ts, 1 AS sure FROM sick;
SAVEPOINT undeclared;
SELECT acer.declare_uncertain('ill', 'sure'), acer.create_rule('a_cough', 'cough', 'SELECT ts FROM ill');
SELECT reads FROM acer.rules WHERE name = 'a_cough';
ROLLBACK TO undeclared;
SELECT acer.create_rule('a_cough', 'cough', 'SELECT ts FROM ill'),
       acer.create_rule('a_relapse', 'sick', 'SELECT ts + 1 AS ts FROM cough'),
       acer.create_rule('z_onset', 'sick', 'SELECT ts FROM warm');
SELECT position, name, reads FROM acer.rules;
ROLLBACK;

-- Odd and long names stay names.
BEGIN;
CREATE SCHEMA "odd.schema";
SELECT count(acer.create_rule(repeat('é', 40) || tail, '"odd.schema"."T ""x"""', 'SELECT ts AS "select; --" FROM heat'))
FROM unnest(ARRAY['''; --', '"']) tail;
SELECT right(name, 6), produces FROM acer.rules WHERE length(name) > 40 ORDER BY name COLLATE "C";
SELECT policyname FROM pg_policies WHERE schemaname = 'odd.schema' ORDER BY 1;
SELECT acer.materialize('"odd.schema"."T ""x"""');
ROLLBACK;

-- Everything follows renames, and no search_path matters.
ALTER TABLE heat RENAME probability TO belief;
ALTER TABLE heat RENAME v TO degrees;
ALTER TABLE warm RENAME site TO place;
ALTER TABLE warm RENAME probability TO chance;
ALTER TABLE warm RENAME probability_low TO low;
ALTER TABLE warm DROP probability_high;
ALTER TABLE warm RENAME TO mild;
ALTER SCHEMA defined RENAME TO renamed;
SELECT * FROM public.labels WHERE label !~ 'rule';
SELECT * FROM acer.infer(NULL::renamed.mild) ORDER BY ts;
SET search_path = renamed;
SELECT acer.create_rule('east', 'mild', $$SELECT 9 AS ts, 'east' AS place, 0.125 AS probability$$);

-- materialize replaces the rows by ordinary DML.
INSERT INTO mild VALUES (0, 'stale', 1, 1);
SELECT acer.materialize('mild');
SELECT * FROM mild ORDER BY ts;
SELECT acer.materialize();
SELECT count(*) FROM mild UNION ALL SELECT count(*) FROM anything;
ALTER TABLE mild ADD CONSTRAINT early CHECK (ts < 9) NOT VALID;
SELECT acer.materialize('mild');
SELECT acer.materialize('heat');
SELECT acer.materialize(method => 'guess');
CREATE TABLE by_site (id int GENERATED ALWAYS AS IDENTITY, probability float8) PARTITION BY HASH (id);
CREATE TABLE by_site_0 PARTITION OF by_site FOR VALUES WITH (MODULUS 1, REMAINDER 0);
SELECT acer.create_rule('parts', 'by_site', 'SELECT eid AS id FROM heat');
SELECT acer.materialize('by_site'), acer.materialize('by_site');
SELECT * FROM by_site ORDER BY id;

-- What a rule or a declaration uses is guarded.
ALTER TABLE heat DROP degrees;
ALTER TABLE heat ALTER degrees TYPE bigint;
ALTER TABLE by_site DROP probability;
ALTER TABLE heat DROP belief;
ALTER TABLE heat ALTER belief TYPE text;
ALTER TABLE heat ALTER belief TYPE numeric, DROP note;
ALTER TABLE heat DROP degrees CASCADE;
DROP TABLE anything;
SELECT name FROM acer.rules;

-- A declared column that goes with its type leaves the events unreadable, not certain.
SELECT acer.declare_uncertain('heat', 'p');
DROP DOMAIN chance CASCADE;
SELECT * FROM public.labels WHERE objoid = 'heat'::regclass;
SELECT * FROM acer.infer(NULL::by_site);

-- A drop that fires no event trigger leaves the rule lost, and its name free.
CREATE FUNCTION pg_temp.one() RETURNS int IMMUTABLE RETURN 1;
SELECT acer.create_rule('brief', 'ones', 'SELECT pg_temp.one()');
DISCARD TEMP;
SELECT * FROM acer.infer(NULL::ones);
SELECT acer.create_rule('brief', 'ones', 'SELECT 1 AS one');

SET client_min_messages = warning;
BEGIN;
DROP EXTENSION acer CASCADE;
SELECT (SELECT count(*) FROM public.labels), (SELECT count(*) FROM pg_policy);
ROLLBACK;
DROP SCHEMA renamed CASCADE;
SELECT (SELECT count(*) FROM public.labels), (SELECT count(*) FROM pg_policy);
DROP VIEW public.table_columns, public.labels;
