-- A scan by columns gives the rows that a plain scan gives, in the same order.
\pset format unaligned
\pset tuples_only on
SET max_parallel_workers_per_gather = 0;
SET timezone = UTC;
CREATE FUNCTION compare(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    answers text[];
    plan text;
BEGIN
    FOREACH plan IN ARRAY '{scan,columns}'::text[] LOOP
        PERFORM set_config('acer.force_input', plan, true);
        answers := answers || (SELECT count(*) || ' ' || md5(coalesce(string_agg(line::text, ''), ''))
                               FROM acer.query_json(statement) AS line);
    END LOOP;
    plan := (SELECT string_agg(line, '') FROM acer.explain_analyze(statement) AS line);
    RETURN concat(split_part(answers[1], ' ', 1), ' rows', CASE WHEN answers[1] <> answers[2] THEN ', DIFFERENT' END,
                  CASE WHEN plan NOT LIKE '%by columns%' THEN ', NOT BY COLUMNS' END,
                  CASE WHEN plan LIKE '%in Batches%' THEN ', in batches' END,
                  CASE WHEN plan LIKE '%Disk Usage%' THEN ', spilled' END);
END $$;

-- Each column has nulls, and most have values that the index keeps inexactly or that are equal but spelt otherwise.
CREATE TYPE tier AS ENUM ('z', 'a', 'm');
CREATE TABLE visits (kind text, ts timestamptz, small smallint, wide bigint, name varchar, code char(4), id uuid, amount numeric,
                     level float8, tier tier, flag boolean, note text) WITH (fillfactor = 50, autovacuum_enabled = off);
CREATE INDEX ON visits USING acer (kind, ts, small, wide, name, code, id, amount, level, tier, flag);
INSERT INTO visits
SELECT CASE WHEN i % 11 = 0 THEN 'buy' WHEN i % 3 = 0 THEN 'cart' ELSE 'view' END,
       CASE WHEN i % 97 > 0 THEN timestamptz '2025-01-01' + i / 4 * interval '1 minute' END, nullif(i % 23 - 11, 0),
       (ARRAY[-9223372036854775808, 9223372036854775807, 0, -1, NULL])[1 + i % 5],
       CASE WHEN i % 13 > 1 THEN 'n' || i % 13 WHEN i % 13 = 1 THEN repeat('long', 900) || i % 2 END,
       (ARRAY['a', 'a ', 'b', NULL])[1 + i % 4], md5(nullif(i % 7, 0)::text)::uuid,
       (ARRAY[1.0, 1.00, -2.5, 1e30, 0.12345678901234567890, 'NaN', NULL])[1 + i % 7],
       (ARRAY[0, '-0', 1.5, 'NaN', NULL]::float8[])[1 + i % 5], (ARRAY['z', 'a', 'm', NULL]::tier[])[1 + i % 4],
       nullif(i % 3, 2) = 1
FROM generate_series(1, 6000) AS i;
-- HOT updates reorder rows that tie. Then some pages are all visible, and some events are in the buffer.
UPDATE visits SET note = 'moved' WHERE small = 3;
VACUUM visits;
DELETE FROM visits WHERE small = 5 AND ts > '2025-01-01 20:00';
INSERT INTO visits SELECT * FROM visits WHERE small = 7;

SELECT keys, compare(format($$
    SELECT * FROM visits MATCH_RECOGNIZE (
        PARTITION BY %s ORDER BY ts
        MEASURES B.ts AS b_ts, A.small AS a_small, B.wide AS b_wide, A.name AS a_name, B.code AS b_code, A.id AS a_id,
                 B.amount AS b_amount, A.level AS a_level, B.tier AS b_tier, A.flag AS a_flag
        SKIP TILL NEXT MATCH PATTERN (A B) WITHIN INTERVAL '20 minutes' DEFINE A AS kind = 'view', B AS kind = 'buy')$$, keys))
FROM unnest(ARRAY['small', 'wide', 'name', 'code', 'id', 'amount', 'level', 'tier', 'flag', 'name, flag', 'small, small AS s',
                  'note', 'small % 2 AS odd']) AS keys;

-- Patterns that need every row of a partition, terms between rows, and orders that cannot be packed.
SELECT clause, compare(format('SELECT * FROM visits MATCH_RECOGNIZE (PARTITION BY small %s)', clause))
FROM unnest(ARRAY[
    $$ORDER BY ts MEASURES count(*) AS n PATTERN (A B*) DEFINE B AS ts - PREV(ts) <= INTERVAL '5 minutes'$$,
    $$ORDER BY ts MEASURES LAST(ts) AS t PATTERN (^ A+ B) DEFINE B AS kind = 'buy' AND NEXT(name) <> name$$,
    $$ORDER BY ts MEASURES A.ts AS t PATTERN (A B) WITHIN INTERVAL '6 minutes' DEFINE A AS kind = 'buy'$$,
    $$ORDER BY ts MEASURES B.ts AS t SKIP TILL NEXT MATCH PATTERN (A B) DEFINE A AS kind = 'buy', B AS B.name = A.name$$,
    $$ORDER BY ts MEASURES B.ts AS t PATTERN (A B) DEFINE A AS length(name) > 2, B AS B.amount > A.amount$$,
    $$ORDER BY ts, name MEASURES A.id AS a PATTERN (A B) DEFINE B AS B.id = A.id$$,
    $$ORDER BY ts DESC MEASURES A.ts AS t PATTERN (A B) DEFINE A AS kind = 'buy', B AS kind = 'cart'$$]) AS clause;

-- A column that the index lacks is read only for the rows of matches, and for rows that tie if it orders them.
ALTER TABLE visits ADD serial int;
UPDATE visits SET serial = nullif(hashtext(ctid::text) % 4, 0) WHERE small < 0;
SELECT clause, compare(format($$
    SELECT * FROM visits MATCH_RECOGNIZE (%s MEASURES A.note AS note, B.serial AS b SKIP TILL NEXT MATCH PATTERN (%s)
        WITHIN INTERVAL '1 day' DEFINE A AS kind = 'cart', B AS kind = 'buy')$$, clause, pattern))
FROM (VALUES ('ORDER BY ts', 'A B'), ('ORDER BY ts, serial, small', 'A B'), ('PARTITION BY name ORDER BY ts, serial', 'A B'),
             ('PARTITION BY small ORDER BY ts, serial', 'PERMUTE(A, B)')) AS cases (clause, pattern);

-- Beneath a join too, rows that tie are in physical order, and a ctid that is read is the row's own.
CREATE TABLE tiers (small smallint, rank int);
INSERT INTO tiers SELECT i, i % 2 FROM generate_series(-11, 11) AS i;
VACUUM visits;
SELECT measure, compare(format($$
    SELECT * FROM (SELECT kind, ts, small, rank, visits.ctid AS place FROM visits JOIN tiers USING (small) WHERE rank >= 0)
    MATCH_RECOGNIZE (ORDER BY ts MEASURES %s AS m SKIP TILL NEXT MATCH PATTERN (A B) WITHIN INTERVAL '1 minute'
        DEFINE A AS kind = 'view', B AS kind = 'cart')$$, measure))
FROM unnest(ARRAY['A.small * 100 + B.small', 'A.place']) AS measure;

-- Duplicates are dropped only where the query above cannot tell.
SELECT query, (SELECT substring(line FROM 'rows=(\d+)\S* loops') FROM acer.explain_analyze(format(query, matches)) AS line
               WHERE line LIKE '%MatchRecognize%')::int < 1000 AS dropped, compare(format(query, matches))
FROM (SELECT $$visits MATCH_RECOGNIZE (PARTITION BY small ORDER BY ts MEASURES count(*) AS depth SKIP TILL NEXT MATCH
                  PATTERN (A B?) WITHIN INTERVAL '1 hour' DEFINE A AS kind = 'view', B AS kind = 'buy')$$,
             set_config('acer.force_input', 'columns', true)) AS pattern (matches),
     unnest(ARRAY['SELECT small, max(depth) FROM %s GROUP BY 1 ORDER BY 1', 'SELECT DISTINCT * FROM %s ORDER BY 1, 2',
                  'SELECT max(depth), count(*) FROM %s', 'SELECT DISTINCT count(*) OVER () FROM %s',
                  'SELECT max(depth) FROM %s WHERE random() < 2']) AS query;

-- Rows past work_mem spill. Values past their share of acer.max_memory are read again, a row at a time.
CREATE TABLE calls AS SELECT i AS ts, i % 5000 AS line, md5(i::text) AS token FROM generate_series(1, 60000) AS i;
CREATE INDEX ON calls USING acer (ts, line, token) WITH (event_type = off);
VACUUM calls;
\set calls 'SELECT * FROM calls MATCH_RECOGNIZE (PARTITION BY line ORDER BY ts MEASURES LAST(token) AS t PATTERN (A+) DEFINE A AS true)'
SET work_mem = 64;
SELECT compare(:'calls');
SET acer.max_memory = '8MB';
SELECT compare(:'calls');
-- So do rows that tie in all that the index has, as after a backfill.
CREATE TABLE backfill AS SELECT CASE WHEN i % 30 > 0 THEN 150000 ELSE i END AS ts, i % 3 AS n, i::bigint * 7919 % 300007 AS id
                         FROM generate_series(1, 300000) AS i;
CREATE INDEX ON backfill USING acer (ts, n) WITH (event_type = off);
VACUUM backfill;
SELECT compare($$SELECT * FROM backfill MATCH_RECOGNIZE (ORDER BY ts, id MEASURES A.id AS id PATTERN (A B{2})
                                                         DEFINE A AS n = 0, B AS n = PREV(n))$$);
RESET work_mem;
RESET acer.max_memory;

-- A difference of two rows' values is tested natively, but overflows and infinities are the server's to judge.
CREATE TABLE edges (n int, i int, t timestamp, d date);
INSERT INTO edges VALUES (1, 0, '2025-01-01', '2025-01-01'), (2, 5, '2025-01-31', '2025-01-06'), (3, NULL, NULL, NULL),
                         (4, -2147483648, '-infinity', '2025-01-07'), (5, 2147483647, '2025-03-01', 'infinity');
\set steps 'SELECT * FROM (SELECT * FROM edges WHERE n <= %s) MATCH_RECOGNIZE (ORDER BY n MEASURES count(*) AS c PATTERN (A B*) DEFINE B AS %s)'
SELECT term, (SELECT string_agg(found->>'c', ' ') FROM acer.query_json(format(:'steps', last, term)) AS found)
FROM (VALUES (3, 'i - PREV(i) <= 5'), (3, 'i - PREV(i) < 5'), (3, 'i - PREV(i) <> 5'), (3, 'd - PREV(d) = 5'),
             (3, $$t - PREV(t) >= INTERVAL '1 month'$$), (3, $$t - PREV(t) > INTERVAL '720 hours'$$),
             (5, 'i > PREV(i)'), (5, 't > PREV(t)')) AS cases (last, term);
SELECT acer.query_json(format(:'steps', 5, 'i - PREV(i) > 0'));

DROP TABLE visits, tiers, calls, backfill, edges;
DROP TYPE tier;
DROP FUNCTION compare;
