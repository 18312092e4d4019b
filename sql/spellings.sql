-- Values that are equal and yet look different. A group shows the spelling of a row that is in the world.
\set SHOW_CONTEXT never
SET extra_float_digits = -6;
CREATE SCHEMA spellings;
SET search_path = spellings;

-- Key 1 is 1.0 or else 1.00. Key 2 may be 2.0, and may also be 2.00.
CREATE TABLE r (id int, k numeric, probability float8);
INSERT INTO r VALUES (1, 1.00, 0.6), (1, 1.0, 0.4), (2, 2.0, 0.5), (3, 2.00, 0.5);
SELECT acer.declare_uncertain('r', id_column => 'id');

CREATE FUNCTION shown(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    answer text;
BEGIN
    PERFORM acer.create_rule('asked', 'asked', format('SELECT k::text FROM (%s) AS q (k)', statement));
    EXECUTE $q$ SELECT string_agg(k || ': ' || probability, ', ' ORDER BY k COLLATE "C")
                FROM acer.infer(NULL::asked, method => 'exact') $q$ INTO answer;
    PERFORM acer.drop_rule('asked');
    DROP TABLE asked;
    RETURN answer;
END $$;

SELECT acer.create_rule('keys', 'keys', 'SELECT k FROM r');
SELECT statement, shown(statement) FROM unnest(ARRAY[
    'SELECT k FROM r GROUP BY k',
    'SELECT k, count(*) FROM r GROUP BY k',
    'SELECT k FROM r GROUP BY k HAVING count(*) > 0',
    'SELECT k + 0 FROM r GROUP BY 1',
    'SELECT DISTINCT k FROM r',
    'SELECT k FROM r UNION SELECT k FROM r',
    'SELECT k FROM r EXCEPT SELECT 3',
    'SELECT k FROM r INTERSECT SELECT generate_series(1, 2)',
    'SELECT sum(DISTINCT k) FROM r GROUP BY k::int',
    'SELECT k FROM keys']) AS statement;

-- An event is listed once, whatever its spellings.
SELECT k, probability FROM acer.infer(NULL::keys);

SELECT shown('SELECT max(k) FROM r WHERE k = 1 HAVING count(*) > 0');
SELECT shown($$ SELECT k FROM r MATCH_RECOGNIZE (PARTITION BY k ORDER BY id PATTERN (A+) DEFINE A AS true) $$);

-- Only rows that are there can lend a spelling: those of the left side, and those that pass a condition.
SELECT shown('SELECT 1.000 INTERSECT SELECT k FROM r');
SELECT shown('SELECT (SELECT count(*) FROM (SELECT DISTINCT k FROM r WHERE k = 1) AS d WHERE scale(k) = 2)');

CREATE TABLE others (id int, f float8, span interval, code bpchar, list numeric[], probability float8);
INSERT INTO others VALUES (1, '-0', '1 day', 'a', '{1.0}', 0.6), (1, 0, '24 hours', 'a ', '{1.00}', 0.4);
SELECT acer.declare_uncertain('others', id_column => 'id');
SET intervalstyle = postgres;
SELECT shown(format('SELECT ROW(v) FROM (SELECT DISTINCT %s FROM others) AS d (v)', name))
FROM unnest('{f, span, code, list}'::text[]) AS name;

-- Neither the spelling nor a sample depends on which row comes first.
SELECT acer.create_rule('drawn', 'drawn', $$
    SELECT k::text, max(k)::text AS most, 0.5 AS probability FROM r GROUP BY k $$);
CREATE VIEW answers AS SELECT method, d.* FROM unnest('{auto, sample}'::text[]) AS method,
    acer.infer(NULL::drawn, method, seed => 1) AS d;
CREATE TABLE first_answers AS TABLE answers;
WITH gone AS (DELETE FROM r RETURNING *) INSERT INTO r SELECT * FROM gone ORDER BY id DESC, probability;
SELECT count(*) AS events, count(f) AS unmoved FROM answers a LEFT JOIN first_answers f ON a::text = f::text;

SET client_min_messages = warning;
DROP SCHEMA spellings CASCADE;
