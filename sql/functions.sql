-- The pattern functions: parameters, column lists and row types.
\pset format unaligned
CREATE TABLE logins (id int, who varchar(8), kind text, ts timestamp, amount numeric(6, 2));
INSERT INTO logins VALUES
    (1, 'ann', 'fail', '2024-01-01 10:00', 1.50), (2, 'bob', 'fail', '2024-01-01 10:01', 2),
    (3, 'ann', 'fail', '2024-01-01 10:02', 3), (4, 'ann', 'ok', '2024-01-01 10:03', 4),
    (5, 'bob', 'ok', '2024-01-01 11:00', 5);
\set statement '$$SELECT * FROM logins MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES FIRST(F.id) AS began, count(F.*) AS tries, S.amount AS amount PATTERN (F+ S) DEFINE F AS kind = \'fail\', S AS kind = \'ok\')$$'

SELECT acer.columns(:statement);
SELECT * FROM acer.query(:statement) AS m(who varchar(8), began int, tries bigint, amount numeric(6, 2));
SELECT * FROM acer.query_json(:statement);

-- A list binds by name: it may reorder, leave out and cast.
SELECT * FROM acer.query(:statement) AS m(tries text, began smallint);
CREATE TYPE alert AS (tries int, gone int, who text);
ALTER TYPE alert DROP ATTRIBUTE gone;
SELECT * FROM acer.query_as(NULL::alert, :statement);

-- One that does not fit is answered with one that does.
SELECT * FROM acer.query(:statement) AS m(ended int);
SELECT * FROM acer.query(:statement) AS m(began date);
SELECT * FROM acer.query('SELECT 1 AS a, 2 AS a') AS m(a int);
SELECT * FROM acer.query_json('SELECT 1 AS a, 2 AS a');
SELECT * FROM acer.query_as(NULL::int, :statement);

-- Parameters stand in conditions, bounds, offsets and WITHIN. A bare literal takes the type of its use.
SELECT * FROM acer.match('logins', $$
    PARTITION BY who ORDER BY ts MEASURES LAST(F.id, $3) AS earlier, $5::int AS nothing
    SKIP TILL ANY MATCH PATTERN (F{$2} S) WITHIN $4 DEFINE F AS kind = $1, S AS kind <> $1
$$, 'fail', 2, 1, '5 minutes', NULL) AS m(who text, earlier int, nothing int);
SELECT * FROM acer.query_json('SELECT $1 + $2 AS sum', VARIADIC ARRAY[1, 2]);
SELECT * FROM acer.query_json('SELECT $1, $2', 1);
SELECT * FROM acer.match('logins', 'PATTERN (A{$1})', -1) AS m(id int);
SELECT * FROM acer.match('logins', 'PATTERN (A{$1})', 1.5) AS m(id int);
SELECT * FROM acer.query_json(NULL);

-- A statement only reads.
SELECT * FROM acer.query_json('DELETE FROM logins RETURNING id');
SELECT * FROM acer.query_json('WITH gone AS (DELETE FROM logins RETURNING id) SELECT * FROM gone');
SELECT * FROM acer.query_json('SELECT 1; SELECT 2');
SELECT * FROM acer.query_json('SELECT * INTO copy FROM logins');
SELECT * FROM acer.query_json('SELECT * FROM logins FOR UPDATE');
SELECT * FROM acer.match('logins', 'PATTERN (A)) m, logins MATCH_RECOGNIZE (PATTERN (B)') AS m(id int);

-- A LIMIT stops the search: each of these has 2^60 matches.
CREATE TABLE sixty AS SELECT i FROM generate_series(1, 60) AS i;
\set endless 'SELECT * FROM sixty MATCH_RECOGNIZE (MEASURES count(*) AS n SKIP TILL ANY MATCH PATTERN (A+))'
SELECT * FROM acer.query_json(:'endless' || ' LIMIT 2');
SELECT acer.query_json(:'endless') LIMIT 2;

-- So does a cancel, and the next one works too.
SET statement_timeout = '100ms';
\set VERBOSITY terse
SELECT * FROM acer.query_json('SELECT count(*) FROM (' || :'endless' || ') s');
SELECT pg_sleep(60);
RESET statement_timeout;

-- The lowered form is no way round the checks.
SELECT acer._match_number();
SELECT acer._output(i) FROM sixty GROUP BY i HAVING acer._recognize('PATTERN (A)', '{}', count(*));
SELECT 1 FROM sixty GROUP BY true::boolean HAVING acer._recognize('PATTERN (A)', ARRAY[acer._within(1)], count(*));
SELECT acer._output(acer._pick(i, 'b', 'last', 0, 0)) FROM sixty GROUP BY true::boolean
HAVING acer._recognize('PATTERN (A)', '{}', count(*));
SELECT acer._output(acer._pick(i, 'a' ORDER BY 'last'::text)) FROM sixty GROUP BY true::boolean
HAVING acer._recognize('PATTERN (A)', '{}', count(*));
SELECT acer._output(acer._pick(i, 'a') FILTER (WHERE i > 1)) FROM sixty GROUP BY true::boolean
HAVING acer._recognize('PATTERN (A)', '{}', count(*));
SELECT acer._output(acer._recognize('PATTERN (A)', '{}', count(*))) FROM sixty GROUP BY true::boolean
HAVING acer._recognize('PATTERN (A)', '{}', count(*));

DROP TABLE logins, sixty;
DROP TYPE alert;
