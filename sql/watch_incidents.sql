-- One alert for an incident: cooldowns, acknowledged events and deleted ones.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE FUNCTION step(OUT alerts text, OUT recomputed boolean) AS $$
DECLARE
    seen bigint := coalesce(max(id), 0) FROM acer.alerts;
BEGIN
    PERFORM acer.refresh();
    SELECT string_agg(format('%s %s', change, event), '; ' ORDER BY id) INTO alerts FROM acer.alerts WHERE id > seen;
    SELECT last_recomputed INTO recomputed FROM acer.watches;
END
$$ LANGUAGE plpgsql;

CREATE TABLE failures (who text, ts int, probability float8 DEFAULT 1);
SELECT acer.declare_uncertain('failures'), acer.create_rule('failed', 'failed', 'SELECT who, ts FROM failures');
SELECT acer.watch('failed', cooldown => '1 hour', cooldown_by => '{who}');
INSERT INTO failures SELECT who, ts FROM generate_series(200, 1, -1) AS ts, unnest('{bob, ann, NULL}'::text[]) AS who;
SELECT * FROM step();
SELECT count(*) FROM failed;
-- Only what gave an alert is retracted with one, and the group stays quiet through a rename and a recompute.
DELETE FROM failures WHERE who = 'ann' AND ts < 3;
INSERT INTO failures VALUES ('ann', 300), ('cat', 300), (NULL, 300);
SELECT * FROM step();
ALTER TABLE failed RENAME who TO person;
INSERT INTO failures VALUES ('cat', 301);
SELECT * FROM step();
SELECT cooldown, cooldown_by FROM acer.watches;
ALTER TABLE failed RENAME person TO who;

-- Once the time is over, the next event is news. Those that were kept quiet stay so.
SELECT acer.watch('failed', cooldown => '1 ms'), pg_sleep(0.01);
INSERT INTO failures VALUES ('ann', 400), ('bob', 400);
DELETE FROM failures WHERE ts < 300 AND ts > 1 OR ts = 301;
SELECT * FROM step();
SELECT acer.watch('failed');
TRUNCATE failures;
SELECT * FROM step();
SELECT count(*) FROM acer.quiet_events WHERE reason = 'm';

SELECT acer.watch('failed', cooldown => '-1 hour');
SELECT acer.watch('failed', cooldown_by => '{who}');
SELECT acer.watch('failed', cooldown => '1 hour', cooldown_by => '{probability}');

-- The user's columns last as long as the event, and writing them costs no recompute.
ALTER TABLE failed ADD status text NOT NULL DEFAULT 'new';
INSERT INTO failures VALUES ('ann', 1, 0.6), ('bob', 2, 0.6), ('cat', 3, 0.1);
SELECT * FROM step();
UPDATE failed SET status = 'seen' WHERE who = 'ann';
UPDATE failures SET probability = 0.9 WHERE who = 'ann';
SELECT * FROM step();
SELECT who, probability, status FROM failed ORDER BY who;

-- A deleted event stays so while it lasts, whatever its probability does. After that it is news again.
DELETE FROM failed WHERE who <> 'ann';
SELECT * FROM step();
UPDATE failures SET probability = 0.7 - probability WHERE who <> 'ann';
SELECT * FROM step();
SELECT acer.watch('failed'), acer.materialize('failed');
SELECT array_agg(who) FROM failed;
DELETE FROM failures WHERE who = 'bob';
SELECT * FROM step();
INSERT INTO failures VALUES ('bob', 2);
SELECT * FROM step();
BEGIN;
DELETE FROM failed;
ROLLBACK;
TRUNCATE failed;
INSERT INTO failures VALUES ('dan', 4);
SELECT * FROM step();
ALTER TABLE failures ADD note text;
SELECT * FROM step();
-- One that is put back is stored again.
INSERT INTO failed (who, ts, probability, status) VALUES ('ann', 1, 0.9, 'reopened');
DELETE FROM failures WHERE who = 'cat';
SELECT * FROM step();
SELECT who, status FROM failed ORDER BY who;
SELECT event FROM acer.quiet_events WHERE reason = 'd';
SELECT acer.unwatch('failed'), acer.watch('failed');
SELECT count(*) FROM failed;
SELECT acer.unwatch('failed');

-- Whatever the styles of the session that deletes.
CREATE TABLE odd AS SELECT date '2025-02-03' AS day, 0.1::float8 + 0.2::float8 AS sum, interval '-1 day -1 hour' AS span;
SELECT acer.create_rule('odder', 'odder', 'TABLE odd');
SELECT acer.watch('odder');
BEGIN;
SET LOCAL DateStyle = 'SQL, DMY';
SET LOCAL extra_float_digits = -3;
SET LOCAL IntervalStyle = sql_standard;
DELETE FROM odder;
COMMIT;
SELECT acer.materialize('odder');
SELECT count(*) FROM odder;

SELECT acer.unwatch('odder');

-- A trigger may move each event elsewhere, and an enum's label may be renamed.
CREATE TYPE level AS ENUM ('low', 'high');
CREATE TABLE readings (level level, id int);
SELECT acer.create_rule('noticed', 'noticed', 'TABLE readings');
CREATE FUNCTION take_first() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN DELETE FROM noticed WHERE id = 1; RETURN NULL; END $$;
CREATE TRIGGER take_first AFTER INSERT ON noticed EXECUTE FUNCTION take_first();
SELECT acer.watch('noticed', cooldown => '1 hour', cooldown_by => '{level}');
INSERT INTO readings VALUES ('high', 1), ('high', 2);
SELECT * FROM step();
ALTER TYPE level RENAME VALUE 'high' TO 'severe';
UPDATE readings SET id = 3 WHERE id = 2;
SELECT * FROM step();
SELECT level, id FROM noticed;
SELECT reason, event FROM acer.quiet_events WHERE reason <> 'c' ORDER BY 1;

SELECT acer.unwatch('noticed');

-- To drop a partition of the type's table is to delete its events. A trigger that keeps a row holds up only that.
CREATE TABLE parted (id int, probability float8) PARTITION BY LIST (id);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE parted_rest PARTITION OF parted DEFAULT;
SELECT acer.create_rule('parted', 'parted', 'SELECT id FROM readings');
SELECT acer.watch('parted');
DROP TABLE parted_1;
SELECT * FROM step();
CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
CREATE TRIGGER keep BEFORE DELETE ON parted FOR EACH ROW EXECUTE FUNCTION keep();
UPDATE readings SET id = 4 WHERE id = 3;
SELECT * FROM step();
DROP TRIGGER keep ON parted;
SELECT * FROM step();

-- So is to truncate one, though it is newer than the watch.
CREATE SCHEMA regress_parts CREATE TABLE parted_5 PARTITION OF public.parted FOR VALUES IN (5);
CREATE TABLE parted_8 PARTITION OF parted FOR VALUES IN (8);
CREATE TABLE parted_6 (LIKE parted);
ALTER TABLE parted ATTACH PARTITION parted_6 FOR VALUES IN (6);
INSERT INTO readings VALUES ('severe', 5), ('severe', 6), ('severe', 8);
SELECT * FROM step();
TRUNCATE regress_parts.parted_5, parted_6, parted_8;
SELECT * FROM step();

-- A trigger that alters a new event holds up only that, and it gives no alert until it is stored as it is.
CREATE FUNCTION cap() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.id = least(NEW.id, 7); RETURN NEW; END $$;
CREATE TRIGGER cap BEFORE INSERT ON parted_rest FOR EACH ROW EXECUTE FUNCTION cap();
INSERT INTO readings VALUES ('severe', 7), ('severe', 9);
SELECT * FROM step();
DROP TRIGGER cap ON parted_rest;
SELECT * FROM step();
-- So does one that alters an event when its probability is updated.
CREATE TRIGGER cap BEFORE UPDATE ON parted_rest FOR EACH ROW EXECUTE FUNCTION cap();
SELECT acer.create_rule('parted', 'parted', 'SELECT id, 0.25 AS probability FROM readings WHERE id IN (7, 9)', replace => true);
SELECT * FROM step();
DROP FUNCTION cap CASCADE;
SELECT * FROM step();

SET client_min_messages = warning;
DROP TABLE parted, readings, noticed, failures, failed, odd, odder CASCADE;
DROP FUNCTION step, take_first, keep;
DROP TYPE level;
DROP SCHEMA regress_parts;
SELECT count(*) FROM acer.quiet_events;
