DO $$
DECLARE
    last_id bigint := max(id) FROM acer.alerts;
BEGIN
    ASSERT acer.refresh() = 1, 'the change that was waiting gives one alert';
    COMMIT;
    ASSERT acer.refresh() = 0, 'the refresh after its triggers were replaced has no news';
    INSERT INTO events VALUES ('k2', 30002, 'new', 0, 1);
    ASSERT acer.refresh() = 1, 'a new change is noted';
    ASSERT NOT bool_or(last_recomputed) FROM acer.watches WHERE event_type IN ('paired'::regclass, 'busy');
    ASSERT array_agg(change ORDER BY id) = '{retracted, raised}' FROM acer.alerts WHERE id > last_id;
    ASSERT count(*) = 1 FROM pairs WHERE who = 'new';
    ASSERT count(*) = 1 FROM acer.views WHERE name = 'pairs'::regclass;
    PERFORM acer.check('events_acer');
END
$$;
