-- One of each thing that acer stores. This must go on running against every release.
CREATE TABLE events (kind text, ts bigint, who text, amount numeric, probability float8);
INSERT INTO events SELECT 'k' || i % 5, i, 'u' || i % 7, i % 100 / 4.0, 0.5 FROM generate_series(1, 20000) AS i;
CREATE INDEX events_acer ON events USING acer (kind, ts, who, amount);
-- Dead events, and some in the buffer.
DELETE FROM events WHERE ts % 97 = 0;
VACUUM events;
INSERT INTO events SELECT 'k' || i % 5, i, 'u' || i % 7, 1, 0.5 FROM generate_series(20001, 20100) AS i;

\set pattern 'SELECT * FROM events MATCH_RECOGNIZE (PARTITION BY who ORDER BY ts MEASURES A.ts AS ts SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 50 DEFINE A AS kind = ''k1'' AND amount < 2, B AS kind = ''k2'')'
SELECT acer.create_view('pairs', :'pattern');
CREATE VIEW called AS SELECT * FROM acer.query('SELECT $1 + 1 AS n', '1') AS a(n int),
                                    acer.query_json('SELECT $1 + $2 AS n', '1', 2) AS b;
SELECT acer.declare_uncertain('events');
SELECT acer.create_rule('paired', 'paired', :'pattern');
SELECT acer.create_rule('busy', 'busy', 'SELECT ts / 1000 AS period FROM paired GROUP BY 1 HAVING count(*) > 3');
SELECT acer.watch('paired', threshold => 0.2);
SELECT acer.watch('busy', method => 'sample', seed => 1);

INSERT INTO events VALUES ('k1', 30000, 'new', 0, 1), ('k2', 30001, 'new', 0, 1);
SELECT acer.refresh();
-- This waits for a refresh.
DELETE FROM events WHERE ts = 30001;
