
-- Whatever the default privileges say, users have only these. Their own pg_dump needs to read what is dumped.
DO $$
DECLARE
    relation regclass;
    grantee text;
BEGIN
    FOR relation, grantee IN
        SELECT DISTINCT c.oid, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_catalog.pg_class c, pg_catalog.aclexplode(relacl) a, pg_catalog.pg_depend d, pg_catalog.pg_extension e
        WHERE a.grantee <> c.relowner AND d.classid = c.tableoid AND d.objid = c.oid AND d.deptype = 'e'
          AND d.refobjid = e.oid AND e.extname = 'acer'
    LOOP
        EXECUTE pg_catalog.format('REVOKE ALL ON %s FROM %s', relation, grantee);
    END LOOP;
END
$$;

GRANT SELECT ON views, rules, watches, dumped_alerts, dumped_quiet_events, dumped_labels, alert_ids TO PUBLIC;
GRANT SELECT, DELETE ON alerts TO PUBLIC;
