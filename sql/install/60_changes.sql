
-- The changes that wait for a refresh. See src/watch/changes/change_log.h. They are never dumped.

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

-- Dumps of the watched tables' triggers hold calls of these.
CREATE FUNCTION _note(event_type regclass, source regclass) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_note' LANGUAGE c VOLATILE;
CREATE FUNCTION _note(event_type regclass, source regclass, VARIADIC columns "any") RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_note' LANGUAGE c VOLATILE;
CREATE FUNCTION _is_users_write(event_type regclass) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_is_users_write' LANGUAGE c VOLATILE STRICT;
CREATE FUNCTION _skip() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_skip' LANGUAGE c;

COMMENT ON FUNCTION _note(regclass, regclass) IS 'internal to acer';
COMMENT ON FUNCTION _note(regclass, regclass, "any") IS 'internal to acer';
COMMENT ON FUNCTION _is_users_write IS 'internal to acer';
COMMENT ON FUNCTION _skip IS 'internal to acer';
