-- A materialized view that a restore could not fill is refused.
\pset format unaligned
\pset tuples_only
CREATE TABLE prices AS SELECT * FROM (VALUES (1, 10), (2, 12)) AS v(day, price);
CREATE FUNCTION rises(int, int) RETURNS boolean IMMUTABLE RETURN $1 < $2;
\set clause 'ORDER BY day MEASURES U.day AS day PATTERN (S U) DEFINE U AS PREV(price) < price'
\set unqualified 'SELECT * FROM prices MATCH_RECOGNIZE (' :clause ')'
\set qualified 'SELECT * FROM public.prices MATCH_RECOGNIZE (' :clause ')'

CREATE MATERIALIZED VIEW m AS SELECT * FROM acer.query(:'unqualified') AS m(day int);

CREATE FUNCTION try(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    EXECUTE 'CREATE MATERIALIZED VIEW public.tried AS ' || query;
    DROP MATERIALIZED VIEW public.tried;
    RETURN 'accepted';
EXCEPTION WHEN invalid_object_definition THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN detail;
END
$$;

-- Any of the functions, anywhere in the query, with any kind of name.
SELECT try(format('SELECT acer.query_json(statement => %L)', :'unqualified'));
SELECT try(format('WITH w AS (SELECT * FROM acer.query_as(NULL::prices, %L)) TABLE w WITH NO DATA', 'TABLE prices'));
SELECT try(format('SELECT (SELECT count(*) FROM acer.match(''prices'', %L) AS m(day int))',
                  replace(:'clause', 'PREV(price) < price', 'rises(PREV(price), price)')));
SELECT try($$SELECT acer.query_json(format('TABLE %I', 'prices'))$$);
SELECT try($$SELECT acer.query_json('SELECT * FROM prices MATCH_RECOGNIZE (MEASURES count(*) AS n PATTERN (A{$1}))', day)
             FROM prices$$);
SELECT try($q$SELECT acer.query_json($$SELECT acer.query_json('TABLE prices')$$)$q$);
CREATE VIEW by_text AS SELECT * FROM acer.query(:'unqualified') AS m(day int);
SELECT try('TABLE by_text');
SELECT try($$SELECT acer.query_json('TABLE public.by_text')$$);

-- A name that would still resolve, but to something else.
CREATE FUNCTION sqrt(int) RETURNS float8 IMMUTABLE RETURN 0;
SELECT try($$SELECT acer.query_json('SELECT sqrt(price) FROM public.prices')$$);

-- A text that cannot be checked, and one whose source might still be empty.
SELECT try($$SELECT acer.query_json('SELECT ' || day) FROM prices$$);
CREATE MATERIALIZED VIEW kept AS TABLE prices;
SELECT try($$SELECT acer.query_json('TABLE public.kept')$$);

-- A parameter that is known only when the query runs hides no name.
CREATE TABLE limits AS SELECT interval '2 days' AS span;
SELECT try(format($$SELECT acer.query_json('SELECT * FROM %s MATCH_RECOGNIZE (ORDER BY %s MEASURES count(*) AS n %s)', %s)
                    FROM limits$$, source, key, pattern, value))
FROM (VALUES ('make_date(2025, 1, day)::timestamp', 'PATTERN (S U) WITHIN $1', 'span'),
             ('day', 'PATTERN (S U) WITHIN $1', '(SELECT 1.5)'),
             ('day', 'PATTERN (U{2,$1})', '(SELECT 3)')) AS v(key, pattern, value),
     unnest(ARRAY['prices', 'public.prices']) AS source
ORDER BY source, value;
SELECT try($q$SELECT acer.query_json($$SELECT acer.query_json(coalesce($1, 'SELECT 1'))$$, (SELECT 'TABLE prices'))$q$);

-- A text that has an error now might have none when the view is filled.
SELECT try($$SELECT acer.query_json('TABLE later') WITH NO DATA$$);
SELECT try($$SELECT acer.query_json('SELECT $2 FROM prices', VARIADIC ARRAY[day, price]) FROM prices$$);

-- The condition of acer.probability is such a text, and so is what it is given.
SELECT try($$SELECT * FROM acer.probability('EXISTS (TABLE prices)')$$);
SELECT try($$SELECT * FROM acer.probability(given => 'EXISTS (TABLE prices)', condition => 'true')$$);
SELECT try($$SELECT * FROM acer.probability('EXISTS (TABLE public.prices)')$$);

-- A call in a function's body counts, under the function's own search_path if it has one.
CREATE FUNCTION inner_call(int, int) RETURNS bigint BEGIN ATOMIC SELECT count(*) FROM acer.query_json('TABLE prices'); END;
CREATE OPERATOR ### (FUNCTION = inner_call, LEFTARG = int, RIGHTARG = int);
CREATE FUNCTION outer_call() RETURNS bigint RETURN 1 ### 2;
SELECT try('SELECT outer_call()');
ALTER FUNCTION outer_call SET search_path = public;
SELECT try('SELECT outer_call()');
SELECT try('SELECT outer_call(), inner_call(1, 2)');
CREATE FUNCTION of_kept() RETURNS bigint RETURN (SELECT count(*) FROM acer.match('kept', :'clause') AS m(day int));
SELECT try('SELECT of_kept()');
DROP FUNCTION outer_call, of_kept;
DROP OPERATOR ### (int, int);
DROP FUNCTION inner_call;

-- A dump has nothing temporary.
CREATE TEMPORARY TABLE passing AS TABLE prices;
CREATE FUNCTION pg_temp.one() RETURNS int RETURN 1;
SELECT try($$SELECT acer.query_json('TABLE passing')$$);
SELECT try(format('SELECT * FROM acer.match(''passing'', %L) AS m(day int)', :'clause'));
SELECT try($$SELECT acer.query_json('SELECT pg_temp.one()')$$);
SELECT try($$SELECT acer.query_json('SELECT NULL::passing')$$);

-- These come back filled.
SELECT try(format('SELECT acer.query_json(%L)', :'qualified'));
SELECT try(format('SELECT * FROM acer.match(''kept'', %L) AS m(day int)', :'clause'));
SELECT try($$SELECT acer.query_json(format('SELECT $1 AS day FROM %s', 'prices'::regclass), day) FROM prices$$);
SELECT acer.create_view('lowered', :'unqualified');
SELECT try('TABLE lowered');

-- Nor can a view beneath one be changed for the worse.
CREATE VIEW middle AS TABLE lowered;
CREATE MATERIALIZED VIEW top AS TABLE middle;
CREATE OR REPLACE VIEW lowered AS TABLE by_text;
CREATE OR REPLACE VIEW lowered AS SELECT * FROM acer.query(:'qualified') AS m(day int);
CREATE OR REPLACE VIEW by_text AS SELECT * FROM acer.query(:'unqualified') AS m(day int);
CREATE OR REPLACE RULE "_RETURN" AS ON SELECT TO middle DO INSTEAD TABLE by_text;

-- Nor a function, or a view that one reads.
CREATE VIEW read_by_function AS SELECT 1 AS day;
CREATE FUNCTION counted() RETURNS bigint RETURN (SELECT count(*) FROM read_by_function);
CREATE MATERIALIZED VIEW over_function AS SELECT counted();
\set VERBOSITY terse
CREATE OR REPLACE VIEW read_by_function AS TABLE by_text;
CREATE OR REPLACE FUNCTION counted() RETURNS bigint RETURN (SELECT count(*) FROM by_text);
CREATE OR REPLACE FUNCTION counted() RETURNS bigint SET search_path = public RETURN (SELECT count(*) FROM by_text);
ALTER FUNCTION counted RESET search_path;
\set VERBOSITY default
DROP VIEW read_by_function;

-- A restore of an older dump is let through. An empty search_path alone does not make one.
SET search_path = '';
SELECT public.try($$SELECT acer.query_json('TABLE prices') WITH NO DATA$$);
SET check_function_bodies = off;
CREATE MATERIALIZED VIEW public.restored AS SELECT acer.query_json('SELECT ' || day) FROM public.middle WITH NO DATA;
RESET search_path;
RESET check_function_bodies;
CREATE MATERIALIZED VIEW IF NOT EXISTS restored AS SELECT acer.query_json('SELECT ' || day) FROM prices;
-- Its fault is in nobody's way.
CREATE OR REPLACE VIEW middle AS TABLE lowered;

SET client_min_messages = warning;
DROP VIEW by_text, lowered CASCADE;
DROP TABLE prices, limits CASCADE;
DROP FUNCTION try, rises, public.sqrt(int);
