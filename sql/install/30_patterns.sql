-- The pattern functions. VARIADIC needs at least one argument, so each has a form without it. They are
-- not STRICT, since a parameter may be null.

CREATE FUNCTION query(statement text) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_query' LANGUAGE c STABLE;
CREATE FUNCTION query(statement text, VARIADIC args "any") RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_query' LANGUAGE c STABLE;
COMMENT ON FUNCTION query(text) IS
    'runs a SELECT that may use MATCH_RECOGNIZE';
COMMENT ON FUNCTION query(text, "any") IS 'the same, with values for $1, $2, ...';

CREATE FUNCTION query_json(statement text) RETURNS SETOF jsonb
    AS 'MODULE_PATHNAME', 'acer_query_json' LANGUAGE c STABLE;
CREATE FUNCTION query_json(statement text, VARIADIC args "any") RETURNS SETOF jsonb
    AS 'MODULE_PATHNAME', 'acer_query_json' LANGUAGE c STABLE;
COMMENT ON FUNCTION query_json(text) IS
    'runs a SELECT that may use MATCH_RECOGNIZE, and returns each row as an object';
COMMENT ON FUNCTION query_json(text, "any") IS 'the same, with values for $1, $2, ...';

CREATE FUNCTION query_as(rowtype anyelement, statement text) RETURNS SETOF anyelement
    AS 'MODULE_PATHNAME', 'acer_query_as' LANGUAGE c STABLE;
CREATE FUNCTION query_as(rowtype anyelement, statement text, VARIADIC args "any") RETURNS SETOF anyelement
    AS 'MODULE_PATHNAME', 'acer_query_as' LANGUAGE c STABLE;
COMMENT ON FUNCTION query_as(anyelement, text) IS
    'runs a SELECT that may use MATCH_RECOGNIZE, and returns rows of the given type';
COMMENT ON FUNCTION query_as(anyelement, text, "any") IS 'the same, with values for $1, $2, ...';

CREATE FUNCTION match(source regclass, clause text) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_match' LANGUAGE c STABLE;
CREATE FUNCTION match(source regclass, clause text, VARIADIC args "any") RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_match' LANGUAGE c STABLE;
COMMENT ON FUNCTION match(regclass, text) IS
    'runs the inside of one MATCH_RECOGNIZE clause over a table or view';
COMMENT ON FUNCTION match(regclass, text, "any") IS 'the same, with values for $1, $2, ...';

CREATE FUNCTION columns(statement text) RETURNS text
    AS 'MODULE_PATHNAME', 'acer_columns' LANGUAGE c STABLE;
CREATE FUNCTION columns(statement text, VARIADIC args "any") RETURNS text
    AS 'MODULE_PATHNAME', 'acer_columns' LANGUAGE c STABLE;
COMMENT ON FUNCTION columns(text) IS
    'the column list that acer.query needs for a statement';
COMMENT ON FUNCTION columns(text, "any") IS 'the same, with values for $1, $2, ...';

CREATE FUNCTION explain(statement text) RETURNS SETOF text
    AS 'MODULE_PATHNAME', 'acer_explain' LANGUAGE c STABLE;
CREATE FUNCTION explain(statement text, VARIADIC args "any") RETURNS SETOF text
    AS 'MODULE_PATHNAME', 'acer_explain' LANGUAGE c STABLE;
COMMENT ON FUNCTION explain(text) IS
    'the plan of a statement: its pattern, window and index';
COMMENT ON FUNCTION explain(text, "any") IS 'the same, with values for $1, $2, ...';

CREATE FUNCTION explain_analyze(statement text) RETURNS SETOF text
    AS 'MODULE_PATHNAME', 'acer_explain_analyze' LANGUAGE c STABLE;
CREATE FUNCTION explain_analyze(statement text, VARIADIC args "any") RETURNS SETOF text
    AS 'MODULE_PATHNAME', 'acer_explain_analyze' LANGUAGE c STABLE;
COMMENT ON FUNCTION explain_analyze(text) IS
    'runs a statement, and shows its plan with counts and times';
COMMENT ON FUNCTION explain_analyze(text, "any") IS 'the same, with values for $1, $2, ...';

CREATE FUNCTION create_view(name text, statement text, replace boolean DEFAULT false) RETURNS regclass
    AS 'MODULE_PATHNAME', 'acer_create_view' LANGUAGE c VOLATILE;
COMMENT ON FUNCTION create_view(text, text, boolean) IS
    'makes an ordinary view of a statement that may use MATCH_RECOGNIZE';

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

