
-- A publication FOR ALL TABLES takes in acer's own tables, whose rows mean nothing in another database. So a
-- subscriber drops them as they arrive. This covers every table of the extension. One that acer updates needs a
-- primary key, or a subscriber could not read the change.

CREATE FUNCTION _skip_replicated() RETURNS trigger AS 'MODULE_PATHNAME', 'acer_skip_replicated' LANGUAGE c;
COMMENT ON FUNCTION _skip_replicated IS 'internal to acer';

DO $$
DECLARE
    relation regclass;
BEGIN
    FOR relation IN
        SELECT c.oid FROM pg_catalog.pg_class c, pg_catalog.pg_depend d, pg_catalog.pg_extension e
        WHERE relkind = 'r' AND d.classid = c.tableoid AND d.objid = c.oid AND d.deptype = 'e'
          AND d.refobjid = e.oid AND e.extname = 'acer'
    LOOP
        -- Triggers fire in the order of their names, and this one must come first.
        EXECUTE pg_catalog.format('CREATE TRIGGER drop_replicated BEFORE INSERT OR UPDATE OR DELETE ON %s '
                                  'FOR EACH ROW EXECUTE FUNCTION _skip_replicated()', relation);
        EXECUTE pg_catalog.format('ALTER TABLE %s ENABLE ALWAYS TRIGGER drop_replicated', relation);
    END LOOP;
END
$$;
