-- Generated columns as probabilities, ids and attributes. They are virtual where the server has such columns.
SELECT CASE WHEN current_setting('server_version_num')::int >= 180000 THEN 'VIRTUAL' ELSE 'STORED' END AS kind \gset
CREATE TABLE sightings (
    ts int, gone int, percent int,
    second int GENERATED ALWAYS AS (ts / 10) :kind,
    probability float8 GENERATED ALWAYS AS (percent / 100.0) :kind);
ALTER TABLE sightings DROP COLUMN gone;
INSERT INTO sightings VALUES (10, 50), (11, 40), (20, 20);
SELECT acer.declare_uncertain('sightings', id_column => 'second');

-- The first two are alternatives, so they add up, and never make a pair.
SELECT acer.create_rule('busy', 'busy', 'SELECT second FROM sightings');
SELECT second, probability::real FROM acer.infer(NULL::busy);
SELECT acer.create_rule('twice', 'twice', $$
    SELECT * FROM sightings MATCH_RECOGNIZE (
        ORDER BY ts MEASURES A.ts AS first, B.second AS second
        SKIP TILL ANY MATCH PATTERN (A B) WITHIN 10 DEFINE B AS second > 0) $$);
SELECT first, second, probability::real FROM acer.infer(NULL::twice);
SELECT probability::real AS "5/6" FROM acer.probability(
    'EXISTS (SELECT FROM sightings WHERE ts = 10)', given => 'NOT EXISTS (SELECT FROM sightings WHERE ts = 11)');

SELECT acer.watch('twice', method => 'exact');
INSERT INTO sightings VALUES (30, 100);
SELECT acer.refresh('twice');
SELECT first, second, probability::real FROM twice ORDER BY 1;

-- A new expression changes the events, though it writes no row.
DO $$ BEGIN
    IF current_setting('server_version_num')::int >= 180000 THEN
        EXECUTE 'ALTER TABLE sightings ALTER probability SET EXPRESSION AS (percent / 200.0)';
    ELSE
        UPDATE sightings SET percent = percent / 2;
    END IF;
END $$;
SELECT acer.refresh('twice');
SELECT first, second, probability::real FROM twice ORDER BY 1;

SELECT acer.unwatch('twice');
SET client_min_messages = warning;
DROP TABLE busy, twice, sightings CASCADE;
