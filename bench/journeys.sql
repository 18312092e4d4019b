-- Makes a shop's log of :visits visits, of ten actions on average, over four weeks: the tables actions, calls and
-- customers, with the B-trees that plain SQL wants.
--
-- Most customers come once or twice, and those with the lowest numbers very often. No action ties in time with
-- another, or with a call, so that plain SQL can tell which came next from the times alone.
CREATE TABLE actions (id bigint, happened timestamptz, customer integer, action text, item integer,
                      price numeric(7, 2), region text, client jsonb);
CREATE TABLE calls (happened timestamptz, customer integer, reason text);
CREATE TABLE customers (customer integer PRIMARY KEY, tier text);

CREATE FUNCTION pg_temp.below(bound integer) RETURNS integer
RETURN floor(bound * random());

-- Each name but the first starts at one of the shares.
CREATE FUNCTION pg_temp.one_of(names text[], shares float8[]) RETURNS text
RETURN names[1 + width_bucket(random(), shares)];

SELECT setseed(0.25) \gset

CREATE TEMPORARY TABLE visits AS
SELECT 1 + floor(0.45 * :visits * random() ^ 2)::integer AS customer, pg_temp.below(28 * 86400) AS second,
       2 + pg_temp.below(17) AS length, pg_temp.below(15000) AS aisle, random() < 0.015 AS has_bad_card,
       CASE WHEN random() < 0.03 THEN pg_temp.below(6) ELSE 0 END AS regions_from_home,
       pg_temp.one_of('{android, ios, web, kiosk}', '{0.4, 0.7, 0.988}') AS app
FROM generate_series(1, :visits);

-- Actions have even microseconds, and calls odd ones.
INSERT INTO actions
SELECT id, timestamptz '2024-09-02 00:00+00' + second * interval '1 s' + id % 500000 * interval '2 us', customer, action,
       CASE WHEN action IN ('browse', 'basket', 'wish', 'pay', 'return') THEN aisle + pg_temp.below(4) END,
       CASE WHEN action IN ('pay', 'return') THEN 2 + pg_temp.below(30000) / 100.0 END,
       ('{north, east, south, west, coast, islands}'::text[])[1 + (customer + regions_from_home) % 6],
       jsonb_build_object('app', app, 'build', pg_temp.below(90))
FROM (SELECT row_number() OVER (ORDER BY second) AS id, *
      FROM (SELECT customer, aisle, regions_from_home, app, second + 60 * step + pg_temp.below(60) AS second,
                   CASE WHEN has_bad_card AND step <= 6 AND random() < 0.7 THEN 'declined'
                        ELSE pg_temp.one_of(
                            '{browse, filter, basket, sign_in, address, pay, wish, crash, declined, rate, return}',
                            '{0.5, 0.68, 0.79, 0.845, 0.895, 0.93, 0.962, 0.98, 0.987, 0.9975}')
                   END AS action
            FROM visits, generate_series(1, length) AS step) AS steps) AS numbered
ORDER BY id;

INSERT INTO calls
SELECT happened + pg_temp.below(5400) * interval '1 s' + interval '1 us', customer,
       pg_temp.one_of('{fault, invoice, parcel}', '{0.3, 0.6}')
FROM actions
WHERE random() < CASE action WHEN 'crash' THEN 0.25 ELSE 0.004 END
ORDER BY 1;

INSERT INTO customers
SELECT generate_series(1, ceil(0.45 * :visits)::integer), pg_temp.one_of('{guest, member, trade}', '{0.8, 0.985}');

DROP TABLE visits;

CREATE INDEX ON actions (customer, happened) INCLUDE (action);
CREATE INDEX ON actions (action, customer, happened) INCLUDE (item, price, region);
CREATE INDEX ON actions (action, happened) INCLUDE (customer, item);
CREATE INDEX ON calls (customer, happened) INCLUDE (reason);

VACUUM (FREEZE, ANALYZE) actions, calls, customers;
