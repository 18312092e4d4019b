-- Old rows are dropped: what they could affect is final, and all else goes on.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
SET DateStyle = ISO;
CREATE FUNCTION step() RETURNS SETOF text AS $$
DECLARE
    seen bigint := coalesce(max(id), 0) FROM acer.alerts;
BEGIN
    PERFORM acer.refresh();
    RETURN QUERY SELECT format('%s %s %s', event_type, change, event) FROM acer.alerts WHERE id > seen ORDER BY 1;
END
$$ LANGUAGE plpgsql;

CREATE TABLE logins (id int, who text, ts timestamp, outcome text) PARTITION BY RANGE (ts);
CREATE TABLE january PARTITION OF logins FOR VALUES FROM (MINVALUE) TO ('2025-02-01');
CREATE TABLE february PARTITION OF logins FOR VALUES FROM ('2025-02-01') TO ('2025-03-01');
CREATE TABLE march PARTITION OF logins FOR VALUES FROM ('2025-03-01') TO ('2025-04-01');
CREATE TABLE april PARTITION OF logins FOR VALUES FROM ('2025-04-01') TO ('2025-05-01');
CREATE TABLE later PARTITION OF logins DEFAULT;
\set pattern 'SKIP TILL NEXT MATCH PATTERN (F S) WITHIN INTERVAL ''1 hour'' DEFINE F AS outcome = ''fail'', S AS outcome = ''ok'')'
\set from 'FROM logins MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES'
SELECT acer.create_rule('by_end', 'by_end', 'SELECT * ' || :'from' || ' S.ts AS ts ' || :'pattern'),
       acer.create_rule('by_start', 'by_start', 'SELECT * ' || :'from' || ' F.ts AS ts ' || :'pattern'),
       acer.create_rule('by_id', 'by_id', 'SELECT id ' || :'from' || ' F.id AS id ' || :'pattern'),
       acer.create_rule('daily', 'daily', $$ SELECT date_trunc('day', ts) AS day FROM logins GROUP BY 1 HAVING count(*) > 1 $$),
       acer.create_rule('first', 'first', $$
           SELECT ts FROM logins a WHERE outcome = 'ok' AND NOT EXISTS (
               SELECT FROM logins b WHERE b.who = a.who AND b.ts < a.ts AND b.ts >= a.ts - interval '1 hour') $$),
       acer.create_rule('ever', 'ever', 'SELECT who FROM logins');
INSERT INTO logins VALUES (1, 'ann', '2025-01-10 09:00', 'fail'), (2, 'ann', '2025-01-10 09:01', 'ok'),
                          (3, 'bob', '2025-01-31 23:50', 'fail'), (4, 'bob', '2025-02-01 00:10', 'ok'),
                          (5, 'cat', '2025-03-10 09:00', 'fail'), (6, 'cat', '2025-03-10 09:01', 'ok');
SELECT count(acer.watch(produces)) FROM acer.rules;

-- Of the changes that are waiting, only those that are not final give alerts. A rule with no time forgets.
INSERT INTO logins VALUES (7, 'bob', '2025-01-20 09:00', 'fail'), (8, 'bob', '2025-01-20 09:01', 'ok'),
                          (9, 'bob', '2025-02-01 00:20', 'fail'), (10, 'bob', '2025-02-01 00:30', 'ok');
DROP TABLE january;
SELECT event_type, horizon FROM acer.watches ORDER BY event_type::text;
SELECT step();
SELECT acer.materialize('by_end'), acer.watch('by_start'), acer.watch('by_id');
SELECT array_agg(who ORDER BY ts) FROM by_end;
SELECT step();
DELETE FROM logins WHERE id = 9;
SELECT step();

-- A partition that is not the oldest is a correction. A command that fails moves nothing.
DROP TABLE march;
SELECT step();
DROP TABLE february, missing;
SELECT horizon FROM acer.watches WHERE event_type = 'by_end'::regclass;
ALTER TABLE logins DETACH PARTITION february;
SELECT horizon FROM acer.watches WHERE event_type = 'by_end'::regclass;
SELECT acer.unwatch('ever');
SELECT step();

-- By hand, before a DELETE.
INSERT INTO logins VALUES (11, 'dan', '2025-04-02 09:00', 'fail'), (12, 'dan', '2025-04-02 09:01', 'ok');
SELECT count(*) FROM step();
SELECT count(acer.set_horizon(event_type, DATE '2025-04-10')) FROM acer.watches;
DELETE FROM logins WHERE ts < '2025-04-10';
SELECT step();
SELECT acer.set_horizon('by_end', '2025-04-11 12:00'::text), acer.set_horizon('by_end', DATE '2025-01-01');
-- It outlasts a rename, and a rule that has no window.
ALTER TABLE by_end RENAME ts TO got_in;
SELECT acer.create_rule('by_end', 'by_end', 'SELECT who, max(ts) AS got_in FROM logins GROUP BY who', replace => true);
SELECT step();
SELECT horizon, (SELECT count(*) FROM by_end) FROM acer.watches WHERE event_type = 'by_end'::regclass;

SELECT acer.set_horizon('daily', 5);
SELECT acer.set_horizon('daily', TIMESTAMP 'infinity');
SELECT acer.set_horizon('daily', NULL::date);
SELECT acer.set_horizon('ever', DATE '2025-01-01');
SELECT acer.watch('ever'), acer.set_horizon('ever', DATE '2025-01-01');

-- An event that has only ids is as old as their rows, in whatever way those go.
CREATE TABLE calls (id uuid, who text, ts int) PARTITION BY RANGE (ts);
CREATE TABLE calls_0 PARTITION OF calls FOR VALUES FROM (0) TO (100);
CREATE TABLE calls_1 PARTITION OF calls FOR VALUES FROM (100) TO (1000);
INSERT INTO calls SELECT md5(ts::text)::uuid, 'at ' || first, ts
FROM unnest('{10, 99, 150, 250, 350}'::int[]) AS first, generate_series(first, first + 1) AS ts;
SELECT acer.create_rule('twice', 'twice', $$
    SELECT * FROM calls MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES B.id AS id PATTERN (A B) WITHIN 5) $$);
SELECT acer.watch('twice');
DELETE FROM calls WHERE ts = 151;
DROP TABLE calls_0;
SELECT step();
DELETE FROM calls WHERE ts < 200 OR ts = 351;
SELECT acer.set_horizon('twice', 200);
SELECT step();
TRUNCATE calls;
SELECT step();
SELECT who FROM twice ORDER BY who;

-- An id may be unique only within a key, or come from either of two tables. A key alone dates its event too.
CREATE TABLE taps (who text, id int, ts int) PARTITION BY RANGE (ts);
CREATE TABLE taps_0 PARTITION OF taps FOR VALUES FROM (0) TO (100);
CREATE TABLE taps_1 PARTITION OF taps DEFAULT;
CREATE TABLE knocks (LIKE taps) PARTITION BY RANGE (ts);
CREATE TABLE knocks_0 PARTITION OF knocks FOR VALUES FROM (0) TO (100);
CREATE TABLE knocks_1 PARTITION OF knocks DEFAULT;
INSERT INTO taps VALUES ('ann', 1, 10), ('ann', 2, 11), ('ann', 3, 200), ('bob', 1, 200), ('bob', 2, 201);
INSERT INTO knocks VALUES ('cat', 1, 10), ('cat', 2, 11);
\set pair 'MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES B.id AS id PATTERN (A B) WITHIN 5)'
SELECT acer.create_rule('tapped', 'paired', 'SELECT * FROM taps ' || :'pair'),
       acer.create_rule('knocked', 'paired', 'SELECT * FROM knocks ' || :'pair'),
       acer.create_rule('tapper', 'tapper', 'SELECT who FROM taps ' || :'pair');
SELECT acer.watch('paired'), acer.watch('tapper');
DROP TABLE taps_0, knocks_0;
SELECT step();
DELETE FROM taps WHERE who = 'bob';
SELECT step();
-- An event that is final stays so when newer rows bear it out for a while.
INSERT INTO taps VALUES ('ann', 4, 201);
SELECT step();
DELETE FROM taps WHERE id = 4;
SELECT step();
-- What is final stays so under a rule that has no window.
SELECT acer.create_rule('tapper', 'tapper', 'SELECT who FROM taps WHERE id > 5', replace => true);
INSERT INTO taps VALUES ('dan', 6, 300);
SELECT step();
DELETE FROM taps WHERE who = 'dan';
SELECT step();
TABLE tapper;

-- The loss of old rows raises no event that has only a key, and the key's later rows still can.
CREATE TABLE acts (who text, what text, ts int) PARTITION BY RANGE (ts);
CREATE TABLE acts_0 PARTITION OF acts FOR VALUES FROM (0) TO (100);
CREATE TABLE acts_1 PARTITION OF acts DEFAULT;
CREATE VIEW acts_seen AS SELECT who, what, ts FROM acts;
\set unapproved 'a.what = ''pay'' AND NOT EXISTS (SELECT FROM acts b WHERE b.who = a.who AND b.what = ''ok'' AND b.ts BETWEEN a.ts - 10 AND a.ts)'
SELECT acer.create_rule('k_plain', 'k_plain', 'SELECT who FROM acts a WHERE ' || :'unapproved'),
       acer.create_rule('k_view', 'k_view', 'SELECT DISTINCT who FROM acts_seen a WHERE ' || :'unapproved'),
       acer.create_rule('k_with', 'k_with', 'WITH w AS (SELECT * FROM acts a WHERE ' || :'unapproved' || ') SELECT who FROM w GROUP BY who'),
       acer.create_rule('k_chain', 'k_chain', 'SELECT who FROM k_plain'),
       acer.create_rule('k_group', 'k_group', 'SELECT who FROM acts GROUP BY who, ts / 30 HAVING count(*) = 1'),
       acer.create_rule('k_pattern', 'k_pattern', $$
           SELECT who FROM acts MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES count(*) AS n SKIP TILL NEXT MATCH
               PATTERN (NOT B A) WITHIN 10 DEFINE A AS what = 'pay', B AS what = 'ok') $$);
INSERT INTO acts VALUES ('ann', 'ok', 98), ('ann', 'pay', 101), ('ann', 'ok', 150), ('ann', 'pay', 151);
SELECT count(acer.watch(produces)) FROM acer.rules WHERE produces::text LIKE 'k\_%';
DROP TABLE acts_0;
SELECT step();
INSERT INTO acts VALUES ('ann', 'ok', 180), ('ann', 'pay', 181);
SELECT step();
INSERT INTO acts VALUES ('ann', 'pay', 300);
SELECT step();

-- A tenant may be the first key of a range.
CREATE TABLE visits (tenant text, ts date) PARTITION BY RANGE (tenant, ts);
CREATE TABLE a_2024 PARTITION OF visits FOR VALUES FROM ('a', MINVALUE) TO ('a', '2025-01-01');
CREATE TABLE a_2025 PARTITION OF visits FOR VALUES FROM ('a', '2025-01-01') TO ('b', MINVALUE);
CREATE TABLE b_2024 PARTITION OF visits FOR VALUES FROM ('b', '2024-01-01') TO ('b', '2025-01-01');
CREATE TABLE b_2025 PARTITION OF visits FOR VALUES FROM ('b', '2025-01-01') TO ('b', '2026-01-01');
CREATE TABLE c_2024 PARTITION OF visits FOR VALUES FROM ('c', '2024-01-01') TO ('c', '2025-01-01');
INSERT INTO visits SELECT tenant, ts FROM unnest('{a, b}'::text[]) tenant, unnest('{2024-06-01, 2025-06-01}'::date[]) ts
UNION ALL VALUES ('c', DATE '2024-06-01');
SELECT acer.create_rule('visited', 'visited', 'TABLE visits');
SELECT acer.watch('visited');
DROP TABLE c_2024;
SELECT step();
DROP TABLE a_2024;
DROP TABLE b_2024;
SELECT step();
SELECT horizon FROM acer.watches WHERE event_type = 'visited'::regclass;
DROP TABLE b_2025;
SELECT step();

-- Partitions by a key, beneath or above those by time.
CREATE TABLE hits (site int, ts int) PARTITION BY RANGE (site);
CREATE TABLE site_1 PARTITION OF hits FOR VALUES FROM (1) TO (2);
CREATE TABLE site_2 PARTITION OF hits FOR VALUES FROM (2) TO (3) PARTITION BY RANGE (ts);
CREATE TABLE hits_0 PARTITION OF site_2 FOR VALUES FROM (0) TO (100);
CREATE TABLE hits_1 PARTITION OF site_2 FOR VALUES FROM (100) TO (200);
CREATE TABLE hits_2 PARTITION OF site_2 FOR VALUES FROM (200) TO (300);
INSERT INTO hits VALUES (1, 5), (2, 5), (2, 105);
SELECT acer.create_rule('busy', 'busy', 'SELECT site, ts / 10 AS period FROM hits GROUP BY 1, 2');
SELECT acer.watch('busy');
DROP TABLE site_1;
SELECT step();
DROP TABLE hits_1, hits_0;
INSERT INTO hits VALUES (2, 200);
SELECT step();
SELECT horizon FROM acer.watches WHERE event_type = 'busy'::regclass;

-- A tenant that leaves, or a range of keys, ages nobody else's rows.
CREATE TABLE site_3 PARTITION OF hits FOR VALUES FROM (3) TO (4) PARTITION BY RANGE (ts);
CREATE TABLE hits_3 PARTITION OF site_3 FOR VALUES FROM (200) TO (300);
CREATE TABLE site_0 PARTITION OF hits FOR VALUES FROM (0) TO (1);
SELECT acer.create_rule('sites', 'sites', 'SELECT site FROM hits GROUP BY site');
SELECT acer.watch('sites');
DROP TABLE hits_3, site_0;
SELECT event_type, horizon FROM acer.watches WHERE event_type IN ('busy'::regclass, 'sites');

-- Partitions by a time's date, which go with their schema. Matches that do not overlap have a horizon too.
CREATE SCHEMA regress_old;
CREATE TABLE signups (born date, ts timestamp) PARTITION BY RANGE ((ts::date));
CREATE TABLE regress_old.signups PARTITION OF signups FOR VALUES FROM ('2025-01-01') TO ('2025-02-01');
CREATE TABLE new_signups PARTITION OF signups DEFAULT;
INSERT INTO signups VALUES ('1990-01-01', '2025-01-10 09:00'), ('1991-01-01', '2025-01-10 09:01');
SELECT acer.create_rule('rushes', 'rushes', $$
    SELECT * FROM signups MATCH_RECOGNIZE (ORDER BY ts MEASURES FIRST(ts) AS ts PATTERN (A{2}) WITHIN INTERVAL '1 hour') $$);
SELECT acer.watch('rushes');
DROP SCHEMA regress_old CASCADE;
INSERT INTO signups VALUES ('1992-01-01', '2025-02-01 00:00'), ('1993-01-01', '2025-02-01 00:01');
SELECT step();
-- Of two times, the user must name one.
SELECT acer.create_rule('joined', 'joined', 'TABLE new_signups');
SELECT acer.watch('joined');
SELECT acer.set_horizon('joined', DATE '2025-03-01');
SELECT acer.set_horizon('joined', DATE '2025-03-01', 'when');
SELECT acer.set_horizon('joined', DATE '2025-03-01', attribute => 'ts');
DELETE FROM signups;
INSERT INTO signups VALUES ('1994-01-01', '2025-03-01');
SELECT step();

-- Each of its times keeps its own horizon.
SELECT acer.set_horizon('joined', '1980-01-01', 'born'), acer.materialize('joined');
SELECT horizon, (SELECT count(*) FROM joined) FROM acer.watches WHERE event_type = 'joined'::regclass;

-- Whatever the key, the horizon is where the partition ends. A command that does nothing moves none.
CREATE FUNCTION horizon_after(key text, bound text, command text DEFAULT 'DROP TABLE part') RETURNS text AS $$
DECLARE
    found text;
BEGIN
    EXECUTE format('CREATE TABLE whole (k int, ts timestamptz, day date) PARTITION BY %s;
                    CREATE TABLE part PARTITION OF whole FOR VALUES %s', key, bound);
    PERFORM acer.create_rule('copied', 'copied', 'SELECT ts, day FROM whole');
    PERFORM acer.watch('copied');
    EXECUTE command;
    SELECT horizon INTO found FROM acer.watches WHERE event_type::text = 'copied';
    RAISE 'undo';
EXCEPTION WHEN raise_exception THEN
    RETURN found;
END
$$ LANGUAGE plpgsql SET TimeZone = 'UTC';
SELECT horizon_after($$RANGE (((ts AT TIME ZONE 'Asia/Tokyo')::date))$$, $$FROM ('2025-01-01') TO ('2025-01-02')$$);
SELECT horizon_after('RANGE (extract(year FROM day))', 'FROM (2024) TO (2025)');
SELECT horizon_after('RANGE (extract(month FROM day))', 'FROM (1) TO (2)');
SELECT horizon_after('LIST (day)', $$IN ('2025-01-01', '2025-01-02')$$);
SELECT horizon_after('RANGE (day, k)', $$FROM (MINVALUE, MINVALUE) TO ('2024-12-31', MAXVALUE)$$);
SELECT horizon_after('RANGE (day, k)', $$FROM ('2025-01-01', 0) TO ('2025-01-02', 0)$$);
SELECT horizon_after('RANGE (extract(year FROM day), extract(month FROM day))', 'FROM (2025, 1) TO (2025, 2)');
SELECT horizon_after('RANGE (k, extract(year FROM day), extract(month FROM day))', 'FROM (1, 2025, 12) TO (1, 2025, MAXVALUE)');
SELECT horizon_after('LIST (day)', $$IN ('2025-01-01')$$, 'ALTER TABLE IF EXISTS missing DETACH PARTITION part');
SELECT horizon_after('RANGE (day)', $$FROM ('2025-01-01') TO ('2026-01-01')$$, $$
    CREATE TABLE emptied PARTITION OF whole FOR VALUES FROM (MINVALUE) TO ('2025-01-01') PARTITION BY RANGE (day);
    DROP TABLE part$$);
DROP FUNCTION horizon_after;

-- A range that has not ended is no old one: neither a premade partition, nor one that is given other bounds.
CREATE TABLE notes (ts timestamptz) PARTITION BY RANGE (ts);
CREATE TABLE notes_past PARTITION OF notes FOR VALUES FROM ('2019-01-01') TO ('2020-01-01 00:00+00');
CREATE TABLE notes_now PARTITION OF notes FOR VALUES FROM ('2020-01-01 00:00+00') TO ('2980-01-01');
CREATE TABLE notes_ahead PARTITION OF notes FOR VALUES FROM ('2990-01-01') TO ('2991-01-01');
SELECT acer.create_rule('noted', 'noted', 'TABLE notes');
SELECT acer.watch('noted');
DROP TABLE notes_past, notes_now;
DROP TABLE notes_ahead;
CREATE TABLE notes_now PARTITION OF notes FOR VALUES FROM ('2020-01-01') TO ('2980-01-01');
INSERT INTO notes VALUES ('2021-01-01');
ALTER TABLE notes DETACH PARTITION notes_now;
ALTER TABLE notes ATTACH PARTITION notes_now FOR VALUES FROM ('2020-01-01') TO ('2970-01-01');
SELECT acer.refresh('noted');
SELECT horizon::timestamptz = '2020-01-01 00:00+00' FROM acer.watches WHERE event_type = 'noted'::regclass;

-- Nor is a range of numbers that no row has reached.
CREATE TABLE ticks (ts int) PARTITION BY RANGE (ts);
CREATE TABLE ticks_rest PARTITION OF ticks DEFAULT;
CREATE TABLE ticks_9 PARTITION OF ticks FOR VALUES FROM (900) TO (1000);
SELECT acer.create_rule('ticked', 'ticked', 'SELECT ts / 5 * 5 AS ts FROM ticks');
SELECT acer.watch('ticked');
DROP TABLE ticks_9;
CREATE TABLE ticks_1 PARTITION OF ticks FOR VALUES FROM (100) TO (200);
CREATE TABLE ticks_2 PARTITION OF ticks FOR VALUES FROM (200) TO (300);
CREATE TABLE ticks_3 PARTITION OF ticks FOR VALUES FROM (300) TO (400);
INSERT INTO ticks VALUES (5), (105), (305);
SELECT step();
-- A stray row in the default partition holds nothing up, and an empty range that the rows have passed is old.
DROP TABLE ticks_1;
SELECT step();
SELECT horizon FROM acer.watches WHERE event_type = 'ticked'::regclass;
DROP TABLE ticks_2;
SELECT horizon FROM acer.watches WHERE event_type = 'ticked'::regclass;

-- Payments can affect only the orders before them, so the loss of old ones raises none as unpaid.
CREATE TABLE orders (id int, ts timestamp) PARTITION BY RANGE (ts);
CREATE TABLE orders_1 PARTITION OF orders FOR VALUES FROM ('2020-01-01') TO ('2020-02-01');
CREATE TABLE orders_2 PARTITION OF orders DEFAULT;
CREATE TABLE pays (LIKE orders) PARTITION BY RANGE (ts);
CREATE TABLE pays_1 PARTITION OF pays FOR VALUES FROM ('2020-01-01') TO ('2020-02-01');
CREATE TABLE pays_2 PARTITION OF pays FOR VALUES FROM ('2020-02-01') TO ('2020-03-01');
INSERT INTO orders VALUES (1, '2020-01-05'), (2, '2020-02-01 00:10');
INSERT INTO pays VALUES (1, '2020-01-06'), (2, '2020-01-31 23:50'), (2, '2020-02-02');
\set unpaid 'FROM orders o WHERE NOT EXISTS (SELECT FROM pays p WHERE p.id = o.id AND p.ts >= o.ts'
SELECT acer.create_rule('unpaid', 'unpaid', 'SELECT id, ts ' || :'unpaid' || ')'),
       acer.create_rule('unpaid_id', 'unpaid_id', 'SELECT id ' || :'unpaid' || ')'),
       acer.create_rule('paid', 'paid', 'SELECT o.ts, p.ts AS paid FROM orders o JOIN pays p ON p.id = o.id AND p.ts >= o.ts');
SELECT acer.watch('unpaid'), acer.watch('unpaid_id'), acer.watch('paid');
-- A rule with no time forgets. One that has the payment's own time still takes new payments for old orders.
DROP TABLE pays_1;
INSERT INTO orders VALUES (3, '2020-02-01');
SELECT step();
INSERT INTO pays VALUES (1, '2020-02-03');
SELECT step();
SELECT acer.unwatch('unpaid_id'), acer.unwatch('paid');
-- A bound that reaches back makes more events final, though the horizon is there already.
SELECT acer.set_horizon('unpaid', DATE '2020-03-01');
SELECT acer.create_rule('unpaid', 'unpaid', 'SELECT id, ts ' || :'unpaid' || $$ - interval '1 hour')$$, replace => true);
INSERT INTO orders VALUES (4, '2020-03-01 00:10');
INSERT INTO pays VALUES (4, '2020-02-29 23:50');
DROP TABLE pays_2;
INSERT INTO orders VALUES (5, '2020-03-01 02:00');
SELECT step();
-- So it does when the horizon is moved by hand.
CREATE TABLE pays_4 PARTITION OF pays FOR VALUES FROM ('2020-03-01') TO ('2020-05-01');
INSERT INTO orders VALUES (6, '2020-04-01 00:10');
INSERT INTO pays VALUES (6, '2020-03-31 23:50');
SELECT step();
SELECT acer.set_horizon('unpaid', DATE '2020-04-01');
DELETE FROM pays;
INSERT INTO orders VALUES (7, '2020-04-01 02:00');
SELECT step();
-- The same within one table, by numbers, and by hand.
CREATE TABLE trades (who text, what text, ts int) PARTITION BY RANGE (ts);
CREATE TABLE trades_0 PARTITION OF trades FOR VALUES FROM (0) TO (100);
CREATE TABLE trades_1 PARTITION OF trades DEFAULT;
INSERT INTO trades VALUES ('ann', 'buy', 10), ('bob', 'buy', 110), ('cat', 'buy', 210);
SELECT acer.create_rule('held', 'held', $$
    SELECT who, ts FROM trades a WHERE what = 'buy' AND NOT EXISTS (SELECT FROM trades b WHERE b.who = a.who AND b.what = 'sell' AND b.ts > a.ts) $$);
SELECT acer.watch('held');
DROP TABLE trades_0;
SELECT step();
SELECT acer.set_horizon('held', 200);
DELETE FROM trades;
SELECT step();

SET client_min_messages = warning;
DROP TABLE orders, pays, unpaid, unpaid_id, paid, trades, held CASCADE;
DROP TABLE acts, k_plain, k_view, k_with, k_chain, k_group, k_pattern CASCADE;
DROP TABLE notes, noted, ticks, ticked CASCADE;
DROP TABLE taps, knocks, paired, tapper, calls, twice, visits, visited CASCADE;
DROP TABLE sites, signups, rushes, joined, logins, february, by_end, by_start, by_id, daily, first, ever, hits, busy CASCADE;
DROP FUNCTION step;
