-- The deferred constraints of a type's table are checked when a refresh or acer.materialize has written it.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE ROLE regress_acer_deferrer;
CREATE SCHEMA deferred AUTHORIZATION regress_acer_deferrer;
SET search_path = deferred;
SET ROLE regress_acer_deferrer;
CREATE TABLE users (who text PRIMARY KEY);
INSERT INTO users VALUES ('ann'), ('bob');
CREATE TABLE logins (who text, ts int);
CREATE TABLE seen (who text UNIQUE REFERENCES users DEFERRABLE INITIALLY DEFERRED,
                   ts int UNIQUE DEFERRABLE INITIALLY DEFERRED, probability float8);
SELECT acer.create_rule('seen', 'seen', 'SELECT who, ts FROM logins');
INSERT INTO logins VALUES ('ann', 1);
SELECT acer.materialize('seen');

-- A row that refers to an event needs it only once all is written.
CREATE TABLE tickets (who text REFERENCES seen (who) DEFERRABLE INITIALLY DEFERRED);
INSERT INTO tickets VALUES ('ann');
SELECT acer.materialize('seen');
SELECT acer.watch('seen');
UPDATE logins SET ts = 2;
SELECT acer.refresh('seen');

-- Each is enforced.
BEGIN; DELETE FROM logins; SELECT acer.refresh('seen'); ROLLBACK;
BEGIN; INSERT INTO logins VALUES ('cy', 3); SELECT acer.refresh('seen'); ROLLBACK;
BEGIN; INSERT INTO logins VALUES ('bob', 2); SELECT acer.refresh('seen'); ROLLBACK;

-- The caller's own checks stay deferred, before and after.
BEGIN;
DELETE FROM users WHERE who = 'ann';
INSERT INTO logins VALUES ('bob', 3);
SELECT acer.refresh('seen');
UPDATE seen SET ts = 2;
UPDATE seen SET ts = 3 WHERE who = 'bob';
INSERT INTO users VALUES ('ann');
COMMIT;

-- A refresh that fails leaves them deferrable too.
BEGIN;
SAVEPOINT before;
INSERT INTO logins VALUES ('cy', 4);
SELECT acer.refresh('seen');
ROLLBACK TO before;
UPDATE seen SET ts = 2;
ROLLBACK;

-- A cascade may reach the deferred constraints of other tables.
CREATE TABLE notes (id int PRIMARY KEY, who text REFERENCES seen (who) ON DELETE CASCADE);
CREATE TABLE replies (note int REFERENCES notes DEFERRABLE INITIALLY DEFERRED);
INSERT INTO notes VALUES (1, 'bob');
DELETE FROM logins WHERE who = 'bob';
SELECT acer.refresh('seen');
SELECT count(*) FROM notes;

-- A constraint trigger runs once, as the owner and restricted, whoever refreshes. A partition's does too.
CREATE FUNCTION report() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '% on % as %', TG_OP, TG_TABLE_NAME, current_user;
    CREATE TEMP TABLE left_behind ();
    RETURN NULL;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE NOTICE '%', SQLERRM;
    RETURN NULL;
END $$;
CREATE TABLE times (ts int, probability float8) PARTITION BY RANGE (ts);
CREATE TABLE times_rest PARTITION OF times DEFAULT;
CREATE CONSTRAINT TRIGGER report AFTER INSERT OR DELETE ON times DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION report();
SELECT acer.create_rule('times', 'times', 'SELECT ts FROM logins');
RESET ROLE;
SELECT acer.watch('times');
UPDATE logins SET ts = 4;
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
SELECT acer.refresh('times');
COMMIT;

-- Statement triggers still get each command's rows.
CREATE FUNCTION count_rows() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN RAISE NOTICE '% of %', TG_OP, (SELECT array_agg(ts) FROM changed); RETURN NULL; END $$;
CREATE TRIGGER added AFTER INSERT ON seen REFERENCING NEW TABLE changed EXECUTE FUNCTION count_rows();
CREATE TRIGGER removed AFTER DELETE ON seen REFERENCING OLD TABLE changed EXECUTE FUNCTION count_rows();
SELECT acer.refresh('seen');

SET client_min_messages = warning;
DROP SCHEMA deferred CASCADE;
DROP ROLE regress_acer_deferrer;
