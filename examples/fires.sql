-- Loads two months of satellite fire detections over Australia. Run it from this directory.
CREATE TABLE detections (
    ts          timestamp NOT NULL,  -- in UTC
    satellite   text NOT NULL,
    lat         numeric NOT NULL,
    lon         numeric NOT NULL,
    brightness  float8 NOT NULL,
    frp         float8 NOT NULL,
    daynight    text NOT NULL,
    probability float8 NOT NULL,
    -- Eastern Australia's date, and a running number for the four passes of each day: Terra in the
    -- morning, Aqua in the afternoon, Terra in the evening and Aqua in the small hours.
    day         date GENERATED ALWAYS AS ((ts + INTERVAL '10 hours')::date) STORED,
    pass        integer GENERATED ALWAYS AS (
                    4 * ((ts + INTERVAL '3 hours')::date - DATE '2019-08-01')
                    + 2 * (daynight = 'N')::int + (satellite = 'Aqua')::int) STORED
);
\copy detections (ts, satellite, lat, lon, brightness, frp, daynight, probability) FROM PROGRAM 'gzip -dc fire_detections.csv.gz' CSV HEADER
ANALYZE detections;

SELECT count(*) AS loaded FROM detections \gset
\echo Loaded :loaded fire detections over Australia, August and September 2019, from NASA FIRMS (MODIS).
