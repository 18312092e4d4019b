
-- Alerts. See src/watch/alerts.h.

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

CREATE TRIGGER keep_from_readers BEFORE DELETE ON stored_alerts FOR EACH ROW
    WHEN (NOT pg_catalog.has_table_privilege(OLD.event_type, 'DELETE')) EXECUTE FUNCTION _skip();
ALTER TABLE stored_alerts ENABLE ALWAYS TRIGGER keep_from_readers;
