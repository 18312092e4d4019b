-- What release 0.1.0 stored, and later ones keep elsewhere, infer otherwise or refuse.
SET client_min_messages = warning;
CREATE ROLE author;
ALTER DEFAULT PRIVILEGES FOR ROLE author GRANT SELECT ON TABLES TO PUBLIC;
CREATE SCHEMA "the site" AUTHORIZATION author;
SET ROLE author;
SET search_path = "the site";

-- Its draws depended on the OIDs of enum labels. All these events lie at the threshold.
CREATE TYPE detail AS ENUM ('low', 'high');
CREATE TABLE readings (gone int, id int, detail detail, probability float8);
INSERT INTO readings SELECT 0, id, 'high', 0.5 FROM generate_series(1, 200) AS id;
SELECT acer.declare_uncertain('readings');
SELECT acer.create_rule('it''s seen', 'seen', 'SELECT id, detail FROM readings');
SELECT acer.watch('seen', method => 'sample', seed => -1);

-- Their events are deleted before the first refresh.
CREATE TABLE faults (id int);
INSERT INTO faults VALUES (1), (2);
SELECT acer.create_rule('cleared', 'cleared', 'TABLE faults');
SELECT acer.watch('cleared');
SELECT acer.create_rule('emptied', 'emptied', 'TABLE faults');
SELECT acer.watch('emptied');

-- It counted these twice, as 0.25.
SELECT acer.create_rule('copied', 'copied', 'SELECT id, probability FROM readings');
SELECT acer.watch('copied', threshold => 0.4);

CREATE TABLE pair AS SELECT 1 AS id, value, 0.5 AS probability FROM generate_series(1, 2) AS value;
SELECT acer.declare_uncertain('pair', id_column => 'id');
SELECT acer.create_rule('either', 'either', 'TABLE pair');
SELECT acer.create_rule('neither', 'neither', 'SELECT WHERE NOT EXISTS (SELECT FROM either)');
SELECT acer.watch('neither', threshold => 0.4);
CREATE TABLE doubts AS SELECT id, id / 4.0 AS probability FROM generate_series(1, 3) AS id;
SELECT acer.declare_uncertain('doubts');
SELECT acer.create_rule('untied', 'untied', 'SELECT * FROM doubts ORDER BY id LIMIT 5');
SELECT acer.watch('untied');

-- It sampled all of these because of one, and so put some past the threshold.
CREATE TABLE tx (card int, amount numeric, probability float8);
INSERT INTO tx SELECT c, 300, 0.01 FROM generate_series(1, 200) c, generate_series(1, 2);
INSERT INTO tx SELECT 0, abs(hashint4(i)) % 30000 / 100.0, 0.02 FROM generate_series(1, 200) i;
SELECT acer.declare_uncertain('tx');
SELECT acer.create_rule('big', 'big', 'SELECT card FROM tx GROUP BY card HAVING sum(amount) > 500');
SELECT acer.watch('big', threshold => 0.0005, seed => 1);

-- It gave one of these spellings the probability of both.
CREATE TABLE numbers AS SELECT 1 AS id, key, 0.5 AS probability FROM unnest('{1.0, 1.00}'::numeric[]) AS key;
SELECT acer.declare_uncertain('numbers', id_column => 'id');
SELECT acer.create_rule('shown', 'shown', 'SELECT key::text, count(*) FROM numbers GROUP BY key');
SELECT acer.watch('shown');

-- It raised a match that ends in NOT while its window was open.
CREATE TABLE orders (who text, ts int, kind text);
SELECT acer.create_rule('unpaid', 'unpaid', $$
    SELECT * FROM orders MATCH_RECOGNIZE (
        PARTITION BY who ORDER BY ts MEASURES A.ts AS ts SKIP TILL NEXT MATCH PATTERN (A NOT B) WITHIN 10
        DEFINE A AS kind = 'order', B AS kind = 'payment') $$);
SELECT acer.create_rule('settled', 'settled', $$
    SELECT who FROM orders WHERE who NOT IN (SELECT who FROM unpaid) AND who < 'c' $$);
SELECT acer.watch('unpaid');
INSERT INTO orders VALUES ('ann', 1, 'order'), ('bob', 100, 'order'), ('cat', 101, 'order');
SELECT acer.refresh('unpaid'), acer.watch('settled');
INSERT INTO orders VALUES ('dan', 102, 'order');

CREATE TABLE pings AS SELECT 'ann' AS who, localtimestamp AS ts WHERE false;
SELECT acer.create_rule('last_ping', 'last_ping', $$
    SELECT * FROM pings MATCH_RECOGNIZE (
        PARTITION BY who ORDER BY ts SKIP TILL NEXT MATCH PATTERN (A NOT B) WITHIN INTERVAL '1 day' DEFINE B AS true) $$);
SELECT acer.watch('last_ping');
INSERT INTO pings VALUES ('ann', localtimestamp);
SELECT acer.refresh('last_ping');

-- It recomputed this at each refresh, and one bad row had stopped the other.
CREATE TABLE beats AS SELECT 1 AS device, timestamptz '2020-01-01' AS ts, 1 AS parts;
SELECT acer.create_rule('silent', 'silent', $$
    SELECT device FROM beats GROUP BY device HAVING max(ts) < now() - interval '1 hour' $$);
SELECT acer.create_rule('shares', 'shares', 'SELECT device, 6 / parts AS share FROM beats');
SELECT acer.watch('silent'), acer.watch('shares');
INSERT INTO beats VALUES (2, 'infinity', 0);

-- So many events that the first refresh keeps them on disk.
CREATE TABLE serials AS SELECT generate_series(1, 100000)::bigint AS id;
SELECT acer.create_rule('numbered', 'numbered', 'SELECT id FROM serials');
SELECT acer.watch('numbered');

-- It accepted these.
SELECT acer.create_rule('scaled', 'scaled', 'SELECT id, probability * 0.9 AS probability FROM readings');
CREATE VIEW recent AS SELECT id, probability FROM readings;
SELECT acer.declare_uncertain('recent');
SELECT acer.create_view('wordy', $$
    SELECT * FROM (VALUES (1), (2), (3)) AS v (n) MATCH_RECOGNIZE (ORDER BY n MEASURES B.n AS "→" PATTERN (A THEN B)) $$);

CREATE MATERIALIZED VIEW kept AS SELECT 0.5 AS probability;
SELECT acer.declare_uncertain('kept');

-- A dump gives this rule its statement only after the data.
CREATE TABLE sensors (id int PRIMARY KEY, trust float8);
INSERT INTO sensors VALUES (1, 0.25);
SELECT acer.create_rule('trusted', 'trusted', 'SELECT id, trust AS probability FROM sensors GROUP BY id');

CREATE DOMAIN tag AS int;
CREATE TABLE spoilt (probability real, tag tag);
SELECT acer.declare_uncertain('spoilt', id_column => 'tag');
DROP DOMAIN tag CASCADE;

ALTER TABLE readings DROP gone;
ALTER TABLE readings RENAME probability TO "how.likely";
ALTER TABLE trusted RENAME probability TO p;
-- These functions have more arguments since.
CREATE VIEW calling AS SELECT p, acer.network('trusted') FROM acer.infer(NULL::trusted, width => 0.1);
SELECT acer.refresh('seen'), acer.refresh('copied');

-- These wait for a refresh. The first gives an alert for each of two watches, and the second for one.
INSERT INTO readings VALUES (500, 'low', 0.9);
UPDATE doubts SET probability = 0.4 WHERE id = 3;

RESET ROLE;
REVOKE SELECT ON acer.rules FROM PUBLIC;
GRANT SELECT ON acer.rules TO author;
