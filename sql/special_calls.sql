-- The functions that the clause adds to SQL, with all that PostgreSQL's grammar allows on a call.
\pset format unaligned
\pset tuples_only
CREATE TABLE t (id int, x int);
INSERT INTO t VALUES (1, 5), (2, 7), (3, 9), (4, 2);
CREATE FUNCTION measure(expression text, rest text DEFAULT 'PATTERN (A B+)') RETURNS text LANGUAGE plpgsql AS $$ BEGIN
    RETURN (SELECT string_agg(v, ' ') FROM acer.match('t', 'ORDER BY id MEASURES ' || expression || ' AS v ' || rest) AS m(v text));
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;

-- Each decoration gets one answer, whatever the function and its spelling.
SELECT form, count(*), replace(measure(format(form, name)), name, 'F') AS answer
FROM unnest('{PREV, NEXT, FIRST, LAST, LAG, LEAD, FIRST_VALUE, LAST_VALUE, CLASSIFIER, MATCH_NUMBER, MATCH_ROW_NUMBER,
              MATCH_SEQUENCE_NUMBER, MATCH_ROWTIME}'::text[]) AS name,
     unnest(ARRAY['%s(value => x)', '%s(x, distance := 2)', '%s(VARIADIC ARRAY[x])', '%s(DISTINCT x)', '%s(ALL x)', '%s(*)',
                  '%s(x ORDER BY id)', '%s(x) FILTER (WHERE true)', '%s() WITHIN GROUP (ORDER BY x)', '%s(x) OVER ()',
                  '%s() OVER w', '%s(U&"value" => x)', '%s(x, u&"distance" := 1)', '%s(x, U&"!006E" UESCAPE ''!'' => 2)']) AS form
GROUP BY form, answer ORDER BY form;
SELECT call, measure(call) FROM unnest(ARRAY[
    'acer.PREV(x)', 'pg_catalog.lag(x)', 'MATCH_NUMBER(x)', 'MATCH_ROWTIME(x)', 'MATCH_ROWTIME(id)', 'RUNNING MATCH_ROWTIME()',
    'max(MATCH_ROWTIME())', 'sum(FINAL abs(x))', 'count(B.*) FILTER (WHERE x > 2)', 'count(B.*) OVER ()',
    'count() WITHIN GROUP (ORDER BY x)', 'x PREV(x)', 'PREV(x) ''a''', 'x::last(1)', 'CAST(x AS last(1))',
    'PREV(power(x, 2) * make_interval(secs => x))']) AS call;

-- MATCH_ROWTIME may name the first ORDER BY key in any way, and always reads the match's last row.
SELECT call, measure(call, 'ALL ROWS PER MATCH PATTERN (A B+)') FROM unnest(ARRAY[
    'MATCH_ROWTIME(A.id)', 'MATCH_ROWTIME(t.id)', 'MATCH_ROWTIME((id))', 'MATCH_ROWTIME((A."id"))', 'FINAL MATCH_ROWTIME()',
    'RUNNING MATCH_ROWTIME()', 'MATCH_ROWTIME(A.x)', 'MATCH_ROWTIME(id, x)']) AS call;

-- Constants and offsets.
SELECT call, measure(call) FROM unnest(ARRAY[
    'PREV(null)', 'PREV(''a'')', 'LAST(''a'' COLLATE "C", 1)', 'PREV(x, generate_series(1, 2))', 'PREV(x, 1 + generate_series(1, 2))',
    'PREV(x, length(lower(''A'')))', 'PREV(x, (''a'' < ''b'')::int)', 'PREV(x) U&''a''']) AS call;

-- They stand only in MEASURES and DEFINE. Elsewhere a function of the user's may have the name.
\set VERBOSITY terse
SELECT acer.match('t', 'PARTITION BY PREV(x) PATTERN (A)');
SELECT acer.match('t', 'ORDER BY 1 + MATCH_NUMBER() PATTERN (A)');
SELECT acer.match('t', 'ORDER BY LAG(x) PATTERN (A)');
SELECT acer.match('t', 'ORDER BY id PATTERN (A) WITHIN FIRST(2)');
\set VERBOSITY default
CREATE FUNCTION prev(int) RETURNS int RETURN $1 / 10;
SELECT acer.match('t', 'PARTITION BY prev(x) MEASURES count(*) AS n PATTERN (A+)');
DROP FUNCTION prev;

-- The calls that these become cannot be written by hand.
SELECT DISTINCT measure(call) FROM unnest(ARRAY[
    'acer._navigate(''prev'', x, distance => 2)', 'acer._navigate(value => x, kind => ''prev'')', 'acer._classifier()',
    'PREV(acer._navigate(''first'', x))', 'acer._pick(x, ''A'' ORDER BY id)', 'sum(acer._row_number())',
    'U&"acer".U&"_navigate"(''prev'', x, U&"distance" => 2)']) AS call;

-- MATCH_ROW_NUMBER() is the place of whichever row is being read, and null outside the match.
SELECT call, measure(call) FROM unnest(ARRAY[
    'MATCH_ROW_NUMBER()', 'sum(x * MATCH_ROW_NUMBER())', 'array_agg(B.id * 10 + MATCH_ROW_NUMBER() ORDER BY MATCH_ROW_NUMBER() DESC)',
    'sum(x) FILTER (WHERE MATCH_SEQUENCE_NUMBER() < 3)', 'FIRST(B.x * MATCH_ROW_NUMBER())', 'LAST(MATCH_ROW_NUMBER(), 1)',
    'PREV(MATCH_ROW_NUMBER(), 2)', 'PREV(FIRST(MATCH_ROW_NUMBER())) IS NULL']) AS call;
SELECT measure('sum(MATCH_ROW_NUMBER()) || ''/'' || FINAL max(MATCH_ROW_NUMBER())', 'ALL ROWS PER MATCH PATTERN (A+)');
-- The rows of a gap count, and skipped rows do not.
SELECT measure('LAST(B.x * MATCH_ROW_NUMBER())', 'PATTERN (A Z* B) DEFINE A AS x = 5, B AS x = 2');
SELECT measure('array_agg(id)', 'SKIP TILL ANY MATCH PATTERN (A+ B) DEFINE B AS x = 2 AND LAST(A.id + MATCH_ROW_NUMBER()) = 5');
-- From the first row, B fails. It must be tried again from the second, where it has another place.
SELECT measure('FIRST(id)', 'PATTERN (A+ B) DEFINE B AS x = 2 AND PREV(MATCH_ROW_NUMBER()) = 2');

DROP FUNCTION measure;
DROP TABLE t;
