-- However large the index's buffer is, a query needs no more of acer.max_memory for it than a share.
\pset format unaligned
\pset tuples_only
CREATE TABLE parts (kind text, ts bigint, note text, part int) PARTITION BY LIST (part);
SELECT format('CREATE UNLOGGED TABLE part_%s PARTITION OF parts FOR VALUES IN (%1$s) WITH (autovacuum_enabled = off)', i)
FROM generate_series(0, 3) AS i \gexec
CREATE INDEX ON parts USING acer (kind, ts, note) WITH (buffer_size = 65536);
INSERT INTO parts
SELECT CASE WHEN i % 100 = 0 THEN 'a' ELSE 'b' END, abs(hashint4(i)), repeat(md5(i::text), 2), greatest(i % 7 - 3, 0)
FROM generate_series(1, 200000) AS i;

CREATE FUNCTION try(source text, OUT matches bigint, OUT digest text, OUT indexed boolean) LANGUAGE plpgsql AS $$
DECLARE
    statement text := format($q$SELECT * FROM %s MATCH_RECOGNIZE (
        ORDER BY ts MEASURES B.note AS note SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 10000
        DEFINE A AS kind = 'a', B AS kind = 'b')$q$, source);
BEGIN
    SELECT count(*), md5(string_agg(note, '')) INTO matches, digest FROM acer.query(statement) AS m(note text);
    indexed := bool_or(line ~ 'Index: part') FROM acer.explain(statement) AS line;
END
$$;

SET work_mem = '1MB';
SET acer.max_memory = '4MB';
SELECT * FROM try('part_0');
SELECT * FROM try('parts');
SET acer.enable_index = off;
SELECT * FROM try('part_0');
SELECT * FROM try('parts');

DROP TABLE parts;
DROP FUNCTION try;
