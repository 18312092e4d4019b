-- Shards send only the rows that some variable can take, and matches across them are found.
\pset format unaligned
\pset tuples_only on
CREATE EXTENSION postgres_fdw;
SELECT current_database() AS database, current_setting('port') AS port, current_user AS role,
       split_part(current_setting('unix_socket_directories'), ',', 1) AS host \gset
CREATE SERVER east FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'port', dbname :'database');
CREATE USER MAPPING FOR CURRENT_USER SERVER east OPTIONS (user :'role');
CREATE SERVER west FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'port', dbname :'database');
CREATE USER MAPPING FOR CURRENT_USER SERVER west OPTIONS (user :'role');

CREATE TABLE whole AS SELECT i AS ts, i % 2 AS shard, 'k' || i * 7 % 10 AS kind, i * 13 % 17 AS x FROM generate_series(1, 500) AS i;
CREATE TABLE even AS SELECT * FROM whole WHERE shard = 0;
CREATE TABLE odd AS SELECT * FROM whole WHERE shard = 1;
CREATE TABLE sharded (LIKE whole) PARTITION BY LIST (shard);
CREATE FOREIGN TABLE sharded_0 PARTITION OF sharded FOR VALUES IN (0) SERVER east OPTIONS (table_name 'even');
CREATE FOREIGN TABLE sharded_1 PARTITION OF sharded FOR VALUES IN (1) SERVER west OPTIONS (table_name 'odd');

CREATE FUNCTION try(clause text, OUT matches int, OUT same boolean, OUT rows_read text) AS $$
    WITH statement AS (SELECT 'SELECT * FROM %s MATCH_RECOGNIZE (ORDER BY ts MEASURES FIRST(ts) AS a, LAST(ts) AS z ' || clause || ')' AS text)
    SELECT cardinality(found), found = ARRAY(SELECT acer.query_json(format(text, 'whole'))),
           (SELECT trim(line) FROM acer.explain_analyze(format(text, 'sharded')) AS line WHERE line ~ 'Rows Read')
    FROM statement, LATERAL (SELECT ARRAY(SELECT acer.query_json(format(text, 'sharded'))) AS found) AS run
$$ LANGUAGE sql;

SELECT * FROM try($$SKIP TILL NEXT MATCH PATTERN (A NOT N B) WITHIN 20
                    DEFINE A AS kind = 'k1', B AS kind = 'k2' AND x > A.x, N AS kind = 'k3' AND x < 5$$);
-- A subquery stays here, and so does what it guards.
SELECT * FROM try($$SKIP TILL ANY MATCH PATTERN (A B) WITHIN 5
                    DEFINE A AS kind = 'k1' AND x > (SELECT 0) AND 10 / x > 0, B AS kind = 'k2'$$);
-- These need every row.
SELECT * FROM try($$PATTERN (A B) DEFINE A AS kind = 'k1', B AS kind = 'k8'$$);
SELECT * FROM try($$SKIP TILL NEXT MATCH PATTERN (A B) DEFINE A AS kind = 'k1', B AS x > A.x$$);
SELECT * FROM try($$SKIP TILL NEXT MATCH PATTERN (A B) DEFINE A AS kind = 'k1', B AS kind = 'k2' AND PREV(x) > 3$$);
SELECT * FROM try($$, PREV(x) AS before SKIP TILL NEXT MATCH PATTERN (A B) DEFINE A AS kind = 'k1', B AS kind = 'k2'$$);

-- One foreign table, with an outer query's column.
SELECT acer.query_json($$SELECT n, (SELECT count(*) FROM (SELECT * FROM sharded_1 WHERE ts < 100) MATCH_RECOGNIZE (
    ORDER BY ts MEASURES A.ts AS a SKIP TILL ANY MATCH PATTERN (A) DEFINE A AS kind = 'k1' AND ts < n))
    FROM unnest(ARRAY[10, 30]) AS n$$);

-- Each group lies on one shard, which is sent the whole pattern.
\set grouped 'SELECT * FROM sharded MATCH_RECOGNIZE (PARTITION BY shard ORDER BY ts MEASURES A.ts AS a PATTERN (A B) DEFINE B AS x > PREV(x) + 8 AND ts < 12)'
SELECT acer.query_json(:'grouped');
SELECT acer.explain(:'grouped');

DROP FUNCTION try;
DROP TABLE whole, even, odd, sharded;
SET client_min_messages = warning;
DROP SERVER east, west CASCADE;
DROP EXTENSION postgres_fdw;
