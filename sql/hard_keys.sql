-- Under 'auto' an event is exact if its own part of the network is cheap, whatever the other keys cost.
\set SHOW_CONTEXT never
SET extra_float_digits = -6;
CREATE SCHEMA hard_keys;
SET search_path = hard_keys;

-- Cards 1 to 3 have two rare rows each, and card 0 is busy.
CREATE TABLE tx (card int, ts int, amount numeric, probability float8);
INSERT INTO tx SELECT card, ts, 300, 0.01 FROM generate_series(1, 3) AS card, generate_series(1, 2) AS ts;
INSERT INTO tx SELECT 0, ts, abs(hashint4(ts)) % 30000 / 100.0, 0.04 FROM generate_series(1, 120) AS ts;
SELECT acer.declare_uncertain('tx');
SET acer.max_exact_steps = 1000000;

-- For each card, its events' probabilities if they are exact.
CREATE FUNCTION answers(statement text) RETURNS TABLE (card int, answer text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM acer.create_rule('asked', 'asked', statement);
    RETURN QUERY EXECUTE $q$
        SELECT card, CASE WHEN every(probability_low < probability_high) THEN 'sampled'
                          WHEN every(probability_low = probability_high)
                          THEN array_agg(probability ORDER BY probability)::text END
        FROM acer.infer(NULL::asked, width => 0.3, seed => 1) GROUP BY card ORDER BY card $q$;
    PERFORM acer.drop_rule('asked');
    DROP TABLE asked;
END $$;
CREATE FUNCTION p(condition text, given text DEFAULT NULL) RETURNS text LANGUAGE sql AS $$
    SELECT CASE method WHEN 'exact' THEN probability::text ELSE method END
    FROM acer.probability(condition, given, width => 0.3, seed => 1) $$;

-- A threshold with too many partial sums, and a dense join.
SELECT * FROM answers('SELECT card FROM tx GROUP BY card HAVING sum(amount) > 500');
SELECT * FROM answers('SELECT a.card, 0.5 AS probability FROM tx a JOIN tx b ON a.card = b.card AND a.ts < b.ts');

-- An aggregate with too many values, in a group or in a correlated subquery.
SELECT * FROM answers('SELECT card, sum(amount::float8) AS total FROM tx GROUP BY card');
SELECT * FROM answers($$ SELECT c AS card FROM generate_series(0, 3) AS c
                         WHERE (SELECT sum(amount::float8) FROM tx WHERE card = c) > 500 $$);

-- A pattern with too many matches, whether PARTITION BY or DEFINE keeps the cards apart.
SELECT * FROM answers($$ SELECT card FROM tx MATCH_RECOGNIZE (PARTITION BY card ORDER BY ts MEASURES count(*) AS n
    SKIP TILL ANY MATCH PATTERN (A B{1,5}) DEFINE B AS true) $$);
SELECT * FROM answers($$ SELECT card FROM tx MATCH_RECOGNIZE (ORDER BY ts, card MEASURES A.card AS card
    SKIP TILL ANY MATCH PATTERN (A B{1,5}) DEFINE B AS B.card = A.card) $$);

-- Many cards that are each affordable, but not all together.
BEGIN;
SET LOCAL acer.max_inference_memory = '8MB';
RESET acer.max_exact_steps;
INSERT INTO tx SELECT card, ts, 2 ^ ts, 0.5 FROM generate_series(10, 16) AS card, generate_series(1, 13) AS ts;
SELECT * FROM answers('SELECT card, sum(amount::float8) AS total FROM tx WHERE card > 0 GROUP BY card')
WHERE card IN (1, 10);
ROLLBACK;

-- A rule that runs world by world lists the worlds of each card apart.
SELECT * FROM answers('SELECT card, rank() OVER (PARTITION BY card ORDER BY ts) FROM tx');
SELECT * FROM answers('SELECT DISTINCT ON (card) card, ts FROM tx ORDER BY card, ts');
SELECT * FROM answers('SELECT card, rank() OVER (ORDER BY card, ts) FROM tx WHERE card = 0 OR ts = 1') WHERE card = 0;

-- The totals of card 0 are known only for the sampled worlds. Nothing that could rest on another passes for
-- exact, even where no sampled world bears on it.
SELECT acer.create_rule('totals', 'totals', 'SELECT card, sum(amount::float8) AS total FROM tx GROUP BY card');
SELECT * FROM answers($$ SELECT c AS card FROM generate_series(0, 1) AS c
                         WHERE NOT EXISTS (SELECT FROM totals WHERE card = c AND total = 600) $$);
SELECT * FROM answers($$ SELECT c AS card FROM generate_series(0, 1) AS c
                         LEFT JOIN totals ON card = c AND total = 600 WHERE total IS NULL $$);
SELECT * FROM answers($$ SELECT generate_series(0, 1) AS card EXCEPT SELECT card FROM totals WHERE total = 600 $$);
SELECT * FROM answers($$ SELECT c AS card FROM generate_series(0, 1) AS c
                         WHERE c NOT IN (SELECT card + 1 FROM totals WHERE total = 600) $$) WHERE card = 1;
SELECT * FROM answers($$ SELECT card + 1 AS card FROM totals WHERE total > 500 $$);
SELECT * FROM answers($$ SELECT 1 AS card FROM totals WHERE total = 600 $$);
SELECT * FROM answers($$ SELECT card, rank() OVER (PARTITION BY card ORDER BY total) FROM totals $$);
SELECT p('EXISTS (SELECT FROM totals WHERE card = 1 AND total = 600)') AS "0.0001",
       p('EXISTS (SELECT FROM totals WHERE card > 0 AND total = 600)') AS "0.0003",
       p('EXISTS (SELECT FROM totals WHERE card = 0 AND total = 600)') AS sample,
       p('EXISTS (SELECT FROM totals WHERE total = 600)') AS sample,
       p('EXISTS (SELECT FROM totals WHERE card = 1)', 'EXISTS (SELECT FROM totals WHERE card = 0)') AS sample;

-- An event that is possible, but in no sampled world, is listed unless a sample was asked for.
SELECT acer.create_rule('rare', 'rare',
    'SELECT card, 1e-9 AS probability FROM tx WHERE card = 0 GROUP BY card HAVING sum(amount) > 500');
SELECT card, probability, probability_high > 0 AS possible FROM acer.infer(NULL::rare, seed => 1);
SELECT count(*) FROM acer.infer(NULL::rare, method => 'sample', seed => 1);

-- Nor does an easy card's sample move when a hard one comes.
SELECT acer.create_rule('doubted', 'doubted', $$
    SELECT card, sum(amount::float8) AS total, 0.5 AS probability FROM tx GROUP BY card $$);
CREATE VIEW sampled AS SELECT * FROM acer.infer(NULL::doubted, method => 'sample', seed => 1) WHERE card > 0;
CREATE TABLE with_hard AS TABLE sampled;
BEGIN;
DELETE FROM tx WHERE card = 0;
SELECT count(*) AS events, count(w) AS unmoved FROM sampled s LEFT JOIN with_hard w ON s::text = w::text;
ROLLBACK;

-- A watch goes on by card, and holds what an inference of the whole gives.
SELECT FROM acer.watch('totals', width => 0.3, seed => 1);
CREATE VIEW refreshed AS
    SELECT last_recomputed, (SELECT array_agg(t::text ORDER BY card, total) FROM totals t) =
           (SELECT array_agg(t::text ORDER BY card, total) FROM acer.infer(NULL::totals, width => 0.3, seed => 1) t)
           AS agrees
    FROM acer.watches WHERE event_type = 'totals'::regclass;
INSERT INTO tx VALUES (4, 1, 10, 0.001);
SELECT FROM acer.refresh('totals');
TABLE refreshed;
SELECT probability_low, probability_high FROM totals WHERE card = 4;
UPDATE tx SET probability = 0.5 WHERE card = 0 AND ts = 1;
SELECT FROM acer.refresh('totals');
TABLE refreshed;
DELETE FROM tx WHERE card = 0 AND ts > 2;
SELECT FROM acer.refresh('totals');
TABLE refreshed;

SET client_min_messages = warning;
DROP SCHEMA hard_keys CASCADE;
