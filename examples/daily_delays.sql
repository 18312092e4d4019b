-- A series for the clients to search, and a pattern saved as a view. Run it after flights.sql.
CREATE VIEW daily_delays AS
    SELECT origin, ts::date AS day, avg(dep_delay)::float8 AS minutes FROM flights GROUP BY 1, 2;

SELECT acer.create_view('bad_spells', $$
    SELECT * FROM daily_delays MATCH_RECOGNIZE (
        PARTITION BY origin ORDER BY day
        MEASURES FIRST(day) AS first_day, LAST(day) AS last_day, max(minutes) AS worst
        PATTERN (BAD{2,})
        DEFINE BAD AS minutes >= 15)
$$);
