
-- Watches and their alerts. See src/watch/README.md. A watch's options are kept with its type's table.

-- It is never dumped. Without it the next refresh infers everything, and so loses nothing.
CREATE TABLE watch_states (
    event_type regclass PRIMARY KEY,
    inputs bytea,
    sampling smallint NOT NULL,
    last_refresh timestamptz,
    last_duration interval,
    last_recomputed boolean,
    last_error text,
    has_its_alerts boolean NOT NULL,
    next_due timestamptz,
    clock bytea
) USING heap WITH (fillfactor = 20);
COMMENT ON TABLE watch_states IS 'what the last refresh of each watch saw; see acer.watches';

CREATE FUNCTION _list_watches(OUT event_type regclass, OUT threshold float8, OUT method text,
                              OUT confidence float8, OUT width float8, OUT seed bigint) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_list_watches' LANGUAGE c STABLE ROWS 100;

CREATE VIEW watches AS
    SELECT event_type, threshold, method, confidence, width, seed, last_refresh, last_duration, last_recomputed,
           (SELECT coalesce(pg_catalog.sum(row_count), 0)::bigint FROM watch_changes AS c
            WHERE c.event_type = w.event_type) AS backlog,
           CASE WHEN pg_catalog.pg_has_role(relowner, 'USAGE') THEN last_error END AS last_error
    FROM _list_watches() AS w LEFT JOIN watch_states USING (event_type)
         JOIN pg_catalog.pg_class ON pg_class.oid = event_type;
COMMENT ON VIEW watches IS 'each watch, its options, its last refresh, and the changes that wait for the next';

CREATE FUNCTION watch(event_type regclass, threshold float8 DEFAULT 0.5, method text DEFAULT 'auto',
                      confidence float8 DEFAULT 0.95, width float8 DEFAULT 0.05, seed bigint DEFAULT NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'acer_watch' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION watch IS 'materializes a type, and from then on notes changes to the tables behind it';

CREATE FUNCTION unwatch(event_type regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'acer_unwatch' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION unwatch IS 'undoes acer.watch, and keeps the type''s rows and alerts';

CREATE FUNCTION refresh(event_type regclass DEFAULT NULL) RETURNS bigint
    AS 'MODULE_PATHNAME', 'acer_refresh' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION refresh IS
    'brings a watched type (null: each one that you own) up to date, and returns the number of new alerts';

COMMENT ON FUNCTION _list_watches IS 'internal to acer';

