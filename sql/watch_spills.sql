-- A refresh gives the same alerts when its events, notes and alerts do not fit in work_mem.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = error;
SET work_mem = '64kB';
CREATE FUNCTION step() RETURNS SETOF text AS $$
DECLARE
    seen bigint := coalesce(max(id), 0) FROM acer.alerts;
BEGIN
    PERFORM acer.refresh();
    RETURN QUERY SELECT format('%s %s %s', event_type, change, count(*)) FROM acer.alerts WHERE id > seen
                 GROUP BY event_type, change ORDER BY 1;
END
$$ LANGUAGE plpgsql;

CREATE TABLE orders (id int, ts int, kind text, parts int DEFAULT 1);
CREATE INDEX ON orders (id);
CREATE INDEX ON orders (ts);
\set from 'FROM orders MATCH_RECOGNIZE (PARTITION BY id ORDER BY ts MEASURES O.ts AS ts SKIP TILL NEXT MATCH PATTERN'
\set rest 'WITHIN 10000 DEFINE O AS kind = ''order'', P AS kind = ''payment'')'
SELECT acer.create_rule('unpaid', 'unpaid', 'SELECT id, ts ' || :'from' || '(O NOT P)' || :'rest'),
       acer.create_rule('paid', 'paid', 'SELECT id ' || :'from' || '(O P)' || :'rest'),
       acer.create_rule('shares', 'shares', $$ SELECT id, ts, 0.6 / parts AS probability FROM orders WHERE kind = 'order' $$),
       acer.create_rule('noisy', 'noisy', $$ SELECT id, id % 3000 AS team FROM orders WHERE kind = 'order' $$);
SELECT acer.watch('unpaid'), acer.watch('paid'), acer.watch('shares'),
       acer.watch('noisy', cooldown => '1 hour', cooldown_by => '{team}');

-- 9,000 windows open. Two bad rows divide one type's refresh into many parts.
INSERT INTO orders SELECT i, i, 'order', (i NOT IN (3000, 6000))::int FROM generate_series(1, 9000) AS i;
SELECT step();
-- A third are paid, and then the windows close.
INSERT INTO orders SELECT i, i + 1, 'payment' FROM generate_series(3, 9000, 3) AS i;
SELECT step();
INSERT INTO orders VALUES (0, 20000, 'visit');
SELECT step();
-- Half the probabilities fall, and the bad rows with them. Events that the user has deleted stay silent.
DELETE FROM shares WHERE id > 8000;
UPDATE orders SET parts = 2 WHERE id % 2 = 0;
SELECT step();
-- Events with no time are dated by their rows. Those of the first half are final, and stay.
SELECT acer.unwatch('unpaid'), acer.unwatch('shares'), acer.unwatch('noisy');
INSERT INTO orders SELECT 10000 + i, 30000 + i + late, kind
    FROM generate_series(1, 3000) AS i, (VALUES (0, 'order'), (1, 'payment')) AS v (late, kind);
SELECT step();
SELECT acer.set_horizon('paid', 10000);
SELECT step();
DELETE FROM orders;
SELECT step();
SELECT count(*), max(id) FROM paid;

DROP TABLE orders, unpaid, paid, shares, noisy CASCADE;
DROP FUNCTION step;
