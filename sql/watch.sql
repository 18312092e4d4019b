-- Watches: each crossing of the threshold is one alert, and the table stays equal to a full inference.
\pset format unaligned
\pset tuples_only on
CREATE TABLE logins (who text, ts int, outcome text);
INSERT INTO logins VALUES ('ann', 1, 'fail'), ('ann', 2, 'ok');
SELECT acer.create_rule('break_in', 'break_ins', $$
    SELECT * FROM logins MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES F.ts AS ts
        SKIP TILL NEXT MATCH PATTERN (F NOT R S) WITHIN 5
        DEFINE F AS outcome = 'fail', R AS outcome = 'reset', S AS outcome = 'ok') $$);

-- Refreshes, and shows the new alerts and whether that inferred everything.
CREATE FUNCTION step(type regclass, OUT alerts text, OUT recomputed boolean, OUT is_right boolean) AS $$
DECLARE
    seen bigint := coalesce(max(id), 0) FROM acer.alerts;
    count bigint := acer.refresh(type);
BEGIN
    SELECT string_agg(format('%s %s %s', change, event, probability::real), '; ' ORDER BY id), count(*) = count
    INTO alerts, is_right FROM acer.alerts WHERE id > seen;
    SELECT last_recomputed, is_right AND backlog = 0 INTO recomputed, is_right FROM acer.watches WHERE event_type = type;
    EXECUTE format('SELECT $1 AND ARRAY(SELECT t FROM %1$s t ORDER BY 1) = ARRAY(SELECT t FROM acer.infer(NULL::%1$s) t ORDER BY 1)',
                   type) INTO is_right USING is_right;
END
$$ LANGUAGE plpgsql;

-- History is stored, and is no news.
SELECT acer.watch('break_ins');
SELECT who, ts, (SELECT count(*) FROM acer.alerts) FROM break_ins;
SELECT refresh FROM acer.rules;
SELECT * FROM step('break_ins');

INSERT INTO logins VALUES ('bob', 10, 'fail'), ('bob', 13, 'ok');
SELECT threshold, backlog, last_refresh <= now(), last_duration > '0' FROM acer.watches;
SELECT * FROM step('break_ins');
-- A late event retracts it, and a correction raises it again.
INSERT INTO logins VALUES ('bob', 12, 'reset');
SELECT * FROM step('break_ins');
UPDATE logins SET who = NULL WHERE ts = 12;
SELECT * FROM step('break_ins');
COPY logins FROM stdin;
\N	11	fail
\N	9	fail
\N	10	ok
\.
SELECT * FROM step('break_ins');
DELETE FROM logins WHERE who = 'ann';
SELECT * FROM step('break_ins');
TRUNCATE logins;
SELECT * FROM step('break_ins');

-- A transaction sees its own changes, and a refresh that is rolled back gives them back.
BEGIN;
INSERT INTO logins VALUES ('cy', 1, 'fail'), ('cy', 2, 'ok');
SAVEPOINT trial;
SELECT * FROM step('break_ins');
ROLLBACK TO trial;
COMMIT;
SELECT * FROM step('break_ins');
BEGIN;
INSERT INTO logins VALUES ('cy', 7, 'fail'), ('cy', 8, 'ok');
SELECT * FROM step('break_ins');
COMMIT;
SELECT count(*) FROM acer.watch_changes;

-- A commit logs its own rows alone, also after the log has got an index, and if it needs TOAST.
INSERT INTO logins VALUES ('eve', 1, 'fail');
REINDEX TABLE CONCURRENTLY acer.watch_change_pages;
INSERT INTO logins VALUES ('eve', 2, 'ok');
CREATE INDEX by_source ON acer.watch_changes (source);
INSERT INTO logins SELECT md5(i::text), 1, 'reset' FROM generate_series(1, 500) AS i;
DROP INDEX acer.by_source;
INSERT INTO logins SELECT md5(i::text), 2, 'reset' FROM generate_series(1, 500) AS i;
SELECT row_count, length(changes) > 8192 FROM acer.watch_changes ORDER BY 1;
SELECT * FROM step('break_ins');
DELETE FROM logins WHERE who = 'eve' OR length(who) = 32;
SELECT * FROM step('break_ins');

-- A backlog of many pages is found, also after a rewrite of the log. test/recovery/watch_log.pl has more.
CREATE PROCEDURE log_resets(first int) AS $$ BEGIN
    FOR i IN first..first + 299 LOOP
        INSERT INTO logins VALUES ('fay', i, 'reset');
        COMMIT;
    END LOOP;
END $$ LANGUAGE plpgsql;
CALL log_resets(1);
SELECT backlog FROM acer.watches;
VACUUM FULL acer.watch_changes;
CALL log_resets(301);
SELECT backlog FROM acer.watches;
SELECT * FROM step('break_ins');
SELECT (SELECT count(*) FROM acer.watch_changes), (SELECT count(*) FROM acer.watch_change_pages);
DROP PROCEDURE log_resets;
DELETE FROM logins WHERE who = 'fay';
SELECT * FROM step('break_ins');

-- What escapes the triggers is found by a full inference.
ALTER TABLE logins DISABLE TRIGGER ALL;
INSERT INTO logins VALUES ('di', 1, 'fail'), ('di', 2, 'ok');
SELECT refresh FROM acer.rules;
ALTER TABLE logins ENABLE TRIGGER ALL;
SELECT refresh FROM acer.rules;
SELECT * FROM step('break_ins');
SELECT acer.watch('break_ins');
SET session_replication_role = replica;
DELETE FROM logins WHERE who = 'di';
RESET session_replication_role;
SELECT * FROM step('break_ins');
UPDATE break_ins SET probability = 0.9;
SELECT * FROM step('break_ins');

-- acer.materialize and a new rule give their alerts too.
DELETE FROM logins WHERE ts = 8;
SELECT acer.materialize('break_ins');
SELECT change, event FROM acer.alerts ORDER BY id DESC LIMIT 1;
SELECT acer.create_rule('break_in', 'break_ins', $$ SELECT who, ts FROM logins WHERE outcome = 'ok' $$, replace => true);
SELECT * FROM step('break_ins');
INSERT INTO logins VALUES ('ed', 1, 'ok');
SELECT * FROM step('break_ins');

-- Probabilities, through a view and a chain of rules. Reaching the threshold is enough.
CREATE TABLE alarms (room int, at timestamp, probability float8) PARTITION BY RANGE (room);
CREATE TABLE alarms_low PARTITION OF alarms FOR VALUES FROM (0) TO (10);
CREATE VIEW sensed AS SELECT * FROM alarms;
SELECT acer.declare_uncertain('sensed');
SELECT acer.create_rule('smoke', 'smoky', $$ SELECT room, date_trunc('hour', at) AS hour FROM sensed $$);
SELECT acer.create_rule('fire', 'fires', $$ SELECT room, hour, 0.5 AS probability FROM smoky $$);
SELECT acer.watch('fires', threshold => 0.375);
INSERT INTO alarms VALUES (1, '2025-01-01 10:10', 0.5);
SELECT * FROM step('fires');
INSERT INTO alarms_low VALUES (1, '2025-01-01 10:50', 0.5);
SELECT * FROM step('fires');
SELECT acer.watch('fires', threshold => 0.4);
SELECT change, probability FROM acer.alerts ORDER BY id DESC LIMIT 1;

-- A partition that is attached is read, and one that is emptied or gone is missed.
CREATE TABLE alarms_high (probability float8, at timestamp, room int);
INSERT INTO alarms_high VALUES (1, '2025-01-02', 11);
ALTER TABLE alarms ATTACH PARTITION alarms_high FOR VALUES FROM (10) TO (20);
SELECT * FROM step('fires');
UPDATE alarms SET room = 2 WHERE room = 11;
SELECT * FROM step('fires');
TRUNCATE alarms_low;
SELECT * FROM step('fires');
INSERT INTO alarms VALUES (12, 'infinity', 1);
SELECT * FROM step('fires');
DROP TABLE alarms_high;
SELECT * FROM step('fires');

-- A bad event fails the refresh, never the writer nor the other watches.
INSERT INTO alarms VALUES (1, '2025-01-01', 2);
INSERT INTO logins VALUES ('flo', 1, 'ok');
\set VERBOSITY terse
SELECT acer.refresh('fires');
SELECT acer.refresh();
SELECT event_type, backlog, last_error FROM acer.watches ORDER BY event_type::text;
UPDATE alarms SET probability = 1;
SELECT acer.refresh();
SELECT count(last_error) FROM acer.watches;

-- A seed is drawn once.
SELECT seed FROM acer.watches WHERE event_type = 'fires'::regclass \gset
SELECT acer.watch('fires', method => 'sample');
SELECT method, seed = :seed FROM acer.watches WHERE event_type = 'fires'::regclass;

-- Neither the order of the rows nor that of the other events moves a probability, and a key may be long.
CREATE TYPE mood AS ENUM ('calm');
CREATE TABLE guesses (id text, mood mood, probability float8);
SELECT acer.declare_uncertain('guesses', id_column => 'id');
SELECT acer.create_rule('guess', 'guessed', 'SELECT id, mood::text FROM guesses');
SELECT acer.watch('guessed');
INSERT INTO guesses VALUES ('a', 'calm', 0.1), ('a', 'calm', 0.35), ('a', 'calm', 0.05);
SELECT * FROM step('guessed');
UPDATE guesses SET id = id WHERE probability = 0.1;
INSERT INTO guesses SELECT string_agg(md5(i::text), ''), 'calm', 0.1 FROM generate_series(1, 300) AS i;
SELECT * FROM step('guessed');
ALTER TYPE mood RENAME VALUE 'calm' TO 'quiet';
SELECT * FROM step('guessed');
SELECT acer.declare_uncertain('guesses');
SELECT acer.create_rule('guess', 'guessed', 'SELECT DISTINCT ON (id) id, mood::text, 0.5 AS probability FROM guesses', true);
INSERT INTO guesses SELECT i, 'quiet', least(1, i / 40.0) FROM generate_series(1, 40) AS i;
SELECT acer.watch('guessed', method => 'sample', seed => 1);
UPDATE guesses SET id = id WHERE id = '40';
SELECT acer.refresh('guessed');
SELECT count(*) FROM (TABLE guessed EXCEPT SELECT * FROM acer.infer(NULL::guessed, 'sample', seed => 1)) AS wrong;

-- A note that no trigger made can only cost time.
BEGIN;
CREATE TYPE brief AS ENUM ('x');
SELECT acer._note('guessed', 'guesses', 'x'::brief);
DROP TYPE brief;
COMMIT;
SELECT acer.refresh('guessed');
SET client_min_messages = warning;
DROP TABLE guessed, guesses CASCADE;
DROP TYPE mood;
RESET client_min_messages;

-- Bad arguments.
SELECT acer.watch('logins');
SELECT acer.watch('fires', threshold => 0);
SELECT acer.watch('fires', threshold => 'NaN');
SELECT acer.watch(NULL);
SELECT acer.refresh('smoky');
SELECT acer.unwatch('smoky');
BEGIN READ ONLY;
SELECT acer.refresh();
ROLLBACK;

-- A writer needs no rights on acer's tables. A reader sees the alerts of what it may read, and deletes none.
CREATE ROLE regress_acer_clerk;
GRANT INSERT ON logins TO regress_acer_clerk;
GRANT SELECT ON fires TO regress_acer_clerk;
SET ROLE regress_acer_clerk;
INSERT INTO logins VALUES ('gil', 1, 'ok');
SELECT DISTINCT event_type FROM acer.alerts;
WITH gone AS (DELETE FROM acer.alerts RETURNING 1) SELECT count(*) FROM gone;
SELECT acer.refresh();
SELECT acer.refresh('fires');
SELECT acer.unwatch('fires');
SELECT FROM acer.stored_alerts;
SELECT FROM acer.watch_changes;
INSERT INTO acer.dumped_alerts DEFAULT VALUES;
RESET ROLE;
ALTER TABLE fires ENABLE ROW LEVEL SECURITY;
GRANT DELETE ON fires TO regress_acer_clerk;
SET ROLE regress_acer_clerk;
SELECT count(*) FROM acer.alerts;
RESET ROLE;
ALTER TABLE fires DISABLE ROW LEVEL SECURITY;
SET ROLE regress_acer_clerk;
WITH gone AS (DELETE FROM acer.alerts RETURNING 1) SELECT count(*) > 0 FROM gone;
RESET ROLE;
SELECT DISTINCT event_type FROM acer.alerts;

-- Without the TRIGGER privilege a watch recomputes.
GRANT CREATE ON SCHEMA public TO regress_acer_clerk;
GRANT SELECT ON logins TO regress_acer_clerk;
SET ROLE regress_acer_clerk;
SELECT acer.create_rule('people', 'people', 'SELECT who FROM logins');
SELECT acer.watch('people');
INSERT INTO logins VALUES ('hal', 1, 'fail');
SELECT * FROM step('people');
RESET ROLE;

-- Nothing is left behind.
SELECT acer.unwatch('break_ins');
SELECT count(*) FROM pg_trigger WHERE tgrelid IN ('logins'::regclass, 'break_ins'::regclass);
SELECT count(*) FROM pg_index WHERE indrelid = 'break_ins'::regclass;
SET client_min_messages = warning;
DROP OWNED BY regress_acer_clerk CASCADE;
DROP ROLE regress_acer_clerk;
DROP TABLE break_ins, fires, smoky CASCADE;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'alarms'::regclass;
SELECT (SELECT count(*) FROM acer.watches), (SELECT count(*) FROM acer.watch_states),
       (SELECT count(*) FROM acer.watch_changes), (SELECT count(*) FROM acer.stored_alerts);
DROP TABLE logins, alarms CASCADE;
DROP FUNCTION step;
