
-- The changes that wait for a refresh. See src/watch/changes/change_log.h. They are never dumped.

CREATE TABLE watch_changes (
    event_type regclass NOT NULL,
    source regclass NOT NULL,
    row_count bigint NOT NULL,
    changes bytea NOT NULL
) USING heap WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off,
                   toast_tuple_target = 8160);
ALTER TABLE watch_changes ALTER changes SET STORAGE EXTERNAL;
COMMENT ON TABLE watch_changes IS 'the times and keys that transactions have changed since the last refresh';

-- See src/watch/storage/change_table.h.
CREATE TABLE watch_change_pages (
    event_type regclass NOT NULL,
    file oid NOT NULL,
    page bigint NOT NULL
) USING heap WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);
CREATE INDEX watch_change_pages_event_type_idx ON watch_change_pages (event_type);
COMMENT ON TABLE watch_change_pages IS 'the pages of acer.watch_changes that have rows of each watched type';

CREATE FUNCTION _count_changes(event_type regclass) RETURNS bigint
    AS 'MODULE_PATHNAME', 'acer_count_changes' LANGUAGE c STABLE STRICT;
COMMENT ON FUNCTION _count_changes IS 'internal to acer';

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
