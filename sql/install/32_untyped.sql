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

