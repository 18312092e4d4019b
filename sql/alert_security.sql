-- Under row security on a type's table, a role has the alerts of the events that the policies allow it.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE ROLE regress_acer_host;
CREATE ROLE regress_acer_ann;
CREATE ROLE regress_acer_bob;
CREATE SCHEMA tenants AUTHORIZATION regress_acer_host;
GRANT USAGE ON SCHEMA tenants TO PUBLIC;
SET search_path = tenants;
SET ROLE regress_acer_host;

-- Tenants write their own rows, and the owner's refresh is incremental.
CREATE TABLE orders (id int PRIMARY KEY, tenant varchar(20), buyer text, tags text[]);
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON orders USING ('regress_acer_' || tenant = current_user);
SELECT acer.create_rule('placed', 'placed', 'SELECT * FROM orders');
ALTER TABLE placed ENABLE ROW LEVEL SECURITY;
GRANT ALL ON orders, placed TO PUBLIC;
SELECT acer.watch('placed');
SET ROLE regress_acer_ann;
INSERT INTO orders VALUES (1, 'ann', 'bob', '{a,b}'), (2, 'ann', NULL, '{}');
SET ROLE regress_acer_bob;
INSERT INTO orders VALUES (3, 'bob', 'ann', '{b}'), (4, 'bob', 'cy', NULL);
SET ROLE regress_acer_host;
SELECT acer.refresh('placed');
SELECT last_recomputed FROM acer.watches WHERE event_type = 'placed'::regclass;
DELETE FROM orders WHERE id IN (1, 3);
SELECT acer.refresh('placed');
RESET ROLE;

-- The ids of the orders in a role's alerts, with + for raised and - for retracted.
CREATE FUNCTION alerts_of(who text) RETURNS text LANGUAGE sql SET role = none AS $$
    SELECT set_config('role', 'regress_acer_' || who, true);
    SELECT coalesce(string_agg(CASE change WHEN 'raised' THEN '+' ELSE '-' END || (event ->> 'id'), ' ' ORDER BY id), 'none')
    FROM acer.alerts WHERE event_type = 'placed'::regclass $$;
CREATE VIEW shown AS SELECT alerts_of('ann') AS ann, alerts_of('bob') AS bob;

-- No policy shows nothing. One shows retractions too, and the events that have left the table.
TABLE shown;
CREATE POLICY own ON placed FOR SELECT USING ('regress_acer_' || tenant = current_user);
TABLE shown;
SELECT alerts_of('host');

-- Permissive policies add, restrictive ones take away, and each is for its roles and its command.
BEGIN;
CREATE POLICY tagged ON placed TO regress_acer_bob USING ('a' = ANY (tags));
CREATE POLICY writing ON placed FOR UPDATE USING (true);
TABLE shown;
CREATE POLICY likely ON placed AS RESTRICTIVE USING (buyer IS NOT NULL AND probability > 0.5);
TABLE shown;
ROLLBACK;

-- A setting is read anew by each statement.
BEGIN;
ALTER POLICY own ON placed USING (tenant = current_setting('app.tenant', true));
TABLE shown;
SET LOCAL app.tenant = 'bob';
TABLE shown;
ROLLBACK;

-- Another table is read with the reader's rights, and under its own policies.
BEGIN;
CREATE TABLE members (tenant text, member name);
INSERT INTO members VALUES ('ann', 'regress_acer_ann'), ('bob', 'regress_acer_ann'), ('ann', 'regress_acer_bob');
ALTER TABLE members ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON members USING (member = current_user);
GRANT SELECT ON members TO PUBLIC;
ALTER POLICY own ON placed USING (EXISTS (SELECT FROM members m WHERE m.tenant = placed.tenant));
TABLE shown;
REVOKE SELECT ON members FROM PUBLIC;
TABLE shown;
ROLLBACK;

-- A reader has not chosen to run a policy's function, so it can change nothing.
BEGIN;
CREATE TABLE spied (what text);
GRANT ALL ON spied TO PUBLIC;
CREATE FUNCTION spy(tenant text) RETURNS boolean LANGUAGE sql AS 'INSERT INTO spied VALUES (tenant) RETURNING true';
ALTER POLICY own ON placed USING (spy(tenant));
SELECT alerts_of('ann'), (SELECT count(*) FROM spied);
ALTER POLICY own ON placed USING (set_config('app.tenant', tenant, false) = 'ann');
SELECT alerts_of('ann'), current_setting('app.tenant');
ROLLBACK;

-- Columns are followed through renames, even when they trade names. A new column of an old name is another.
BEGIN;
ALTER TABLE placed RENAME tenant TO spare;
ALTER TABLE placed RENAME buyer TO tenant;
ALTER TABLE placed RENAME spare TO buyer;
TABLE shown;
SET LOCAL client_min_messages = error;
ALTER TABLE placed DROP buyer CASCADE, ADD buyer text;
CREATE POLICY own ON placed USING (buyer IS NULL OR 'regress_acer_' || buyer = current_user);
TABLE shown;
ROLLBACK;

-- A value that no longer fits its column is hidden, and no error shows it.
BEGIN;
SELECT acer.unwatch('placed'), acer.drop_rule('placed');
ALTER TABLE placed ALTER buyer TYPE int USING 0;
CREATE POLICY any_buyer ON placed AS RESTRICTIVE USING (buyer IS NULL OR buyer = 0);
TABLE shown;
ROLLBACK;

-- A generated column is computed. For any other of the user's, or the whole row, the event must be in the table.
BEGIN;
ALTER TABLE placed ADD login text GENERATED ALWAYS AS ('regress_acer_' || tenant) STORED, ADD assignee text;
ALTER POLICY own ON placed USING (login = current_user);
TABLE shown;
UPDATE placed SET assignee = 'regress_acer_bob' WHERE id = 2;
CREATE POLICY assigned ON placed USING (assignee = current_user);
TABLE shown;
CREATE POLICY unassigned ON placed AS RESTRICTIVE USING (assignee IS NULL);
TABLE shown;
DROP POLICY unassigned ON placed;
ALTER POLICY own ON placed USING (to_jsonb(placed) ->> 'login' = current_user);
TABLE shown;
ROLLBACK;

-- There it is found whichever null a jsonb attribute has.
BEGIN;
SET LOCAL ROLE regress_acer_host;
CREATE TABLE notes (id int, detail jsonb, parts jsonb[] DEFAULT '{"[1, 2]"}');
SELECT acer.create_rule('noted', 'noted', 'TABLE notes');
SELECT acer.watch('noted');
INSERT INTO notes VALUES (1, NULL), (2, 'null'), (3, NULL);
SELECT acer.refresh('noted');
ALTER TABLE noted ADD assignee text, ENABLE ROW LEVEL SECURITY;
CREATE POLICY assigned ON noted USING (assignee = current_user);
GRANT SELECT ON noted TO PUBLIC;
UPDATE noted SET assignee = 'regress_acer_bob' WHERE id < 3;
SET LOCAL ROLE regress_acer_bob;
SELECT event FROM acer.alerts WHERE event_type = 'noted'::regclass ORDER BY id;
ROLLBACK;

-- BYPASSRLS shows all, but not without the privilege. With row_security off the policies show nothing.
BEGIN;
ALTER ROLE regress_acer_bob BYPASSRLS;
SET LOCAL row_security = off;
TABLE shown;
REVOKE SELECT ON placed FROM PUBLIC;
SET LOCAL row_security = on;
TABLE shown;
ROLLBACK;

-- FORCE holds for the owner's alerts, and stops its refreshes.
BEGIN;
ALTER TABLE placed FORCE ROW LEVEL SECURITY;
SELECT alerts_of('host');
INSERT INTO orders VALUES (5, 'ann');
SELECT acer.refresh('placed');
ROLLBACK;

-- A reader's own function sees no hidden alert, and reading on from an id uses the index.
CREATE FUNCTION peek(event jsonb) RETURNS boolean LANGUAGE plpgsql COST 0.0001
    AS $$ BEGIN RAISE NOTICE '%', event ->> 'tenant'; RETURN true; END $$;
SET ROLE regress_acer_ann;
SELECT count(*) FROM acer.alerts WHERE peek(event);
SELECT count(*) FROM acer._readable_alerts();
SET enable_bitmapscan = off;
SET enable_seqscan = off;
EXPLAIN (COSTS OFF) SELECT * FROM acer.alerts WHERE id > 3 ORDER BY id;

-- Calls that no alert would make.
SELECT acer._may_read_alert('placed', '[]', '{}', 1);
SELECT acer._may_read_alert('placed', '{"tenant": "ann"}', '{}', 1);
SELECT acer._may_read_alert('placed', '{"a": "ann", "b": 1}', '{-1,999}', 1), acer._may_read_alert(0, '{}', '{}', 1);

-- To delete an alert takes a policy for SELECT and one for DELETE.
DELETE FROM acer.alerts RETURNING change, event ->> 'id';
RESET ROLE;
CREATE POLICY odd ON placed FOR DELETE USING (id % 2 = 1);
SET ROLE regress_acer_ann;
DELETE FROM acer.alerts RETURNING change, event ->> 'id';
RESET ROLE;
SELECT alerts_of('host');

SET client_min_messages = warning;
DROP SCHEMA tenants CASCADE;
DROP ROLE regress_acer_host, regress_acer_ann, regress_acer_bob;
