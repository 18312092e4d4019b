-- A long sampling run is split among parallel workers, and a seed still gives one answer.
\pset format unaligned
CREATE TABLE readings AS
SELECT i / 2 AS id, i % 5 AS room, (0.1 + i % 4 / 10.0)::float8 AS probability FROM generate_series(1, 40) AS i;
SELECT acer.declare_uncertain('readings', id_column => 'id');
SELECT acer.create_rule('busy_room', 'busy', 'SELECT DISTINCT room, 0.5 AS probability FROM readings');
CREATE VIEW sampled AS SELECT * FROM acer.infer(NULL::busy, method => 'sample', width => 0.005, seed => 7);

SET max_parallel_workers_per_gather = 0;
CREATE TABLE alone AS TABLE sampled;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SELECT count(*) FROM alone NATURAL JOIN sampled;
SET parallel_leader_participation = off;
SELECT count(*) FROM alone NATURAL JOIN sampled;
SET max_parallel_workers = 0;
SELECT count(*) FROM alone NATURAL JOIN sampled;
RESET max_parallel_workers;

-- A timeout ends an inference, with workers or without.
SET acer.max_samples = 2000000000;
SET statement_timeout = '100ms';
SELECT count(*) FROM acer.infer(NULL::busy, method => 'sample', width => 0.00005);
SET max_parallel_workers_per_gather = 0;
SELECT count(*) FROM acer.infer(NULL::busy, method => 'sample', width => 0.00005);
RESET statement_timeout;

SELECT acer.drop_rule('busy_room');
SELECT acer.declare_certain('readings');
DROP VIEW sampled;
DROP TABLE readings, busy, alone;
