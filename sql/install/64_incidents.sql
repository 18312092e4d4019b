
-- The events that give no alerts. See src/watch/storage/quiet_table.h.

CREATE TABLE quiet_events (
    event_type regclass NOT NULL,
    reason "char" NOT NULL,
    place float8 NOT NULL,
    since timestamptz NOT NULL,
    event text[] NOT NULL,
    image bytea,
    date float8 NOT NULL
) USING heap;
CREATE INDEX quiet_events_place_idx ON quiet_events (event_type, reason, place);
CREATE INDEX quiet_events_since_idx ON quiet_events (event_type, reason, since);
COMMENT ON TABLE quiet_events IS
    'the events that were deleted or fell in a cooldown, the groups in one, and the dates of ids';

CREATE FUNCTION _note_event() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_note_event' LANGUAGE c;
COMMENT ON FUNCTION _note_event IS 'internal to acer';

CREATE FUNCTION _cover_table() RETURNS event_trigger AS 'MODULE_PATHNAME', 'acer_cover_table' LANGUAGE c;
COMMENT ON FUNCTION _cover_table IS 'internal to acer';
CREATE EVENT TRIGGER acer_cover_table ON ddl_command_end WHEN TAG IN ('CREATE SCHEMA', 'CREATE TABLE', 'ALTER TABLE')
    EXECUTE FUNCTION _cover_table();
ALTER EVENT TRIGGER acer_cover_table ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_cover_table IS 'gives a new partition of a watched type the watch''s triggers';
