-- Every codec gives the same answers, alone or beside the others in one index.
CREATE TEMP TABLE t (kind int, ts bigint, x int);
CREATE INDEX t_index ON t USING acer (kind, ts, x) WITH (codec = zip);
CREATE INDEX t_index ON t USING acer (kind, ts, x) WITH (buffer_size = 64);

CREATE FUNCTION pg_temp.pairs() RETURNS bigint LANGUAGE sql AS $$
    SELECT count(*) FROM acer.match('t', 'ORDER BY ts MEASURES B.ts AS ts SKIP TILL ANY MATCH PATTERN (A B) WITHIN 50
                                          DEFINE A AS A.kind = 0 AND A.x < 5, B AS B.kind = 1 AND B.x > 80')
                         AS m(ts bigint)
$$;
CREATE FUNCTION pg_temp.use(codec text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER INDEX t_index SET (codec = %s)', codec);
END $$;
CREATE FUNCTION pg_temp.rebuilt(codec text, OUT time_bytes bigint, OUT checked bigint, OUT pairs bigint)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_temp.use(codec);
    REINDEX INDEX t_index;
    SELECT s.time_bytes, acer.check('t_index'), pg_temp.pairs() INTO time_bytes, checked, pairs
    FROM acer.index_stats('t_index') s;
END $$;
\set codecs '''{fixed,delta,delta_of_delta,varint,simple8b,auto}''::text[]'

DO $$
DECLARE
    codecs text[] := '{fixed,delta,delta_of_delta,varint,simple8b}';
BEGIN
    FOR n IN 1..5 LOOP
        PERFORM pg_temp.use(codecs[n]);
        INSERT INTO t SELECT i % 2, i * 10 + abs(hashint4(i)) % 7, abs(hashint4(-i)) % 100
        FROM generate_series(n * 4000, n * 4000 + 3999) i;
    END LOOP;
END $$;
SET acer.enable_index = off;
SELECT pg_temp.pairs();
RESET acer.enable_index;
SELECT acer.check('t_index'), pg_temp.pairs();
SELECT * FROM unnest(:codecs) codec, pg_temp.rebuilt(codec);

-- Evenly spaced times are where auto leaves fixed width.
TRUNCATE t;
INSERT INTO t SELECT i % 2, i * 10, abs(hashint4(-i)) % 100 FROM generate_series(1, 20000) i;
SELECT * FROM unnest(:codecs) codec, pg_temp.rebuilt(codec);
