-- An error in a rule holds up only the keys or the stretches of time that raise it.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE VIEW errors AS SELECT backlog, last_error FROM acer.watches;

-- By key, among more keys than a change can list.
CREATE TABLE orders (who text, total int, items int);
SELECT acer.create_rule('dear', 'dear', 'SELECT who FROM orders GROUP BY who HAVING sum(total) / sum(items) > 100');
SELECT acer.watch('dear');
INSERT INTO orders SELECT 'user ' || i, 500, CASE i WHEN 7777 THEN 0 ELSE 1 END FROM generate_series(1, 12000) AS i;
SELECT acer.refresh();
TABLE errors;
DELETE FROM orders WHERE who = 'user 1';
SELECT acer.refresh();
-- A recompute holds up the same key, and keeps what was stored for it.
UPDATE orders SET items = 0 WHERE who = 'user 2';
UPDATE orders SET items = 1 WHERE who = 'user 7777';
DELETE FROM orders WHERE who = 'user 3';
ALTER TABLE orders ADD note text;
SELECT acer.refresh();
SELECT array_agg(who ORDER BY who) FROM dear WHERE who IN ('user 2', 'user 3', 'user 7777');
-- Whoever sets the options is there to read the error.
SELECT acer.watch('dear');
UPDATE orders SET items = 100 WHERE who = 'user 2';
SELECT acer.refresh();
TABLE errors;

-- However many are bad.
INSERT INTO orders SELECT 'bad ' || i, 500, (i % 600 = 0)::int FROM generate_series(1, 1200) AS i;
CREATE INDEX ON orders (who);
SET client_min_messages = error;
SELECT acer.refresh();
RESET client_min_messages;
DELETE FROM orders WHERE items = 0;
SELECT acer.refresh();
TABLE errors;

-- A constraint on the type's table is tried again without any change.
ALTER TABLE dear ADD CONSTRAINT known CHECK (who <> 'eve');
SELECT acer.refresh();
INSERT INTO orders VALUES ('eve', 500, 1), ('flo', 500, 1);
SELECT acer.refresh();
ALTER TABLE dear DROP CONSTRAINT known;
SELECT acer.refresh();
TABLE errors;
SELECT acer.unwatch('dear');

-- By time, where there is no key.
CREATE TABLE readings (ts int, level int);
SELECT acer.create_rule('steep', 'steep', $$
    SELECT * FROM readings MATCH_RECOGNIZE (ORDER BY ts MEASURES B.ts AS ts
        SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 10 DEFINE B AS 100 / level > 0) $$);
SELECT acer.watch('steep');
INSERT INTO readings SELECT ts, CASE ts WHEN 500 THEN 0 ELSE 1 END FROM generate_series(1, 1000) AS ts;
\set VERBOSITY terse
SELECT acer.refresh() > 970;
SELECT count(*) FROM generate_series(2, 1000) AS ts WHERE abs(ts - 500) > 15 AND ts NOT IN (SELECT ts FROM steep);
DELETE FROM readings WHERE ts = 500;
SELECT acer.refresh() > 0;
SELECT count(*), count(DISTINCT event) FROM acer.alerts WHERE event_type = 'steep'::regclass;
TABLE errors;
SELECT acer.unwatch('steep');

-- The clock reads past a row whose time is no time.
CREATE TABLE lines (who text, written text);
SELECT acer.create_rule('last', 'last', $$
    SELECT * FROM (SELECT who, written::int AS ts FROM lines) AS l MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts
        SKIP TILL NEXT MATCH PATTERN (A NOT B) WITHIN 10 DEFINE B AS true) $$);
SELECT acer.watch('last');
INSERT INTO lines VALUES ('ann', '1'), ('bob', 'noon'), ('cat', '50');
SELECT acer.refresh();
SELECT acer.unwatch('last');

-- What nothing bounds fails as a whole, and loses no change.
SELECT acer.create_rule('overall', 'overall', 'SELECT 1000 / min(level) AS ratio FROM readings');
SELECT acer.watch('overall');
UPDATE readings SET level = 0 WHERE ts = 1;
SELECT acer.refresh();
TABLE errors;
SELECT acer.watch('dear');
INSERT INTO orders VALUES ('gil', 500, 1);
SELECT acer.refresh();
TABLE errors ORDER BY 1;

SET client_min_messages = warning;
DROP TABLE orders, dear, readings, steep, lines, last, overall CASCADE;
DROP VIEW errors;
