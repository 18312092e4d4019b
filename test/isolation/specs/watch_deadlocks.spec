# Where waiting would deadlock, a refresh gives way, and nothing else does. No alert is lost or repeated.

setup
{
    CREATE TABLE a (x int);
    CREATE TABLE b (x int);
    DO $$ BEGIN
        PERFORM acer.create_rule('of_a', 'of_a', 'TABLE a'), acer.create_rule('of_b', 'of_b', 'TABLE b'),
                acer.create_rule('of_both', 'of_both', 'TABLE a UNION TABLE b');
        PERFORM acer.watch('of_a'), acer.watch('of_b'), acer.watch('of_both');
    END $$;
    ALTER TABLE of_a ADD note text;
}

teardown { DROP TABLE a, b, of_a, of_b, of_both CASCADE; }

# It looks for a deadlock when it starts to wait, and then not for a long time.
session one
setup { SET deadlock_timeout = '10min'; }
step one_begins { BEGIN; }
step one_loads_a { INSERT INTO a VALUES (1); }
step one_refreshes_a { SELECT acer.refresh('of_a'); }
step one_refreshes_b { SELECT acer.refresh('of_b'); }
step one_refreshes_both { SELECT acer.refresh('of_both'); }
step one_truncates_a { TRUNCATE a; }
step one_truncates_b { TRUNCATE b; }
step one_annotates { UPDATE of_a SET note = 'seen'; }
step one_deletes { DELETE FROM of_a; }
step one_commits { COMMIT; }

session two
step two_begins { BEGIN; }
step two_loads_b { INSERT INTO b VALUES (2); }
step two_empties_a { DELETE FROM a; }
step two_refreshes_a { SELECT acer.refresh('of_a'); }
step two_refreshes_b { SELECT acer.refresh('of_b'); }
step two_refreshes_both { SELECT acer.refresh('of_both'); }
step two_commits { COMMIT; }

session reader
step alerts { SELECT event_type, change, event FROM acer.alerts ORDER BY id; }

# The second holds its watch while it waits to add an alert. It lets go, so both do their work.
permutation two_loads_b one_begins one_loads_a one_refreshes_a two_refreshes_b one_refreshes_b(*) one_commits alerts
# Each holds what the other needs until it commits. The later one leaves the type, and says so.
permutation one_begins two_begins one_refreshes_a two_refreshes_b two_loads_b one_refreshes_b two_refreshes_a(*)
            two_commits one_commits alerts
# A transaction that truncates, loads and refreshes gets its refresh, ...
permutation one_begins one_truncates_a two_refreshes_a one_loads_a one_refreshes_a(*) one_commits alerts
# ... and its next TRUNCATE, in whichever order it takes the tables.
permutation one_begins one_truncates_b two_refreshes_both one_truncates_a(*) one_loads_a one_refreshes_both(*)
            one_commits alerts
# A row that is being annotated or deleted is waited for, and then read again.
permutation one_loads_a one_refreshes_a one_begins one_annotates two_empties_a two_refreshes_a one_commits alerts
permutation one_loads_a one_refreshes_a one_begins one_deletes two_empties_a two_refreshes_a one_commits alerts
            one_loads_a one_refreshes_a alerts
