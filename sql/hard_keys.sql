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
SELECT * FROM answers($$ SELECT card FROM tx MATCH_RECOGNIZE (PARTITION BY card ORDER BY ts MEASURES array_agg(ts) AS times
    SKIP TILL ANY MATCH PATTERN (A B{1,5}) DEFINE B AS true) WHERE times <> '{}' $$);
SELECT * FROM answers($$ SELECT card FROM tx MATCH_RECOGNIZE (ORDER BY ts, card MEASURES A.card AS card, array_agg(ts) AS times
    SKIP TILL ANY MATCH PATTERN (A B{1,5}) DEFINE B AS B.card = A.card) WHERE times <> '{}' $$);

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

-- So it does where the key is computed from a row, or looked up. Card 3 has no row in cards, and
-- two in holders, of whom one holds card 0 too.
CREATE TABLE cards (id bigint PRIMARY KEY, owner int);
INSERT INTO cards VALUES (0, 10), (1, 11), (2, 12);
CREATE TABLE holders AS TABLE cards UNION ALL VALUES (3, 13), (3, 10);
SELECT * FROM answers('SELECT card::bigint::int + 1 AS card FROM tx GROUP BY tx.card HAVING cardinality(array_agg(ts)) > 1');
SELECT * FROM answers('SELECT card / 2 AS card FROM tx GROUP BY card / 2 HAVING cardinality(array_agg(ts)) > 3');
SELECT * FROM answers($$ SELECT (timestamptz '2000-01-01' + card * interval '1 day')::date - '2000-01-01' AS card
                         FROM tx GROUP BY 1 HAVING percentile_cont(0.5) WITHIN GROUP (ORDER BY ts) > 1 $$);
SELECT * FROM answers('SELECT min(card) AS card FROM tx GROUP BY card HAVING cardinality(array_agg(ts)) > 1');
SELECT * FROM answers($$ SELECT -card AS card FROM tx MATCH_RECOGNIZE (PARTITION BY card ORDER BY ts
    MEASURES MATCH_NUMBER() AS n PATTERN (A B) DEFINE B AS true) WHERE n = 1 $$);
SELECT * FROM answers('SELECT card FROM tx GROUP BY ROLLUP (card) HAVING count(*) > 1');
SELECT * FROM answers('SELECT card FROM tx a FULL JOIN tx b USING (card) WHERE a.ts < b.ts');
SELECT * FROM answers($$ SELECT owner AS card FROM tx LEFT JOIN cards ON id = card
                         GROUP BY owner HAVING cardinality(array_agg(ts)) > 1 $$);
SELECT * FROM answers($$ SELECT owner AS card FROM tx JOIN holders ON id = card
                         GROUP BY owner HAVING cardinality(array_agg(ts)) > 1 $$);

-- A key that some rows lack is no error, if the rule never computes it for those.
SELECT * FROM answers($$ SELECT card, 1 / (ts - 1) AS k FROM tx WHERE card > 0
                         GROUP BY card, ts HAVING cardinality(array_agg(ts)) > 2 - ts $$);

-- A hard card makes only its own owners sampled, in its own rule or in a later one.
SELECT * FROM answers($$ SELECT owner AS card FROM tx JOIN cards ON id = card
                         GROUP BY id HAVING sum(amount::float8) > 500 $$);
SELECT * FROM answers($$ SELECT min(owner) AS card FROM tx JOIN cards ON id = card
                         GROUP BY tx.card HAVING sum(amount::float8) > 500 $$);
SELECT acer.create_rule('big', 'big', 'SELECT card FROM tx GROUP BY card HAVING sum(amount::float8) > 500');
SELECT * FROM answers('SELECT owner AS card FROM big JOIN holders ON id = card');
SELECT * FROM answers('SELECT owner AS card FROM big LEFT JOIN cards ON id = card');
SELECT * FROM answers('SELECT owner AS card FROM cards WHERE NOT EXISTS (SELECT FROM big WHERE card = id)');
SELECT * FROM answers('SELECT (SELECT owner FROM cards WHERE id = card) AS card FROM big');
SELECT * FROM answers('SELECT owner AS card FROM big JOIN cards ON card BETWEEN id AND id + 1');
SELECT * FROM answers($$ SELECT card FROM big JOIN (VALUES ('0'), ('1'), ('none') OFFSET 0) AS v (id)
                         ON id <> 'none' AND id::int = card $$);
SELECT * FROM answers('WITH c AS (TABLE cards) SELECT owner AS card FROM big JOIN c ON id = card');
SELECT * FROM answers($$ SELECT owner AS card FROM big,
                         LATERAL (SELECT owner FROM holders WHERE id = card ORDER BY owner DESC LIMIT 1) AS last $$);
SELECT * FROM answers($$ SELECT h.id::int AS card FROM holders h JOIN cards c USING (owner) JOIN big ON card = c.id $$);
SELECT p('EXISTS (SELECT FROM big JOIN holders ON id = card WHERE owner = 13)') AS "0.0001",
       p('EXISTS (SELECT FROM big WHERE card IN (SELECT id FROM holders WHERE owner = 13))') AS "0.0001",
       p('EXISTS (SELECT FROM big JOIN holders ON id = card WHERE owner = 10)') AS sample;

-- Keys are not taken for each other because they hash alike, as the numerics 1 and -1 do. The hard
-- ones are -1, 1 and 3.
BEGIN;
CREATE TABLE signed AS SELECT sign * greatest(card, 1)::numeric AS k, ts, amount, probability
FROM tx, (VALUES (1), (-1)) AS signs (sign) WHERE card = 0 OR card = 2 OR (card, sign) = (3, -1)
UNION ALL SELECT 3, ts, amount, probability FROM tx WHERE card = 0;
SELECT FROM acer.declare_uncertain('signed');
SELECT FROM acer.create_rule('sums', 'sums', 'SELECT k, sum(amount::float8) AS total FROM signed GROUP BY k');
SELECT * FROM answers($$ SELECT c::int AS card FROM (VALUES (-3.0, -3), (-1, -1), (1, 1), (2, 2), (3, 3)) AS v (id, c)
                         WHERE NOT EXISTS (SELECT FROM sums WHERE k = id AND total = 600) $$);
SELECT * FROM answers('SELECT k, min(k)::int AS card FROM signed GROUP BY k HAVING cardinality(array_agg(ts)) > 1');
ROLLBACK;

-- A card with too many owners to follow leaves none of them exact.
BEGIN;
INSERT INTO holders SELECT 0, generate_series(100, 1100);
SELECT answer, count(*) FROM answers($$ SELECT owner AS card FROM holders
                                        WHERE id = 0 AND NOT EXISTS (SELECT FROM big WHERE card = id) $$) GROUP BY 1;
ROLLBACK;

-- A watch takes back no alert of the others when a hard card comes.
BEGIN;
SELECT acer.create_rule('owners', 'owners', 'SELECT owner FROM big JOIN cards ON id = card');
CREATE TABLE busy AS SELECT * FROM tx WHERE card = 0;
DELETE FROM tx WHERE card = 0;
SELECT FROM acer.watch('owners', threshold => 0.00005, width => 0.3, seed => 1);
INSERT INTO tx TABLE busy;
SELECT FROM acer.refresh('owners');
SELECT change, event FROM acer.alerts WHERE event_type = 'owners'::regclass ORDER BY id;
SELECT owner, probability FROM owners WHERE probability_low = probability_high ORDER BY owner;
ROLLBACK;

-- A rule that is sampled as a whole leaves alone the events that it cannot produce.
BEGIN;
SELECT acer.create_rule('pairs', 'either', 'SELECT card, 1 AS k FROM tx GROUP BY card HAVING count(*) = 2');
SELECT acer.create_rule('least', 'either', 'SELECT card, 2 AS k FROM tx WHERE card = 0 ORDER BY amount LIMIT 1');
SELECT card, k, probability_low = probability_high AS exact
FROM acer.infer(NULL::either, width => 0.3, seed => 1) ORDER BY card, k;
ROLLBACK;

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
