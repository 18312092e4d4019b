\echo Use "CREATE EXTENSION acer" to load this file. \quit

-- Whoever can create in the schema can put a function of their own in the way of acer's. It may have been made
-- beforehand, so nothing in it is looked at until that is ruled out.
SET LOCAL search_path = pg_catalog, pg_temp;
DO $$
DECLARE
    stranger text;
BEGIN
    SELECT rolname INTO stranger FROM pg_namespace JOIN pg_roles AS r ON r.oid = nspowner
    WHERE nspname = 'acer' AND NOT rolsuper;
    IF FOUND THEN
        RAISE 'schema "acer" belongs to role "%", which is not a superuser', stranger
            USING ERRCODE = 'object_not_in_prerequisite_state',
                  HINT = 'Rename or drop that schema, and try again.';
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

GRANT USAGE ON SCHEMA acer TO PUBLIC;

