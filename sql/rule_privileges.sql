-- Who may declare, define and materialize, and with whose rights a rule runs.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE ROLE regress_author;
CREATE ROLE regress_other;
CREATE SCHEMA guarded;
GRANT ALL ON SCHEMA guarded TO regress_author, regress_other;
SET search_path = guarded;
CREATE TABLE secrets (ts int, code int);
GRANT SELECT (ts) ON secrets TO regress_author;

-- An ordinary owner needs no rights in the schema acer, and owns the rule's view.
SET ROLE regress_author;
CREATE TABLE heat (ts int, probability float8);
INSERT INTO heat VALUES (1, 0.5);
SELECT acer.declare_uncertain('heat');
SELECT acer.create_rule('warm', 'warm', 'SELECT ts, current_user::text AS reader FROM heat');
SELECT relname, relowner::regrole, reloptions FROM pg_class WHERE relname IN ('warm', 'rule warm') ORDER BY 1;

-- The creator must be able to read what the rule does, column by column and through views.
SELECT acer.create_rule('peek', 'peeked', 'SELECT ts FROM heat WHERE ts IN (SELECT code FROM secrets)');
CREATE VIEW window_on_secrets AS TABLE secrets;
SELECT acer.create_rule('peek', 'peeked', 'SELECT code FROM window_on_secrets');
SELECT acer.create_rule('peek', 'peeked', 'SELECT ts FROM secrets'), acer.drop_rule('peek');
SELECT acer.create_rule('peek', 'acer.peeked', 'SELECT ts FROM heat');

-- Others may see the rules, and change nothing, whatever they are granted.
GRANT ALL ON warm TO regress_other;
SET ROLE regress_other;
SELECT name, reads, produces, evaluation FROM acer.rules;
SELECT acer.declare_uncertain('heat');
SELECT acer.declare_certain('heat');
SELECT acer.create_rule('more', 'warm', $$SELECT 1 AS ts, '' AS reader$$);
SELECT acer.create_rule('warm', 'mine', 'SELECT', replace => true);
SELECT acer.drop_rule('warm');
SELECT acer.materialize('warm');
SELECT acer.materialize();
DELETE FROM acer.stored_rules;
DELETE FROM acer.stored_types;
DELETE FROM acer.stored_declarations;

-- infer reads with the caller's rights, and needs none on the rule's view.
SELECT * FROM acer.infer(NULL::warm);
RESET ROLE;
GRANT SELECT ON heat TO regress_other;
SET ROLE regress_other;
SELECT reader, probability FROM acer.infer(NULL::warm);

-- To list or check somebody else's rule runs its functions as that owner, and not by the caller's path.
CREATE FUNCTION announce() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE 'run by %, with path %', current_user, current_setting('search_path');
    RETURN 1;
END $$;
RESET ROLE;
GRANT SELECT ON peeked TO regress_other;
SET ROLE regress_other;
SET client_min_messages = warning;
SELECT acer.create_rule('nosy', 'nosy', 'SELECT ts FROM peeked JOIN heat USING (ts) OFFSET announce()');
RESET client_min_messages;
SET ROLE regress_author;
SELECT evaluation IS NOT NULL, current_user FROM acer.rules WHERE name = 'nosy';
SELECT acer.create_rule('peek', 'peeked', 'SELECT ts FROM heat'), current_user;
SELECT acer.drop_rule('peek');
SET ROLE regress_other;
SELECT acer.drop_rule('nosy');

-- Their own DDL goes on as before, whatever their search_path holds.
CREATE FUNCTION pg_event_trigger_dropped_objects() RETURNS int RETURN 1;
SET search_path = guarded, pg_catalog;
CREATE TABLE mine (x int);
CREATE INDEX mine_x ON mine (x);
DROP INDEX CONCURRENTLY mine_x;
ALTER TABLE mine ALTER x TYPE text;
ALTER TABLE IF EXISTS absent ALTER x TYPE text;
DROP TABLE mine;
SET search_path = guarded;
RESET ROLE;

-- materialize runs rules and triggers as the table's owner, who can leave nothing in the caller's session.
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE 'stored by %', current_user;
    EXECUTE TG_ARGV[0];
    RETURN NULL;
END $$;
CREATE TRIGGER meddle AFTER INSERT ON warm EXECUTE FUNCTION meddle('SET search_path = nowhere');
SELECT acer.materialize('warm');
SELECT reader, current_user = session_user, current_setting('search_path') FROM warm;
CREATE OR REPLACE TRIGGER meddle AFTER INSERT ON warm EXECUTE FUNCTION meddle('CREATE TEMP TABLE heat ()');
SELECT acer.materialize('warm');
DROP TRIGGER meddle ON warm;

-- Rows that row security hid from the owner could not be replaced.
ALTER TABLE warm ENABLE ROW LEVEL SECURITY;
SELECT acer.materialize('warm');
ALTER TABLE warm FORCE ROW LEVEL SECURITY;
SELECT acer.materialize('warm');
ALTER TABLE warm DISABLE ROW LEVEL SECURITY;

-- A table's rules go with it to a new owner.
ALTER TABLE warm OWNER TO regress_other;
SELECT relowner::regrole FROM pg_class WHERE relname = 'rule warm';
SET ROLE regress_author;
SELECT acer.drop_rule('warm');
DROP VIEW acer."rule warm";
SET ROLE regress_other;
SELECT acer.materialize();
SELECT reader FROM warm;
RESET ROLE;

-- DROP OWNED needs no CASCADE for a role's own rules, and leaves nothing.
DROP OWNED BY regress_other;
SELECT count(*) FROM acer.stored_rules;
DROP OWNED BY regress_author;
SELECT count(*) FROM acer.stored_declarations UNION ALL SELECT count(*) FROM acer.stored_types;
DROP ROLE regress_author, regress_other;
SET client_min_messages = warning;
DROP SCHEMA guarded CASCADE;

-- Default privileges do not open the stored rules to writing.
BEGIN;
DROP EXTENSION acer CASCADE;
CREATE ROLE regress_favoured;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO regress_favoured, PUBLIC;
CREATE EXTENSION acer;
SELECT relname, has_table_privilege('regress_favoured', oid, 'SELECT'),
       has_table_privilege('regress_favoured', oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')
FROM pg_class WHERE relnamespace = 'acer'::regnamespace AND relname LIKE 'stored%' AND relkind = 'r' ORDER BY 1;
ROLLBACK;
