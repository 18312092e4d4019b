
-- Alerts. See src/watch/alerts/alerts.h.

CREATE SEQUENCE alert_ids;
COMMENT ON SEQUENCE alert_ids IS 'the ids of acer.alerts';
SELECT pg_catalog.pg_extension_config_dump('alert_ids', '');

CREATE TABLE stored_alerts (
    id bigint PRIMARY KEY,
    at timestamptz NOT NULL,
    event_type regclass NOT NULL,
    change text NOT NULL,
    event jsonb NOT NULL,
    probability float8 NOT NULL,
    key_columns smallint[] NOT NULL
) USING heap;
CREATE INDEX stored_alerts_event_type_idx ON stored_alerts (event_type, id);
COMMENT ON TABLE stored_alerts IS 'the rows of acer.alerts';

-- See src/watch/alerts/alert_security.h. They start subtransactions, and so are not for parallel plans.
CREATE FUNCTION _may_read_alert(event_type regclass, event jsonb, key_columns smallint[], probability float8)
    RETURNS boolean AS 'MODULE_PATHNAME', 'acer_may_read_alert' LANGUAGE c STABLE STRICT COST 2;
CREATE FUNCTION _may_delete_alert(event_type regclass, event jsonb, key_columns smallint[], probability float8)
    RETURNS boolean AS 'MODULE_PATHNAME', 'acer_may_delete_alert' LANGUAGE c STABLE STRICT COST 2;
COMMENT ON FUNCTION _may_read_alert IS 'internal to acer';
COMMENT ON FUNCTION _may_delete_alert IS 'internal to acer';

CREATE VIEW alerts WITH (security_barrier) AS
    SELECT id, at, event_type, change, event, probability FROM stored_alerts
    WHERE _may_read_alert(event_type, event, key_columns, probability);
COMMENT ON VIEW alerts IS 'each crossing of a watch''s threshold, for the events that you may read';

CREATE TRIGGER keep_from_readers BEFORE DELETE ON stored_alerts FOR EACH ROW
    WHEN (NOT _may_delete_alert(OLD.event_type, OLD.event, OLD.key_columns, OLD.probability))
    EXECUTE FUNCTION _skip();
ALTER TABLE stored_alerts ENABLE ALWAYS TRIGGER keep_from_readers;
