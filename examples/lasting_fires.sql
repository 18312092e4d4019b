-- Asks how likely it is that a fire lasted, of the table that fires.sql loads. It takes the detector's
-- confidence for a probability, which it is not calibrated to be, and the detections as independent.
\set ON_ERROR_STOP on
\pset footer off

\echo
\echo 'How likely is it that a fire was really burning in a place on four successive passes?'
\echo
\o /dev/null
\set ECHO queries
SELECT acer.declare_uncertain('detections');
SELECT acer.create_rule('detected', 'burning', $$
    -- A place is a tenth of a degree square. It was burning if any one of its detections is real.
    SELECT round(lat, 1) AS lat, round(lon, 1) AS lon, pass FROM detections $$);
SELECT acer.create_rule('four_passes', 'burning_on', $$
    SELECT lat, lon, since FROM burning MATCH_RECOGNIZE (
        PARTITION BY lat, lon ORDER BY pass
        MEASURES FIRST(pass) AS since
        SKIP TILL NEXT MATCH
        PATTERN (SEEN{4}) WITHIN 3) $$);
SELECT acer.create_rule('at_any_time', 'lasting_fire', $$ SELECT lat, lon FROM burning_on $$);
SELECT acer.materialize(method => 'exact');
\set ECHO none
\o

\echo
SELECT count(*) AS "places where it is possible",
       count(*) FILTER (WHERE probability >= 0.95) AS "at least 95% likely",
       count(*) FILTER (WHERE probability < 0.5) AS "under 50%",
       round(sum(probability)::numeric, 1) AS "expected to be real"
FROM lasting_fire;

\echo 'The most doubtful, with the confidence of each detection, pass by pass:'
\echo
WITH passes AS (
    SELECT round(lat, 1) AS lat, round(lon, 1) AS lon, pass, min(day) AS day,
           string_agg(round(100 * probability)::text, '+' ORDER BY probability DESC) AS confidences
    FROM detections GROUP BY 1, 2, 3)
SELECT lat, lon, min(day) AS since, string_agg(confidences, ', ' ORDER BY pass) AS confidences,
       round(probability::numeric, 4) AS probability
FROM lasting_fire JOIN passes p USING (lat, lon)
WHERE EXISTS (SELECT FROM burning_on b
              WHERE (b.lat, b.lon) = (p.lat, p.lon) AND p.pass BETWEEN b.since AND b.since + 3)
GROUP BY lat, lon, lasting_fire.probability
ORDER BY lasting_fire.probability, lat, lon LIMIT 5;

-- The same figures without acer. Runs of passes overlap, so their chances cannot just be combined: walk
-- through each place's passes, keeping the chance that the current run is 1, 2 or 3 long, or has reached 4.
CREATE TEMPORARY TABLE by_recurrence AS
WITH RECURSIVE passes AS (
    SELECT round(lat, 1) AS lat, round(lon, 1) AS lon, pass,
           CASE max(probability) WHEN 1 THEN 1 ELSE 1 - exp(sum(ln(nullif(1 - probability, 0)))) END AS p,
           row_number() OVER (PARTITION BY round(lat, 1), round(lon, 1) ORDER BY pass) AS step
    FROM detections GROUP BY 1, 2, 3
), walk (lat, lon, step, pass, one, two, three, four) AS (
    SELECT lat, lon, step, pass, p, 0::float8, 0::float8, 0::float8 FROM passes WHERE step = 1
    UNION ALL
    SELECT w.lat, w.lon, n.step, n.pass, p * (1 - four - adjacent * (one + two + three)),
           p * adjacent * one, p * adjacent * two, four + p * adjacent * three
    FROM walk w JOIN passes n ON (n.lat, n.lon, n.step) = (w.lat, w.lon, w.step + 1),
         LATERAL (SELECT (n.pass = w.pass + 1)::int AS adjacent) AS a)
SELECT lat, lon, max(four) AS chance FROM walk GROUP BY lat, lon;

DO $$ BEGIN
    IF EXISTS (SELECT FROM lasting_fire FULL JOIN by_recurrence USING (lat, lon)
               WHERE abs(coalesce(probability, 0) - coalesce(chance, 0)) > 1e-9) THEN
        RAISE 'the rules and the recurrence disagree';
    END IF;
END $$;
\echo 'A recurrence in plain SQL, written for this one question, gives the same probabilities.'
