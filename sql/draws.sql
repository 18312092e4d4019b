-- A seed's answer depends on names and values, and on nothing that a dump and restore would change.
\set SHOW_CONTEXT never
SET client_min_messages = warning;

-- Each call makes everything anew, with other OIDs. `worn` adds what a restore would not keep.
CREATE FUNCTION regress_acer_sample(worn boolean) RETURNS TABLE (rule text, answer text) LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    CREATE SCHEMA draws;
    SET LOCAL search_path = draws;
    CREATE TYPE level AS ENUM ('low', 'high');
    CREATE DOMAIN checked AS level;
    CREATE TYPE levels AS RANGE (subtype = level, multirange_type_name = many_levels);
    CREATE FUNCTION named(level) RETURNS int LANGUAGE sql RETURN 1;
    CREATE TABLE base (id int);
    IF worn THEN
        CREATE TYPE pair AS (gone int, l level, note text);
        ALTER TYPE pair DROP ATTRIBUTE gone;
        CREATE TABLE e (gone int, l level, probability float8) INHERITS (base);
        ALTER TABLE e DROP gone;
        ALTER TABLE base ADD note text;
        ALTER TABLE e ALTER note SET STORAGE EXTERNAL;
        SET LOCAL quote_all_identifiers = on;
    ELSE
        CREATE TYPE pair AS (l level, note text);
        ALTER TABLE base ADD note text;
        CREATE TABLE e (l level, probability float8) INHERITS (base);
    END IF;
    EXECUTE $q$
        ALTER TABLE e ADD d checked, ADD a level[], ADD p pair, ADD ps pair[], ADD r levels, ADD m many_levels,
                      ADD t regclass, ADD f regprocedure, ADD y regtype, ADD nan float8, ADD q tsquery,
                      ADD at point;
        INSERT INTO e (id, note, l, probability, d, a, p, ps, r, m, t, f, y, nan, q, at)
        SELECT i, repeat('long', 1000), (enum_range(NULL::level))[i % 2 + 1], 0.3, 'low', '{low,NULL}', '(high,x)',
               '{"(low,y)"}', '[low,high)', '{[low,high]}', 'e', 'named(level)', 'pair', 'NaN', 'a & b & c | d', '(0.123,NaN)'
        FROM generate_series(1, 4) AS i $q$;
    IF worn THEN
        EXECUTE 'UPDATE e SET nan = -nan WHERE id < 3';
        EXECUTE $q$ UPDATE e SET q = (to_tsquery('simple', 'a') && plainto_tsquery('simple', 'b c')) || 'd',
                                 at = point(0.123, nan) $q$;
        SET LOCAL extra_float_digits = -14;
    END IF;
    PERFORM acer.declare_uncertain('e', id_column => 'l');
    FOR rule, statement IN VALUES
        ('rows', 'SELECT id, d, a, p, r, t, 0.5 AS probability FROM e'),
        ('groups', 'SELECT max(l) AS l, min(a) AS a, max(note) AS note, 0.5 AS probability FROM e'),
        ('worlds', 'SELECT l, ps, m, rank() OVER (ORDER BY id), 0.5 AS probability FROM e')
    LOOP
        PERFORM acer.create_rule('draws_' || rule, 'by_' || rule, statement);
        EXECUTE format($q$ SELECT array_agg(float8send(probability))::text
                           FROM acer.infer(NULL::%I, method => 'sample', width => 0.1, seed => 1) $q$, 'by_' || rule)
        INTO answer;
        RETURN NEXT;
    END LOOP;
    DROP SCHEMA draws CASCADE;
END $$;

SELECT rule, fresh.answer = worn.answer AS same
FROM regress_acer_sample(false) AS fresh JOIN regress_acer_sample(true) AS worn USING (rule) ORDER BY rule;
DROP FUNCTION regress_acer_sample;

-- Nor does it matter which partition holds a row, or in what order that has its columns.
CREATE TABLE draws_parted (k int, v int, probability float8) PARTITION BY RANGE (k);
CREATE TABLE draws_first PARTITION OF draws_parted DEFAULT;
INSERT INTO draws_parted VALUES (1, 2, 0.5);
SELECT acer.declare_uncertain('draws_parted');
SELECT probability AS before FROM acer.probability('EXISTS (SELECT FROM draws_parted)', method => 'sample', seed => 1) \gset
CREATE TABLE draws_second AS SELECT probability, v, k FROM draws_first;
DROP TABLE draws_first;
ALTER TABLE draws_parted ATTACH PARTITION draws_second DEFAULT;
SELECT probability = :before AS same
FROM acer.probability('EXISTS (SELECT FROM draws_parted)', method => 'sample', seed => 1);
DROP TABLE draws_parted;
