-- How acer's data goes through a dump and a restore. See src/dump/.

CREATE FUNCTION _before_command() RETURNS event_trigger AS 'MODULE_PATHNAME', 'acer_before_command' LANGUAGE c;
CREATE EVENT TRIGGER acer_before_command ON ddl_command_start
    WHEN TAG IN ('SECURITY LABEL', 'CREATE EXTENSION', 'CREATE SCHEMA', 'DROP EXTENSION', 'DROP SCHEMA')
    EXECUTE FUNCTION _before_command();
ALTER EVENT TRIGGER acer_before_command ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_before_command IS
    'lets a restore set acer''s security labels, and removes them with the extension';

CREATE FUNCTION _keep_triggers() RETURNS event_trigger AS 'MODULE_PATHNAME', 'acer_keep_triggers' LANGUAGE c;
CREATE EVENT TRIGGER acer_keep_triggers ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
    EXECUTE FUNCTION _keep_triggers();
ALTER EVENT TRIGGER acer_keep_triggers ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_keep_triggers IS 'keeps acer''s triggers firing through a restore that disables all';

-- pg_dump fails on a table that its user may not read. So alerts leave and return by way of one that anybody
-- may read, and that stays empty. Dumps hold the rows of all these tables, so a later version may only add
-- columns that have defaults.
CREATE TABLE dumped_alerts (id bigint, at timestamptz, event_type text, change text, event jsonb, probability float8,
                            renamed jsonb) USING heap;
COMMENT ON TABLE dumped_alerts IS 'always empty: alerts pass through it in a dump and a restore';
-- The rows of acer.alerts: pg_dump refuses to read a view.
CREATE FUNCTION _readable_alerts() RETURNS SETOF stored_alerts
    AS 'MODULE_PATHNAME', 'acer_readable_alerts' LANGUAGE c STABLE;
-- A restore numbers the columns anew. So a key whose column was renamed or dropped goes with its name now, or null.
SELECT pg_catalog.pg_extension_config_dump('dumped_alerts', $$
    UNION ALL
    SELECT id, at, event_type::text, change, event, probability,
           (SELECT jsonb_object_agg(key, attname)
            FROM jsonb_object_keys(event) WITH ORDINALITY AS keys (key, nth)
                 LEFT JOIN pg_attribute ON attrelid = event_type AND attnum = key_columns[nth] AND NOT attisdropped
            WHERE attname IS DISTINCT FROM key)
    FROM acer._readable_alerts() $$);

CREATE TABLE dumped_quiet_events (event_type text, reason "char", place float8, since timestamptz, event text[],
                                  date float8) USING heap;
COMMENT ON TABLE dumped_quiet_events IS 'always empty: acer.quiet_events passes through it in a dump and a restore';
CREATE FUNCTION _readable_quiet_events() RETURNS SETOF quiet_events
    AS 'MODULE_PATHNAME', 'acer_readable_quiet_events' LANGUAGE c STABLE;
SELECT pg_catalog.pg_extension_config_dump('dumped_quiet_events',
    'UNION ALL SELECT event_type::text, reason, place, since, event, date FROM acer._readable_quiet_events()');

CREATE TABLE dumped_labels (relation text, label text, probability text, probability_low text,
                            probability_high text, id text) USING heap;
COMMENT ON TABLE dumped_labels IS
    'always empty: a copy of acer''s security labels passes through it, for dumps that leave those out';
SELECT pg_catalog.pg_extension_config_dump('dumped_labels', $$
    UNION ALL
    SELECT objoid::regclass::text, min(label) FILTER (WHERE objsubid = 0),
           min(attname::text) FILTER (WHERE label = 'probability'),
           min(attname::text) FILTER (WHERE label = 'probability_low'),
           min(attname::text) FILTER (WHERE label = 'probability_high'),
           min(attname::text) FILTER (WHERE label = 'id')
    FROM pg_seclabel LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
    WHERE provider = 'acer' GROUP BY objoid HAVING bool_or(objsubid = 0) $$);

-- The dumps of release 0.1.0 have rows for these four. Each has one column more than it had then, so that
-- a session which still has that release's library fails, instead of finding no declarations.
CREATE TABLE stored_declarations (relation text, probability text, id text, release text DEFAULT '0.1.0')
    USING heap;
CREATE TABLE stored_types (relation text, probability text, probability_low text, probability_high text,
                           release text DEFAULT '0.1.0') USING heap;
CREATE TABLE stored_rules (name text, produces text, definition text, format smallint, statement text,
                           release text DEFAULT '0.1.0') USING heap;
CREATE TABLE stored_watches (event_type text, threshold float8, method text, confidence float8, width float8,
                             seed bigint, settings text[], release text DEFAULT '0.1.0') USING heap;
COMMENT ON TABLE stored_declarations IS 'takes in the declarations of a dump by acer 0.1.0';
COMMENT ON TABLE stored_types IS 'takes in the event types of a dump by acer 0.1.0';
COMMENT ON TABLE stored_rules IS 'takes in the rules of a dump by acer 0.1.0';
COMMENT ON TABLE stored_watches IS 'takes in the watches of a dump by acer 0.1.0';

CREATE FUNCTION _finish_rules() RETURNS event_trigger AS 'MODULE_PATHNAME', 'acer_finish_rules_0_1' LANGUAGE c;
CREATE EVENT TRIGGER acer_finish_rules ON ddl_command_end WHEN TAG IN ('CREATE VIEW')
    EXECUTE FUNCTION _finish_rules();
ALTER EVENT TRIGGER acer_finish_rules ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_finish_rules IS 'takes in the rules that a dump by acer 0.1.0 completes after its data';

CREATE FUNCTION _restore_alert() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_restore_alert' LANGUAGE c;
CREATE FUNCTION _restore_quiet_event() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_restore_quiet_event' LANGUAGE c;
CREATE FUNCTION _restore_labels() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_restore_labels' LANGUAGE c;
CREATE FUNCTION _restore_declaration() RETURNS trigger
    AS 'MODULE_PATHNAME', 'acer_restore_declaration_0_1' LANGUAGE c;
CREATE FUNCTION _restore_type() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_restore_type_0_1' LANGUAGE c;
CREATE FUNCTION _restore_rule() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_restore_rule_0_1' LANGUAGE c;
CREATE FUNCTION _restore_watch() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_restore_watch_0_1' LANGUAGE c;
CREATE FUNCTION _refuse_write() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_refuse_write' LANGUAGE c;

DO $$
DECLARE
    relation text;
    restorer text;
    writes text;
BEGIN
    FOR relation, restorer, writes IN
        VALUES ('dumped_alerts', '_restore_alert', NULL), ('dumped_labels', '_restore_labels', NULL),
               ('dumped_quiet_events', '_restore_quiet_event', NULL),
               ('stored_declarations', '_restore_declaration', NULL), ('stored_types', '_restore_type', NULL),
               ('stored_rules', '_restore_rule', NULL), ('stored_watches', '_restore_watch', NULL),
               ('watch_states', NULL, NULL), ('watch_changes', NULL, NULL), ('watch_change_pages', NULL, NULL),
               ('watch_queue', NULL, NULL), ('watch_chunks', NULL, NULL), ('quiet_events', NULL, NULL),
               ('stored_alerts', NULL, 'INSERT OR UPDATE')
    LOOP
        EXECUTE pg_catalog.format('CREATE TRIGGER guard BEFORE %s ON %I EXECUTE FUNCTION _refuse_write()',
                                  coalesce(writes, 'INSERT OR UPDATE OR DELETE'), relation);
        EXECUTE pg_catalog.format('ALTER TABLE %I ENABLE ALWAYS TRIGGER guard', relation);
        IF restorer IS NULL THEN
            -- pg_read_all_data would see here what row security hides from it in the users' tables.
            EXECUTE pg_catalog.format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', relation);
        ELSE
            EXECUTE pg_catalog.format('CREATE TRIGGER restore BEFORE INSERT ON %I FOR EACH ROW EXECUTE FUNCTION %I()',
                                      relation, restorer);
            EXECUTE pg_catalog.format('ALTER TABLE %I ENABLE ALWAYS TRIGGER restore', relation);
            EXECUTE pg_catalog.format('COMMENT ON FUNCTION %I IS %L', restorer, 'internal to acer');
        END IF;
    END LOOP;
END
$$;

CREATE FUNCTION _note_installation() RETURNS void AS 'MODULE_PATHNAME', 'acer_note_installation' LANGUAGE c;
SELECT _note_installation();

COMMENT ON FUNCTION _before_command IS 'internal to acer';
COMMENT ON FUNCTION _keep_triggers IS 'internal to acer';
COMMENT ON FUNCTION _readable_alerts IS 'internal to acer';
COMMENT ON FUNCTION _readable_quiet_events IS 'internal to acer';
COMMENT ON FUNCTION _finish_rules IS 'internal to acer';
COMMENT ON FUNCTION _note_installation IS 'internal to acer';
COMMENT ON FUNCTION _refuse_write IS 'internal to acer';

