SET client_min_messages = error;
SET ROLE author;
SET search_path = "the site";
CREATE FUNCTION pg_temp.error_of(statement text) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE statement;
    RETURN 'no error';
EXCEPTION WHEN OTHERS THEN RETURN SQLERRM;
END $$;

DO $$
DECLARE
    last_id bigint := coalesce(max(id), 0) FROM acer.alerts;
BEGIN
    ASSERT statement IS NULL FROM acer.views WHERE name = 'wordy'::regclass;
    ASSERT count(*) > 0 FROM big WHERE card > 0 AND probability >= 0.0005;
    DELETE FROM cleared WHERE id = 1;
    TRUNCATE emptied;
    ASSERT acer.refresh() = 3, 'only the changes that were waiting give alerts';
    ASSERT array_agg(id) = '{2}' AND NOT EXISTS (TABLE emptied) FROM cleared;
    ASSERT array_agg(change || ' ' || (event ->> 'id') ORDER BY change) = '{raised 500, raised 500, retracted 3}'
        FROM acer.alerts WHERE id > last_id;
    ASSERT count(*) = 0 FROM neither;
    ASSERT has_table_privilege('acer.rules', 'SELECT') AND NOT has_table_privilege('public', 'acer.rules', 'SELECT');
    ASSERT count(*) = 200 FROM copied WHERE probability = 0.5;
    ASSERT count(*) = 200 FROM big WHERE card > 0 AND abs(probability - 0.0001) < 1e-12;
    ASSERT count(*) = 2 FROM shown;
    ASSERT count(*) = 100000 FROM numbered;
    COMMIT;
    UPDATE readings SET "how.likely" = 0.39 WHERE id = 1;
    ASSERT acer.refresh('copied') = 1, 'from then on every crossing is an alert';
    PERFORM acer.refresh();

    ASSERT array_agg(who ORDER BY who) = '{ann, bob, cat}' FROM unpaid;
    ASSERT count(*) = 0 FROM settled;
    INSERT INTO orders VALUES ('cat', 103, 'payment'), ('bob', 104, 'visit'), ('eve', 105, 'order');
    ASSERT acer.refresh('unpaid') = 1, 'what was raised early is retracted only by a payment';
    INSERT INTO orders VALUES ('eve', 113, 'visit');
    ASSERT acer.refresh('unpaid') = 1, 'and is not raised again, as the order that was waiting is';
    ASSERT array_agg(who ORDER BY who) = '{ann, bob, dan}' FROM unpaid;
    ASSERT acer.refresh('settled') = 0;
    ASSERT label NOT LIKE '%0.1%' FROM pg_seclabel WHERE objoid = 'unpaid'::regclass AND objsubid = 0;

    PERFORM acer.watch('last_ping', clock => 'wall');
    ASSERT (SELECT count(*) FROM last_ping) = 1, 'it stays raised under another clock';

    ASSERT last_error = 'division by zero' FROM acer.watches WHERE event_type = 'shares'::regclass;
    COMMIT;
    UPDATE beats SET parts = 2 WHERE device = 2;
    ASSERT acer.refresh('shares') = 1 AND acer.refresh('silent') = 0;
    ASSERT NOT last_recomputed FROM acer.watches WHERE event_type = 'silent'::regclass;

    ASSERT p = 0.25 FROM acer.infer(NULL::trusted);
    ASSERT p = 0.25 AND network LIKE 'digraph%' FROM calling;
    DROP VIEW calling;
    ASSERT probability = 0.5 FROM acer.probability('EXISTS (TABLE kept)');
    ASSERT "→" = 3 FROM wordy;
    ASSERT pg_temp.error_of('SELECT acer.infer(NULL::scaled)') LIKE 'rule "scaled" computes its probability %';
    ASSERT pg_temp.error_of($q$SELECT acer.probability('EXISTS (TABLE recent)')$q$) LIKE 'view "recent" cannot be %';
    ASSERT pg_temp.error_of($q$SELECT acer.probability('EXISTS (TABLE spoilt)')$q$) LIKE '% has lost its id column';
    PERFORM acer.drop_rule('scaled'), acer.declare_certain('recent');
    ASSERT probability = 0.5 FROM acer.probability('EXISTS (SELECT FROM recent WHERE id = 2)');
    DROP TABLE sensors, trusted;
END $$;

-- As in a new installation, with which it is compared.
RESET ROLE;
REVOKE SELECT ON acer.rules FROM author;
GRANT SELECT ON acer.rules TO PUBLIC;
