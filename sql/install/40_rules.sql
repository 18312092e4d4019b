-- Declarations and rules: where they are kept, and the functions that manage them. See src/rules/store.h.

-- As regclass is to a relation: a number while it is stored, and a name in a dump.
CREATE TYPE regcolumn;
CREATE FUNCTION _regcolumn_in(cstring) RETURNS regcolumn
    AS 'MODULE_PATHNAME', 'acer_regcolumn_in' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION _regcolumn_out(regcolumn) RETURNS cstring
    AS 'MODULE_PATHNAME', 'acer_regcolumn_out' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE TYPE regcolumn (INPUT = _regcolumn_in, OUTPUT = _regcolumn_out, LIKE = bigint);
COMMENT ON TYPE regcolumn IS 'a column of a relation, through renames and dumps';

-- Dumps hold these tables' rows, so a later version may only add columns that have defaults.
CREATE TABLE stored_declarations (
    relation regclass PRIMARY KEY,
    probability regcolumn NOT NULL,
    id regcolumn
) USING heap;
COMMENT ON TABLE stored_declarations IS 'the relations that are declared uncertain';

CREATE TABLE stored_types (
    relation regclass PRIMARY KEY,
    probability regcolumn NOT NULL,
    probability_low regcolumn,
    probability_high regcolumn
) USING heap;
COMMENT ON TABLE stored_types IS 'the probability columns of the tables that rules produce';

CREATE TABLE stored_rules (
    name text COLLATE pg_catalog."C" PRIMARY KEY,
    produces regclass NOT NULL,
    definition regclass NOT NULL UNIQUE,
    format smallint NOT NULL,
    statement text NOT NULL
) USING heap;
CREATE INDEX stored_rules_produces_idx ON stored_rules (produces);
COMMENT ON TABLE stored_rules IS 'the rules, and the views that hold their statements; see acer.rules';

-- Some drops fire no event trigger, and a row that outlives its relation must stay out of dumps.
SELECT pg_catalog.pg_extension_config_dump('stored_declarations',
    'WHERE relation IN (SELECT oid FROM pg_catalog.pg_class)');
SELECT pg_catalog.pg_extension_config_dump('stored_types',
    'WHERE relation IN (SELECT oid FROM pg_catalog.pg_class)');
SELECT pg_catalog.pg_extension_config_dump('stored_rules',
    'WHERE definition IN (SELECT oid FROM pg_catalog.pg_class)');

-- Dumps of rules' views hold this call, which ties them to the extension. See src/rules/rule_view.h.
CREATE FUNCTION _holds_rule() RETURNS boolean IMMUTABLE PARALLEL SAFE RETURN false;

CREATE FUNCTION _after_drop() RETURNS event_trigger AS 'MODULE_PATHNAME', 'acer_after_drop' LANGUAGE c;
CREATE EVENT TRIGGER acer_after_drop ON sql_drop EXECUTE FUNCTION _after_drop();
ALTER EVENT TRIGGER acer_after_drop ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_after_drop IS 'forgets the rules and declarations of what is dropped';

CREATE FUNCTION _after_alter() RETURNS event_trigger AS 'MODULE_PATHNAME', 'acer_after_alter' LANGUAGE c;
CREATE EVENT TRIGGER acer_after_alter ON ddl_command_end WHEN TAG IN ('ALTER TABLE', 'ALTER FOREIGN TABLE')
    EXECUTE FUNCTION _after_alter();
ALTER EVENT TRIGGER acer_after_alter ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER acer_after_alter IS
    'guards the types of declared columns, and gives a table''s rules to its new owner';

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
    'replaces the rows of a type''s table (null: of every type''s) with what acer.infer gives';

CREATE FUNCTION _list_rules(OUT name text, OUT "position" integer, OUT reads regclass[],
                            OUT produces regclass, OUT statement text) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_list_rules' LANGUAGE c STABLE ROWS 100;
-- Apart, so that only a query that asks for it waits for locks on what the rules read.
CREATE FUNCTION _evaluation(name text) RETURNS text
    AS 'MODULE_PATHNAME', 'acer_evaluation' LANGUAGE c STABLE STRICT COST 10000;
CREATE FUNCTION _how_refreshed(name text) RETURNS text
    AS 'MODULE_PATHNAME', 'acer_how_refreshed' LANGUAGE c STABLE STRICT COST 10000;

CREATE VIEW rules AS
    SELECT name, "position", reads, produces, statement, _evaluation(name) AS evaluation,
           _how_refreshed(name) AS refresh
    FROM _list_rules();
COMMENT ON VIEW rules IS 'each rule, its place in the triggering order, and how it is evaluated and refreshed';

COMMENT ON FUNCTION _regcolumn_in(cstring) IS 'internal to acer';
COMMENT ON FUNCTION _regcolumn_out(regcolumn) IS 'internal to acer';
COMMENT ON FUNCTION _holds_rule() IS 'internal to acer';
COMMENT ON FUNCTION _after_drop() IS 'internal to acer';
COMMENT ON FUNCTION _after_alter() IS 'internal to acer';
COMMENT ON FUNCTION _list_rules() IS 'internal to acer';
COMMENT ON FUNCTION _evaluation(text) IS 'internal to acer';
COMMENT ON FUNCTION _how_refreshed(text) IS 'internal to acer';
