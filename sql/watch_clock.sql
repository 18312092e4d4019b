-- A watch's clock: a match that ends in NOT waits for its window, and a comparison with now() for its time.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE FUNCTION step(type regclass, OUT alerts text, OUT recomputed boolean) AS $$
DECLARE
    seen bigint := coalesce(max(id), 0) FROM acer.alerts;
BEGIN
    PERFORM acer.refresh(type);
    SELECT string_agg(format('%s %s', change, event), '; ' ORDER BY id) INTO alerts FROM acer.alerts WHERE id > seen;
    SELECT last_recomputed INTO recomputed FROM acer.watches WHERE event_type = type;
END
$$ LANGUAGE plpgsql;

-- A number goes by the greatest time among the rows.
CREATE TABLE orders (who text, ts int, kind text, patience int);
SELECT acer.create_rule('unpaid', 'unpaid', $$
    SELECT * FROM orders MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES A.ts AS ts
        SKIP TILL NEXT MATCH PATTERN (A NOT B) WITHIN 10
        DEFINE A AS kind = 'order', B AS kind = 'payment' AND B.ts <= A.ts + A.patience) $$);
SELECT acer.watch('unpaid');
INSERT INTO orders VALUES ('ann', 1, 'order', 99), ('bob', 2, 'order', 99), ('cat', 3, 'order', 2), ('dan', 5, 'visit', 0);
SELECT * FROM step('unpaid');
SELECT count(*) FROM acer.infer(NULL::unpaid);
-- Cat's own bound is past before her window is, and Ann's window includes its end.
INSERT INTO orders VALUES ('dan', 11, 'visit', 0);
SELECT * FROM step('unpaid');
INSERT INTO orders VALUES ('bob', 12, 'payment', 0);
SELECT * FROM step('unpaid');
-- The clock does not go back, even in a recompute. A late row retracts.
DELETE FROM orders WHERE ts > 10 AND who = 'dan';
UPDATE orders SET ts = 3 WHERE who = 'bob' AND kind = 'payment';
SELECT acer.watch('unpaid');
SELECT array_agg(who ORDER BY who) FROM unpaid;
INSERT INTO orders VALUES ('ann', 4, 'payment', 0), ('eve', 1, 'order', 99);
SELECT * FROM step('unpaid');

-- A delay holds the clock back.
SELECT acer.watch('unpaid', delay => ' 5 ');
INSERT INTO orders VALUES ('flo', 100, 'order', 99), ('dan', 115, 'visit', 0);
SELECT * FROM step('unpaid');
INSERT INTO orders VALUES ('dan', 116, 'visit', 0);
SELECT * FROM step('unpaid');
SELECT clock, delay, next_due FROM acer.watches;
SELECT acer.watch('unpaid', delay => '5 minutes');
SELECT acer.watch('unpaid', delay => '-1');
SELECT acer.watch('unpaid', delay => 'NaN');
SELECT acer.watch('unpaid', clock => 'wall');
SELECT acer.watch('unpaid', clock => 'sun');
SELECT acer._is_past(1, 0);

-- A timestamp with time zone goes by the wall clock, and needs no write.
CREATE TABLE beats (device int, at timestamptz);
SELECT acer.create_rule('last_beat', 'last_beat', $$
    SELECT device FROM beats MATCH_RECOGNIZE (PARTITION BY device ORDER BY at
        SKIP TILL NEXT MATCH PATTERN (A NOT B) WITHIN INTERVAL '1 hour' DEFINE B AS true) $$);
SELECT acer.create_rule('silent', 'silent', $$
    SELECT device FROM beats GROUP BY device HAVING max(at) < now() - interval '1 hour' $$);
SELECT acer.create_rule('lively', 'lively', $$
    SELECT device FROM beats WHERE current_timestamp - at <= interval '1 hour' $$);
SELECT acer.create_rule('any_late', 'any_late', $$ SELECT FROM beats WHERE at + interval '1 hour' < now() $$);
SELECT acer.create_rule('aged', 'aged', $$ SELECT device, now() - at AS age FROM beats $$);
SELECT name, refresh FROM acer.rules WHERE 'beats'::regclass = ANY (reads) ORDER BY name;
SELECT acer.watch(type) FROM unnest('{last_beat, silent, lively, any_late}'::regclass[]) AS type;
SELECT acer.watch('last_beat', delay => '5');
BEGIN;
INSERT INTO beats VALUES (1, now() - interval '1 hour' + interval '50 ms'), (2, now());
SELECT acer.refresh();
SELECT event_type, next_due - now() FROM acer.watches WHERE next_due IS NOT NULL ORDER BY event_type::text;
COMMIT;
SELECT pg_sleep(0.06);
SELECT type, step.* FROM unnest('{last_beat, silent, lively, any_late}'::regclass[]) AS type, step(type);

-- Each row may have a timeout of its own, and now() may hide in age() or a subquery.
CREATE TABLE leases (holder int, since timestamptz, term interval, seconds int);
SELECT count(acer.create_rule(name, name, 'SELECT holder FROM leases ' || test)), count(acer.watch(name::regclass))
FROM (VALUES ('less_term', 'WHERE since < now() - term'), ('over_term', 'WHERE now() - since > term'),
             ('over_seconds', 'WHERE extract(epoch FROM now() - since) > seconds + 0.0'),
             ('by_age', $$WHERE age(now(), since) > interval '1 hour'$$),
             ('by_subquery', $$WHERE since < (SELECT now() - interval '1 hour')$$),
             ('by_group', 'GROUP BY holder, term HAVING max(since) < now() - term')) AS forms (name, test);
-- A rounded now() does not keep pace with the clock.
SELECT acer.create_rule('rounded', 'rounded', 'SELECT holder FROM leases WHERE since < current_timestamp(0) - term');
SELECT refresh FROM acer.rules WHERE name = 'rounded';
CREATE VIEW lease_watches AS
    SELECT name, refresh, event_type, next_due FROM acer.rules JOIN acer.watches ON event_type = produces
    WHERE 'leases'::regclass = ANY (reads) ORDER BY name;
BEGIN;
INSERT INTO leases VALUES (1, now() - interval '1 hour' + interval '50 ms', '1 hour', 3600), (2, now(), '1 hour', 3600),
                          (3, now(), NULL, NULL);
SELECT sum(acer.refresh(event_type)) FROM lease_watches;
SELECT name, refresh, next_due - now() FROM lease_watches;
COMMIT;
SELECT pg_sleep(0.06);
SELECT name, step.* FROM lease_watches, step(event_type);
-- A month has no fixed length, so the watch looks again in good time.
BEGIN;
TRUNCATE leases;
INSERT INTO leases VALUES (4, now(), '1 month', NULL);
SELECT acer.refresh('less_term');
SELECT next_due - now() BETWEEN '20 days' AND '28 days' FROM acer.watches WHERE event_type = 'less_term'::regclass;
COMMIT;
-- So does a day, in a zone whose clocks are about to change.
BEGIN;
SELECT FROM set_config('TimeZone', format('AAA0BBB,%s,%s', extract(doy FROM now() + interval '2 days') - 1,
                                          extract(doy FROM now() + interval '100 days') - 1), true);
UPDATE leases SET term = '1 day';
SELECT acer.watch('less_term');
SELECT next_due - now() <= '15 minutes' FROM acer.watches WHERE event_type = 'less_term'::regclass;
COMMIT;
SET client_min_messages = warning;
DROP TABLE leases, rounded, less_term, over_term, over_seconds, by_age, by_subquery, by_group CASCADE;
RESET client_min_messages;

-- An equality waits for its time too. A pattern that is given as text cannot.
SELECT acer.create_rule('today', 'today', 'SELECT device FROM beats WHERE at::date = current_date');
SELECT acer.create_rule('as_text', 'as_text', $$ SELECT * FROM acer.match('beats', 'MEASURES A.device AS device PATTERN (A)') AS m(device int) $$);
INSERT INTO beats VALUES (3, now() + interval '3 days');
SELECT acer.watch('today'), acer.watch('as_text');
SELECT next_due IS NOT NULL AND EXISTS (SELECT FROM acer.watch_queue q WHERE q.event_type = w.event_type AND
                                        due > extract(epoch FROM now() + interval '1 day' - '2000-01-01Z') * 1e6)
FROM acer.watches w WHERE event_type = 'today'::regclass;

-- With no change and nothing due, no rule runs.
CREATE FUNCTION tell(device int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN RAISE NOTICE 'looking at %', device; RETURN true; END $$;
SELECT acer.create_rule('told', 'told', $$ SELECT device FROM beats WHERE at < now() - interval '1 hour' AND tell(device) $$);
SELECT acer.watch('told');
SELECT * FROM step('told');

-- With no WITHIN, the wait is the NOT's own bound. One that is always the same keeps a refresh local.
CREATE TABLE tickets (who text, ts int, kind text, patience int);
SELECT acer.create_rule(name, name, format($$
    SELECT * FROM tickets MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS ts, count(*) AS depth
        SKIP TILL NEXT MATCH PREFER LONGEST PATTERN (A (B NOT C)?)
        DEFINE A AS kind = 'open', B AS kind = 'ask' AND B.ts - A.ts <= 5, C AS kind = 'answer' AND %s) $$, bound))
FROM (VALUES ('fixed', 'C.ts - 3 <= B.ts'), ('varying', 'C.ts <= B.ts + A.patience'),
             ('unknown', 'C.ts <= B.ts + (SELECT max(patience) FROM tickets)')) AS bounds (name, bound);
SELECT acer.watch('fixed'), acer.watch('varying');
SELECT acer.watch('unknown');
INSERT INTO tickets VALUES ('ann', 1, 'open', 6), ('ann', 2, 'ask', 0), ('bob', 5, 'visit', 0);
SELECT * FROM step('fixed') AS fixed, step('varying') AS varying;
INSERT INTO tickets VALUES ('bob', 6, 'visit', 0);
SELECT * FROM step('fixed') AS fixed, step('varying') AS varying;
INSERT INTO tickets VALUES ('bob', 9, 'visit', 0);
SELECT * FROM step('fixed') AS fixed, step('varying') AS varying;

-- A bound that can fail waits for its guard. Where that does not hold, there is nothing to wait for.
SELECT acer.create_rule('guarded', 'guarded', $$
    SELECT * FROM tickets MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS ts SKIP TILL ANY MATCH PATTERN (A NOT C)
        DEFINE C AS kind = 'answer' AND A.patience <> 0 AND C.ts <= A.ts + 60 / A.patience) $$);
SELECT acer.watch('guarded');
SELECT ts FROM guarded ORDER BY ts;
INSERT INTO tickets VALUES ('bob', 12, 'visit', 1);
SELECT * FROM step('guarded');

-- A date is read in the watch's time zone: these two are always a day apart.
CREATE TABLE bills (day date, kind text);
SELECT acer.create_rule(name, name, $$
    SELECT FROM bills MATCH_RECOGNIZE (ORDER BY day MEASURES A.day AS day SKIP TILL NEXT MATCH
        PATTERN (A NOT B) WITHIN INTERVAL '1 day' DEFINE B AS kind = 'paid') $$) FROM unnest('{east, west}'::text[]) AS name;
BEGIN;
SET LOCAL TimeZone = 'Etc/GMT+12';
SELECT acer.watch('west', clock => 'wall');
INSERT INTO bills VALUES (current_date - 1, 'sent');
SET LOCAL TimeZone = 'Etc/GMT-12';
SELECT acer.watch('east', clock => 'WALL');
SELECT acer.refresh('west'), (SELECT count(*) FROM east);
ROLLBACK;

-- Nanoseconds have more digits than the clock keeps, yet no window closes early.
CREATE TABLE ticks (ts bigint, kind text);
SELECT acer.create_rule('lone', 'lone', $$
    SELECT * FROM ticks MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS ts
        SKIP TILL NEXT MATCH PATTERN (A NOT B) WITHIN 1000000 DEFINE A AS kind = 'a', B AS kind = 'b') $$);
SELECT acer.watch('lone');
INSERT INTO ticks VALUES (1750000000100000100, 'a'), (1750000000101000100, 'other');
SELECT * FROM step('lone');
INSERT INTO ticks VALUES (1750000000101002100, 'other');
SELECT * FROM step('lone');

SET client_min_messages = warning;
DROP TABLE ticks, lone, orders, unpaid, beats, last_beat, silent, lively, any_late, aged, told, today, as_text, bills, east, west,
    tickets, guarded, fixed, "varying", "unknown" CASCADE;
DROP FUNCTION step, tell;
SELECT count(*) FROM acer.watch_queue;
