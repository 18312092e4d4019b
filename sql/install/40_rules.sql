-- The functions that manage declarations and rules. Those are kept with the users' tables; see src/rules/catalog/store.h.

-- Dumps of rules hold this call, which ties them to the extension. See src/rules/storage/rule_policy.h.
CREATE FUNCTION _holds_rule(name text, statement text, query boolean, columns record) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL SAFE;
-- The dumps of release 0.1.0 hold this one.
CREATE FUNCTION _holds_rule() RETURNS boolean IMMUTABLE PARALLEL SAFE RETURN false;

CREATE FUNCTION _after_drop() RETURNS event_trigger AS 'MODULE_PATHNAME', 'acer_after_drop' LANGUAGE c;
CREATE EVENT TRIGGER acer_after_drop ON sql_drop EXECUTE FUNCTION _after_drop();
ALTER EVENT TRIGGER acer_after_drop ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_after_drop IS 'forgets the rules and alerts of what is dropped';

CREATE FUNCTION _after_alter() RETURNS event_trigger AS 'MODULE_PATHNAME', 'acer_after_alter' LANGUAGE c;
CREATE EVENT TRIGGER acer_after_alter ON ddl_command_end WHEN TAG IN ('ALTER TABLE', 'ALTER FOREIGN TABLE')
    EXECUTE FUNCTION _after_alter();
ALTER EVENT TRIGGER acer_after_alter ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_after_alter IS 'guards the types of declared columns';

CREATE FUNCTION declare_uncertain(events regclass, probability_column name DEFAULT 'probability',
                                  id_column name DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME', 'acer_declare_uncertain' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION declare_uncertain(regclass, name, name) IS
    'declares that each row of a table or view occurs with a probability; rows with one id are alternatives';

CREATE FUNCTION declare_certain(events regclass) RETURNS void
    AS 'MODULE_PATHNAME', 'acer_declare_certain' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION declare_certain(regclass) IS 'undoes acer.declare_uncertain';

CREATE FUNCTION create_rule(name text, produces text, statement text, replace boolean DEFAULT false)
    RETURNS void AS 'MODULE_PATHNAME', 'acer_create_rule' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION create_rule(text, text, text, boolean) IS
    'stores a SELECT that derives the events of a table, which is made if it is missing';

CREATE FUNCTION drop_rule(name text, if_exists boolean DEFAULT false) RETURNS void
    AS 'MODULE_PATHNAME', 'acer_drop_rule' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION drop_rule(text, boolean) IS 'removes a rule, and keeps the table that it produced';

CREATE FUNCTION materialize(event_type regclass DEFAULT NULL, method text DEFAULT 'auto',
                            confidence float8 DEFAULT 0.95, width float8 DEFAULT 0.05,
                            seed bigint DEFAULT NULL) RETURNS bigint
    AS 'MODULE_PATHNAME', 'acer_materialize' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION materialize(regclass, text, float8, float8, bigint) IS
    'replaces the rows of an event type (null: of every one) with what acer.infer gives';

CREATE FUNCTION _list_rules(OUT name text, OUT "position" integer, OUT reads regclass[],
                            OUT produces regclass, OUT statement text) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_list_rules' LANGUAGE c STABLE ROWS 100;
-- Apart, so that only a query that asks for it waits for locks on what the rules read.
CREATE FUNCTION _evaluation(produces regclass, name text) RETURNS text
    AS 'MODULE_PATHNAME', 'acer_evaluation' LANGUAGE c STABLE STRICT COST 10000;
CREATE FUNCTION _how_refreshed(produces regclass, name text) RETURNS text
    AS 'MODULE_PATHNAME', 'acer_how_refreshed' LANGUAGE c STABLE STRICT COST 10000;

CREATE VIEW rules AS
    SELECT name, "position", reads, produces, statement, _evaluation(produces, name) AS evaluation,
           _how_refreshed(produces, name) AS refresh
    FROM _list_rules();
COMMENT ON VIEW rules IS 'each rule, its place in the triggering order, and how it is evaluated and refreshed';

COMMENT ON FUNCTION _holds_rule(text, text, boolean, record) IS 'internal to acer';
COMMENT ON FUNCTION _holds_rule() IS 'internal to acer';
COMMENT ON FUNCTION _after_drop() IS 'internal to acer';
COMMENT ON FUNCTION _after_alter() IS 'internal to acer';
COMMENT ON FUNCTION _list_rules() IS 'internal to acer';
COMMENT ON FUNCTION _evaluation IS 'internal to acer';
COMMENT ON FUNCTION _how_refreshed IS 'internal to acer';
