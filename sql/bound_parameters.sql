-- Parameters that a client binds without types act as quoted literals. PREPARE leaves them so too.
\pset format unaligned
\pset null (null)
CREATE TABLE visits (who char(4), at timestamp, pages int);
INSERT INTO visits VALUES ('ann', '2024-01-01 10:00', 3), ('ann', '2024-01-01 10:05', 12), ('ann', '2024-01-01 11:00', 20);
\set clause 'ORDER BY at MEASURES LAST(pages, $4) AS pages PATTERN (A{$1}) WITHIN $2 DEFINE A AS who = $3'
\set statement 'SELECT pages FROM visits WHERE pages > $1'

-- In a quantifier, a window, a condition and an offset; and again, once plans are kept.
PREPARE matching AS SELECT * FROM acer.match($1, $2, $3, $4, $5, $6) AS m(pages int);
SELECT parameter_types FROM pg_prepared_statements;
EXECUTE matching('visits', :'clause', '2', '10 minutes', 'ann ', '0');
EXECUTE matching('visits', :'clause', '2', '10 minutes', 'ann ', '0');
EXECUTE matching('visits', :'clause', '2', '10 minutes', 'ann ', '1');
EXECUTE matching('visits', :'clause', '3', '1 hour', 'ann ', '0');
EXECUTE matching('visits', :'clause', '2', '10 minutes', NULL, '0');
EXECUTE matching('visits', :'clause', 'two', '10 minutes', 'ann', '0');

PREPARE others AS
    SELECT (SELECT sum(pages) FROM acer.query($1, $2) AS m(pages int)) AS query,
           (SELECT jsonb_agg(j) FROM acer.query_json($1, $2) AS j) AS query_json,
           (SELECT sum(pages) FROM acer.query_as(NULL::visits, 'SELECT * FROM visits WHERE pages > $1', $2)) AS query_as,
           acer.columns($1, $2),
           (SELECT trim(line) FROM acer.explain($1, $2) AS line WHERE line ~ 'Filter:') AS explain,
           (SELECT trim(line) FROM acer.explain_analyze($1, $2) AS line WHERE line ~ 'Removed') AS explain_analyze;
EXECUTE others(:'statement', '4');

-- A value that has a type keeps it.
SELECT acer.query_json(:'statement', '4'::text);
SELECT acer.columns('SELECT $1 AS a', 'x'::varchar), acer.columns('SELECT $1 AS a', VARIADIC ARRAY[1.5]);

-- Beside such a value, the server wants a type for each parameter. acer.untyped will do.
PREPARE mixed AS SELECT acer.query_json('SELECT $1 + $2 AS sum', $1, 1);
PREPARE mixed AS SELECT acer.query_json('SELECT $1 + $2 AS sum', $1::acer.untyped, 1);
EXECUTE mixed('2');

-- A view with a quoted literal reads back from its definition, and can be materialized.
CREATE VIEW long_visits AS SELECT * FROM acer.query('SELECT pages FROM public.visits WHERE pages > $1', '15') AS m(pages int);
SELECT pg_get_viewdef('long_visits') AS definition \gset
CREATE MATERIALIZED VIEW kept_visits AS :definition
TABLE kept_visits;

SET client_min_messages = warning;
DROP TABLE visits;
DROP VIEW long_visits;
DROP MATERIALIZED VIEW kept_visits;
