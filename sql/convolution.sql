-- A sum of independent rows is compared by convolution. Evidence turns that off, so it gives the reference.
CREATE SCHEMA convolution;
SET search_path = convolution;
CREATE TABLE tx (card int, id int, amount int, probability float8);
INSERT INTO tx SELECT card, id, CASE WHEN id = 3 AND card = 2 THEN NULL ELSE hashint4(id * card) % 9 + 2 * (card % 2) END,
                      CASE WHEN id = 1 AND card = 3 THEN 1 WHEN card = 4 THEN 0.01 ELSE (1 + id % 7) / 10.0 END
FROM generate_series(1, 4) AS card, generate_series(1, 14) AS id;
SELECT FROM acer.declare_uncertain('tx');

-- The number of comparisons tried, of those that are uncertain, and of those with a wrong answer.
CREATE FUNCTION tried(condition text, OUT tried bigint, OUT uncertain bigint, OUT wrong bigint) LANGUAGE sql AS $$
    SELECT count(*), count(*) FILTER (WHERE known.probability NOT IN (0, 1)),
           count(*) FILTER (WHERE found.method <> 'exact' OR
                                  abs(found.probability - known.probability) > 1e-12 * known.probability)
    FROM generate_series(1, 4) AS card, unnest('{<, <=, =, <>, >=, >}'::text[]) AS sign,
         unnest('{-3, 0, 2, 7}'::int[]) AS bound, format(condition, card, sign, bound) AS asked,
         acer.probability(asked) AS found, acer.probability(asked, 'EXISTS (SELECT FROM other)', 'exact') AS known $$;
CREATE TABLE other AS SELECT 0.5::float8 AS probability;
SELECT FROM acer.declare_uncertain('other');

SELECT * FROM tried('(SELECT sum(amount) FROM tx WHERE card = %s) %s %s');
SELECT * FROM tried('(SELECT avg(amount) FROM tx WHERE card = %s) %s %s');
SELECT * FROM tried('(SELECT count(amount) FROM tx WHERE card = %s) %s %s');
SELECT * FROM tried('NOT (SELECT sum(amount) FROM tx WHERE card = %s) %s %s');
SELECT * FROM tried('EXISTS (SELECT FROM tx WHERE card = %s GROUP BY card HAVING sum(amount) %s %s)');
SELECT * FROM tried('EXISTS (SELECT FROM tx WHERE card <= %s GROUP BY card HAVING count(*) %s %s)');

-- These read the same rows again: in another sum, singly, through a join, and world by world.
SELECT * FROM tried('EXISTS (SELECT FROM tx WHERE card = %s HAVING sum(amount) %s %s AND count(*) > 3)');
SELECT * FROM tried('(SELECT sum(amount) FROM tx WHERE card = %s) %s %s AND EXISTS (SELECT FROM tx WHERE id = 5)');
SELECT * FROM tried('(SELECT sum(amount) FROM tx, generate_series(1, 2) WHERE card = %s) %s %s');
SELECT FROM acer.create_rule('large', 'large', 'SELECT card FROM tx GROUP BY card HAVING sum(amount) > 5');
SELECT FROM acer.create_rule('first', 'first', 'SELECT id FROM tx WHERE card = 1 AND id < 4 ORDER BY id LIMIT 1');
SELECT * FROM tried('EXISTS (SELECT FROM large, first WHERE card = %s AND id %s %s)');

-- Gates could not afford this one, and a tiny probability keeps its digits.
CREATE TABLE coins AS SELECT 0.5::float8 AS probability FROM generate_series(1, 4000);
SELECT FROM acer.declare_uncertain('coins');
SELECT method, round(probability::numeric, 12) FROM acer.probability('(SELECT count(*) FROM coins) > 2000');
DELETE FROM coins WHERE ctid NOT IN (SELECT ctid FROM coins LIMIT 200);
SELECT abs(probability * 2 ^ 200 - 201) < 1e-9 AS is_right FROM acer.probability('(SELECT count(*) FROM coins) >= 199');

SET client_min_messages = warning;
DROP SCHEMA convolution CASCADE;
