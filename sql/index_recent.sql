-- A reader of recent events starts after the buffer's pages that an earlier one found too old. None is missed.
\pset format unaligned
\pset tuples_only on
CREATE FUNCTION wrong_from(source regclass, VARIADIC starts int[]) RETURNS int[] AS $$
DECLARE
    start int;
    is_right boolean;
    wrong int[] := '{}';
BEGIN
    FOREACH start IN ARRAY starts LOOP
        EXECUTE format($q$SELECT (SELECT count(*) FROM %1$s WHERE ts + 0 >= %2$s) = count(*) FROM acer.query($m$
            SELECT * FROM (SELECT * FROM %1$s WHERE ts >= %2$s) AS recent MATCH_RECOGNIZE (ORDER BY ts MEASURES A.ts AS ts
                SKIP TILL ANY MATCH PATTERN (A) WITHIN 1 DEFINE A AS kind = 'a') $m$) AS m(ts int)$q$, source, start)
        INTO is_right;
        wrong := CASE WHEN is_right THEN wrong ELSE wrong || start END;
    END LOOP;
    RETURN wrong;
END
$$ LANGUAGE plpgsql;

BEGIN;
CREATE TABLE stream (kind text, ts int);
CREATE INDEX stream_acer ON stream USING acer (kind, ts);
INSERT INTO stream SELECT 'a', generate_series(1, 5000);
SELECT wrong_from('stream', 4000, 4900, 2000, 4999, 1, 4500);
SELECT pg_stat_get_xact_numscans('stream_acer'::regclass) >= 6;
-- A table that is new in its transaction is truncated in place.
TRUNCATE stream;
INSERT INTO stream SELECT 'a', generate_series(10000, 4001, -1);
SELECT wrong_from('stream', 4900, 9000);
TRUNCATE stream;
INSERT INTO stream SELECT 'a', generate_series(1, 5000);
COMMIT;

-- A late event lies on a later page.
SELECT wrong_from('stream', 4900);
INSERT INTO stream SELECT 'a', CASE WHEN ts % 700 = 0 THEN 20000 - ts ELSE ts - 5000 END FROM generate_series(5001, 9000) AS ts;
SELECT wrong_from('stream', 4950, 10000, 13000, 3000);
VACUUM stream;
INSERT INTO stream SELECT 'a', generate_series(20001, 23000);
SELECT wrong_from('stream', 13000, 22000, 22900, 100);

CREATE TEMPORARY TABLE brief (kind text, ts int) ON COMMIT DELETE ROWS;
CREATE INDEX ON brief USING acer (kind, ts);
BEGIN;
INSERT INTO brief SELECT 'a', generate_series(1, 5000);
SELECT wrong_from('brief', 4900);
COMMIT;
BEGIN;
INSERT INTO brief SELECT 'a', generate_series(10000, 4001, -1);
SELECT wrong_from('brief', 4900);
COMMIT;

DROP TABLE stream, brief;
DROP FUNCTION wrong_from;
