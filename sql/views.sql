-- acer.create_view makes an ordinary view, and every role reads with its own rights.
\pset format unaligned
CREATE SCHEMA "odd schema";
CREATE TABLE trades (id int, sym varchar(4), ts int, price numeric(6, 2), secret text);
INSERT INTO trades VALUES (1, 'x', 1, 5, 's'), (2, 'x', 2, 7, 's'), (3, 'y', 3, 5, 's'), (4, 'y', 4, 9, 's');
CREATE INDEX ON trades USING acer (sym, ts, price);
CREATE FUNCTION rises(numeric, numeric) RETURNS boolean IMMUTABLE RETURN $2 > $1;
\set statement '$$SELECT * FROM trades MATCH_RECOGNIZE (PARTITION BY sym ORDER BY ts MEASURES "b b".price AS top, array_agg(id ORDER BY id DESC) AS ids SKIP TILL NEXT MATCH PATTERN (A "b b") WITHIN 5 DEFINE "b b" AS rises(A.price, price))$$'

SELECT acer.create_view('"odd schema"."Rises"', :statement);
SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '"odd schema"."Rises"'::regclass;
SELECT * FROM "odd schema"."Rises";
SELECT * FROM "odd schema"."Rises" WHERE top > 8;
EXPLAIN (COSTS OFF) SELECT * FROM "odd schema"."Rises";

SELECT acer.create_view('"odd schema"."Rises"', :statement);
SELECT acer.create_view('"odd schema"."Rises"', :statement, replace => true);
SELECT acer.create_view('bad', 'SELECT $1');

-- It follows renames, and guards what it uses.
ALTER TABLE trades RENAME price TO cost;
ALTER FUNCTION rises RENAME TO goes_up;
SELECT * FROM "odd schema"."Rises";
ALTER TABLE trades DROP cost;
DROP FUNCTION goes_up;
ALTER TABLE trades RENAME cost TO price;
ALTER FUNCTION goes_up RENAME TO rises;

-- Its definition is what a dump holds, and later versions must read it.
SELECT replace(pg_get_viewdef('"odd schema"."Rises"'), 'matches_1.', '') AS definition \gset
\echo :definition
CREATE VIEW restored WITH (security_invoker) AS :definition
CREATE MATERIALIZED VIEW kept AS SELECT * FROM restored;
SELECT * FROM kept;

-- A cached plan sees new rows, and outlives its index.
PREPARE again AS SELECT count(*) FROM restored;
EXECUTE again;
INSERT INTO trades VALUES (5, 'y', 5, 10, 's');
EXECUTE again;
DROP INDEX trades_sym_ts_price_idx;
EXECUTE again;
CREATE INDEX ON trades USING acer (sym, ts, price);

CREATE ROLE regress_acer_reader;
GRANT SELECT ON restored TO regress_acer_reader;
SET ROLE regress_acer_reader;
SELECT * FROM restored;
SELECT * FROM acer.query_json(:statement);
RESET ROLE;
GRANT SELECT (id, sym, ts, price) ON trades TO regress_acer_reader;
SET ROLE regress_acer_reader;
SELECT count(*) FROM acer.query_json(:statement);
SELECT acer.match('trades', $$PATTERN (A) DEFINE A AS A.secret = 's'$$);
SELECT acer.match('trades', 'ALL ROWS PER MATCH PATTERN (A)');
RESET ROLE;

-- A hidden row neither matches nor stands in the way.
ALTER TABLE trades ENABLE ROW LEVEL SECURITY;
CREATE POLICY not_four ON trades USING (id <> 4);
SET ROLE regress_acer_reader;
SELECT * FROM restored;
SELECT trim(line) FROM acer.explain(:statement) AS line WHERE line LIKE '%Index:%';
RESET ROLE;

-- Workers would shuffle a source whose order is that of arrival.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT acer.create_view('twice', 'SELECT * FROM (TABLE trades UNION ALL TABLE trades) MATCH_RECOGNIZE (PATTERN (A))');
EXPLAIN (COSTS OFF) SELECT * FROM twice;

-- ORDER BY keeps its meaning where an output column has the name of the key.
SELECT acer.create_view('least_key', 'SELECT 1 AS id, b.id AS key FROM (VALUES (1), (0)) AS b(id) ORDER BY b.id LIMIT 1');
TABLE least_key;
DROP VIEW least_key;

SET client_min_messages = warning;
DROP TABLE trades CASCADE;
DROP FUNCTION rises;
DROP SCHEMA "odd schema";
DROP ROLE regress_acer_reader;
