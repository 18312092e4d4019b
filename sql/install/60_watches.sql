
-- Watches and their alerts. See src/watch/README.md. A watch's options are kept with its type's table.

-- These two are never dumped. Without them the next refresh infers everything, and so loses nothing.
CREATE TABLE watch_states (
    event_type regclass PRIMARY KEY,
    inputs bytea,
    sampling smallint NOT NULL,
    last_refresh timestamptz,
    last_duration interval,
    last_recomputed boolean,
    last_error text,
    has_its_alerts boolean NOT NULL
) USING heap WITH (fillfactor = 20);
COMMENT ON TABLE watch_states IS 'what the last refresh of each watch saw; see acer.watches';

CREATE TABLE watch_changes (
    event_type regclass NOT NULL,
    source regclass NOT NULL,
    row_count bigint NOT NULL,
    changes bytea NOT NULL
) USING heap WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off,
                   toast_tuple_target = 8160);
ALTER TABLE watch_changes ALTER changes SET STORAGE EXTERNAL;
CREATE INDEX watch_changes_event_type_idx ON watch_changes (event_type);
COMMENT ON TABLE watch_changes IS 'the times and keys that transactions have changed since the last refresh';

CREATE SEQUENCE alert_ids;
COMMENT ON SEQUENCE alert_ids IS 'the ids of acer.alerts';
SELECT pg_catalog.pg_extension_config_dump('alert_ids', '');

CREATE TABLE stored_alerts (
    id bigint PRIMARY KEY,
    at timestamptz NOT NULL,
    event_type regclass NOT NULL,
    change text NOT NULL,
    event jsonb NOT NULL,
    probability float8 NOT NULL
) USING heap;
CREATE INDEX stored_alerts_event_type_idx ON stored_alerts (event_type, id);
COMMENT ON TABLE stored_alerts IS 'the rows of acer.alerts';

CREATE VIEW alerts WITH (security_barrier) AS
    SELECT id, at, event_type, change, event, probability FROM stored_alerts
    WHERE pg_catalog.has_table_privilege(event_type, 'SELECT') AND NOT pg_catalog.row_security_active(event_type);
COMMENT ON VIEW alerts IS 'each crossing of a watch''s threshold, for the types that you may read';

-- Dumps of the watched tables' triggers hold calls of these three.
CREATE FUNCTION _note(event_type regclass, source regclass) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_note' LANGUAGE c VOLATILE;
CREATE FUNCTION _note(event_type regclass, source regclass, VARIADIC columns "any") RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_note' LANGUAGE c VOLATILE;
CREATE FUNCTION _skip() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_skip' LANGUAGE c;

CREATE TRIGGER keep_from_readers BEFORE DELETE ON stored_alerts FOR EACH ROW
    WHEN (NOT pg_catalog.has_table_privilege(OLD.event_type, 'DELETE')) EXECUTE FUNCTION _skip();
ALTER TABLE stored_alerts ENABLE ALWAYS TRIGGER keep_from_readers;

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

COMMENT ON FUNCTION _note(regclass, regclass) IS 'internal to acer';
COMMENT ON FUNCTION _note(regclass, regclass, "any") IS 'internal to acer';
COMMENT ON FUNCTION _skip IS 'internal to acer';
COMMENT ON FUNCTION _list_watches IS 'internal to acer';

