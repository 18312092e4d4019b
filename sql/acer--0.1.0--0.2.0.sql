\echo Use "ALTER EXTENSION acer UPDATE" to load this file. \quit

-- Release 0.1.0 could be installed in a schema that another role had made.
SET LOCAL search_path = pg_catalog, pg_temp;
DO $$
DECLARE
    stranger text;
BEGIN
    IF EXISTS (SELECT FROM pg_namespace JOIN pg_roles AS r ON r.oid = nspowner
               WHERE nspname = 'acer' AND NOT rolsuper) THEN
        ALTER SCHEMA acer OWNER TO CURRENT_USER;
    END IF;
    SELECT pg_describe_object(classid, objid, 0) INTO stranger
    FROM (SELECT tableoid, oid, pronamespace, proowner FROM pg_proc
          UNION ALL SELECT tableoid, oid, oprnamespace, oprowner FROM pg_operator) AS o (classid, objid, home, owner)
         JOIN pg_roles AS r ON r.oid = owner
    WHERE home = 'acer'::regnamespace AND NOT rolsuper;
    IF FOUND THEN
        RAISE '% belongs to a role that is not a superuser', stranger
            USING ERRCODE = 'object_not_in_prerequisite_state',
                  HINT = 'Move it out of schema "acer", and try again.';
    END IF;
    FOR stranger IN
        SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_namespace, aclexplode(nspacl)
        WHERE nspname = 'acer' AND privilege_type = 'CREATE' AND grantee <> nspowner
    LOOP
        EXECUTE format('REVOKE CREATE ON SCHEMA acer FROM %s CASCADE', stranger);
    END LOOP;
END
$$;
SET LOCAL search_path = acer, pg_temp;

-- Declarations, rules and watches leave the extension's tables for the users' own. Their rows are set aside as a
-- dump would have them, and go in again at the end by the way that a restore takes. Unlogged tables are in no
-- publication.
LOCK stored_declarations, stored_types, stored_rules, stored_watches, watch_states;

CREATE VIEW old_names AS
    SELECT c.oid, pg_catalog.format('%I.%I', nspname, relname) AS name
    FROM pg_catalog.pg_class AS c JOIN pg_catalog.pg_namespace AS n ON n.oid = relnamespace;
CREATE UNLOGGED TABLE old_declarations AS
    SELECT name, probability::text, id::text FROM stored_declarations JOIN old_names ON oid = relation;
CREATE UNLOGGED TABLE old_types AS
    SELECT name, probability::text, probability_low::text, probability_high::text
    FROM stored_types JOIN old_names ON oid = relation;
CREATE UNLOGGED TABLE old_rules AS
    SELECT r.name, p.name AS produces, d.name AS definition, format, statement
    FROM stored_rules AS r JOIN old_names AS p ON p.oid = produces JOIN old_names AS d ON d.oid = definition;
CREATE UNLOGGED TABLE old_watches AS
    SELECT name, threshold, method, confidence, width, seed, settings
    FROM stored_watches JOIN old_names ON oid = event_type;

-- A restore with --disable-triggers left alerts here.
INSERT INTO stored_alerts TABLE dumped_alerts ON CONFLICT DO NOTHING;
DELETE FROM watch_states WHERE event_type NOT IN (SELECT oid FROM old_names);
ALTER TABLE watch_changes REPLICA IDENTITY FULL;
DELETE FROM watch_changes WHERE event_type NOT IN (SELECT oid FROM old_names);
ALTER TABLE watch_changes REPLICA IDENTITY DEFAULT;
DROP INDEX watch_changes_event_type_idx;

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

-- A mark for no file stands for all pages. This snapshot may be older than a watch's rows.
INSERT INTO watch_change_pages
    SELECT event_type, 0::oid, 0 FROM watch_changes UNION SELECT event_type, 0::oid, 0 FROM stored_watches;

ALTER TABLE watch_states ADD has_its_alerts boolean NOT NULL DEFAULT true, ADD next_due timestamptz, ADD clock bytea;
ALTER TABLE watch_states ALTER has_its_alerts DROP DEFAULT;

ALTER TABLE stored_alerts ADD key_columns smallint[];
UPDATE stored_alerts SET key_columns = ARRAY(
    SELECT coalesce(attnum, 0) FROM pg_catalog.jsonb_object_keys(event) WITH ORDINALITY AS keys (key, nth)
    LEFT JOIN pg_catalog.pg_attribute ON attrelid = event_type AND attname = key ORDER BY nth);
ALTER TABLE stored_alerts ALTER key_columns SET NOT NULL;
DROP TRIGGER keep_from_readers ON stored_alerts;

-- See src/watch/alerts/alert_security.h. They start subtransactions, and so are not for parallel plans.
CREATE FUNCTION _may_read_alert(event_type regclass, event jsonb, key_columns smallint[], probability float8)
    RETURNS boolean AS 'MODULE_PATHNAME', 'acer_may_read_alert' LANGUAGE c STABLE STRICT COST 2;
CREATE FUNCTION _may_delete_alert(event_type regclass, event jsonb, key_columns smallint[], probability float8)
    RETURNS boolean AS 'MODULE_PATHNAME', 'acer_may_delete_alert' LANGUAGE c STABLE STRICT COST 2;
COMMENT ON FUNCTION _may_read_alert IS 'internal to acer';
COMMENT ON FUNCTION _may_delete_alert IS 'internal to acer';

CREATE OR REPLACE VIEW alerts WITH (security_barrier) AS
    SELECT id, at, event_type, change, event, probability FROM stored_alerts
    WHERE _may_read_alert(event_type, event, key_columns, probability);
COMMENT ON VIEW alerts IS 'each crossing of a watch''s threshold, for the events that you may read';

CREATE TRIGGER keep_from_readers BEFORE DELETE ON stored_alerts FOR EACH ROW
    WHEN (NOT _may_delete_alert(OLD.event_type, OLD.event, OLD.key_columns, OLD.probability))
    EXECUTE FUNCTION _skip();
ALTER TABLE stored_alerts ENABLE ALWAYS TRIGGER keep_from_readers;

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

CREATE FUNCTION _is_users_write(event_type regclass) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_is_users_write' LANGUAGE c VOLATILE STRICT;
COMMENT ON FUNCTION _is_users_write IS 'internal to acer';
CREATE FUNCTION _as_set() RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION _as_set IS 'internal to acer';
CREATE FUNCTION _closed(variable text, term boolean) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION _closed IS 'internal to acer';
CREATE FUNCTION _sent_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'acer_sent_support' LANGUAGE c STRICT;
COMMENT ON FUNCTION _sent_support IS 'internal to acer';
CREATE FUNCTION _sent(value anyelement) RETURNS anyelement
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c VOLATILE PARALLEL RESTRICTED SUPPORT _sent_support;
COMMENT ON FUNCTION _sent IS 'internal to acer';
CREATE FUNCTION _next_number() RETURNS bigint
    AS 'MODULE_PATHNAME', 'acer_next_number' LANGUAGE c VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION _next_number IS 'internal to acer';

CREATE FUNCTION _holds_rule(name text, statement text, query boolean, columns record) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL SAFE;
CREATE FUNCTION _evaluation(produces regclass, name text) RETURNS text
    AS 'MODULE_PATHNAME', 'acer_evaluation' LANGUAGE c STABLE STRICT COST 10000;
CREATE FUNCTION _how_refreshed(produces regclass, name text) RETURNS text
    AS 'MODULE_PATHNAME', 'acer_how_refreshed' LANGUAGE c STABLE STRICT COST 10000;
CREATE OR REPLACE VIEW rules AS
    SELECT name, "position", reads, produces, statement, _evaluation(produces, name) AS evaluation,
           _how_refreshed(produces, name) AS refresh
    FROM _list_rules();
DROP FUNCTION _evaluation(text), _how_refreshed(text);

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

CREATE OR REPLACE VIEW watches AS
    SELECT event_type, threshold, method, confidence, width, seed, last_refresh, last_duration, last_recomputed,
           _count_changes(event_type) +
           EXISTS (SELECT FROM watch_queue AS q WHERE q.event_type = w.event_type AND line < 0)::integer AS backlog,
           CASE WHEN pg_catalog.pg_has_role(relowner, 'USAGE') THEN last_error END AS last_error,
           w.clock, delay, cooldown, cooldown_by, horizon,
           CASE WHEN pg_catalog.pg_has_role(relowner, 'USAGE') THEN next_due END AS next_due
    FROM _list_watches() AS w LEFT JOIN watch_states USING (event_type)
         JOIN pg_catalog.pg_class ON pg_class.oid = event_type;

CREATE FUNCTION why(condition text, given text DEFAULT NULL, method text DEFAULT 'auto',
                    confidence float8 DEFAULT 0.95, width float8 DEFAULT 0.05, seed bigint DEFAULT NULL,
                    OUT source regclass, OUT rule text, OUT event jsonb, OUT prior float8, OUT posterior float8,
                    OUT if_present float8, OUT if_absent float8, OUT method text) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_why' LANGUAGE c STABLE;
COMMENT ON FUNCTION why IS 'the uncertain rows and the chances of rules that a condition rests on';

CREATE FUNCTION distribution(query text, given text DEFAULT NULL, method text DEFAULT 'auto',
                             confidence float8 DEFAULT 0.95, width float8 DEFAULT 0.05, seed bigint DEFAULT NULL,
                             OUT value text, OUT probability float8, OUT probability_low float8,
                             OUT probability_high float8) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_distribution' LANGUAGE c STABLE;
COMMENT ON FUNCTION distribution IS 'each value that a query over events can have, with its probability';

-- These have more options. Each is changed in place, so that it keeps its privileges and the views that call it: a
-- stored call gets its default arguments when it is planned.
CREATE FUNCTION new_infer(event_type anyelement, method text DEFAULT 'auto', confidence float8 DEFAULT 0.95,
                          width float8 DEFAULT 0.05, seed bigint DEFAULT NULL, filter text DEFAULT NULL,
                          given text DEFAULT NULL) RETURNS SETOF anyelement
    AS 'MODULE_PATHNAME', 'acer_infer' LANGUAGE c STABLE;
CREATE FUNCTION new_network(event_type regclass, format text DEFAULT 'dot', filter text DEFAULT NULL) RETURNS text
    AS 'MODULE_PATHNAME', 'acer_network' LANGUAGE c STABLE;
CREATE FUNCTION new_watch(event_type regclass, threshold float8 DEFAULT 0.5, method text DEFAULT 'auto',
                          confidence float8 DEFAULT 0.95, width float8 DEFAULT 0.05, seed bigint DEFAULT NULL,
                          clock text DEFAULT 'auto', delay text DEFAULT NULL, cooldown interval DEFAULT NULL,
                          cooldown_by name[] DEFAULT NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'acer_watch' LANGUAGE c VOLATILE;
UPDATE pg_catalog.pg_proc AS kept
SET (pronargs, pronargdefaults, proargtypes, proargnames, proargdefaults) =
    (model.pronargs, model.pronargdefaults, model.proargtypes, model.proargnames, model.proargdefaults)
FROM pg_catalog.pg_proc AS model
WHERE model.oid IN ('new_infer'::regproc, 'new_network'::regproc, 'new_watch'::regproc)
  AND model.proname = 'new_' || kept.proname AND model.pronamespace = kept.pronamespace;
DROP FUNCTION new_infer, new_network, new_watch;
COMMENT ON FUNCTION infer IS 'every possible event of an event type or a declared table, with its probability';
COMMENT ON FUNCTION acer.network IS 'the Bayesian network behind an event type, as Graphviz dot or as BIF';
COMMENT ON FUNCTION watch IS 'materializes an event type, and from then on notes changes to the tables behind it';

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
COMMENT ON FUNCTION _holds_rule(text, text, boolean, record) IS 'internal to acer';
COMMENT ON FUNCTION _evaluation IS 'internal to acer';
COMMENT ON FUNCTION _how_refreshed IS 'internal to acer';
COMMENT ON FUNCTION _list_watches IS 'internal to acer';
COMMENT ON EVENT TRIGGER acer_after_drop IS 'forgets the rules and alerts of what is dropped';
COMMENT ON EVENT TRIGGER acer_after_alter IS 'guards the types of declared columns';

-- Only this takes a table off the list of those whose rows are dumped.
ALTER EXTENSION acer DROP TABLE stored_declarations;
ALTER EXTENSION acer DROP TABLE stored_types;
ALTER EXTENSION acer DROP TABLE stored_rules;
ALTER EXTENSION acer DROP TABLE stored_watches;
ALTER EXTENSION acer DROP TABLE dumped_alerts;
DROP FUNCTION _readable_alerts();
DROP TABLE stored_declarations, stored_types, stored_rules, stored_watches, dumped_alerts;
DROP FUNCTION _restore_alert();
DROP TYPE regcolumn CASCADE;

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
            EXECUTE pg_catalog.format('COMMENT ON FUNCTION acer.%I IS %L', restorer, 'internal to acer');
        END IF;
    END LOOP;
END
$$;

CREATE FUNCTION _note_installation() RETURNS void AS 'MODULE_PATHNAME', 'acer_note_installation' LANGUAGE c;

COMMENT ON FUNCTION _before_command IS 'internal to acer';
COMMENT ON FUNCTION _keep_triggers IS 'internal to acer';
COMMENT ON FUNCTION _readable_alerts IS 'internal to acer';
COMMENT ON FUNCTION _readable_quiet_events IS 'internal to acer';
COMMENT ON FUNCTION _finish_rules IS 'internal to acer';
COMMENT ON FUNCTION _note_installation IS 'internal to acer';
COMMENT ON FUNCTION _refuse_write IS 'internal to acer';

INSERT INTO stored_declarations TABLE old_declarations;
INSERT INTO stored_types TABLE old_types;
INSERT INTO stored_rules TABLE old_rules;
INSERT INTO stored_watches TABLE old_watches;

DO $$
DECLARE
    rule_view text;
BEGIN
    FOR rule_view IN SELECT definition FROM old_rules EXCEPT SELECT definition FROM stored_rules LOOP
        EXECUTE pg_catalog.format('DROP VIEW %s', rule_view);
    END LOOP;
END
$$;
DROP TABLE old_declarations, old_types, old_rules, old_watches;
DROP VIEW old_names;

-- What rules' queries call. Nothing stores these calls.
DROP FUNCTION _event, _view_event, _present, _compared, _outcomes;
CREATE FUNCTION _event(events integer, child oid, place tid) RETURNS integer
    AS 'MODULE_PATHNAME', 'acer_event' LANGUAGE c STABLE STRICT COST 10;
CREATE FUNCTION _view_event(events integer, child oid, place tid, event record) RETURNS integer
    AS 'MODULE_PATHNAME', 'acer_view_event' LANGUAGE c STABLE STRICT COST 10;
CREATE FUNCTION _present(world integer, turn boolean, VARIADIC lineage_and_key "any") RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_present' LANGUAGE c STABLE COST 100;
CREATE FUNCTION _since(chains integer, key record, VARIADIC moment_and_rows "any") RETURNS integer
    AS 'MODULE_PATHNAME', 'acer_since' LANGUAGE c STABLE COST 10;
CREATE FUNCTION _compared(total integer, orders integer, bound anyelement, lineages integer[], weights anyarray,
                          part record)
    RETURNS TABLE (truth boolean, lineage integer)
    AS 'MODULE_PATHNAME', 'acer_compared' LANGUAGE c STABLE ROWS 2;
CREATE FUNCTION _outcomes(aggregates integer, inputs "any", part record) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_outcomes' LANGUAGE c STABLE ROWS 5;
CREATE FUNCTION _alike_step(spelling bigint, key "any") RETURNS bigint
    AS 'MODULE_PATHNAME', 'acer_alike_step' LANGUAGE c STABLE STRICT;
CREATE FUNCTION _spellings(handle integer, inputs "any") RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_spellings' LANGUAGE c STABLE ROWS 1;
CREATE AGGREGATE _alike("any") (SFUNC = _alike_step, STYPE = bigint, INITCOND = '0');
COMMENT ON FUNCTION _event IS 'internal to acer';
COMMENT ON FUNCTION _view_event IS 'internal to acer';
COMMENT ON FUNCTION _present IS 'internal to acer';
COMMENT ON FUNCTION _since IS 'internal to acer';
COMMENT ON FUNCTION _compared IS 'internal to acer';
COMMENT ON FUNCTION _outcomes IS 'internal to acer';
COMMENT ON FUNCTION _alike_step IS 'internal to acer';
COMMENT ON FUNCTION _spellings IS 'internal to acer';
COMMENT ON AGGREGATE _alike("any") IS 'internal to acer';

CREATE FUNCTION _row_number() RETURNS bigint
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION _row_number() IS 'internal to acer';

CREATE FUNCTION _before_view() RETURNS event_trigger AS 'MODULE_PATHNAME', 'acer_before_view' LANGUAGE c;
COMMENT ON FUNCTION _before_view() IS 'internal to acer';
CREATE EVENT TRIGGER acer_before_view ON ddl_command_start WHEN TAG IN ('CREATE MATERIALIZED VIEW')
    EXECUTE FUNCTION _before_view();
ALTER EVENT TRIGGER acer_before_view ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_before_view IS 'refuses a materialized view that a restore could not fill';

CREATE FUNCTION _after_replace() RETURNS event_trigger AS 'MODULE_PATHNAME', 'acer_after_replace' LANGUAGE c;
COMMENT ON FUNCTION _after_replace() IS 'internal to acer';
CREATE EVENT TRIGGER acer_after_replace ON ddl_command_end
    WHEN TAG IN ('CREATE VIEW', 'CREATE RULE', 'CREATE FUNCTION', 'ALTER FUNCTION', 'ALTER ROUTINE')
    EXECUTE FUNCTION _after_replace();
ALTER EVENT TRIGGER acer_after_replace ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_after_replace IS 'refuses a change after which a restore could not fill a materialized view';

-- The server refuses a bound parameter without a type where "any" is wanted. So each function that takes values
-- has a third form, which the server prefers if none of them has a type, because this one is of the string
-- category. Nothing casts to it implicitly, so a call with any typed value goes to the form with "any".

CREATE TYPE untyped;
CREATE FUNCTION _untyped_in(cstring) RETURNS untyped AS 'textin' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION _untyped_out(untyped) RETURNS cstring AS 'textout' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION _untyped_receive(internal) RETURNS untyped
    AS 'textrecv' LANGUAGE internal STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION _untyped_send(untyped) RETURNS bytea AS 'textsend' LANGUAGE internal STABLE STRICT PARALLEL SAFE;
CREATE TYPE untyped (INPUT = _untyped_in, OUTPUT = _untyped_out, RECEIVE = _untyped_receive, SEND = _untyped_send,
                     LIKE = pg_catalog.text, CATEGORY = 'S');
COMMENT ON TYPE untyped IS 'a value for $1, $2, ... that takes its type from its use, as a quoted literal does';
COMMENT ON FUNCTION _untyped_in IS 'internal to acer';
COMMENT ON FUNCTION _untyped_out IS 'internal to acer';
COMMENT ON FUNCTION _untyped_receive IS 'internal to acer';
COMMENT ON FUNCTION _untyped_send IS 'internal to acer';

CREATE FUNCTION query(statement text, VARIADIC args untyped[]) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_query' LANGUAGE c STABLE;
CREATE FUNCTION query_json(statement text, VARIADIC args untyped[]) RETURNS SETOF jsonb
    AS 'MODULE_PATHNAME', 'acer_query_json' LANGUAGE c STABLE;
CREATE FUNCTION query_as(rowtype anyelement, statement text, VARIADIC args untyped[]) RETURNS SETOF anyelement
    AS 'MODULE_PATHNAME', 'acer_query_as' LANGUAGE c STABLE;
CREATE FUNCTION match(source regclass, clause text, VARIADIC args untyped[]) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_match' LANGUAGE c STABLE;
CREATE FUNCTION columns(statement text, VARIADIC args untyped[]) RETURNS text
    AS 'MODULE_PATHNAME', 'acer_columns' LANGUAGE c STABLE;
CREATE FUNCTION explain(statement text, VARIADIC args untyped[]) RETURNS SETOF text
    AS 'MODULE_PATHNAME', 'acer_explain' LANGUAGE c STABLE;
CREATE FUNCTION explain_analyze(statement text, VARIADIC args untyped[]) RETURNS SETOF text
    AS 'MODULE_PATHNAME', 'acer_explain_analyze' LANGUAGE c STABLE;
COMMENT ON FUNCTION query(text, untyped[]) IS 'the same, with values that have no types';
COMMENT ON FUNCTION query_json(text, untyped[]) IS 'the same, with values that have no types';
COMMENT ON FUNCTION query_as(anyelement, text, untyped[]) IS 'the same, with values that have no types';
COMMENT ON FUNCTION match(regclass, text, untyped[]) IS 'the same, with values that have no types';
COMMENT ON FUNCTION columns(text, untyped[]) IS 'the same, with values that have no types';
COMMENT ON FUNCTION explain(text, untyped[]) IS 'the same, with values that have no types';
COMMENT ON FUNCTION explain_analyze(text, untyped[]) IS 'the same, with values that have no types';

-- The statements that views were made from. See src/query/api/view_statement.h.

CREATE FUNCTION _statement_in(condition pg_node_tree) RETURNS text
    AS 'MODULE_PATHNAME', 'acer_statement_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION _statement_in IS 'internal to acer';

CREATE VIEW views WITH (security_invoker) AS
    SELECT c.oid::regclass AS name, _statement_in(kept.ev_qual) AS statement
    FROM pg_catalog.pg_class AS c
         JOIN pg_catalog.pg_rewrite AS query ON query.ev_class = c.oid AND query.rulename = '_RETURN'
         LEFT JOIN pg_catalog.pg_rewrite AS kept ON kept.ev_class = c.oid AND kept.rulename = 'acer statement'
    WHERE c.relkind = 'v'
      AND (kept.oid IS NOT NULL OR c.relnamespace <> 'acer'::regnamespace AND query.oid IN (
           SELECT objid FROM pg_catalog.pg_depend
           WHERE classid = 'pg_catalog.pg_rewrite'::regclass AND refclassid = 'pg_catalog.pg_proc'::regclass
             AND refobjid = '_recognize(text, boolean[], bigint)'::regprocedure));
COMMENT ON VIEW views IS 'each view of a pattern, and the statement that acer.create_view made it from';

CREATE FUNCTION _forget_statement() RETURNS event_trigger AS 'MODULE_PATHNAME', 'acer_forget_statement' LANGUAGE c;
COMMENT ON FUNCTION _forget_statement IS 'internal to acer';
CREATE EVENT TRIGGER acer_forget_statement ON ddl_command_end WHEN TAG IN ('CREATE VIEW', 'CREATE RULE')
    EXECUTE FUNCTION _forget_statement();
ALTER EVENT TRIGGER acer_forget_statement ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_forget_statement IS 'forgets the statement of a view that gets another query';

-- Whatever the default privileges say, users have only these on the new tables. The others keep what they have.
DO $$
DECLARE
    relation regclass;
    grantee text;
BEGIN
    FOR relation, grantee IN
        SELECT DISTINCT c.oid, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_catalog.pg_class c, pg_catalog.aclexplode(relacl) a
        WHERE a.grantee <> c.relowner AND c.oid = ANY ('{dumped_alerts, dumped_labels, stored_declarations,
                                                         stored_types, stored_rules, stored_watches,
                                                         dumped_quiet_events, quiet_events, watch_queue,
                                                         views, watch_chunks, watch_change_pages}'::regclass[])
    LOOP
        EXECUTE pg_catalog.format('REVOKE ALL ON %s FROM %s', relation, grantee);
    END LOOP;
END
$$;
COMMENT ON ACCESS METHOD acer IS 'range bitmap index on events: (kind, time, attribute, ...)';
COMMENT ON FUNCTION materialize(regclass, text, float8, float8, bigint) IS
    'replaces the rows of an event type (null: of every one) with what acer.infer gives';
COMMENT ON FUNCTION unwatch IS 'undoes acer.watch, and keeps the event type''s rows and alerts';
COMMENT ON FUNCTION refresh IS
    'brings a watched event type (null: each one that you own) up to date, and returns the number of new alerts';

GRANT SELECT ON views, dumped_alerts, dumped_quiet_events, dumped_labels TO PUBLIC;

-- A publication FOR ALL TABLES takes in acer's own tables, whose rows mean nothing in another database. So a
-- subscriber drops them as they arrive. This covers every table of the extension. One that acer updates needs a
-- primary key, or a subscriber could not read the change.

CREATE FUNCTION _skip_replicated() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_skip_replicated' LANGUAGE c;
COMMENT ON FUNCTION _skip_replicated IS 'internal to acer';

DO $$
DECLARE
    relation regclass;
BEGIN
    FOR relation IN
        SELECT c.oid FROM pg_catalog.pg_class c, pg_catalog.pg_depend d, pg_catalog.pg_extension e
        WHERE relkind = 'r' AND d.classid = c.tableoid AND d.objid = c.oid AND d.deptype = 'e'
          AND d.refobjid = e.oid AND e.extname = 'acer'
    LOOP
        -- Triggers fire in the order of their names, and this one must come first.
        EXECUTE pg_catalog.format('CREATE TRIGGER drop_replicated BEFORE INSERT OR UPDATE OR DELETE ON %s '
                                  'FOR EACH ROW EXECUTE FUNCTION _skip_replicated()', relation);
        EXECUTE pg_catalog.format('ALTER TABLE %s ENABLE ALWAYS TRIGGER drop_replicated', relation);
    END LOOP;
END
$$;
