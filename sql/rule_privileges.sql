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

-- An ordinary owner needs no rights in the schema acer.
SET ROLE regress_author;
CREATE TABLE heat (ts int, probability float8);
INSERT INTO heat VALUES (1, 0.5);
SELECT acer.declare_uncertain('heat');
SELECT acer.create_rule('warm', 'warm', 'SELECT ts, current_user::text AS reader FROM heat');
SELECT relowner::regrole FROM pg_class WHERE relname = 'warm';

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
SECURITY LABEL FOR acer ON TABLE heat IS NULL;
DROP POLICY "acer rule warm" ON warm;

-- Not even a role that may write every table, nor read in acer's what row security would hide from it.
RESET ROLE;
SELECT acer.watch('warm');
INSERT INTO heat VALUES (2, 1);
SELECT acer.refresh('warm');
GRANT pg_write_all_data, pg_read_all_data TO regress_other;
SET ROLE regress_other;
INSERT INTO acer.stored_declarations VALUES ('guarded.secrets', 'guarded.secrets.code');
INSERT INTO acer.stored_watches (event_type) VALUES ('guarded.warm');
INSERT INTO acer.dumped_labels VALUES ('guarded.secrets', '{uncertain}');
INSERT INTO acer.dumped_alerts VALUES (100, now(), 'guarded.warm', 'raised', '{}', 1);
UPDATE acer.alerts SET event_type = 'heat';
UPDATE acer.watch_states SET inputs = '';
DELETE FROM acer.watch_changes;
SELECT (SELECT count(*) FROM acer.stored_alerts), (SELECT count(*) FROM acer.watch_states),
       (SELECT count(*) FROM acer.alerts);
RESET ROLE;
REVOKE pg_write_all_data, pg_read_all_data FROM regress_other;
SELECT acer.unwatch('warm');
DELETE FROM heat WHERE ts = 2;

-- An owner can label by hand, but not so as to stop anybody else.
SET ROLE regress_author;
SECURITY LABEL FOR acer ON TABLE peeked IS 'nonsense';
SECURITY LABEL FOR acer ON TABLE peeked IS '{nonsense}';
SECURITY LABEL FOR acer ON TABLE peeked IS '{uncertain,rule=both}';
SECURITY LABEL FOR acer ON TABLE peeked IS '{watch,threshold=2,method=auto,confidence=0.9,width=0.1,seed=1}';
SECURITY LABEL FOR acer ON TABLE peeked
    IS '{watch,threshold=1,method=auto,confidence=0.9,width=0.1,seed=1,setting=search_path=mine}';
SECURITY LABEL FOR acer ON COLUMN peeked.ts IS 'nonsense';
SECURITY LABEL FOR acer ON VIEW window_on_secrets IS '{rule=warm}';
SET ROLE regress_other;

-- infer reads with the caller's rights.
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
-- The policy that holds a rule admits no row, and keeps out none that another admits, even if it reads its own table.
SELECT acer.create_rule('again', 'warm', 'SELECT ts, reader FROM warm');
SET ROLE regress_other;
INSERT INTO warm VALUES (7, 'me');
RESET ROLE;
CREATE POLICY open ON warm USING (ts IN (SELECT 7));
REVOKE SELECT ON heat FROM regress_other;
SET ROLE regress_other;
INSERT INTO warm VALUES (7, 'me') RETURNING ts;
RESET ROLE;
GRANT SELECT ON heat TO regress_other;
SELECT acer.drop_rule('again');
ALTER TABLE warm FORCE ROW LEVEL SECURITY;
SELECT acer.materialize('warm');
ALTER TABLE warm DISABLE ROW LEVEL SECURITY;

-- A table's rules go with it to a new owner.
ALTER TABLE warm OWNER TO regress_other;
SET ROLE regress_author;
SELECT acer.drop_rule('warm');
SET ROLE regress_other;
SELECT acer.materialize();
SELECT reader FROM warm;
RESET ROLE;

-- DROP OWNED needs no CASCADE for a role's own rules, and leaves nothing.
DROP OWNED BY regress_other;
SELECT count(*) FROM acer.rules;
DROP OWNED BY regress_author;
SELECT count(*) FROM pg_seclabel;
DROP ROLE regress_author, regress_other;
SET client_min_messages = warning;
DROP SCHEMA guarded CASCADE;

-- Default privileges open neither acer's tables nor its schema.
BEGIN;
DROP SCHEMA acer CASCADE;
CREATE ROLE regress_favoured;
SAVEPOINT without_acer;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO regress_favoured, PUBLIC;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO regress_favoured, PUBLIC;
CREATE EXTENSION acer;
SELECT relname, has_table_privilege('regress_favoured', oid, 'SELECT'),
       has_table_privilege('regress_favoured', oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')
FROM pg_class WHERE relnamespace = 'acer'::regnamespace AND relkind = 'r' ORDER BY 1;
SELECT has_schema_privilege('regress_favoured', 'acer', 'CREATE');

-- Nor can a role get there first.
ROLLBACK TO without_acer;
CREATE SCHEMA acer AUTHORIZATION regress_favoured;
CREATE EXTENSION acer;
ROLLBACK TO without_acer;
CREATE SCHEMA acer;
CREATE FUNCTION acer.query(text, int) RETURNS int RETURN 1;
ALTER FUNCTION acer.query OWNER TO regress_favoured;
CREATE EXTENSION acer;
ROLLBACK;
