-- The extension's objects, which must be the same after an update as in a new installation.
\pset format unaligned
\pset tuples_only on
SET search_path = '';
SELECT extversion, ARRAY(SELECT ROW(config::regclass, condition)::text
                         FROM unnest(extconfig, extcondition) AS dumped (config, condition) ORDER BY 1)
FROM pg_extension WHERE extname = 'acer';
SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::name)
FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
WHERE deptype = 'e' AND extname = 'acer'
  -- Later servers list a table's row type and its array as members too.
  AND NOT (classid = 'pg_type'::regclass AND EXISTS (SELECT FROM pg_type WHERE oid = objid AND typcategory IN ('A', 'C')))
ORDER BY 1;
SELECT pg_get_functiondef(oid), proacl FROM pg_proc WHERE pronamespace = 'acer'::regnamespace AND prokind = 'f' ORDER BY 1;
SELECT c.oid::regclass::text, relrowsecurity, reloptions, pg_get_viewdef(c.oid),
       ARRAY(SELECT privilege_type FROM aclexplode(relacl) WHERE grantee <> relowner ORDER BY 1),
       ARRAY(SELECT ROW(attname, atttypid::regtype, attnotnull, atthasdef)::text FROM pg_attribute
             WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
       ARRAY(SELECT pg_get_triggerdef(oid) || tgenabled::text FROM pg_trigger WHERE tgrelid = c.oid ORDER BY 1)
FROM pg_class c WHERE relnamespace = 'acer'::regnamespace AND relname NOT LIKE 'rule %' ORDER BY 1;
SELECT evtname, evtevent, evtfoid::regproc, evtenabled, evttags FROM pg_event_trigger ORDER BY 1;
