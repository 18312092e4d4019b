-- Watches an empty table of departures for aircraft that are delayed twice and then cancelled within a day,
-- with no departure on time in between.
CREATE TABLE departures (LIKE flights);
CREATE INDEX ON departures USING acer (status, ts, tailnum);

SELECT acer.create_rule('delayed_then_cancelled', 'troubled', $$
    SELECT tailnum, cancelled FROM departures MATCH_RECOGNIZE (
        PARTITION BY tailnum
        ORDER BY ts
        MEASURES C.ts AS cancelled
        SKIP TILL ANY MATCH
        PATTERN (A NOT FINE B NOT FINE C) WITHIN INTERVAL '1 day'
        DEFINE A AS status = 'DELAYED', B AS status = 'DELAYED', C AS status = 'CANCELLED',
               FINE AS status = 'ON_TIME')
    WHERE tailnum IS NOT NULL $$) \gset
SELECT acer.watch('troubled') \gset
