-- Replays the flights of 1 to 26 January into departures, six hours to a transaction. The news that N15910
-- left on time on the 15th comes nine days late. The background worker must be running.
CREATE TEMPORARY TABLE feed AS
SELECT id, date_bin('6 hours', ts, '2013-01-01')
           + CASE WHEN (tailnum, ts) = ('N15910', '2013-01-15 14:45') THEN INTERVAL '9 days' ELSE '0' END AS sent
FROM flights WHERE ts < '2013-01-27';

DO $$
DECLARE
    batch integer[];
BEGIN
    FOR batch IN SELECT array_agg(id) FROM feed GROUP BY sent ORDER BY sent LOOP
        INSERT INTO departures SELECT * FROM flights WHERE id = ANY (batch) ORDER BY id;
        COMMIT;
        -- A real feed would not wait. This one does, so that every run gives the same alerts.
        WHILE (SELECT backlog > 0 FROM acer.watches WHERE event_type = 'troubled'::regclass) LOOP
            PERFORM pg_sleep(0.005);
        END LOOP;
    END LOOP;
END $$;
