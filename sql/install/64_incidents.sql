
-- The events that give no alerts. See src/watch/quiet_table.h.

CREATE TABLE quiet_events (
    event_type regclass NOT NULL,
    reason "char" NOT NULL,
    place float8 NOT NULL,
    since timestamptz NOT NULL,
    event text[] NOT NULL,
    image bytea
) USING heap;
CREATE INDEX quiet_events_place_idx ON quiet_events (event_type, reason, place);
CREATE INDEX quiet_events_since_idx ON quiet_events (event_type, reason, since);
COMMENT ON TABLE quiet_events IS 'the events that were deleted or fell in a cooldown, and the groups that are in one';

CREATE FUNCTION _note_event() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_note_event' LANGUAGE c;
COMMENT ON FUNCTION _note_event IS 'internal to acer';
