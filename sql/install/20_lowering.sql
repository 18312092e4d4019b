-- What MATCH_RECOGNIZE is lowered to; see src/lowered/markers.h. The planner replaces these calls, and
-- none can be run. Views and their dumps hold them, and shards are sent them, so their names and arguments
-- must never change.

CREATE FUNCTION _recognize_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'acer_recognize_support' LANGUAGE c STRICT;

-- Unsafe, because workers would shuffle a source whose order is that of arrival.
CREATE FUNCTION _recognize(pattern text, parts boolean[], rows bigint) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL UNSAFE SUPPORT _recognize_support;
CREATE FUNCTION _partition_by(key "any") RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _order_by(key "any", descending boolean, nulls_first boolean) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _within(width "any") RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _define(variable text, term boolean, named text[]) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _position(child oid, place tid) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _lineage(literal integer) RETURNS integer
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _as_set() RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _time_zone(zone text) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _closed(variable text, term boolean) RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _output(value anyelement) RETURNS anyelement
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _over(result anyelement, variable text, final boolean) RETURNS anyelement
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _classifier() RETURNS text
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _match_number() RETURNS bigint
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _row_number() RETURNS bigint
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;

CREATE FUNCTION _pick_step(anyelement, anyelement, text, text, bigint, bigint) RETURNS anyelement
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE AGGREGATE _pick(value anyelement, variable text, anchor text, skip bigint, shift bigint) (
    SFUNC = _pick_step, STYPE = anyelement, PARALLEL = RESTRICTED);
CREATE FUNCTION _pick_step(anyelement, anyelement, text) RETURNS anyelement
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE AGGREGATE _pick(value anyelement, variable text) (
    SFUNC = _pick_step, STYPE = anyelement, PARALLEL = RESTRICTED);

-- For Citus; see src/query/citus.
CREATE FUNCTION _sent_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'acer_sent_support' LANGUAGE c STRICT;
CREATE FUNCTION _sent(value anyelement) RETURNS anyelement
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c VOLATILE PARALLEL RESTRICTED SUPPORT _sent_support;
CREATE FUNCTION _next_number() RETURNS bigint
    AS 'MODULE_PATHNAME', 'acer_next_number' LANGUAGE c VOLATILE PARALLEL RESTRICTED;

-- These only give PREV, NEXT, FIRST and LAST a type while a statement is analysed.
CREATE FUNCTION _navigate(kind text, value anyelement) RETURNS anyelement
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;
CREATE FUNCTION _navigate(kind text, value anyelement, distance "any") RETURNS anyelement
    AS 'MODULE_PATHNAME', 'acer_marker' LANGUAGE c STABLE PARALLEL RESTRICTED;

DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN SELECT oid FROM pg_catalog.pg_proc
                   WHERE pronamespace = 'acer'::regnamespace AND pg_catalog.starts_with(proname, '_') LOOP
        EXECUTE pg_catalog.format('COMMENT ON ROUTINE %s IS %L', routine, 'internal to acer');
    END LOOP;
END
$$;

