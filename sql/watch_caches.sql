-- A backend keeps what it has read of a watch. Each change here comes after a refresh that has filled its caches.
\pset tuples_only on
\pset format unaligned
SET client_min_messages = warning;
CREATE SCHEMA watch_caches;
SET search_path = watch_caches;

-- Refreshes, and shows whether that recomputed, and what is stored.
CREATE FUNCTION step(type regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    stored text;
BEGIN
    PERFORM acer.refresh(type);
    EXECUTE format('SELECT string_agg(ts || ''='' || probability, '' '' ORDER BY ts) FROM %s', type) INTO stored;
    RETURN concat_ws(' ', (SELECT CASE WHEN last_recomputed THEN 'all:' ELSE 'part:' END
                           FROM acer.watches WHERE event_type = type), stored);
END $$;

CREATE TABLE loads (ts int, kg int, low float8 DEFAULT 0.25, high float8 DEFAULT 0.75);
CREATE FUNCTION most() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 25';
CREATE VIEW inner_loads AS SELECT ts, kg FROM loads;
CREATE VIEW outer_loads AS SELECT ts, kg FROM inner_loads;
SELECT FROM acer.create_rule('caches heavy', 'heavy', 'SELECT ts FROM outer_loads WHERE kg > most()');
SELECT FROM acer.watch('heavy');
INSERT INTO loads VALUES (1, 10), (2, 20), (3, 30);
SELECT step('heavy');
SELECT step('heavy');

-- The transaction's own DDL counts at once, and no longer when it is rolled back.
BEGIN;
INSERT INTO loads VALUES (4, 40);
SELECT step('heavy');
SAVEPOINT s;
CREATE OR REPLACE FUNCTION most() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 15';
SELECT step('heavy');
ROLLBACK TO s;
SELECT step('heavy');
CREATE OR REPLACE VIEW inner_loads AS SELECT ts, 2 * kg AS kg FROM loads;
SELECT step('heavy');
ROLLBACK;
SELECT step('heavy');

-- A table that was emptied in this transaction is emptied again in place, with no change to the catalogs.
BEGIN;
TRUNCATE loads;
INSERT INTO loads VALUES (5, 50);
SELECT step('heavy');
TRUNCATE loads;
SELECT step('heavy');
ROLLBACK;
SELECT step('heavy');

-- A second declaration changes only labels.
SELECT FROM acer.declare_uncertain('loads', 'low');
SELECT step('heavy');
SELECT step('heavy');
SELECT FROM acer.declare_uncertain('loads', 'high');
SELECT step('heavy');
SELECT step('heavy');
SECURITY LABEL FOR acer ON COLUMN loads.high IS NULL;
SECURITY LABEL FOR acer ON COLUMN loads.low IS 'probability';
SELECT step('heavy');
SELECT FROM acer.declare_certain('loads');
SELECT step('heavy');

-- A table's first rule reaches the watches that read it, here through two views and another type.
SELECT FROM acer.create_rule('caches echo', 'echo', 'SELECT ts FROM heavy');
SELECT FROM acer.watch('echo');
CREATE TABLE scale (ts int, kg int);
ALTER TABLE loads ADD probability float8;
SELECT FROM acer.create_rule('caches weighed', 'loads', 'SELECT ts, kg, 0 AS low, 0 AS high FROM scale');
SELECT step('echo');
INSERT INTO scale VALUES (6, 60);
SELECT step('echo');

-- What a rolled back refresh had consumed is there again, however deep the savepoints.
BEGIN;
INSERT INTO scale VALUES (7, 70);
SAVEPOINT outer_one;
SAVEPOINT inner_one;
SELECT step('echo');
RELEASE inner_one;
SAVEPOINT sibling;
ROLLBACK TO sibling;
ROLLBACK TO outer_one;
COMMIT;
SELECT backlog FROM acer.watches WHERE event_type = 'echo'::regclass;
SELECT step('echo');

-- What a refresh has consumed stays so, if only a later savepoint is rolled back.
BEGIN;
INSERT INTO scale VALUES (8, 80);
SAVEPOINT outer_one;
SAVEPOINT inner_one;
SELECT step('echo');
RELEASE inner_one;
SAVEPOINT sibling;
ROLLBACK TO sibling;
COMMIT;
SELECT backlog FROM acer.watches WHERE event_type = 'echo'::regclass;

-- Compiled trigger conditions note the old row and the new, and follow the rule to other columns.
UPDATE scale SET ts = 9 WHERE ts = 8;
DELETE FROM scale WHERE ts = 6;
SELECT step('echo');
SELECT FROM acer.create_rule('caches weighed', 'loads', 'SELECT kg AS ts, kg, 0 AS low, 0 AS high FROM scale',
                             replace => true);
SELECT step('echo');
UPDATE scale SET kg = 90 WHERE ts = 9;
SELECT step('echo');

-- They do not outlast the right to call their function.
CREATE ROLE regress_caches;
GRANT USAGE ON SCHEMA watch_caches TO regress_caches;
GRANT INSERT ON scale TO regress_caches;
SET ROLE regress_caches;
INSERT INTO scale VALUES (10, 100);
RESET ROLE;
BEGIN;
REVOKE EXECUTE ON FUNCTION acer._note(regclass, regclass, "any") FROM PUBLIC;
SET ROLE regress_caches;
INSERT INTO scale VALUES (11, 110);
ROLLBACK;
SELECT step('echo');

-- The owner's rights, and row security, count at once.
CREATE TABLE notes (ts int);
GRANT SELECT, TRIGGER ON notes TO regress_caches;
SELECT FROM acer.create_rule('caches noted', 'noted', 'SELECT ts FROM notes');
ALTER TABLE noted OWNER TO regress_caches;
SELECT FROM acer.watch('noted');
INSERT INTO notes VALUES (1), (2);
SELECT step('noted');
SELECT step('noted');
CREATE POLICY second ON notes USING (ts = 2);
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
SELECT step('noted');
ALTER ROLE regress_caches BYPASSRLS;
SELECT step('noted');
SELECT step('noted');

-- A partitioned type has the row trigger everywhere, and each part has its own for TRUNCATE.
CREATE TABLE split (ts int, probability float8) PARTITION BY RANGE (ts);
CREATE TABLE split_low PARTITION OF split FOR VALUES FROM (0) TO (10);
SELECT FROM acer.create_rule('caches split', 'split', 'SELECT ts FROM notes');
SELECT FROM acer.watch('split');
CREATE TABLE split_high PARTITION OF split FOR VALUES FROM (10) TO (20);
CREATE VIEW split_triggers AS
    SELECT tgrelid::regclass::text, rtrim(tgname, '0123456789') AS tgname, tgenabled FROM pg_trigger
    WHERE tgrelid IN (SELECT relid FROM pg_partition_tree('split')) ORDER BY 1, 2;
TABLE split_triggers;
SELECT step('split');
INSERT INTO notes VALUES (13);
SELECT step('split');
SELECT backlog FROM acer.watches WHERE event_type = 'split'::regclass;
INSERT INTO split_high VALUES (14, 1);
SELECT step('split');
SELECT FROM acer.watch('split');
SELECT tgname FROM split_triggers WHERE tgrelid = 'split_high';
SELECT FROM acer.unwatch('split');
SELECT count(*) FROM split_triggers;

DROP SCHEMA watch_caches CASCADE;
DROP ROLE regress_caches;
