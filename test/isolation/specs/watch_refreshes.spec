# Refreshes at once give each alert once, and a consumer that reads on from its last id misses none.

setup
{
    CREATE TABLE readings (ts int, degrees int);
    CREATE TABLE consumer AS SELECT 0::bigint AS last_id;
    DO $$ BEGIN
        PERFORM acer.create_rule('hot', 'hot', 'SELECT ts FROM readings WHERE degrees > 30');
        PERFORM acer.create_rule('cold', 'cold', 'SELECT ts FROM readings WHERE degrees < 0');
        PERFORM acer.watch('hot'), acer.watch('cold');
    END $$;
    INSERT INTO readings VALUES (1, 35);
}

teardown { DROP TABLE readings, consumer, hot, cold CASCADE; }

session first
step first_refreshes { BEGIN; SELECT acer.refresh('hot'); }
step first_commits { COMMIT; }
step first_aborts { ROLLBACK; }

session second
step refresh_hot { SELECT acer.refresh('hot'); }
step refresh_cold { SELECT acer.refresh('cold'); }
step refresh_all { SELECT acer.refresh(); }
step materialize { SELECT acer.materialize('hot'); }
step take_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM readings; }
step commit { COMMIT; }

session writer
step heat { INSERT INTO readings VALUES (2, 40); }
step freeze { INSERT INTO readings VALUES (3, -5); }
step correct { UPDATE readings SET degrees = 25 WHERE ts = 1; }

session consumer
step consume
{
    WITH news AS (SELECT * FROM acer.alerts WHERE id > (SELECT last_id FROM consumer)),
         moved AS (UPDATE consumer SET last_id = coalesce((SELECT max(id) FROM news), last_id))
    SELECT event_type, change, event FROM news ORDER BY id;
}

# The second refresh waits, and then has nothing to add.
permutation first_refreshes refresh_hot first_commits consume
permutation first_refreshes refresh_all first_commits consume
permutation first_refreshes materialize first_commits consume
# If the first rolls back, the second gives its alert.
permutation first_refreshes refresh_hot first_aborts consume
# The second sees what committed while it waited.
permutation first_refreshes refresh_hot correct first_commits consume
# An alert of another type waits for the earlier id to commit, or the consumer would pass that id by.
permutation freeze first_refreshes refresh_cold consume first_commits consume consume
permutation freeze first_refreshes refresh_cold consume first_aborts consume refresh_hot consume
# A refresh of another type that has no alerts does not wait.
permutation first_refreshes refresh_cold first_commits consume
# A snapshot that is older than the last refresh would repeat its alert, so it fails.
permutation take_snapshot first_refreshes first_commits refresh_hot commit refresh_hot consume
permutation take_snapshot first_refreshes refresh_hot first_commits commit consume
# Otherwise it serves, and what it cannot see is left for the next refresh.
permutation take_snapshot heat refresh_hot commit consume refresh_hot consume
