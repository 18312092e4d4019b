-- Every type's awkward values, under every comparison with each other, give what plain SQL gives.
CREATE TYPE pg_temp.mood AS ENUM ('sad', 'happy');
ALTER TYPE pg_temp.mood ADD VALUE 'calm' BEFORE 'happy';
CREATE DOMAIN pg_temp.price AS numeric(12, 2);
CREATE DOMAIN pg_temp.feeling AS pg_temp.mood;

CREATE TEMP TABLE samples (type text, vals text[]);
INSERT INTO samples VALUES
    ('boolean', '{f,t}'),
    ('smallint', '{-32768,-1,0,32767}'),
    ('integer', '{-2147483648,0,7,2147483647}'),
    ('bigint', '{-9223372036854775808,0,9007199254740993,9223372036854775807}'),
    ('real', '{0.1,0.25,-3.7}'),
    ('real', '{-Infinity,-0,0,1e-45,0.1,3e38,Infinity,NaN}'),
    ('double precision', '{0.1,0.25,-3.7,41.881832}'),
    ('double precision', '{-Infinity,-0,0,5e-324,0.30000000000000004,1e308,Infinity,NaN}'),
    ('numeric', '{-Infinity,-1.50,0,0.000,1.5,1.500000000000000000000,1e20,1e-30,Infinity,NaN}'),
    ('numeric', '{1,1.00000000000000000001,1.00000000000000000002,-1e-400,1e400,2e400}'),
    ('pg_temp.price', '{-0.01,19.99,20}'),
    ('date', '{-infinity,4714-11-24 BC,2024-02-29,5874897-12-31,infinity}'),
    ('timestamp', '{-infinity,1999-12-31 23:59:59.999999,2024-03-10 02:30,infinity}'),
    ('timestamptz', '{-infinity,2024-03-10 10:30Z,294276-12-31 23:59:59Z,infinity}'),
    ('pg_temp.mood', '{sad,calm,happy}'),
    ('text', '{"",a,"a ",A,é}'),
    ('text', ARRAY[repeat('x', 200), repeat('x', 201), repeat('x', 100000), repeat('x', 100000) || 'y']),
    ('varchar(5)', '{"",a,"a "}'),
    ('char(5)', '{"",a," a",abcde}'),
    ('char(300)', '{a,b}'),
    ('bpchar', '{a,"a ","a  ",b}'),
    ('uuid', '{00000000-0000-0000-0000-000000000000,a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}'),
    ('inet', '{10.0.0.1,10.0.0.1/8,::1,::ffff:10.0.0.1}'),
    ('cidr', '{10.0.0.0/8,10.0.0.0/16}');

-- Runs a condition on table t by a scan, by a bitmap if it can, and in a pattern. It is `decided` if the index
-- gave the pattern no row that failed it.
CREATE FUNCTION pg_temp.compare(condition text, OUT agrees boolean, OUT decided boolean, OUT from_heap boolean)
LANGUAGE plpgsql SET jit = off SET enable_seqscan = on SET acer.enable_index = off AS $$
DECLARE
    query text := format('SELECT array_agg(ROW(ts, v)::text ORDER BY ts) FROM t A WHERE %s', condition);
    scans bigint;
    returned bigint;
    fetched bigint;
    expected text[];
    by_bitmap text[];
    found text[];
BEGIN
    EXECUTE query INTO expected;
    SET LOCAL enable_seqscan = off;
    SET LOCAL acer.enable_index = on;
    EXECUTE query INTO by_bitmap;
    scans := pg_stat_get_xact_numscans('t_index'::text::regclass);
    returned := pg_stat_get_xact_tuples_returned('t_index'::text::regclass);
    fetched := pg_stat_get_xact_tuples_fetched('t_index'::text::regclass);
    EXECUTE format('SELECT array_agg(ROW(ts, v)::text ORDER BY ts) FROM acer.match(''t'', $1) AS m(ts int, v %s)',
                   (SELECT format_type(atttypid, atttypmod) FROM pg_attribute
                    WHERE attrelid = 't'::text::regclass AND attname = 'v'))
    INTO found
    USING 'ORDER BY ts MEASURES A.ts AS ts, A.v AS v SKIP TILL ANY MATCH PATTERN (A)
           DEFINE A AS A.kind = 1 AND (' || condition || ')';
    agrees := found IS NOT DISTINCT FROM expected AND by_bitmap IS NOT DISTINCT FROM expected
              AND pg_stat_get_xact_numscans('t_index'::text::regclass) > scans;
    decided := pg_stat_get_xact_tuples_returned('t_index'::text::regclass) - returned
               = coalesce(cardinality(found), 0);
    from_heap := pg_stat_get_xact_tuples_fetched('t_index'::text::regclass) > fetched;
END $$;

CREATE FUNCTION pg_temp.conditions(type text, vals text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT format(form, operator, format('%L::%s', val, type))
    FROM unnest(vals) val,
         unnest(CASE WHEN type ~ 'text|char|uuid|inet|cidr' THEN '{=,<>}' ELSE '{<,<=,=,<>,>=,>}'::text[] END) operator,
         unnest(ARRAY['A.v %s %s', '%2$s %1$s A.v']) form
    UNION ALL
    SELECT format(form, format('%L::%s', vals[1], type), format('%L::%s', vals[2], type))
    FROM unnest(ARRAY['A.v IN (%s, %s)', 'A.v NOT IN (%s, %s)', 'A.v IN (%s, NULL)', 'A.v NOT IN (%s, %s, NULL)',
                      'A.v = %s OR A.v IS NULL', 'A.v IS NULL', 'A.v IS NOT NULL']) form
$$;

-- One copy of the values is in a cluster, and one in the buffer.
CREATE PROCEDURE pg_temp.load(type text, vals text[]) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TEMP TABLE t (kind int DEFAULT 1, ts serial, v %s)', type);
    FOR copy IN 1..2 LOOP
        EXECUTE format('INSERT INTO t (v) SELECT unnest($1)::%s', type) USING vals || NULL::text;
        IF copy = 1 THEN
            CREATE INDEX t_index ON t USING acer (kind, ts, v);
        END IF;
    END LOOP;
END $$;

CREATE TEMP TABLE results (n serial, type text, conditions bigint, agree boolean, decided boolean, from_heap boolean);
\set ECHO none
SELECT format('CALL pg_temp.load(%L, %L)', type, vals),
       'VACUUM t',
       format('INSERT INTO results (type, conditions, agree, decided, from_heap)
               SELECT %1$L, count(*), bool_and(agrees), bool_and(decided), bool_or(from_heap)
               FROM pg_temp.conditions(%1$L, %2$L) condition, pg_temp.compare(condition)', type, vals),
       'DROP TABLE t'
FROM samples \gexec
\set ECHO all
-- Only long numbers and long or much padded strings are left undecided, or need the heap.
SELECT type, conditions, agree, decided, from_heap FROM results ORDER BY n;

-- Constants of other types round as the operator does.
CALL pg_temp.load('bigint', '{-3,2,3,9007199254740992,9007199254740993}');
SELECT condition, c.agrees, c.decided
FROM unnest(ARRAY['A.v < 2.5', 'A.v = 2.5', 'A.v >= -3.0', 'A.v IN (2.0, 2.5)', 'A.v < 1e30', 'A.v < ''NaN''::numeric',
                  'A.v = 9007199254740992::float8', 'A.v > 2::smallint', 'A.v = ANY (''{}'')', 'A.v > ALL (''{}'')',
                  'A.v > ALL (''{-3,2}'')', 'A.v < ANY (''{-3,3}'')', 'A.v = ANY (NULL::bigint[])',
                  'A.v NOT BETWEEN 0 AND 3', 'A.ts BETWEEN 2 AND 4 OR A.v = 3', 'A.ts <> 2 AND A.ts < 5000000000',
                  'A.v % 2 = 0', 'A.v = 3 OR A.v % 2 = 0']) condition,
     pg_temp.compare(condition) c;
DROP TABLE t;

CALL pg_temp.load('real', '{0.1,0.5}');
SELECT condition, c.agrees, c.decided
FROM unnest(ARRAY['A.v = 0.1', 'A.v > 0.1', 'A.v <= 0.5', 'A.v < 1e300']) condition, pg_temp.compare(condition) c;
DROP TABLE t;

SET timezone = 'America/New_York';
CALL pg_temp.load('date', '{-infinity,2024-03-10,2024-03-11,5874897-12-31,infinity}');
SELECT condition, c.agrees, c.decided
FROM unnest(ARRAY['A.v < timestamp ''2024-03-10 00:00:01''', 'A.v = timestamptz ''2024-03-11 04:00Z''',
                  'A.v < timestamp ''infinity''', 'A.v > now() - interval ''500 years''']) condition,
     pg_temp.compare(condition) c;
DROP TABLE t;

-- The clock skips 02:30, which so comes after 03:00.
CALL pg_temp.load('timestamp', '{2024-01-01,2024-03-10 01:59,2024-03-10 02:30,2024-03-10 03:00,infinity}');
SELECT condition, c.agrees
FROM unnest(ARRAY['A.v > timestamptz ''2024-03-10 03:15''', 'A.v < timestamptz ''2024-03-10 03:15''',
                  'A.v <> timestamptz ''2024-03-10 03:30''', 'A.v <= timestamptz ''-infinity''']) condition,
     pg_temp.compare(condition) c;
DROP TABLE t;
RESET timezone;

CALL pg_temp.load('boolean', '{f,t}');
SELECT condition, c.agrees, c.decided
FROM unnest(ARRAY['A.v', 'NOT A.v', 'A.v IS TRUE', 'A.v IS NOT TRUE', 'A.v IS FALSE', 'A.v IS NOT FALSE',
                  'A.v IS UNKNOWN', 'A.v IS NOT UNKNOWN']) condition,
     pg_temp.compare(condition) c;
DROP TABLE t;

-- The order of text is not the index's business, nor is equality with a name.
CALL pg_temp.load('text', '{a,b,c}');
SELECT condition, c.agrees, c.decided
FROM unnest(ARRAY['A.v > ''a''', 'A.v = ''a''::name', 'A.v LIKE ''b%''', 'A.v = ''a'' COLLATE "C"']) condition,
     pg_temp.compare(condition) c;
DROP TABLE t;

CALL pg_temp.load('pg_temp.feeling', '{sad,calm,happy}');
SELECT agrees, decided FROM pg_temp.compare('A.v::pg_temp.mood <= ''calm''');
DROP TABLE t;

-- Both kernels, on bounds of many lengths.
SELECT array_agg(hashint8extended(i, 0) >> i % 64) AS numbers FROM generate_series(1, 2000) i \gset
CALL pg_temp.load('bigint', :'numbers');
CREATE TEMP VIEW bounds AS SELECT format('A.v BETWEEN %s AND %s', -abs(v / 2), abs(v)) AS condition FROM t WHERE ts <= 64;
SELECT count(*), bool_and(agrees AND decided) FROM bounds, pg_temp.compare(condition);
SET acer.enable_avx2 = off;
SELECT count(*), bool_and(agrees AND decided) FROM bounds, pg_temp.compare(condition);
