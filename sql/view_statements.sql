-- acer.views has the statement that each view was made from, and never one that the view has lost.
\pset format unaligned
\pset null (null)
SET client_min_messages = warning;
CREATE TABLE ticks (ts int, price int);
INSERT INTO ticks VALUES (1, 5), (2, 7), (3, 6);
\set rise 'SELECT * FROM ticks MATCH_RECOGNIZE (ORDER BY ts MEASURES B.ts AS ts PATTERN (A B) DEFINE B AS price > A.price)'
\set fall 'SELECT * FROM ticks MATCH_RECOGNIZE (ORDER BY ts MEASURES B.ts AS ts PATTERN (A B) DEFINE B AS price < A.price)'

-- Every character is kept, and the view's comment stays the user's.
SELECT acer.create_view('moves', $$  select ts from ticks -- it's a "rise" \ é
    match_recognize (ORDER BY ts MEASURES B.ts AS ts PATTERN (A B) DEFINE B AS price > A.price);$$);
SELECT obj_description('moves'::regclass);
COMMENT ON VIEW moves IS 'mine';
CREATE VIEW plain AS TABLE moves;
SELECT name, to_json(statement) FROM acer.views;

SELECT acer.create_view('moves', :'fall', replace => true);
SELECT *, obj_description(name) FROM acer.views;

CREATE SCHEMA elsewhere;
ALTER VIEW moves RENAME TO "Moves";
ALTER VIEW "Moves" SET SCHEMA elsewhere;
TABLE acer.views;
ALTER VIEW elsewhere."Moves" SET SCHEMA public;
ALTER VIEW "Moves" RENAME TO moves;

-- A replacement that fails or is rolled back changes nothing.
CREATE OR REPLACE VIEW moves AS SELECT 'x' AS other;
BEGIN;
CREATE OR REPLACE VIEW moves AS SELECT ts FROM ticks;
TABLE acer.views;
ROLLBACK;
TABLE acer.views;

-- An edited definition is still a pattern, but not that statement.
SELECT replace(pg_get_viewdef('moves'), ' < ', ' > ') AS edited \gset
CREATE OR REPLACE VIEW moves AS :edited
TABLE moves;
TABLE acer.views;

-- Nor does it stay after a change by a rule, on a replica, or with the settings of a restore.
SELECT acer.create_view('moves', :'fall', replace => true);
CREATE OR REPLACE RULE "_RETURN" AS ON SELECT TO moves DO INSTEAD SELECT ts FROM ticks;
TABLE acer.views;
BEGIN;
SELECT acer.create_view('moves', :'fall', replace => true);
SET LOCAL session_replication_role = replica;
SET LOCAL search_path = '';
SET LOCAL check_function_bodies = off;
CREATE OR REPLACE VIEW public.moves AS SELECT NULL::int AS ts;
TABLE acer.views;
COMMIT;

-- A parallel restore can bring the statement while the view has only pg_dump's placeholder.
CREATE RULE "acer statement" AS ON DELETE TO moves WHERE :'rise'::text IS NULL DO NOTHING;
CREATE OR REPLACE VIEW moves AS :edited
TABLE acer.views;

-- A temporary view is not taken for another of its name, nor the other way round.
CREATE TEMP TABLE few AS TABLE ticks;
SELECT acer.create_view('moves', replace(:'fall', 'ticks', 'few'));
SELECT acer.create_view('moves', :'rise', replace => true);
SELECT * FROM acer.views ORDER BY statement;
CREATE OR REPLACE VIEW moves AS SELECT ts FROM few;
TABLE acer.views;
DROP TABLE few CASCADE;

-- Anybody can read it, as in pg_views. Only the owner can change it.
CREATE ROLE regress_acer_viewer;
GRANT ALL ON moves TO regress_acer_viewer;
SET ROLE regress_acer_viewer;
CREATE OR REPLACE RULE "acer statement" AS ON DELETE TO moves WHERE 'forged' IS NULL DO NOTHING;
TABLE acer.views;
RESET ROLE;

-- A rule of another shape holds no statement.
CREATE OR REPLACE RULE "acer statement" AS ON DELETE TO moves DO NOTHING;
TABLE acer.views;
CREATE OR REPLACE RULE "acer statement" AS ON DELETE TO moves WHERE 1 IS NULL DO NOTHING;
TABLE acer.views;
DROP VIEW moves, plain;
TABLE acer.views;

-- A long statement is kept whole, and a view that could be written through still can.
SELECT 'TABLE ticks -- ' || string_agg(md5(i::text), '') AS long FROM generate_series(1, 5000) AS i \gset
SELECT acer.create_view('all_ticks', :'long');
SELECT name, statement = :'long' AS is_whole FROM acer.views;
DELETE FROM all_ticks WHERE ts > 1 RETURNING ts;

DROP TABLE ticks CASCADE;
DROP SCHEMA elsewhere;
DROP ROLE regress_acer_viewer;
