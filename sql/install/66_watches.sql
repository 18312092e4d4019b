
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

CREATE TABLE watch_queue (
    event_type regclass,
    line integer,
    due float8,
    digest bigint,
    content bytea NOT NULL,
    PRIMARY KEY (event_type, line, due, digest)
) USING heap;
COMMENT ON TABLE watch_queue IS 'the parts of each watched type that wait for a time, or that an error holds up';

-- See src/watch/storage/known_chunks.h. It is not dumped: a restore of the chunks' triggers fills it again.
CREATE TABLE watch_chunks (
    event_type regclass NOT NULL,
    source regclass NOT NULL,
    chunk regclass NOT NULL,
    source_file oid NOT NULL,
    lower_bound float8 NOT NULL,
    upper_bound float8 NOT NULL
) USING heap;
CREATE INDEX watch_chunks_event_type_idx ON watch_chunks (event_type);
COMMENT ON TABLE watch_chunks IS 'the chunks that the hypertables behind each watch are known to have had';

-- A watch puts calls of these in its rules. See src/watch/time/due_notes.h.
CREATE FUNCTION _last_time(bound anyelement, shift float8, is_included boolean) RETURNS float8
    AS 'MODULE_PATHNAME', 'acer_last_time' LANGUAGE c STABLE;
CREATE FUNCTION _is_past(last_time float8, VARIADIC wait_and_marks "any") RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_is_past' LANGUAGE c STABLE;
CREATE FUNCTION _await(moment anyelement, VARIADIC wait_and_marks "any") RETURNS anyelement
    AS 'MODULE_PATHNAME', 'acer_await' LANGUAGE c STABLE COST 10;

CREATE FUNCTION _list_watches(OUT event_type regclass, OUT threshold float8, OUT method text,
                              OUT confidence float8, OUT width float8, OUT seed bigint, OUT clock text, OUT delay text,
                              OUT cooldown interval, OUT cooldown_by name[], OUT horizon text) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_list_watches' LANGUAGE c STABLE ROWS 100;

CREATE VIEW watches AS
    SELECT event_type, threshold, method, confidence, width, seed, last_refresh, last_duration, last_recomputed,
           _count_changes(event_type) +
           EXISTS (SELECT FROM watch_queue AS q WHERE q.event_type = w.event_type AND line < 0)::integer AS backlog,
           CASE WHEN pg_catalog.pg_has_role(relowner, 'USAGE') THEN last_error END AS last_error,
           w.clock, delay, cooldown, cooldown_by, horizon,
           CASE WHEN pg_catalog.pg_has_role(relowner, 'USAGE') THEN next_due END AS next_due
    FROM _list_watches() AS w LEFT JOIN watch_states USING (event_type)
         JOIN pg_catalog.pg_class ON pg_class.oid = event_type;
COMMENT ON VIEW watches IS 'each watch, its options, its last refresh, and the changes that wait for the next';

CREATE FUNCTION watch(event_type regclass, threshold float8 DEFAULT 0.5, method text DEFAULT 'auto',
                      confidence float8 DEFAULT 0.95, width float8 DEFAULT 0.05, seed bigint DEFAULT NULL,
                      clock text DEFAULT 'auto', delay text DEFAULT NULL, cooldown interval DEFAULT NULL,
                      cooldown_by name[] DEFAULT NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'acer_watch' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION watch IS 'materializes an event type, and from then on notes changes to the tables behind it';

CREATE FUNCTION unwatch(event_type regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'acer_unwatch' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION unwatch IS 'undoes acer.watch, and keeps the event type''s rows and alerts';

CREATE FUNCTION refresh(event_type regclass DEFAULT NULL) RETURNS bigint
    AS 'MODULE_PATHNAME', 'acer_refresh' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION refresh IS
    'brings a watched event type (null: each one that you own) up to date, and returns the number of new alerts';

CREATE FUNCTION set_horizon(event_type regclass, horizon anyelement) RETURNS void
    AS 'MODULE_PATHNAME', 'acer_set_horizon' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION set_horizon(regclass, anyelement) IS
    'makes final the events of a watched event type that rows before this time could affect';
CREATE FUNCTION set_horizon(event_type regclass, horizon anyelement, attribute name) RETURNS void
    AS 'MODULE_PATHNAME', 'acer_set_horizon' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION set_horizon(regclass, anyelement, name) IS 'the same, for an event type that has several times';
CREATE FUNCTION set_horizon(event_type regclass, horizon text, attribute name DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'acer_set_horizon' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION set_horizon(regclass, text, name) IS 'the same, for a time that is written as text';

CREATE FUNCTION _before_removal() RETURNS event_trigger AS 'MODULE_PATHNAME', 'acer_before_removal' LANGUAGE c;
CREATE EVENT TRIGGER acer_before_removal ON ddl_command_start
    WHEN TAG IN ('DROP TABLE', 'DROP FOREIGN TABLE', 'DROP SCHEMA', 'DROP OWNED', 'ALTER TABLE')
    EXECUTE FUNCTION _before_removal();
ALTER EVENT TRIGGER acer_before_removal ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_before_removal IS 'moves the horizons of watches when an oldest partition goes';

COMMENT ON FUNCTION _last_time IS 'internal to acer';
COMMENT ON FUNCTION _is_past IS 'internal to acer';
COMMENT ON FUNCTION _await IS 'internal to acer';
COMMENT ON FUNCTION _before_removal IS 'internal to acer';
COMMENT ON FUNCTION _list_watches IS 'internal to acer';

