-- A pattern with parameters, from psql:  psql -v origin=EWR -v days=2 -v minutes=15 -f spells.sql
-- psql does not put its variables into quoted text, so they follow the pattern as $1, $2 and $3.
SELECT * FROM acer.query($$
    SELECT * FROM (SELECT * FROM daily_delays WHERE origin = $1) AS series MATCH_RECOGNIZE (
        ORDER BY day
        MEASURES FIRST(day) AS first_day, LAST(day) AS last_day, max(minutes) AS worst
        PATTERN (BAD{$2,})
        DEFINE BAD AS minutes >= $3)
$$, :'origin'::text, :days, :minutes) AS m(first_day date, last_day date, worst numeric(5, 1))
ORDER BY first_day;
