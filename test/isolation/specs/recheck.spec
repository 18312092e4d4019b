# A statement that waited for another's change checks the row again, and runs the pattern of its subquery again.
# Every answer is 2: the matches of that row's card.

setup
{
    CREATE TABLE events (kind text, ts int, card int);
    INSERT INTO events VALUES ('a', 1, 7), ('b', 2, 7), ('a', 11, 7), ('b', 12, 7), ('a', 21, 8), ('b', 22, 8);
    CREATE INDEX ON events USING acer (kind, ts, card);
    CREATE TABLE cards (card int, touched int, pairs int);
    INSERT INTO cards VALUES (7, 0, NULL);

    CREATE EXTENSION postgres_fdw;
    DO $$ BEGIN
        EXECUTE format('CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %L, port %L, dbname %L)',
                       current_setting('unix_socket_directories'), current_setting('port'), current_database());
    END $$;
    CREATE USER MAPPING FOR CURRENT_USER SERVER here;
    CREATE VIEW events_7 AS SELECT * FROM events WHERE card = 7;
    CREATE VIEW events_8 AS SELECT * FROM events WHERE card = 8;
    CREATE TABLE shards (LIKE events) PARTITION BY LIST (card);
    CREATE FOREIGN TABLE shard_7 PARTITION OF shards FOR VALUES IN (7) SERVER here OPTIONS (table_name 'events_7');
    CREATE FOREIGN TABLE shard_8 PARTITION OF shards FOR VALUES IN (8) SERVER here OPTIONS (table_name 'events_8');

    SELECT count(acer.create_view('pairs_in_' || source, format($$
        SELECT * FROM %s MATCH_RECOGNIZE (
            PARTITION BY card ORDER BY ts SKIP TILL NEXT MATCH PATTERN (A B) WITHIN 1
            DEFINE A AS kind = 'a', B AS kind = 'b')$$, source))) AS views
    FROM unnest(ARRAY['events', 'shards']) AS source;
}

teardown
{
    SET client_min_messages = warning;
    DROP TABLE events, shards, cards CASCADE;
    DROP EXTENSION postgres_fdw CASCADE;
}

session first
setup { BEGIN; }
step touch { UPDATE cards SET touched = 1; }
step commit { COMMIT; }

session second
step update
{
    UPDATE cards c SET pairs = (SELECT count(*) FROM pairs_in_events p WHERE p.card = c.card) RETURNING *;
}
step update_by_shards
{
    UPDATE cards c SET pairs = (SELECT count(*) FROM pairs_in_shards p WHERE p.card = c.card) RETURNING *;
}
step lock
{
    SELECT touched, (SELECT count(*) FROM pairs_in_events p WHERE p.card = c.card) AS pairs FROM cards c
    WHERE 2 = (SELECT count(*) FROM pairs_in_events p WHERE p.card = c.card) FOR UPDATE;
}
step delete
{
    DELETE FROM cards c WHERE 2 = (SELECT count(*) FROM pairs_in_events p WHERE p.card = c.card) RETURNING touched;
}
step merge
{
    MERGE INTO cards c USING (VALUES (7), (9)) AS s(card)
    ON c.card = s.card AND 2 = (SELECT count(*) FROM pairs_in_events p WHERE p.card = c.card)
    WHEN MATCHED THEN UPDATE SET pairs = (SELECT count(*) FROM pairs_in_events p WHERE p.card = c.card);
}
step show { TABLE cards; }

permutation touch update commit
permutation touch lock commit
permutation touch delete commit
permutation touch merge commit show
permutation touch update_by_shards commit
