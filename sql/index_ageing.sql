-- VACUUM keeps an index that grew by inserts close to a fresh build.
CREATE TEMP TABLE t (kind int, ts int, x int);
CREATE INDEX t_index ON t USING acer (kind, ts, x) WITH (buffer_size = 64);
CREATE TEMP VIEW state AS
    SELECT clusters, acer.check('t_index') AS checked FROM acer.index_stats('t_index');

-- Small clusters are merged although nothing was deleted, and a second VACUUM finds nothing to write.
INSERT INTO t SELECT i % 2, i, i % 100 FROM generate_series(1, 40000) i;
TABLE state;
VACUUM t;
TABLE state;
SELECT pg_relation_size('t_index') AS size \gset
VACUUM t;
SELECT pg_relation_size('t_index') = :size AS is_unchanged;

-- Dead rows do not come back in a merge, even when their TIDs have gone to other rows.
DELETE FROM t WHERE ts % 11 = 0;
VACUUM t;
SELECT dead_events FROM acer.index_stats('t_index');
INSERT INTO t SELECT i % 2, i, i % 100 FROM generate_series(40001, 80000) i;
VACUUM t;
SELECT dead_events, acer.check('t_index') FROM acer.index_stats('t_index');

-- With no other session on the index, a merge reuses pages as it goes, so the file hardly grows.
TRUNCATE t;
INSERT INTO t SELECT i % 16, i, hashint4(i) FROM generate_series(1, 100000) i;
SELECT pg_relation_size('t_index') AS size, clusters FROM state \gset
VACUUM t;
SELECT clusters < :clusters AS has_merged, pg_relation_size('t_index') < 1.2 * :size AS has_reused_pages FROM state;

-- How many clusters a search for one event must read.
CREATE FUNCTION pg_temp.clusters_read(condition text) RETURNS int LANGUAGE sql AS $$
    SELECT substring(line FROM 'read=(\d+)')::int
    FROM acer.explain_analyze('SELECT * FROM t MATCH_RECOGNIZE (ORDER BY ts MEASURES A.x AS x
                               SKIP TILL ANY MATCH PATTERN (A) DEFINE A AS ' || condition || ')') AS line
    WHERE line LIKE '%Clusters:%'
$$;

-- Large clusters that overlap in time, because one event in ten is late.
TRUNCATE t;
ALTER INDEX t_index SET (buffer_size = 1200);
INSERT INTO t SELECT 0, CASE WHEN i % 10 = 0 THEN abs(hashint4(i)) % i ELSE i END, i % 100
FROM generate_series(1, 160000) i;
SELECT pg_temp.clusters_read('kind = 0 AND ts BETWEEN 1000 AND 2000');
VACUUM t;
SELECT pg_temp.clusters_read('kind = 0 AND ts BETWEEN 1000 AND 2000'), acer.check('t_index');

-- Shared clusters that overlap in type. Null types and times take part.
TRUNCATE t;
ALTER INDEX t_index SET (buffer_size = 400);
INSERT INTO t SELECT nullif(abs(hashint4(i)) % 10000, 0), nullif(i, i / 999 * 999), i % 100
FROM generate_series(1, 80000) i;
SELECT pg_temp.clusters_read('kind = 77 AND ts > 0');
VACUUM t;
SELECT pg_temp.clusters_read('kind = 77 AND ts > 0'), acer.check('t_index');

-- Under steady insert and delete the size levels off: the second half of the rounds adds little to it.
TRUNCATE t;
ALTER INDEX t_index SET (buffer_size = 64);
CREATE TEMP TABLE sizes (round int, size bigint);
\set ECHO none
SELECT format('INSERT INTO t SELECT i %% 3, i, i %% 100 FROM generate_series(%s, %s) i', n * 5000, n * 5000 + 4999),
       format('DELETE FROM t WHERE ts < %s', (n - 3) * 5000),
       'VACUUM t',
       format('INSERT INTO sizes VALUES (%s, pg_relation_size(''t_index''))', n)
FROM generate_series(1, 40) n \gexec
\set ECHO all
SELECT max(size) <= 1.25 * max(size) FILTER (WHERE round <= 20) AS levels_off, acer.check('t_index') FROM sizes;
