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

