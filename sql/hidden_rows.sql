-- acer's lines in a plan tell a role nothing of the rows that a view hides from it.
\pset format unaligned
\pset tuples_only
CREATE ROLE regress_acer_viewer;
CREATE FUNCTION plan(source text, clause text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(trim(regexp_replace(line, '\(actual.*', '')), E'\n')
    FROM acer.explain_analyze(format('SELECT * FROM %s MATCH_RECOGNIZE (%s)', source, clause)) AS line
    WHERE line !~ 'Time:|Rows Removed'
$$;
-- Whether the change alters the plan for the table's owner, and for a role that may only read the view.
CREATE FUNCTION tells(source text, clause text, change text, OUT owner boolean, OUT viewer boolean)
LANGUAGE plpgsql AS $$
DECLARE
    of_owner text := plan(source, clause);
    of_viewer text;
BEGIN
    SET LOCAL ROLE regress_acer_viewer;
    of_viewer := plan(source, clause);
    RESET ROLE;
    EXECUTE change;
    owner := of_owner <> plan(source, clause);
    SET LOCAL ROLE regress_acer_viewer;
    viewer := of_viewer <> plan(source, clause);
END
$$;
\set adjacent 'ORDER BY ts MEASURES A.ts AS ts PATTERN (A B) WITHIN 5 DEFINE A AS kind = ''a'', B AS kind = ''b'''

-- Whether partitions overlap in time.
CREATE TABLE sites (kind text, ts int, site int, secret boolean) PARTITION BY LIST (site);
CREATE TABLE site_1 PARTITION OF sites FOR VALUES IN (1);
CREATE TABLE site_2 PARTITION OF sites FOR VALUES IN (2);
CREATE INDEX ON sites USING acer (kind, ts);
INSERT INTO sites VALUES ('a', 10, 1, false), ('b', 11, 1, false), ('a', 1000, 2, false), ('b', 1001, 2, false);
CREATE VIEW open_sites AS SELECT kind, ts FROM sites WHERE NOT secret;
GRANT SELECT ON open_sites TO regress_acer_viewer;
SELECT * FROM tells('open_sites', :'adjacent', $$INSERT INTO sites VALUES ('a', 1000, 1, true), ('a', 10, 2, true)$$);
SET ROLE regress_acer_viewer;
SELECT plan('open_sites', :'adjacent');
RESET ROLE;

-- Which of two indexes has fewer events.
CREATE TABLE flags (kind text, ts int, x boolean, y boolean);
CREATE INDEX with_x ON flags USING acer (kind, ts) WHERE x;
CREATE INDEX with_y ON flags USING acer (kind, ts) WHERE y;
CREATE VIEW both_flags AS SELECT kind, ts FROM flags WHERE x AND y;
GRANT SELECT ON both_flags TO regress_acer_viewer;
SELECT * FROM tells('both_flags', :'adjacent',
                    $$INSERT INTO flags SELECT 'a', i, i % 9 = 0, i % 9 > 0 FROM generate_series(1, 2000) AS i$$);

-- Whether workers join, which a sample of the whole table decides.
SET min_parallel_table_scan_size = 0;
\set workers 'SELECT regexp_matches(plan(''both_flags'', ''PARTITION BY kind ORDER BY ts PATTERN (A)''), ''Workers \\w+'', ''g'')'
:workers;
SET ROLE regress_acer_viewer;
:workers;
RESET ROLE;

DROP VIEW open_sites, both_flags;
DROP TABLE sites, flags;
DROP FUNCTION tells, plan;
DROP ROLE regress_acer_viewer;
