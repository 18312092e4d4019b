
-- What users do to the events of a watched type.

CREATE FUNCTION _note_event() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_note_event' LANGUAGE c;
COMMENT ON FUNCTION _note_event IS 'internal to acer';
