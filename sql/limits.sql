-- Queries that would never end are stopped, and failures leave nothing behind.
\set SHOW_CONTEXT never
CREATE TABLE run AS SELECT 'a' AS kind, i AS ts FROM generate_series(1, 200) AS i;
CREATE INDEX ON run USING acer (kind, ts);
\set every_subset '$$ORDER BY ts MEASURES count(*) AS n SKIP TILL ANY MATCH PATTERN (A+) DEFINE A AS kind = ''a''$$'

SELECT acer.match('run', 'PATTERN (((A{1000000}){1000000}){1000000})');

-- There are 2^200 matches.
SET statement_timeout = '200ms';
SELECT count(*) FROM (SELECT acer.match('run', :every_subset)) AS matches;
RESET statement_timeout;
SELECT acer.match('run', :every_subset) LIMIT 3;

-- They fail in the parser, the analyser, a condition, and a measure after some matches.
CREATE FUNCTION fail(times int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    failures int = 0;
BEGIN
    FOR i IN 1..times LOOP
        BEGIN
            PERFORM acer.match('run', (ARRAY[
                'PATTERN (A B{3,1})',
                'PATTERN (A) DEFINE A AS missing > 1',
                'ORDER BY ts SKIP TILL ANY MATCH PATTERN (A B) DEFINE A AS kind = ''a'', B AS 1 / (B.ts - A.ts - 9) > 0',
                'ORDER BY ts MEASURES 1 / (50 - max(ts)) AS x SKIP TILL NEXT MATCH PATTERN (A B) DEFINE A AS kind = ''a'''
            ])[i % 4 + 1]);
        EXCEPTION WHEN OTHERS THEN
            failures = failures + 1;
        END;
    END LOOP;
    RETURN failures;
END
$$;
CREATE VIEW memory AS SELECT sum(used_bytes) AS bytes, count(*) AS contexts FROM pg_backend_memory_contexts;

-- The first calls fill the caches.
SELECT fail(40), bytes > 0 AS measured FROM memory;
TABLE memory \gset before_
SELECT fail(1000);
TABLE memory \gset after_
SELECT :after_bytes - :before_bytes < 8000 AS same_bytes, :after_contexts - :before_contexts < 5 AS same_contexts;
SELECT count(*) AS locks FROM pg_locks WHERE relation = 'run'::regclass;

DROP VIEW memory;
DROP FUNCTION fail;
DROP TABLE run;
