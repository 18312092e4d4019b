-- The server's error for a missing column list gets a hint, once the session has loaded the library.
\pset format unaligned
SELECT acer.columns('SELECT 1 AS n');
SELECT * FROM acer.query('SELECT 1 AS n');
SELECT 'é', * FROM "acer" . MATCH ('pg_am', 'PATTERN (A)') AS m(n);
DO $$ BEGIN PERFORM * FROM acer.query('SELECT $1 AS n', 1); END $$;

-- Other functions get none.
SELECT acer.query('SELECT 1') FROM json_to_record('{}');

-- A select list needs no column list.
SELECT acer.query('SELECT 1 AS n, 2 AS m');
