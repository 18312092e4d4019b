
-- Probabilities of derived events.

CREATE FUNCTION infer(event_type anyelement, method text DEFAULT 'auto', confidence float8 DEFAULT 0.95,
                      width float8 DEFAULT 0.05, seed bigint DEFAULT NULL, filter text DEFAULT NULL,
                      given text DEFAULT NULL) RETURNS SETOF anyelement
    AS 'MODULE_PATHNAME', 'acer_infer' LANGUAGE c STABLE;
COMMENT ON FUNCTION infer IS 'every possible event of an event type or a declared table, with its probability';

CREATE FUNCTION probability(condition text, given text DEFAULT NULL, method text DEFAULT 'auto',
                            confidence float8 DEFAULT 0.95, width float8 DEFAULT 0.05, seed bigint DEFAULT NULL,
                            OUT probability float8, OUT probability_low float8, OUT probability_high float8,
                            OUT method text, OUT samples bigint)
    AS 'MODULE_PATHNAME', 'acer_probability' LANGUAGE c STABLE;
COMMENT ON FUNCTION probability IS 'the probability of a Boolean expression over events, given another';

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

CREATE FUNCTION network(event_type regclass, format text DEFAULT 'dot', filter text DEFAULT NULL) RETURNS text
    AS 'MODULE_PATHNAME', 'acer_network' LANGUAGE c STABLE;
COMMENT ON FUNCTION acer.network IS 'the Bayesian network behind an event type, as Graphviz dot or as BIF';

-- What a rule's query calls while it runs; see src/rules/ground/ground_query.h. Nothing stores these calls.
-- Their cost puts them after a scan's own conditions. Those that trust their arguments begin with a handle, which
-- SQL cannot forge; see src/rules/run/runner.h.

CREATE FUNCTION _event(events integer, child oid, place tid) RETURNS integer
    AS 'MODULE_PATHNAME', 'acer_event' LANGUAGE c STABLE STRICT COST 10;
CREATE FUNCTION _view_event(events integer, child oid, place tid, event record) RETURNS integer
    AS 'MODULE_PATHNAME', 'acer_view_event' LANGUAGE c STABLE STRICT COST 10;
CREATE FUNCTION _present(world integer, turn boolean, VARIADIC lineage_and_key "any") RETURNS boolean
    AS 'MODULE_PATHNAME', 'acer_present' LANGUAGE c STABLE COST 100;
CREATE FUNCTION _all(lineages integer[]) RETURNS integer
    AS 'MODULE_PATHNAME', 'acer_all' LANGUAGE c STABLE STRICT COST 10;
CREATE FUNCTION _any(lineages integer[]) RETURNS integer
    AS 'MODULE_PATHNAME', 'acer_any' LANGUAGE c STABLE COST 10;
CREATE FUNCTION _truths(if_decided boolean, decided integer, unknown integer)
    RETURNS TABLE (truth boolean, lineage integer)
    AS 'MODULE_PATHNAME', 'acer_truths' LANGUAGE c STABLE STRICT ROWS 2;
CREATE FUNCTION _since(chains integer, key record, VARIADIC moment_and_rows "any") RETURNS integer
    AS 'MODULE_PATHNAME', 'acer_since' LANGUAGE c STABLE COST 10;
CREATE FUNCTION _compared(total integer, orders integer, bound anyelement, lineages integer[], weights anyarray,
                          part record)
    RETURNS TABLE (truth boolean, lineage integer)
    AS 'MODULE_PATHNAME', 'acer_compared' LANGUAGE c STABLE ROWS 2;
CREATE FUNCTION _collect_step(internal, anynonarray) RETURNS internal
    AS 'MODULE_PATHNAME', 'acer_collect_step' LANGUAGE c STABLE;
CREATE AGGREGATE _collect(anynonarray) (
    SFUNC = _collect_step, STYPE = internal, SSPACE = 8192, FINALFUNC = pg_catalog.array_agg_finalfn, FINALFUNC_EXTRA);
CREATE FUNCTION _outcomes(aggregates integer, inputs "any", part record) RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_outcomes' LANGUAGE c STABLE ROWS 5;
CREATE FUNCTION _alike_step(spelling bigint, key "any") RETURNS bigint
    AS 'MODULE_PATHNAME', 'acer_alike_step' LANGUAGE c STABLE STRICT;
CREATE AGGREGATE _alike("any") (SFUNC = _alike_step, STYPE = bigint, INITCOND = '0');
CREATE FUNCTION _spellings(handle integer, inputs "any") RETURNS SETOF record
    AS 'MODULE_PATHNAME', 'acer_spellings' LANGUAGE c STABLE ROWS 1;

COMMENT ON FUNCTION _event IS 'internal to acer';
COMMENT ON FUNCTION _view_event IS 'internal to acer';
COMMENT ON FUNCTION _present IS 'internal to acer';
COMMENT ON FUNCTION _all IS 'internal to acer';
COMMENT ON FUNCTION _any IS 'internal to acer';
COMMENT ON FUNCTION _truths IS 'internal to acer';
COMMENT ON FUNCTION _since IS 'internal to acer';
COMMENT ON FUNCTION _compared IS 'internal to acer';
COMMENT ON FUNCTION _collect_step IS 'internal to acer';
COMMENT ON AGGREGATE _collect(anynonarray) IS 'internal to acer';
COMMENT ON FUNCTION _outcomes IS 'internal to acer';
COMMENT ON FUNCTION _alike_step IS 'internal to acer';
COMMENT ON AGGREGATE _alike("any") IS 'internal to acer';
COMMENT ON FUNCTION _spellings IS 'internal to acer';
