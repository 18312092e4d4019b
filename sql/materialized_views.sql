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
    EXECUTE 'CREATE MATERIALIZED VIEW tried AS ' || query;
    DROP MATERIALIZED VIEW tried;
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

-- A restore of an older dump is let through.
SET search_path = '';
CREATE MATERIALIZED VIEW public.restored AS SELECT acer.query_json('SELECT ' || day) FROM public.prices WITH NO DATA;
RESET search_path;
CREATE MATERIALIZED VIEW IF NOT EXISTS restored AS SELECT acer.query_json('SELECT ' || day) FROM prices;

SET client_min_messages = warning;
DROP VIEW by_text, lowered CASCADE;
DROP TABLE prices CASCADE;
DROP FUNCTION try, rises, public.sqrt(int);
