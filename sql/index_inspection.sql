-- acer.index_stats and acer.check. The tables are temporary, so that no other snapshot holds VACUUM back.
CREATE TEMP TABLE t (kind text, ts int, x numeric, note text) WITH (fillfactor = 70);
INSERT INTO t SELECT 'k' || i % 2, i, i % 100 / 4.0 FROM generate_series(1, 20000) i;
CREATE INDEX t_index ON t USING acer (kind, ts, x);
CREATE TEMP VIEW counts AS
    SELECT clusters, clustered_events, buffered_events, dead_events, acer.check('t_index') AS checked
    FROM acer.index_stats('t_index');
TABLE counts;

-- Dead events count as live until VACUUM finds them, in clusters and in the buffer.
INSERT INTO t VALUES ('k0', 0, 1), (NULL, NULL, NULL), (repeat('long', 99), 5, 1 / 3.0), ('k1', 7, 'NaN');
DELETE FROM t WHERE ts % 100 = 0;
UPDATE t SET note = 'HOT' WHERE ts % 7 = 0;
TABLE counts;
VACUUM t;
TABLE counts;

-- The parts add up to the file.
SELECT least(time_bytes, tid_bytes, value_bytes, directory_bytes, buffer_bytes, free_bytes) > 0 AS has_all,
       time_bytes + tid_bytes + value_bytes + directory_bytes + buffer_bytes + overhead_bytes + free_bytes
           = total_bytes AS adds_up,
       total_bytes = pg_relation_size('t_index') AS is_the_file
FROM acer.index_stats('t_index');

-- Nulls and inexact values pass in clusters too, with a sort that spills.
REINDEX INDEX t_index;
SET maintenance_work_mem = '1MB';
TABLE counts;
RESET maintenance_work_mem;
DROP TABLE t CASCADE;

-- A function that is not as immutable as it claims makes real discrepancies.
CREATE FUNCTION pg_temp.shift(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS $$BEGIN RETURN $1 + current_setting('regress.shift')::int; END$$;
SET regress.shift = 0;
CREATE TEMP TABLE t AS SELECT 1 AS kind, i AS ts FROM generate_series(1, 5) i;
CREATE INDEX t_values ON t USING acer (kind, pg_temp.shift(ts));
CREATE INDEX t_partial ON t USING acer (kind, ts) WHERE pg_temp.shift(ts) > 2;
SELECT acer.check('t_values'), acer.check('t_partial');
SET regress.shift = 1;
SELECT acer.check('t_values');
SELECT acer.check('t_partial');
SET regress.shift = -1;
SELECT acer.check('t_partial');
SET regress.shift = 0;

-- So does a VACUUM that passes the index over.
UPDATE pg_index SET indisready = false WHERE indexrelid = 't_values'::regclass;
DELETE FROM t WHERE ts = 4;
VACUUM t;
UPDATE pg_index SET indisready = true WHERE indexrelid = 't_values'::regclass;
SELECT acer.check('t_values');
INSERT INTO t VALUES (1, 4);
SELECT acer.check('t_values');
REINDEX INDEX t_values;
SELECT acer.check('t_values');

-- What is not an acer index with pages of its own.
CREATE INDEX t_btree ON t (ts);
CREATE TEMP TABLE parent (kind int, ts int) PARTITION BY RANGE (ts);
CREATE INDEX parent_index ON parent USING acer (kind, ts);
SELECT acer.check('t');
SELECT acer.check('t_btree');
SELECT acer.index_stats('parent_index');
SELECT acer.index_stats(0);
DROP TABLE t, parent;

-- Only a role that may read every column of every row learns anything.
CREATE ROLE regress_inspector;
CREATE TABLE guarded AS SELECT 1 AS kind, 2 AS ts, 3 AS secret;
CREATE INDEX guarded_index ON guarded USING acer (kind, ts) WHERE secret > 0;
GRANT SELECT (kind, ts) ON guarded TO regress_inspector;
SET ROLE regress_inspector;
SELECT acer.check('guarded_index');
SELECT acer.index_stats('guarded_index');
RESET ROLE;
GRANT SELECT ON guarded TO regress_inspector;
SET ROLE regress_inspector;
SELECT acer.check('guarded_index'), clustered_events FROM acer.index_stats('guarded_index');
RESET ROLE;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
SET ROLE regress_inspector;
SELECT acer.check('guarded_index');
SELECT acer.index_stats('guarded_index');
RESET ROLE;

-- The index's expressions run as the table's owner, whoever checks.
CREATE FUNCTION as_whom(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS $$BEGIN RAISE NOTICE 'run by %', current_user; RETURN $1; END$$;
ALTER TABLE guarded OWNER TO regress_inspector;
CREATE INDEX guarded_expression ON guarded USING acer (kind, as_whom(ts));
SELECT acer.check('guarded_expression');

-- A stranger does not choose the search_path under which they run.
CREATE ROLE regress_stranger;
GRANT SELECT ON guarded TO regress_stranger;
ALTER TABLE guarded DISABLE ROW LEVEL SECURITY;
CREATE OR REPLACE FUNCTION as_whom(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS $$BEGIN RAISE NOTICE 'run by %, with path %', current_user, current_setting('search_path'); RETURN $1; END$$;
SET ROLE regress_stranger;
SELECT acer.check('guarded_expression');
RESET ROLE;
DROP TABLE guarded;
DROP FUNCTION as_whom;
DROP ROLE regress_inspector, regress_stranger;

-- A build reports its progress, which an indexed function can watch.
CREATE FUNCTION pg_temp.watch(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_stat_clear_snapshot();
    RAISE NOTICE '%', (SELECT format('%s, %s tuples, %s blocks', phase, tuples_done, blocks_total)
                       FROM pg_stat_progress_create_index WHERE pid = pg_backend_pid());
    RETURN $1;
END $$;
CREATE TEMP TABLE t AS SELECT 1 AS kind, i AS ts FROM generate_series(1, 3) i;
CREATE INDEX ON t USING acer (kind, pg_temp.watch(ts));
SELECT pg_indexam_progress_phasename(oid, phase) FROM pg_am, generate_series(1, 5) phase WHERE amname = 'acer';
