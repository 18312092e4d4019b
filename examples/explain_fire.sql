-- Goes from an alert to its explanation and its picture, on the table that fires.sql loads. As lasting_fires.sql
-- does, it takes the detector's confidence for a probability. It writes fire.dot in the current directory.
\set ON_ERROR_STOP on
\pset footer off

\echo
\echo 'Where did one pass of a satellite see a fire of more than 500 MW?'
\echo
\o /dev/null
-- September's detections are held back, to arrive once the watch is on.
CREATE TEMPORARY TABLE september AS
SELECT ts, satellite, lat, lon, brightness, frp, daynight, probability FROM detections WHERE ts >= '2019-09-01';
DELETE FROM detections WHERE ts >= '2019-09-01';
CREATE INDEX ON detections (pass);
\set ECHO queries
SELECT acer.declare_uncertain('detections');
SELECT acer.create_rule('over_500_mw', 'intense_fire', $$
    SELECT round(lat, 1) AS lat, round(lon, 1) AS lon, pass FROM detections
    GROUP BY 1, 2, 3 HAVING sum(frp) > 500 $$);
SELECT acer.watch('intense_fire', threshold => 0.5);
INSERT INTO detections TABLE september;
SELECT acer.refresh('intense_fire');
\set ECHO none
\o

\echo
\echo 'The most doubtful alert:'
\echo
CREATE TEMPORARY TABLE doubtful AS
SELECT (event ->> 'lat')::numeric AS lat, (event ->> 'lon')::numeric AS lon,
       (event ->> 'pass')::integer AS pass, probability
FROM acer.alerts WHERE event_type = 'intense_fire'::regclass AND change = 'raised'
ORDER BY probability, event LIMIT 1;
SELECT lat, lon, pass, round(probability::numeric, 4) AS probability FROM doubtful;
SELECT format('lat = %s AND lon = %s AND pass = %s', lat, lon, pass) AS fire FROM doubtful \gset

\echo 'The detections that it rests on, with the one to check first at the top:'
\echo
SELECT event ->> 'frp' AS mw, prior, round(posterior::numeric, 4) AS posterior,
       round(if_present::numeric, 4) AS if_present, round(if_absent::numeric, 4) AS if_absent
FROM acer.why(format('EXISTS (SELECT FROM intense_fire WHERE %s)', :'fire'));

SELECT acer.network('intense_fire', filter => :'fire') \g (format=unaligned tuples_only) fire.dot
\echo 'Its network is in fire.dot. To draw it: dot -Tsvg fire.dot > fire.svg'
